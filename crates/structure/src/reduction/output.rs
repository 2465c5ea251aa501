//! The finished draft as a net with its queries.

use std::sync::Arc;

use netfold_model::net::{Priorities, Touch};
use netfold_model::{Atom, Formula, Linear, Name, Net, NetBuilder, PlaceId, Query, Tokens, TransitionId};

use super::Reduction;
use super::draft::Draft;
use super::fold::rewritten;
use super::touches::add_arcs;

/// The ids in the reduced net of the draft's present nodes.
struct Numbers {
    places: Vec<Option<PlaceId>>,
    transitions: Vec<Option<TransitionId>>,
}

impl Numbers {
    fn place(&self, place: PlaceId) -> PlaceId {
        self.places[place.index()].expect("a place that is used is present")
    }

    fn sum(&self, sum: &Linear) -> Linear {
        let terms = sum.terms().iter().map(|&(place, weight)| (self.place(place), weight));
        Linear::new(terms).expect("the weights are the same")
    }

    fn query(&self, query: &Query) -> Query {
        if let Query::Bound(sum) = query {
            return Query::Bound(self.sum(sum));
        }
        rewritten(query, &mut |atom, _| {
            Formula::Atom(match atom {
                Atom::AtMost(sum, most) => Atom::AtMost(self.sum(sum), *most),
                Atom::Fireable(some) => {
                    Atom::Fireable(some.iter().filter_map(|named| self.transitions[named.index()]).collect())
                }
                _ => atom.clone(),
            })
        })
    }
}

impl Draft<'_, '_> {
    /// `asked` are the queries as they came, which stay as they are if nothing was gained.
    pub fn finish(mut self, asked: &[Query]) -> Reduction {
        self.rewrite_queries(false);
        let not_live = self.goal.not_live;
        if self.changes() == 0 {
            let mut same = Reduction { not_live, ..Reduction::unchanged(self.original, self.goal.queries) };
            for (at, query) in asked.iter().enumerate() {
                if same.verdict(at).is_none() {
                    same.queries[at] = query.clone();
                }
            }
            return same;
        }
        let places: Vec<_> = self.place_ids().filter(|&place| self[place].is_present).collect();
        let mut transitions: Vec<_> =
            self.present().map(|(transition, own)| (transition, own.original)).collect();
        // Neighbours in the file tend to be neighbours in the net, which variable orders rely on.
        transitions.sort_by_key(|&(_, original)| original);
        let mut numbers = Numbers {
            places: vec![None; self.places.len()],
            transitions: vec![None; self.transitions.len()],
        };
        for (new, old) in PlaceId::all(places.len()).zip(&places) {
            numbers.places[old.index()] = Some(new);
        }
        for (new, (old, _)) in TransitionId::all(transitions.len()).zip(&transitions) {
            numbers.transitions[old.index()] = Some(new);
        }
        let net = Arc::new(self.build(&places, &transitions, &numbers));
        let queries = self.goal.queries.iter().map(|query| numbers.query(query)).collect();
        self.history.keeps_dead_ends = self.goal.keep.dead_ends;
        Reduction { net, queries, places, transitions, history: self.history, not_live, uses: self.uses }
    }

    fn build(
        &self,
        places: &[PlaceId],
        transitions: &[(TransitionId, TransitionId)],
        numbers: &Numbers,
    ) -> Net {
        let net = self.original;
        let mut builder = NetBuilder::new(net.name.clone());
        for &place in places {
            let new = builder.place(net[place].name.clone(), self[place].initial);
            builder.place_mut(new).capacity = self[place].capacity;
        }
        let with_reads = net.features().reads;
        for &(transition, original) in transitions {
            let new = builder.transition(if self.history.is_original(transition) {
                net[original].name.clone()
            } else {
                Name::from(format!("{}+{}", net[original].name.id, transition.0))
            });
            for touch in &self[transition].touches {
                let below = if self.is_capacity(touch) { Tokens::MAX } else { touch.below };
                let touch = Touch { place: numbers.place(touch.place), below, ..*touch };
                add_arcs(&mut builder, new, &touch, with_reads);
            }
        }
        for (old, new) in
            net.transition_ids().filter_map(|old| Some((old, numbers.transitions[old.index()]?)))
        {
            match net.priorities() {
                Priorities::None => break,
                Priorities::Levels(levels) => builder.level(new, levels[old.index()].into()),
                Priorities::Order(above) => {
                    let above =
                        above[old.index()].iter().filter_map(|higher| numbers.transitions[higher.index()]);
                    above.for_each(|higher| builder.outrank(higher, new));
                }
            }
        }
        let unit =
            |unit: &Vec<PlaceId>| unit.iter().filter_map(|place| numbers.places[place.index()]).collect();
        builder.net_mut().units =
            net.units.iter().map(unit).filter(|unit: &Vec<_>| !unit.is_empty()).collect();
        builder.build().expect("the rules keep numbers in range")
    }

    /// Whether the place's capacity says all that the upper test of a touch does.
    fn is_capacity(&self, touch: &Touch) -> bool {
        let room = |capacity: Tokens| (capacity + 1).saturating_sub(touch.change.unsigned_abs());
        !touch.reset && touch.change > 0 && self[touch.place].capacity.map(room) == Some(touch.below)
    }
}
