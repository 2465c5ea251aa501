//! Answers from the diagram of the reachable markings.

use netfold_model::{
    Answer, Budget, Extent, Formula, Global, Limit, Linear, Net, Outcome, PlaceId, Query, Tokens,
    TransitionId,
};

use crate::Result;
use crate::forest::{EMPTY, Node};
use crate::logic::Weights;
use crate::race::race;
use crate::reachable::Reachable;
use crate::saturation::Forward;

const ENGINE: &str = "symbolic";

/// Whether [`check`] can answer the query: all but LTL and soundness.
pub fn accepts(query: &Query) -> bool {
    !matches!(query, Query::Ltl(_) | Query::FluentLtl(_) | Query::Global(Global::Sound))
}

/// Answers the queries, each of which passes [`accepts`], ignoring time. Each answer is passed on with the
/// query's position as soon as it is known; those that the limit leaves open are not.
pub fn check(
    net: &Net,
    queries: &[Query],
    budget: &Budget,
    on_answer: &(dyn Fn(usize, Answer) + Sync),
) -> std::result::Result<(), Limit> {
    // Fixpoints can take long, so the other queries go first.
    let mut order: Vec<_> = (0..queries.len()).collect();
    order.sort_by_key(|&at| matches!(queries[at], Query::Ctl(_) | Query::Global(Global::Live)));
    race(net, budget, &|mut reachable| {
        order.iter().try_for_each(|&at| {
            on_answer(at, reachable.answer(&queries[at])?);
            reachable.tidy(&[]);
            Ok(())
        })
    })
}

fn verdict(holds: bool) -> Answer {
    Answer::new(ENGINE, Outcome::Verdict(holds)).because("decided on the diagram of all reachable markings")
}

impl Reachable<'_> {
    fn answer(&mut self, query: &Query) -> Result<Answer> {
        match query {
            Query::Reachable(body) => self.search(body, true),
            Query::Invariant(body) => self.search(&!body.clone(), false),
            Query::Bound(sum) => {
                let (_, most) =
                    Weights { encoding: &self.encoding, sum }.ranges(&mut self.forest, self.all)?[&self.all];
                let reaching = self.satisfying(self.all, &Formula::at_least(sum.clone(), most))?;
                self.shown(Outcome::Bound(Extent::Finite(most)), reaching)
            }
            Query::Ctl(formula) => self.branching(formula),
            Query::Global(Global::Bounded) => Ok(verdict(true)),
            Query::Global(Global::Safe) => match self.token_ranges().iter().position(|range| range.1 > 1) {
                Some(place) => self.search(&Formula::at_least(Linear::sum([PlaceId::new(place)]), 2), false),
                None => Ok(verdict(true)),
            },
            Query::Global(Global::StablePlace) => {
                let ranges = self.net.place_ids().zip(self.token_ranges());
                let places: Vec<_> =
                    ranges.filter(|(_, range)| range.0 == range.1).map(|(place, _)| place).collect();
                Ok(Answer { places: places.clone(), ..verdict(!places.is_empty()) })
            }
            Query::Global(Global::QuasiLive) => {
                let transitions = self.dead_transitions()?;
                Ok(Answer { transitions: transitions.clone(), ..verdict(transitions.is_empty()) })
            }
            Query::Global(Global::Live) => self.liveness(),
            Query::Ltl(_) | Query::FluentLtl(_) | Query::Global(Global::Sound) => {
                unreachable!("the query was accepted")
            }
        }
    }

    fn shown(&mut self, outcome: Outcome, set: Node) -> Result<Answer> {
        Ok(Answer::new(ENGINE, outcome).with_trace(self.run_into(set)?))
    }

    fn search(&mut self, target: &Formula, if_found: bool) -> Result<Answer> {
        match self.satisfying(self.all, target)? {
            EMPTY => Ok(verdict(!if_found)),
            found => self.shown(Outcome::Verdict(if_found), found),
        }
    }

    /// `EF a` and `AG a` are shown by a run to a marking in which `a` holds, or fails.
    fn branching(&mut self, formula: &Formula) -> Result<Answer> {
        match (formula, formula.children().next()) {
            (Formula::Exists(_), Some(Formula::Finally(body))) => self.search(body, true),
            (Formula::All(_), Some(Formula::Globally(body))) => self.search(&!(**body).clone(), false),
            _ => Ok(verdict(self.satisfying(self.initial, formula)? != EMPTY)),
        }
    }

    /// The fewest and the most tokens on each place.
    fn token_ranges(&self) -> Vec<(Tokens, Tokens)> {
        let mut ranges = vec![(0, 0); self.net.places().len()];
        for (level, layer) in self.forest.layers(self.all).iter().rev().enumerate().skip(1) {
            let mut values: Vec<_> =
                layer.iter().flat_map(|&node| self.forest.branches(node)).map(|branch| branch.0).collect();
            values.sort_unstable();
            values.dedup();
            for (place, tokens) in values.iter().filter_map(|&value| self.encoding.meaning(level, value)) {
                ranges[place.index()] = (if values.len() == 1 { tokens } else { 0 }, tokens);
            }
        }
        ranges
    }

    /// A guard is tried on the nodes of its own top level, so the levels above cost nothing.
    fn dead_transitions(&mut self) -> Result<Vec<TransitionId>> {
        let mut dead = Vec::new();
        for class in 0..self.classes.len() {
            let (transitions, unblocked) =
                (self.classes[class].transitions.clone(), self.unblocked(self.all, class)?);
            if unblocked == EMPTY {
                dead.extend(transitions);
                continue;
            }
            let guards: Vec<_> = transitions.iter().map(|&transition| self.guards(&[transition])).collect();
            let (layers, levels) = (self.forest.layers(unblocked), self.encoding.levels());
            let mut forward = Forward::new(&mut self.forest, &self.builder.relations, levels);
            for (transition, guard) in transitions.into_iter().zip(guards) {
                let top = self.builder.relations.fork(guard).level;
                let mut passing =
                    layers[(levels - top) as usize].iter().map(|&node| forward.image(top, node, guard));
                if passing.find(|passing| *passing != Ok(EMPTY)).transpose()?.is_none() {
                    dead.push(transition);
                }
            }
        }
        dead.sort_unstable();
        Ok(dead)
    }

    fn liveness(&mut self) -> Result<Answer> {
        let dead = self.dead_transitions()?;
        if !dead.is_empty() {
            return Ok(Answer { transitions: dead, ..verdict(false).because("some transitions never fire") });
        }
        // In a reversible net every transition that fires at all is live.
        if self.reaching(self.all, self.initial)? != self.all {
            for transition in self.net.transition_ids() {
                let firing = self.fireable(self.all, &[transition])?;
                let hopeful = self.reaching(self.all, firing)?;
                if hopeful != self.all {
                    let lost = self.forest.difference(self.all, hopeful)?;
                    let answer = self
                        .shown(Outcome::Verdict(false), lost)?
                        .because("after this run, a transition never fires again");
                    return Ok(Answer { transitions: vec![transition], ..answer });
                }
                self.tidy(&[]);
            }
        }
        Ok(verdict(true))
    }
}
