//! Questions about one net, and the way back for their answers.

use std::sync::Arc;
use std::thread::Scope;

use netfold_model::{Answer, Budget, Net, Outcome, Query, Trace};

use crate::{Claim, Interest, Scheduler, Seat};

/// What all techniques of one call share.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// Who shares out the threads and the memory.
    pub scheduler: &'a Scheduler,
    /// The limits of the whole call.
    pub budget: &'a Budget,
    /// Whether runs are worth looking for after a verdict is known.
    pub with_runs: bool,
    /// Whether searches may use stubborn sets.
    pub stubborn_sets: bool,
    /// Whether each question first gets a moment of walks and dives. On a small net that leaves nothing to the
    /// other steps, so the tester turns it off.
    pub first_look: bool,
    /// The seed of random choices.
    pub seed: u64,
}

/// A query, and whether its answer is still wanted.
#[derive(Clone, Debug)]
pub struct Question {
    /// What is asked.
    pub query: Query,
    /// Open until the answer is known.
    pub interest: Interest,
}

impl Question {
    /// Another query, which is asked for the sake of this one.
    pub(crate) fn derived(&self, query: Query) -> Self {
        Self { query, interest: Interest::of_any([&self.interest]) }
    }
}

/// Questions about a net. Reductions, simplifications and splits each make a new case, whose answers flow back.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// The net, whose time constraints are ignored.
    pub net: &'a Arc<Net>,
    /// The questions.
    pub questions: &'a [Question],
    /// Receives the first decided answer to each, by its position, from any thread.
    pub report: &'a (dyn Fn(usize, Answer) + Sync),
    /// What the techniques share.
    pub setting: Setting<'a>,
    /// What the weights of all techniques are multiplied by.
    pub importance: f64,
    /// Whether the caller runs a plain search of this very net, which the portfolio then need not.
    pub is_searched: bool,
}

impl<'a> Case<'a> {
    /// The positions of the open questions that pass a test.
    pub(crate) fn open(&self, wanted: impl Fn(&Query) -> bool) -> Vec<usize> {
        (0..self.questions.len()).filter(|&at| self.is_open(at) && wanted(self.query(at))).collect()
    }

    pub(crate) fn is_open(&self, at: usize) -> bool {
        self.questions[at].interest.is_open()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.setting.budget.has_ended() || !(0..self.questions.len()).any(|at| self.is_open(at))
    }

    pub(crate) fn query(&self, at: usize) -> &'a Query {
        &self.questions[at].query
    }

    pub(crate) fn queries(&self, some: &[usize]) -> Vec<Query> {
        some.iter().map(|&at| self.query(at).clone()).collect()
    }

    /// Passes an answer on, if it is decided and the first.
    pub(crate) fn answer(&self, at: usize, answer: Answer) {
        if answer.is_decided() && self.questions[at].interest.close() {
            (self.report)(at, answer);
        }
    }

    /// The answer to a question that has become a constant. Where a marking shows that, the initial one does.
    pub(crate) fn decided_at_start(
        &self,
        at: usize,
        engine: &'static str,
        verdict: bool,
        reason: &str,
    ) -> Answer {
        let answer = Answer::new(engine, Outcome::Verdict(verdict));
        match self.query(at).target() {
            Some((_, if_found)) if if_found == verdict => answer.with_trace(Trace::default()),
            _ => answer.because(reason),
        }
    }

    /// The number of nodes.
    pub(crate) fn size(&self) -> usize {
        self.net.places().len() + self.net.transitions().len()
    }

    pub(crate) fn claim(&self, weight: f64, some: &[usize]) -> Claim {
        Claim::new(
            weight * self.importance,
            some.iter().map(|&at| self.questions[at].interest.clone()).collect(),
        )
    }

    pub(crate) fn seat(&self, claim: Claim) -> Seat<'a> {
        self.setting.scheduler.seat(self.setting.budget, claim)
    }

    pub(crate) fn spawn<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        work: impl FnOnce() + Send + 'scope,
    ) {
        crate::threads::spawn(scope, self.net.places().len(), self.setting.budget, work);
    }

    /// Works on a case of one of the questions, put as another query with the same answer.
    pub(crate) fn single(&self, at: usize, query: Query, work: impl FnOnce(&Case<'_>)) {
        let questions = &[self.questions[at].derived(query)];
        work(&Case { questions, report: &|_, answer| self.answer(at, answer), ..*self });
    }
}
