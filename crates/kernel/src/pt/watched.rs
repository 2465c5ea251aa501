//! The stepper of place/transition nets: unpack, consult the watch lists, fire on the packed words. It suits
//! every net, and hands expansion to the tables where the net has them.

use std::sync::Arc;

use netfold_model::{Limit, PlaceId, Tokens, TransitionId};

use super::NetSystem;
use super::marking::Marking;
use super::packing::{Demand, Packing};
use crate::{Outgrown, Reading, Stepper, Successors};

/// One state's successors may take this many words before the budget is asked.
const UNASKED_WORDS: usize = 1 << 20;

pub struct Watched {
    system: Arc<NetSystem>,
    /// The state that `marking` and `token_list` stand for.
    shown: Vec<u64>,
    marking: Marking,
    token_list: Vec<PlaceId>,
    fireable: Vec<TransitionId>,
}

impl Watched {
    pub fn new(system: Arc<NetSystem>) -> Self {
        let marking = match &system.packing {
            Packing::Fields(fields) => Marking::of(&fields.constants),
            Packing::TokenList(_) => Marking::of(&vec![0; system.rules.initial.len()]),
        };
        Self {
            shown: vec![0; system.packing.words()],
            system,
            marking,
            token_list: Vec::new(),
            fireable: Vec::new(),
        }
    }

    #[inline]
    pub fn unpack(&mut self, state: &[u64]) -> &Marking {
        match &self.system.packing {
            Packing::Fields(fields) => fields.unpack(state, &mut self.shown, &mut self.marking),
            Packing::TokenList(_) if state.iter().eq(&self.shown) => {}
            Packing::TokenList(list) => {
                self.shown.copy_from_slice(state);
                list.unpack(state, &mut self.token_list);
                self.marking.assign(&self.token_list);
            }
        }
        &self.marking
    }

    /// What the successors of these states need.
    pub fn demand(&mut self, states: &[u64]) -> Result<Demand, Limit> {
        let mut demand = Demand::of(&vec![0; self.marking.tokens.len()]);
        for state in states.chunks_exact(self.shown.len()) {
            self.find_fireable(state)?;
            let total: u128 =
                self.marking.marked.iter().map(|&place| u128::from(self.marking.get(place))).sum();
            for &transition in &self.fireable {
                let mut total = total;
                for touch in self.system.rules.touches(transition) {
                    let before = self.marking.get(touch.place);
                    demand.raise(touch.place, touch.apply(before));
                    total = total + u128::from(touch.apply(before)) - u128::from(before);
                }
                demand.total = demand.total.max(total.try_into().unwrap_or(Tokens::MAX));
            }
        }
        Ok(demand)
    }

    #[inline]
    fn find_fireable(&mut self, state: &[u64]) -> Result<(), Limit> {
        self.unpack(state);
        self.system.rules.fireable(&self.marking, &mut self.fireable);
        let words = self.fireable.len() * state.len();
        if words > UNASKED_WORDS { self.system.budget.admit(16 * words) } else { Ok(()) }
    }
}

impl Stepper for Watched {
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        if let Some(tables) = &self.system.tables {
            return tables.expand(states, out);
        }
        for state in states.chunks_exact(self.shown.len()) {
            // Widening meets the same lack of memory, and reports it.
            self.find_fireable(state).map_err(|_| Outgrown)?;
            let start = out.states.len();
            out.states.resize(start + self.fireable.len() * state.len(), 0);
            for (&transition, target) in
                self.fireable.iter().zip(out.states[start..].chunks_exact_mut(state.len()))
            {
                let touches = self.system.rules.touches(transition);
                match &self.system.packing {
                    Packing::Fields(fields) => {
                        target.copy_from_slice(state);
                        fields.fire(touches, &self.marking, target)?;
                    }
                    Packing::TokenList(list) => {
                        list.fire(touches, &self.marking, &self.token_list, target)?
                    }
                }
            }
            out.transitions.extend_from_slice(&self.fireable);
            out.close_source();
        }
        Ok(())
    }

    fn read(&mut self, state: &[u64]) -> Reading<'_> {
        let marking = self.unpack(state);
        Reading { tokens: &marking.tokens, marked: &marking.marked }
    }
}
