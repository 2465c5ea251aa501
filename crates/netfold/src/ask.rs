//! The main job in one call.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use netfold_model::{Answer, Budget, Extent, Outcome, Progress};

use crate::{CheckOptions, Error, Finding, Model, PropertySource, Stated, Story, check};

/// What [`Model::ask`] found.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The outcome, with its engine, its reason and its trace.
    pub answer: Answer,
    /// That trace in the model's own names, with what each step changes.
    pub story: Option<Story>,
    /// The evaluation errors and rejected markings that were met, whatever the outcome.
    pub findings: Vec<Finding>,
}

impl Reply {
    /// Whether the property holds; `None` if that is unknown, or if it asks for a number.
    pub fn holds(&self) -> Option<bool> {
        if let Outcome::Verdict(verdict) = self.answer.outcome { Some(verdict) } else { None }
    }

    /// The value of `bound(…)`; `None` if that is unknown, or if the property asks for yes or no.
    pub fn bound(&self) -> Option<Extent> {
        if let Outcome::Bound(bound) = self.answer.outcome { Some(bound) } else { None }
    }
}

impl Model {
    /// Decides one property, such as `AG !deadlock`, `G (req -> F ack)` or `bound(p + q)`, however long that takes.
    pub fn ask(&self, property: &str) -> Result<Reply, Error> {
        self.ask_within(property, &Budget::default())
    }

    /// Like [`Self::ask`], but the outcome is [`Outcome::Unknown`] once a budget ends.
    pub fn ask_within(&self, property: &str, budget: &Budget) -> Result<Reply, Error> {
        let asked = self.properties(&[PropertySource::Text(property.to_owned())])?;
        let mut report = check(self, &asked, &CheckOptions::default(), budget)?;
        let answer = report.results.remove(0).answer;
        let story = answer.trace.as_ref().and_then(|trace| self.story(trace).ok());
        Ok(Reply { answer, story, findings: report.findings })
    }

    /// The names of the `places` and of the `transitions` that an answer is about.
    pub fn subjects(&self, answer: &Answer) -> [(&'static str, Vec<&str>); 2] {
        let mut subjects = [("places", Vec::new()), ("transitions", Vec::new())];
        if !answer.places.is_empty() || !answer.transitions.is_empty() {
            let names = self.directory();
            subjects[0].1.extend(answer.places.iter().map(|&place| names.show_place(place)));
            subjects[1]
                .1
                .extend(answer.transitions.iter().map(|&transition| names.show_transition(transition)));
        }
        subjects
    }
}

/// The limit that left an answer open, the engine's reason, and what a true answer has let pass, in one clause.
pub fn explanation(model: &Model, stated: &Stated, answer: &Answer) -> Option<String> {
    let limit = if let Outcome::Unknown(limit) = &answer.outcome { Some(limit.to_string()) } else { None };
    let exemption =
        matches!(answer.outcome, Outcome::Verdict(true)).then(|| model.exemption(stated)).flatten();
    [limit, answer.reason.clone(), exemption]
        .into_iter()
        .flatten()
        .reduce(|all, part| format!("{all}; {part}"))
}

/// Does `work`, and meanwhile shows the budget's progress to an observer, on another thread, at each interval.
pub fn watch<T>(
    budget: &Budget,
    interval: Duration,
    mut observer: impl FnMut(Progress) + Send,
    work: impl FnOnce() -> T,
) -> T {
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                observer(budget.progress());
            }
        });
        let _running = running;
        work()
    })
}
