//! Real runs for nodes of the coverability graph.
//!
//! The path of discovery is walked backwards, keeping the tokens that the rest of the run needs. Wherever a place
//! became ω, the loop that showed it to grow is inserted as often as that need asks. Each loop's own needs on
//! places that became ω earlier are added in turn.

use netfold_model::{Tokens, Trace, TransitionId};

use super::{Coverability, OMEGA};

/// No longer run is written out.
const MAX_STEPS: usize = 1 << 20;

impl Coverability<'_> {
    /// A run to a marking that equals a node outside its ω places, and has the `wanted` tokens on those. There is
    /// none if it would be very long.
    pub fn run_to(&self, node: u32, wanted: &[Tokens]) -> Option<Trace> {
        let Self { rules, tree, .. } = self;
        let mut needs: Vec<_> = wanted.iter().map(|&tokens| i128::from(tokens)).collect();
        let mut steps = Vec::new();
        let mut prepend = |transition: TransitionId, needs: &mut [i128]| {
            for touch in &rules.touches[transition.index()] {
                let need = &mut needs[touch.place.index()];
                *need = (*need - i128::from(touch.change)).max(touch.at_least.into());
            }
            steps.push(transition);
            (steps.len() <= MAX_STEPS).then_some(())
        };
        for node in tree.ancestors(node).filter(|&node| node != 0) {
            let discovery = &tree.discoveries[node as usize];
            let mut marking = self.marking(discovery.parent).to_vec();
            rules.fire(&mut marking, discovery.transition).ok()?;
            let mut loops = Vec::new();
            tree.accelerate(rules, discovery.parent, &mut marking, |start, end| {
                loops.push((start, end.to_vec()))
            });
            for (start, end) in loops.into_iter().rev() {
                let places = self.marking(start).iter().zip(&end).zip(&needs);
                let growing = places.filter(|&((low, &high), _)| *low < high && high != OMEGA);
                let rounds = growing.map(|((low, high), need)| {
                    u128::try_from(need - i128::from(*high))
                        .map_or(0, |lack| lack.div_ceil((high - low).into()))
                });
                for _ in 0..rounds.max().unwrap_or(0) {
                    for member in tree.ancestors(node).take_while(|&member| member != start) {
                        prepend(tree.discoveries[member as usize].transition, &mut needs)?;
                    }
                }
            }
            prepend(discovery.transition, &mut needs)?;
        }
        Some(steps.into_iter().rev().collect())
    }
}
