//! What one prefix, complete or not, says to each kind of question.

use netfold_model::net::Touch;
use netfold_model::{
    Answer, Atom, Budget, Ending, Extent, Formula, Global, Limit, Linear, Net, Outcome, Query, Semantics,
    Trace,
};

use super::ENGINE;
use super::configurations::Search;
use super::formulas::Oracle;
use crate::Prefix;

/// The solver's conflicts for one question on a prefix that is not complete.
const EFFORT: i32 = 1000;

/// The questions to one prefix, which share a solver.
pub(super) struct Round<'a> {
    net: &'a Net,
    prefix: &'a Prefix,
    is_complete: bool,
    budget: &'a Budget,
    /// Made for the first question that needs it.
    oracle: Option<Oracle<'a>>,
}

impl<'a> Round<'a> {
    pub fn new(net: &'a Net, prefix: &'a Prefix, is_complete: bool, budget: &'a Budget) -> Self {
        Self { net, prefix, is_complete, budget, oracle: None }
    }

    /// The answer, if this prefix shows it.
    pub fn answer(&mut self, query: &Query) -> Result<Option<Answer>, Limit> {
        match query {
            Query::Bound(sum) => self.bound(sum),
            Query::Global(Global::Bounded) => Ok(self.proved(Outcome::Verdict(true))),
            Query::Global(Global::Safe) => {
                let crowded = self.net.place_ids().map(|place| Formula::at_least(Linear::sum([place]), 2));
                self.reach(&Formula::Or(crowded.collect()), false)
            }
            Query::Global(Global::QuasiLive) => self.dead_transitions(),
            Query::Global(Global::StablePlace) => Ok(self.stable_places()),
            _ => query.target().map_or(Ok(None), |(target, verdict)| self.reach(&target, verdict)),
        }
    }

    /// An answer that rests on the prefix being complete, if it is.
    fn proved(&self, outcome: Outcome) -> Option<Answer> {
        let events = self.prefix.size().events;
        let plural = if events == 1 { "" } else { "s" };
        let reason = format!("searched a complete prefix of the unfolding, of {events} event{plural}");
        self.is_complete.then(|| Answer::new(ENGINE, outcome).because(reason))
    }

    fn reach(&mut self, target: &Formula, verdict: bool) -> Result<Option<Answer>, Limit> {
        Ok(match self.witness(target)? {
            Search::Found(trace) => Some(Answer::new(ENGINE, Outcome::Verdict(verdict)).with_trace(trace)),
            Search::Absent => self.proved(Outcome::Verdict(!verdict)),
            Search::Open => None,
        })
    }

    /// A replayed run that ends at its first marking in the target.
    fn witness(&mut self, target: &Formula) -> Result<Search, Limit> {
        let oracle = match &mut self.oracle {
            Some(oracle) => oracle,
            none => none.insert(Oracle::new(self.net, self.prefix, self.budget)?),
        };
        let mut trace = match oracle.search(target, (!self.is_complete).then_some(EFFORT))? {
            Search::Found(trace) => trace,
            other => return Ok(other),
        };
        let holds = |marking: &_| self.net.satisfies(marking, target) == Ok(true);
        if *target == Formula::Atom(Atom::Deadlock) {
            trace.ending = Ending::Dead;
        } else {
            let (mut misses, mut is_met) = (0, false);
            _ = trace.replay(self.net, |marking| {
                is_met = is_met || holds(marking);
                misses += usize::from(!is_met);
            });
            trace.steps.truncate(misses);
        }
        match trace.replay(self.net, |_| ()) {
            Ok(last) if holds(&last) => Ok(Search::Found(trace)),
            // A place that passes for safe may not be, and the unfolder has yet to notice.
            _ if !self.is_complete => Ok(Search::Open),
            _ => {
                Err(Limit::Other("a fault in netfold: a witness from the prefix fails its replay".to_owned()))
            }
        }
    }

    /// The largest value of a sum, by strides that double and start again.
    fn bound(&mut self, sum: &Linear) -> Result<Option<Answer>, Limit> {
        let net = self.net;
        let value = |trace: &Trace| {
            let last = trace.replay(net, |_| ()).expect("witnesses were replayed");
            sum.value(|place| last[place.index()])
        };
        let (mut best, mut stride) = (Trace::default(), 1);
        while self.is_complete && stride > 0 {
            match self.witness(&Formula::at_least(sum.clone(), value(&best) + stride))? {
                Search::Found(trace) => (best, stride) = (trace, stride * 2),
                Search::Absent => stride = i128::from(stride > 1),
                Search::Open => return Ok(None),
            }
        }
        Ok(self.proved(Outcome::Bound(Extent::Finite(value(&best)))).map(|answer| answer.with_trace(best)))
    }

    fn dead_transitions(&mut self) -> Result<Option<Answer>, Limit> {
        let mut has_event = vec![false; self.net.transitions().len()];
        self.prefix.events().for_each(|(_, event)| has_event[event.transition.index()] = true);
        // A transition that changes nothing has no events, even if it fires.
        let (mut dead, idle): (Vec<_>, Vec<_>) =
            (self.net.transition_ids().filter(|t| !has_event[t.index()]))
                .partition(|&transition| self.net.touches(transition).iter().any(Touch::writes));
        for transition in idle {
            if !self.is_complete && !dead.is_empty() {
                return Ok(None);
            }
            match self.witness(&Formula::Atom(Atom::Fireable(vec![transition])))? {
                Search::Found(_) => {}
                Search::Absent => dead.push(transition),
                Search::Open => return Ok(None),
            }
        }
        if dead.is_empty() {
            return Ok(Some(
                Answer::new(ENGINE, Outcome::Verdict(true)).because("each one fires in the prefix"),
            ));
        }
        dead.sort_unstable();
        Ok(self.proved(Outcome::Verdict(false)).map(|answer| Answer { transitions: dead, ..answer }))
    }

    fn stable_places(&self) -> Option<Answer> {
        let mut changes = vec![false; self.net.places().len()];
        // Loops are read arcs here, so each event changes the safe places on which it takes or gives.
        for condition in self.prefix.events().flat_map(|(_, event)| event.inputs().chain(event.outputs())) {
            let condition = self.prefix.condition(condition);
            changes[condition.place.index()] |= condition.count != Some(self.net[condition.place].initial);
        }
        let places: Vec<_> = self.net.place_ids().filter(|place| !changes[place.index()]).collect();
        if places.is_empty() {
            return Some(
                Answer::new(ENGINE, Outcome::Verdict(false)).because("each place changes in the prefix"),
            );
        }
        self.proved(Outcome::Verdict(true)).map(|answer| Answer { places, ..answer })
    }
}
