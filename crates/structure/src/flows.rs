//! Flows: weighted sums of places that no firing changes, and multisets of transitions that change no place.

use std::borrow::Cow;

use netfold_model::{Limit, Net, PlaceId};

use crate::algebra::{Echelon, Matrix, Vector};
use crate::{Effort, Incidence, Side};

impl Incidence {
    /// A basis of the flows over places (`yC = 0`) or transitions (`Cx = 0`). A place with a reset arc is in no
    /// flow.
    pub fn flows(&self, side: Side, effort: &mut Effort) -> Result<Vec<Vector>, Limit> {
        Ok(Echelon::new(&self.flow_equations(side), |_| 0, effort)?.basis())
    }

    /// The equations whose solutions are the flows.
    pub(crate) fn flow_equations(&self, side: Side) -> Cow<'_, Matrix> {
        let mut equations = Cow::Borrowed(self.rows(side.other()));
        if side == Side::Places {
            self.reset_places().iter().for_each(|place| equations.to_mut().push([(place.0, 1)]));
        }
        equations
    }
}

/// A place whose tokens follow from those of others, in every reachable marking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Implied {
    /// It holds the constant plus the weighted tokens of the terms.
    pub place: PlaceId,
    /// Its tokens when the terms' places are empty.
    pub constant: i64,
    /// Places that are not implied themselves, ascending, with their weights.
    pub terms: Vec<(PlaceId, i64)>,
}

/// Places that a state need not store, ascending, with a preference for those of high `cost`. Gives none if
/// that takes more than about `effort` steps.
pub fn implied_places(net: &Net, cost: &[u32], effort: u64) -> Vec<Implied> {
    let incidence = Incidence::new(net);
    let equations = incidence.flow_equations(Side::Places);
    let Ok(solved) = Echelon::new(&equations, |place| cost[place as usize], &mut Effort::of(effort)) else {
        return Vec::new();
    };
    let implied = |(free, flow): (u32, Vector)| {
        flow.get(free).is_one().then_some(())?;
        let others = flow.entries().iter().filter(|entry| entry.0 != free);
        let terms = others.map(|(place, weight)| Some((PlaceId(*place), (-weight).to_i64()?)));
        let constant = flow.dot(|place| net[PlaceId(place)].initial.into()).to_i64()?;
        Some(Implied { place: PlaceId(free), constant, terms: terms.collect::<Option<_>>()? })
    };
    solved.free_variables().zip(solved.basis()).filter_map(implied).collect()
}
