//! Questions about reachable markings, on a prefix of the unfolding.

use super::Job;

/// Answers the job's open queries. A typed net is expanded first.
pub fn answer(job: &Job<'_>) {
    job.on_net(|job| {
        let net = job.model.as_net().expect("the job is on a place/transition net");
        let (indexes, queries): (Vec<_>, Vec<_>) = job.open(|_| true).into_iter().unzip();
        netfold_unfolding::check(net, &queries, job.budget, &mut |at, answer| {
            job.answer(indexes[at], answer)
        });
    });
}
