//! How the transitions of a place/transition net can enable, disable and disturb one another.

use netfold_model::net::{Priorities, Touch};
use netfold_model::{Atom, Formula, Net, PlaceId, TransitionId};

/// With priorities, the relations take quadratic room, so larger nets are not reduced.
const MAX_PRIORITISED_TRANSITIONS: usize = 1500;

/// What the transitions of one list have to do with its place.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Raises,
    Lowers,
    Resets,
    /// Fewer tokens can keep it from firing, by disabling it or by enabling a transition above it.
    WantsMore,
    /// More tokens can.
    WantsFewer,
}

const ROLES: usize = 5;

/// The transitions that have a [`Role`] for a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct List(pub usize);

impl List {
    pub fn of(place: PlaceId, role: Role) -> Self {
        Self(place.index() * ROLES + role as usize)
    }
}

/// The static dependencies from which stubborn sets are built.
pub struct Relations {
    pub(super) touches: Vec<Vec<Touch>>,
    pub(super) above: Vec<Vec<TransitionId>>,
    pub(super) lists: Vec<Vec<TransitionId>>,
    /// For each transition, those that it can keep from firing or that do not commute with it.
    pub(super) disturbed: Vec<Vec<List>>,
}

impl Relations {
    /// `None` for a net that is not worth reducing.
    pub fn new(net: &Net) -> Option<Self> {
        if *net.priorities() != Priorities::None && net.transitions().len() > MAX_PRIORITISED_TRANSITIONS {
            return None;
        }
        let touches = net.all_touches();
        let above: Vec<_> = net.transition_ids().map(|t| net.priorities().above(t)).collect();
        let mut lists = vec![Vec::new(); net.places().len() * ROLES];
        for transition in net.transition_ids() {
            let mut enlist = |touch: &Touch, role, applies: bool| {
                let list = &mut lists[List::of(touch.place, role).0];
                if applies && list.last() != Some(&transition) {
                    list.push(transition);
                }
            };
            for touch in &touches[transition.index()] {
                enlist(touch, Role::Raises, touch.change > 0);
                enlist(touch, Role::Lowers, touch.lowers());
                enlist(touch, Role::Resets, touch.reset);
                enlist(touch, Role::WantsMore, touch.at_least > 0);
                enlist(touch, Role::WantsFewer, touch.is_inhibited());
            }
            for touch in above[transition.index()].iter().flat_map(|higher| &touches[higher.index()]) {
                enlist(touch, Role::WantsFewer, touch.at_least > 0);
                enlist(touch, Role::WantsMore, touch.is_inhibited());
            }
        }
        let disturbed_by = |touch: &Touch| {
            let roles = [
                (Role::WantsMore, touch.lowers()),
                (Role::WantsFewer, touch.change > 0),
                (Role::Resets, touch.writes()),
                (Role::Raises, touch.reset),
                (Role::Lowers, touch.reset),
            ];
            let place = touch.place;
            roles.into_iter().filter(|role| role.1).map(move |role| List::of(place, role.0))
        };
        let disturbed = touches.iter().map(|touches| {
            touches.iter().flat_map(disturbed_by).filter(|list| !lists[list.0].is_empty()).collect()
        });
        Some(Self { disturbed: disturbed.collect(), touches, above, lists })
    }

    /// True only if no run is endless. A transition fires finitely often if it takes from a place that only such
    /// transitions fill; and so do all the others if each takes more tokens than it gives.
    pub(crate) fn all_runs_end(&self) -> bool {
        let places = PlaceId::all(self.lists.len() / ROLES);
        let mut fillers: Vec<_> =
            places.clone().map(|place| self.lists[List::of(place, Role::Raises).0].len()).collect();
        let mut drying: Vec<_> = places.filter(|place| fillers[place.index()] == 0).collect();
        let mut is_finite = vec![false; self.touches.len()];
        while let Some(place) = drying.pop() {
            for transition in &self.lists[List::of(place, Role::Lowers).0] {
                let touches = &self.touches[transition.index()];
                let takes = self.touch(*transition, place).is_some_and(|touch| touch.change < 0);
                if takes && !std::mem::replace(&mut is_finite[transition.index()], true) {
                    for filled in touches.iter().filter(|touch| touch.change > 0) {
                        fillers[filled.place.index()] -= 1;
                        drying.extend((fillers[filled.place.index()] == 0).then_some(filled.place));
                    }
                }
            }
        }
        let drains =
            |touches: &[Touch]| touches.iter().map(|touch| i128::from(touch.change)).sum::<i128>() < 0;
        self.touches.iter().zip(is_finite).all(|(touches, is_finite)| is_finite || drains(touches))
    }

    /// What a transition has to do with a place.
    pub(super) fn touch(&self, transition: TransitionId, place: PlaceId) -> Option<&Touch> {
        let touches = &self.touches[transition.index()];
        touches.binary_search_by_key(&place, |touch| touch.place).ok().map(|at| &touches[at])
    }

    /// For each transition, whether it can change the value of an atom of the formula. `None` if the formula
    /// can tell runs apart that differ only in the order of the other transitions.
    pub(super) fn visible_to(&self, formula: &Formula) -> Option<Vec<bool>> {
        let mut visible = vec![false; self.touches.len()];
        let mut observed = vec![false; self.lists.len() / ROLES];
        for atom in formula.atoms() {
            match atom {
                Atom::AtMost(sum, _) => self.changes_of(sum).for_each(|(t, _)| visible[t.index()] = true),
                Atom::Fireable(transitions) => {
                    let tested = transitions.iter().flat_map(|t| self.above[t.index()].iter().chain([t]));
                    for touch in tested.flat_map(|t| &self.touches[t.index()]) {
                        observed[touch.place.index()] |= touch.tests();
                    }
                }
                Atom::Deadlock | Atom::Test(_) => return None,
            }
        }
        for (visible, touches) in visible.iter_mut().zip(&self.touches) {
            *visible |= touches.iter().any(|touch| touch.writes() && observed[touch.place.index()]);
        }
        (!formula.contains(&|part| matches!(part, Formula::Next(_)))).then_some(visible)
    }

    /// The transitions that can change a sum, each with whether it raises it. One that can do both comes twice.
    pub(super) fn changes_of(
        &self,
        sum: &netfold_model::Linear,
    ) -> impl Iterator<Item = (TransitionId, bool)> {
        let terms = sum.terms();
        let lists =
            terms.iter().flat_map(|term| [Role::Raises, Role::Lowers].map(|role| List::of(term.0, role)));
        let mut writers: Vec<_> = lists.flat_map(|list| &self.lists[list.0]).copied().collect();
        writers.sort_unstable();
        writers.dedup();
        writers.into_iter().flat_map(move |transition| {
            let (mut change, mut resets) = (0, false);
            for touch in &self.touches[transition.index()] {
                if let Ok(at) = terms.binary_search_by_key(&touch.place, |term| term.0) {
                    change += i128::from(terms[at].1) * i128::from(touch.change);
                    resets |= touch.reset;
                }
            }
            let ways = [(true, change > 0), (false, change < 0)].into_iter();
            ways.filter(move |way| resets || way.1).map(move |way| (transition, way.0))
        })
    }
}
