//! Merging places among which tokens move freely, with the equations that give the markings back.
//!
//! After Berthomieu, Le Botlan and Dal Zilio, "Counting Petri net markings from reduction equations". A *move*
//! takes one token from one place to another and does nothing else. Places on a cycle of moves merge, and so
//! does an empty place that only moves from one other place can fill. The reachable markings of the net are
//! then exactly those whose sums over the merged places are reachable in the reduced net.

use netfold_model::net::Touch;
use netfold_model::{Budget, Limit, MAX_TOKENS, Net, NetBuilder, PlaceId, Tokens, TransitionId};

use crate::Components;
use crate::reduction::touches::{add_arcs, as_move, merged};

/// Each round undoes one level of nesting of cycles and chains.
const MAX_ROUNDS: usize = 24;

/// A net with merged places. It keeps every transition under its id; one inside a merged place is a self-loop.
#[derive(Clone, Debug)]
pub struct Agglomeration {
    /// The reduced net.
    pub net: Net,
    /// For each of its places, the original places that it is the sum of.
    pub members: Vec<Vec<PlaceId>>,
    /// For each original place, whether a move can take its tokens, so that it is empty in every dead marking.
    /// A merged place has at most one member that is not so.
    pub is_restless: Vec<bool>,
}

impl Agglomeration {
    /// Merges all that the rules allow; `None` if that is nothing. Places with a capacity, an inhibitor arc or
    /// a reset arc stay as they are, and so does a net with priorities.
    pub fn new(net: &Net, budget: &Budget) -> Result<Option<Self>, Limit> {
        let touches = net.all_touches();
        let amounts =
            touches.iter().flatten().flat_map(|touch| [touch.at_least, touch.change.unsigned_abs()]);
        let largest = amounts
            .chain(net.places().iter().map(|place| place.initial.max(place.capacity.unwrap_or(0))))
            .max()
            .unwrap_or(0);
        if net.features().priorities || largest.saturating_mul(2 * net.places().len() as Tokens) > MAX_TOKENS
        {
            return Ok(None);
        }
        let mut merger = Merger::new(net, &touches);
        let is_restless = merger.resting.iter().map(|&members| members == 0).collect();
        for _ in 0..MAX_ROUNDS {
            let before = merger.merges;
            merger.merge_cycles(&touches, budget)?;
            merger.merge_chains(&touches);
            if merger.merges == before {
                break;
            }
        }
        Ok((merger.merges > 0).then(|| merger.finish(net, &touches, is_restless)))
    }
}

/// A union-find forest over the places, with what the rules need at each root.
struct Merger {
    parents: Vec<PlaceId>,
    is_plain: Vec<bool>,
    is_marked: Vec<bool>,
    /// How many members are not restless.
    resting: Vec<u32>,
    merges: usize,
}

impl Merger {
    fn new(net: &Net, touches: &[Vec<Touch>]) -> Self {
        let mut merger = Self {
            parents: net.place_ids().collect(),
            is_plain: net.places().iter().map(|place| place.capacity.is_none()).collect(),
            is_marked: net.places().iter().map(|place| place.initial > 0).collect(),
            resting: vec![1; net.places().len()],
            merges: 0,
        };
        for touch in touches.iter().flatten().filter(|touch| touch.reset || touch.is_inhibited()) {
            merger.is_plain[touch.place.index()] = false;
        }
        for own in touches {
            if let Some((from, _)) = merger.as_move(own) {
                merger.resting[from.index()] = 0;
            }
        }
        merger
    }

    fn root(&mut self, mut place: PlaceId) -> PlaceId {
        while self.parents[place.index()] != place {
            self.parents[place.index()] = self.parents[self.parents[place.index()].index()];
            place = self.parents[place.index()];
        }
        place
    }

    /// The touches of a transition on the merged places.
    fn merged(&mut self, touches: &[Touch]) -> Vec<Touch> {
        merged(touches, |place| self.root(place))
    }

    fn as_move(&self, touches: &[Touch]) -> Option<(PlaceId, PlaceId)> {
        as_move(touches).filter(|(from, to)| self.is_plain[from.index()] && self.is_plain[to.index()])
    }

    /// Merges distinct roots into the first, unless the result would have two resting members.
    fn merge(&mut self, roots: &[PlaceId]) {
        let resting = roots.iter().map(|root| self.resting[root.index()]).sum();
        if resting <= 1 {
            for other in &roots[1..] {
                self.parents[other.index()] = roots[0];
                self.is_marked[roots[0].index()] |= self.is_marked[other.index()];
                self.merges += 1;
            }
            self.resting[roots[0].index()] = resting;
        }
    }

    fn merge_cycles(&mut self, touches: &[Vec<Touch>], budget: &Budget) -> Result<(), Limit> {
        let mut targets = vec![Vec::new(); self.parents.len()];
        for own in touches {
            let merged = self.merged(own);
            if let Some((from, to)) = self.as_move(&merged) {
                targets[from.index()].push(to.0);
            }
        }
        let components =
            Components::new(targets.len(), |place| targets[place as usize].iter().copied(), budget)?;
        let mut cycles = vec![Vec::new(); components.count() as usize];
        PlaceId::all(targets.len()).for_each(|place| cycles[components.of(place.0) as usize].push(place));
        cycles.iter().for_each(|cycle| self.merge(cycle));
        Ok(())
    }

    fn merge_chains(&mut self, touches: &[Vec<Touch>]) {
        // For each place that something fills: the one place that it is filled from by moves alone, if any.
        let mut sources: Vec<Option<Option<PlaceId>>> = vec![None; self.parents.len()];
        for own in touches {
            let merged = self.merged(own);
            if merged.iter().any(Touch::writes) {
                let from = self.as_move(&merged).map(|(from, _)| from);
                for touch in merged.iter().filter(|touch| touch.apply(touch.at_least) > 0) {
                    let source = &mut sources[touch.place.index()];
                    *source = Some(from.filter(|_| source.is_none_or(|known| known == from)));
                }
            }
        }
        for (place, source) in PlaceId::all(sources.len()).zip(sources) {
            if let Some(from) = source.flatten().map(|from| self.root(from))
                && from != place
                && !self.is_marked[place.index()]
            {
                self.merge(&[from, place]);
            }
        }
    }

    fn finish(mut self, net: &Net, touches: &[Vec<Touch>], is_restless: Vec<bool>) -> Agglomeration {
        let mut builder = NetBuilder::new(net.name.clone());
        let (mut numbers, mut members) = (vec![None; self.parents.len()], Vec::<Vec<_>>::new());
        for place in net.place_ids() {
            let merged = *numbers[self.root(place).index()].get_or_insert_with(|| {
                members.push(Vec::new());
                builder.place(net[place].name.clone(), 0)
            });
            builder.place_mut(merged).initial += net[place].initial;
            members[merged.index()].push(place);
        }
        for (transition, own) in TransitionId::all(touches.len()).zip(touches) {
            builder.transition(net[transition].name.clone());
            for touch in self.merged(own) {
                let place = numbers[touch.place.index()].expect("every root has a place");
                add_arcs(&mut builder, transition, &Touch { place, ..touch }, false);
            }
        }
        Agglomeration { net: builder.build().expect("the sums were seen to fit"), members, is_restless }
    }
}
