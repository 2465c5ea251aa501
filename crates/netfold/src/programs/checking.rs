//! What `check` asks of a program.

use netfold_languages::prog::{Action, FAILING, Move};
use netfold_languages::property::Stated;
use netfold_model::{Answer, Atom, Budget, Formula, Limit, Linear, Outcome, PlaceId, Query};

use super::search::{DEADLOCK, FAILURE, FULL_BUFFER, VIOLATION};
use super::{Concurrent, MemoryModel, Proof};
use crate::Checked;
use crate::properties::stated;

impl Concurrent {
    /// The control places of the positions that pass a test.
    fn places(&self, passes: fn(Option<&Action>, bool) -> bool) -> Linear {
        let threads = self.program.threads.iter().zip(&self.lowered.control);
        let places = threads.flat_map(|(thread, control)| {
            let passes =
                move |at: usize| passes(thread.statements.get(at).map(|s| &s.action), at == thread.end());
            control.iter().enumerate().filter(move |&(at, _)| passes(at)).map(|(_, &place)| place)
        });
        Linear::sum(places.collect::<Vec<PlaceId>>())
    }

    /// No failure, no deadlock, and the final condition if there is one.
    pub(crate) fn standard_properties(&self) -> Vec<Stated> {
        let every_thread = |places| Formula::at_least(places, self.program.threads.len() as i128);
        let never_dead_with = |mut parts: Vec<Formula>| {
            parts.push(Formula::Atom(Atom::Deadlock));
            Query::Invariant(!Formula::And(parts))
        };
        let failed = self.places(|action, is_end| action.is_none() && !is_end);
        let waiting = Formula::at_least(self.places(|action, _| matches!(action, Some(Action::Lock(_)))), 1);
        let idle =
            every_thread(self.places(|action, is_end| is_end || matches!(action, Some(Action::Lock(_)))));
        let mut properties = vec![
            stated("no failure", Query::Invariant(Formula::at_most(failed, 0))),
            stated("no deadlock", never_dead_with(vec![waiting, idle])),
        ];
        if let Some(condition) = &self.program.final_condition {
            let holds = Formula::Atom(Atom::Test(self.lowered.test(&condition.term).into()));
            let ended = every_thread(self.places(|_, is_end| is_end));
            properties.push(stated("final condition", never_dead_with(vec![ended, !holds])));
        }
        properties
    }

    /// The answers to [`Self::standard_properties`], by one search of the condensed net.
    pub(crate) fn standard_answers(&self, budget: &Budget) -> Vec<Answer> {
        let can_fail = self.transitions.keys().any(|made| matches!(made, Move::Execute { way: FAILING, .. }));
        let can_wait = !self.places(|action, _| matches!(action, Some(Action::Lock(_)))).terms().is_empty();
        let has_final = self.program.final_condition.is_some();
        let wanted = (u8::from(can_fail) * FAILURE)
            | (u8::from(can_wait) * DEADLOCK)
            | (u8::from(has_final) * VIOLATION);
        let found =
            if wanted == 0 { Ok(Default::default()) } else { self.look_for(wanted | FULL_BUFFER, budget) };
        let found =
            found.unwrap_or_else(|limit| super::Behaviour { limit: Some(limit), ..Default::default() });
        let answer = |run: Option<super::Run>, is_possible: bool, why_not: &str| match (run, &found.limit) {
            (Some(run), _) => Answer::new("explicit", Outcome::Verdict(false)).with_trace(run.trace),
            _ if !is_possible => Answer::new("structure", Outcome::Verdict(true)).because(why_not),
            (None, Some(limit)) => Answer::new("explicit", Outcome::Unknown(limit.clone())),
            (None, None) => Answer::new("explicit", Outcome::Verdict(true))
                .because(format!("all {} states of the condensed net were searched", found.states)),
        };
        let mut answers = vec![
            answer(found.failure, can_fail, "no statement can fail"),
            answer(found.deadlock, can_wait, "there is no `lock`"),
        ];
        answers.extend(has_final.then(|| answer(found.violation, true, "")));
        answers
    }

    /// The verdict on the proof outline, if there is one.
    pub(crate) fn checked_outline(&self, budget: &Budget) -> Option<Checked> {
        if self.program.threads.iter().all(|thread| thread.outline.is_empty()) {
            return None;
        }
        let answer = match self.prove(budget) {
            Ok(Proof::Valid { obligations }) => Answer::new("outline", Outcome::Verdict(true))
                .because(format!("{obligations} obligations hold")),
            Ok(Proof::Broken(flaw)) => {
                let place = flaw.location.map(|location| format!("{location}: ")).unwrap_or_default();
                Answer::new("outline", Outcome::Verdict(false)).because(place + &flaw.message)
            }
            Err(crate::Error::Limit(limit)) => Answer::new("outline", Outcome::Unknown(limit)),
            Err(crate::Error::Input(error)) => {
                Answer::new("outline", Outcome::Unknown(Limit::Other(error.0.into_iter().next()?.message)))
            }
        };
        let query = Query::Invariant(Formula::Const(answer.outcome == Outcome::Verdict(true)));
        Some(Checked { stated: stated("proof outline", query), answer })
    }

    /// Whether a store may ever wait for room in its buffer, as far as the text tells.
    pub(crate) fn may_fill_a_buffer(&self) -> bool {
        self.options.model == MemoryModel::Tso
            && self.program.threads.iter().any(|thread| thread.may_store_more_than(self.options.buffer))
    }

    /// Why the net may lack runs that the program has.
    pub(crate) fn capacity_limit(&self, budget: &Budget) -> Option<Limit> {
        self.may_fill_a_buffer()
            .then(|| self.look_for(FULL_BUFFER, budget))?
            .map_or_else(Some, |found| found.limit)
    }
}
