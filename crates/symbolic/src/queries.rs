//! Answers from the diagram of the reachable markings.

use netfold_model::{Answer, Extent, Formula, Global, Linear, Outcome, PlaceId, Query, Tokens, TransitionId};

use crate::Result;
use crate::agenda::Lead;
use crate::forest::EMPTY;
use crate::logic::Weights;
use crate::reachable::Reachable;
use crate::saturation::Forward;

const ENGINE: &str = "symbolic";

fn verdict(holds: bool) -> Answer {
    Answer::new(ENGINE, Outcome::Verdict(holds)).because("decided on the diagram of all reachable markings")
}

impl Reachable<'_> {
    /// The answer without its run, and where to look for that.
    pub fn answer<'q>(&mut self, query: &'q Query) -> Result<(Answer, Lead<'q>)> {
        let answer = match query {
            Query::Reachable(body) => return self.search(body, true),
            Query::Invariant(body) => return self.search(&!body.clone(), false),
            Query::Bound(sum) => {
                let (_, most) =
                    Weights { encoding: &self.encoding, sum }.ranges(&mut self.forest, self.all)?[&self.all];
                let reaching = self.satisfying(self.all, &Formula::at_least(sum.clone(), most))?;
                return Ok((Answer::new(ENGINE, Outcome::Bound(Extent::Finite(most))), Lead::Into(reaching)));
            }
            Query::Ctl(formula) => {
                return Ok((verdict(self.satisfying(self.initial, formula)? != EMPTY), Lead::Along(formula)));
            }
            Query::Global(Global::Bounded) => verdict(true),
            Query::Global(Global::Safe) => match self.token_ranges().iter().position(|range| range.1 > 1) {
                Some(place) => {
                    return self.search(&Formula::at_least(Linear::sum([PlaceId::new(place)]), 2), false);
                }
                None => verdict(true),
            },
            Query::Global(Global::StablePlace) => {
                let ranges = self.net.place_ids().zip(self.token_ranges());
                let places: Vec<_> =
                    ranges.filter(|(_, range)| range.0 == range.1).map(|(place, _)| place).collect();
                Answer { places: places.clone(), ..verdict(!places.is_empty()) }
            }
            Query::Global(Global::QuasiLive) => {
                let transitions = self.dead_transitions()?;
                Answer { transitions: transitions.clone(), ..verdict(transitions.is_empty()) }
            }
            Query::Global(Global::Live) => return self.liveness(),
            Query::Ltl(_) | Query::FluentLtl(_) | Query::Global(Global::Sound) => {
                unreachable!("the query was accepted")
            }
        };
        Ok((answer, Lead::Nothing))
    }

    fn search(&mut self, target: &Formula, if_found: bool) -> Result<(Answer, Lead<'static>)> {
        Ok(match self.satisfying(self.all, target)? {
            EMPTY => (verdict(!if_found), Lead::Nothing),
            found => (verdict(if_found), Lead::Into(found)),
        })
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

    fn liveness(&mut self) -> Result<(Answer, Lead<'static>)> {
        let dead = self.dead_transitions()?;
        if !dead.is_empty() {
            let answer = verdict(false).because("some transitions never fire");
            return Ok((Answer { transitions: dead, ..answer }, Lead::Nothing));
        }
        // In a reversible net every transition that fires at all is live.
        if !self.is_reversible()? {
            for transition in self.net.transition_ids() {
                let firing = self.fireable(self.all, &[transition])?;
                let hopeful = self.reaching(self.all, firing)?;
                if hopeful != self.all {
                    let lost = self.forest.difference(self.all, hopeful)?;
                    return Ok((
                        Answer { transitions: vec![transition], ..verdict(false) },
                        Lead::Into(lost),
                    ));
                }
                self.release();
            }
        }
        Ok((verdict(true), Lead::Nothing))
    }
}
