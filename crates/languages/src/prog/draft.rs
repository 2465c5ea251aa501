//! A transition in the making, by symbolic execution over data places.

use std::collections::BTreeMap;

use netfold_model::PlaceId;
use netfold_model::typed::{Bag, Expr, Flow, Op, Place, Transition, Unbound, VarId, Variable};

use super::numbers::{self, Guarded, all, known};
use super::{Move, Term};

#[derive(Clone)]
pub struct Draft<'a> {
    places: &'a [Place],
    /// The place whose token each variable binds.
    bound: Vec<PlaceId>,
    /// The new tokens.
    pub written: BTreeMap<PlaceId, Expr>,
    /// Each may be evaluated only where the earlier ones hold.
    gates: Vec<Expr>,
    pub moves: Vec<Move>,
}

impl<'a> Draft<'a> {
    pub fn new(places: &'a [Place]) -> Self {
        Self { places, bound: Vec::new(), written: BTreeMap::new(), gates: Vec::new(), moves: Vec::new() }
    }

    /// The token that a place holds before the transition.
    fn bind(&mut self, place: PlaceId) -> Expr {
        let variable = self.bound.iter().position(|&bound| bound == place).unwrap_or_else(|| {
            self.bound.push(place);
            self.bound.len() - 1
        });
        Expr::new(self.places[place.index()].ty.clone(), Op::Var(VarId::new(variable)))
    }

    /// The token that a place holds by now.
    pub fn read(&mut self, place: PlaceId) -> Expr {
        self.written.get(&place).cloned().unwrap_or_else(|| self.bind(place))
    }

    /// Replaces a place's token by a value that fits its type.
    pub fn write(&mut self, place: PlaceId, value: Expr) {
        self.written.insert(place, numbers::cast(value, &self.places[place.index()].ty));
    }

    pub fn evaluate(&mut self, term: &Term) -> Guarded {
        numbers::lower(term, &mut |cell| self.read(PlaceId::new(cell.cells()[0])))
    }

    pub fn require(&mut self, gate: Expr) {
        self.gates.push(gate);
    }

    /// A copy with one more gate.
    pub fn given(&self, gate: Expr) -> Self {
        let mut draft = self.clone();
        draft.require(gate);
        draft
    }

    pub fn is_possible(&self) -> bool {
        self.gates.iter().all(|gate| known(gate) != Some(0))
    }

    /// Adds the arcs, the gate and the plan to a transition. A place that is written is not also read.
    pub fn finish(mut self, mut transition: Transition) -> Transition {
        for place in self.written.keys().copied().collect::<Vec<_>>() {
            self.bind(place);
        }
        for place in self.bound.clone() {
            let Place { name, ty, .. } = &self.places[place.index()];
            let short = name.id.rsplit('.').next().unwrap_or_default();
            let is_taken = self.bound.iter().any(|other| self.places[other.index()].name.id == short);
            transition.variables.push(Variable::new(if is_taken { &name.id } else { short }, ty.clone()));
            let arc = Flow { place, tokens: Bag::token(self.bind(place)) };
            match self.written.get(&place) {
                Some(value) => {
                    transition.inputs.push(arc);
                    transition.outputs.push(Flow { place, tokens: Bag::token(value.clone()) });
                }
                None => transition.reads.push(arc),
            }
        }
        transition.gates.extend(Some(all(self.gates)).filter(|gate| known(gate) != Some(1)));
        transition.make_plan(self.places, Unbound::Refuse).expect("an arc binds each variable");
        transition
    }
}
