//! Questions about reachable markings and CTL, on a decision diagram.

use netfold_model::{Answer, Global, Limit, Outcome, Query};
use netfold_portfolio::{Case, Setting};

use super::Job;
use crate::model::Kind;
use crate::race::beside_pump_search;

/// Answers the job's open queries, except LTL. A typed net is expanded first.
pub fn answer(job: &Job<'_>) {
    job.on_net(|job| {
        let Kind::Net(net) = &job.model.kind else { unreachable!("the job is on a place/transition net") };
        if job.open(netfold_symbolic::accepts).is_empty() {
            return;
        }
        let ended = beside_pump_search(job.model, job.budget, |scheduler, budget| {
            job.as_case(net, netfold_symbolic::accepts, scheduler, |case| {
                Case { setting: Setting { budget, ..case.setting }, ..case }.by_diagram(1.0, usize::MAX)
            })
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
