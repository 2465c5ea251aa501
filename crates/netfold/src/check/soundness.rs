//! The soundness of a workflow net, as one property of `check`.

use netfold_model::{Answer, Global, Outcome, Query};

use super::{Engine, Job};
use crate::analyze::workflow::Process;

/// Answers the job's question for soundness, if it has one.
pub fn answer_soundness(job: &Job<'_>) {
    for (index, _) in job.open(|query| *query == Query::Global(Global::Sound)) {
        let Some((net, process)) = job.model.as_net().and_then(|net| Some((net, Process::of(net)?))) else {
            continue;
        };
        let (found, engine) = match job.options.engine {
            Engine::Auto => process.soundness(net, false, job.budget),
            _ => (process.search(net, job.budget), "explicit"),
        };
        let finding = found.sound;
        let mut answer = match finding.verdict {
            Ok(verdict) => Answer::new(engine, Outcome::Verdict(verdict)).because(finding.reason),
            Err(limit) => Answer::new(engine, Outcome::Unknown(limit)),
        };
        answer.trace = finding.traces.into_iter().next();
        // Such a run is none of the model as it is marked, so it cannot be replayed or saved.
        if process.restarted.is_some() && answer.trace.take().is_some() {
            answer =
                answer.because("with one token on its source, a run goes wrong; `netfold analyze` shows it");
        }
        job.answer(index, answer);
    }
}
