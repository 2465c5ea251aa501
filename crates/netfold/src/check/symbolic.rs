//! Questions about reachable markings and CTL, on a decision diagram.

use netfold_model::{Answer, Global, Limit, Outcome, Query};

use super::Job;
use crate::race::beside_pump_search;

/// Answers the job's open queries, except LTL. A typed net is expanded first.
pub fn answer(job: &Job<'_>) {
    job.on_net(|job| {
        let net = job.model.as_net().expect("the job is on a place/transition net");
        let (indexes, queries): (Vec<_>, Vec<_>) = job.open(netfold_symbolic::accepts).into_iter().unzip();
        if queries.is_empty() {
            return;
        }
        let pass_on = |at: usize, answer| job.answer(indexes[at], answer);
        let ended = beside_pump_search(job.model, job.budget, |budget| {
            netfold_symbolic::check(net, &queries, !job.options.verdicts_only, budget, &pass_on)
        });
        for (index, query) in job.open(netfold_symbolic::accepts) {
            let unknown = |limit| Answer::new("symbolic", Outcome::Unknown(limit));
            job.answer(
                index,
                match &ended {
                    Err(pump) if query == Query::Global(Global::Bounded) => {
                        Answer::new("explicit", Outcome::Verdict(false)).with_trace(pump.clone())
                    }
                    Err(pump) => unknown(Limit::Other(
                        "the net is unbounded, so no diagram holds its markings".to_owned(),
                    ))
                    .with_trace(pump.clone()),
                    Ok(ended) => unknown(ended.clone().expect_err("only a limit leaves a query open")),
                },
            );
        }
    });
}
