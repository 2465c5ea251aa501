//! `auto`: the plain search, and beside it, if that takes a while, the whole portfolio. The first answer stands.

use std::sync::mpsc::{RecvTimeoutError, TryRecvError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netfold_model::{Answer, Budget, Global, Limit, Net, Outcome, Query, Semantics};
use netfold_portfolio::{Case, Claim, Interest, Question, Scheduler, Seat, Setting, spawn};

use super::{Job, POISONED, Stated, coloured, explicit, temporal};
use crate::model::{Kind, with_semantics};

/// How long the search runs alone. Its traces are the shortest, so it gets longer where a user will read them.
const HEAD_START: Duration = Duration::from_millis(250);
const HEAD_START_FOR_VERDICTS: Duration = Duration::from_millis(10);

/// The search's weight, for each open query.
const SEARCH: f64 = 0.6;

/// Without a time limit, the portfolio outlasts a search that has given up by as long again, and at least this.
const LEAST_GRACE: Duration = Duration::from_secs(1);

impl Job<'_> {
    /// Works on a case of the open queries that are wanted. The model is a place/transition net.
    pub(super) fn as_case<T>(
        &self,
        net: &Arc<Net>,
        wanted: impl Fn(&Query) -> bool,
        scheduler: &Scheduler,
        work: impl FnOnce(Case<'_>) -> T,
    ) -> T {
        let question = |(index, query): (usize, Query)| {
            (index, Question { query, interest: Interest::of_any([&self.interests[index]]) })
        };
        let (indexes, questions): (Vec<_>, Vec<_>) = self.open(wanted).into_iter().map(question).unzip();
        let setting = self.setting(scheduler);
        let report = &|at: usize, answer| self.answer_shortcut(indexes[at], answer);
        work(Case { net, questions: &questions, report, setting, importance: 1.0, is_searched: false })
    }

    pub(super) fn setting<'a>(&'a self, scheduler: &'a Scheduler) -> Setting<'a> {
        Setting {
            scheduler,
            budget: self.budget,
            with_runs: !self.options.verdicts_only,
            stubborn_sets: !self.options.no_stubborn_sets,
            first_look: true,
            seed: self.options.seed,
        }
    }

    pub(super) fn claim(&self, weight: f64) -> Claim {
        Claim::new(weight, self.interests.clone())
    }

    /// Whether the portfolio may take a query: it follows no fairness.
    pub(super) fn suits_portfolio(&self, query: &Query) -> bool {
        let is_unfair =
            self.options.fairness.is_empty() && with_semantics!(self.model, net => net.fairness().is_empty());
        netfold_portfolio::accepts(query) && (is_unfair || !matches!(query, Query::Ltl(_)))
    }
}

/// Answers the open queries, except for soundness.
pub fn answer(job: &Job<'_>) {
    let wanted = |query: &Query| *query != Query::Global(Global::Sound);
    if job.open(wanted).is_empty() {
        return;
    }
    let (scheduler, running) = (&Scheduler::new(job.budget.threads()), &job.budget.child());
    let doubts = Mutex::new(vec![None; job.properties.len()]);
    let (all_decided, wait_for_all) = channel();
    let settle = |stated: &Stated, answer: &Answer| {
        let index = job.properties.element_offset(stated).expect("both jobs have the same properties");
        if !answer.is_decided() {
            return doubts.lock().expect(POISONED)[index] = Some(answer.clone());
        }
        job.record(index, answer.clone());
        if job.open(wanted).is_empty() {
            running.cancel();
            all_decided.send(()).ok();
        }
    };
    // Gives the limit that a later search could get past.
    let search = |seat: &Seat, answer_reachability: fn(&Job<'_>)| {
        let own = job.racing(&seat.budget, &settle);
        temporal::answer_temporal(&own);
        answer_reachability(&own);
        job.adopt_findings(own);
        let doubts = doubts.lock().expect(POISONED);
        let lacks_memory = |doubt: &Answer| doubt.outcome == Outcome::Unknown(Limit::Memory);
        let is_short = job.open(wanted).iter().filter_map(|open| doubts[open.0].as_ref()).any(lacks_memory);
        if is_short { Err(Limit::Memory) } else { Ok(()) }
    };
    let (ending, ended) = channel::<()>();
    std::thread::scope(|scope| {
        let settle = &settle;
        let (working, has_worked) = channel::<()>();
        spawn(scope, job.model.place_count(), running, move || {
            let _working = working;
            if ended.recv_timeout(head_start(job)) == Err(RecvTimeoutError::Timeout) {
                beside_search(&job.racing(running, settle), scheduler, true);
            }
        });
        let (_ending, _stopper) = (ending, Stopper(running));
        let claim = &Claim { threads: job.budget.threads(), ..job.claim(SEARCH) };
        if scheduler
            .sharing(running, claim, |seat| search(seat, explicit::answer_reachability_in_memory))
            .is_err()
        {
            scheduler
                .last(running, &claim.times(1.0 / SEARCH), |seat| search(seat, explicit::answer_reachability))
                .ok();
        }
        let patience = match job.budget.remaining() {
            Some(left) if !job.is_standard => left,
            _ => LEAST_GRACE.max(job.budget.elapsed()),
        };
        let waiting = running.clone().with_timeout(patience);
        while !job.open(|query| job.suits_portfolio(query)).is_empty()
            && !waiting.has_ended()
            && has_worked.try_recv() == Err(TryRecvError::Empty)
        {
            wait_for_all.recv_timeout(Duration::from_millis(20)).ok();
        }
    });
    let limit = job.budget.check().err().unwrap_or(Limit::Memory);
    for (index, _) in job.open(wanted) {
        let doubt = doubts.lock().expect(POISONED)[index].take();
        job.record(index, doubt.unwrap_or_else(|| Answer::new("explicit", Outcome::Unknown(limit.clone()))));
    }
}

fn head_start(job: &Job<'_>) -> Duration {
    let alone = if job.options.verdicts_only { HEAD_START_FOR_VERDICTS } else { HEAD_START };
    job.budget.remaining().map_or(alone, |left| alone.min(left / 4))
}

/// Runs the portfolio on the net, or on what stands for a typed one.
pub fn beside_search(job: &Job<'_>, scheduler: &Scheduler, is_searched: bool) {
    match &job.model.kind {
        Kind::Net(net) => {
            job.as_case(
                net,
                |query| job.suits_portfolio(query),
                scheduler,
                |case| Case { is_searched, ..case }.solve(),
            );
        }
        // Only the search meets all that a `.pn` model asserts.
        Kind::Typed(_) if job.is_standard && job.model.is_pn() => {}
        Kind::Typed(typed) => coloured::beside_search(job, typed, scheduler),
    }
}

/// Ends the others when the search ends, by a panic too.
struct Stopper<'a>(&'a Budget);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
