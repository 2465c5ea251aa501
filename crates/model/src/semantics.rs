//! The reference semantics: what each kind of model means, written for clarity and not for speed.

use std::fmt;
use std::hash::Hash;

use crate::{Atom, Formula, Name, PlaceId, Step, Strength, Tokens, TransitionId, typed};

/// An evaluation error, or a token count too large to hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Why a step did not fire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misfire {
    /// It is not enabled, or it is outranked, for this reason.
    Disabled(String),
    /// It is enabled, but has no successor.
    Fault(Fault),
}

/// A model with its firing rule.
pub trait Semantics {
    /// A state of the model.
    type Marking: Clone + Eq + Hash + fmt::Debug;

    /// The number of places.
    fn place_count(&self) -> usize;

    /// The number of transitions.
    fn transition_count(&self) -> usize;

    /// The name of a place.
    fn place_name(&self, place: PlaceId) -> &Name;

    /// The name of a transition.
    fn transition_name(&self, transition: TransitionId) -> &Name;

    /// The initial marking.
    fn initial(&self) -> Self::Marking;

    /// Every step that may fire, priorities applied. One whose firing is a fault is among them.
    fn steps(&self, marking: &Self::Marking) -> Vec<Step>;

    /// Fires a step, or leaves the marking as it was.
    fn fire(&self, marking: &mut Self::Marking, step: &Step) -> Result<(), Misfire>;

    /// How many tokens a place holds.
    fn tokens(&self, marking: &Self::Marking, place: PlaceId) -> Tokens;

    /// The value of a Boolean expression of a typed net.
    fn test(&self, marking: &Self::Marking, test: &typed::Expr) -> Result<bool, Fault>;

    /// Whether `steps`, which lead from `before` to `after`, can repeat for ever and add tokens each time.
    fn pumps(&self, before: &Self::Marking, steps: &[Step], after: &Self::Marking) -> bool;

    /// Whether two markings count as one: they are equal, or differ by a renaming of thread ids.
    fn is_alike(&self, one: &Self::Marking, other: &Self::Marking) -> bool {
        one == other
    }

    /// What a place holds, as the user would write it.
    fn show_tokens(&self, marking: &Self::Marking, place: PlaceId) -> String {
        self.tokens(marking, place).to_string()
    }

    /// The variables of a step with their values, as the user would write them.
    fn show_binding(&self, _step: &Step) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The places that firing a transition may change, ascending.
    fn written_places(&self, _transition: TransitionId) -> Vec<PlaceId> {
        PlaceId::all(self.place_count()).collect()
    }

    /// The strength of each fairness set that the model declares.
    fn fairness(&self) -> Vec<Strength> {
        Vec::new()
    }

    /// The declared fairness sets that a step belongs to, as positions in [`Semantics::fairness`].
    fn fair_sets(&self, _step: &Step) -> Vec<usize> {
        Vec::new()
    }

    /// Whether some step of the transition may fire.
    fn can_fire(&self, marking: &Self::Marking, transition: TransitionId) -> bool {
        self.steps(marking).iter().any(|step| step.transition == transition)
    }

    /// Whether nothing is enabled.
    fn is_dead(&self, marking: &Self::Marking) -> bool {
        self.steps(marking).is_empty()
    }

    /// The value of an atom.
    fn holds(&self, marking: &Self::Marking, atom: &Atom) -> Result<bool, Fault> {
        Ok(match atom {
            Atom::AtMost(sum, constant) => sum.value(|place| self.tokens(marking, place)) <= *constant,
            Atom::Fireable(transitions) => transitions.iter().any(|&t| self.can_fire(marking, t)),
            Atom::Deadlock => self.is_dead(marking),
            Atom::Test(test) => self.test(marking, test)?,
        })
    }

    /// The value of a propositional formula.
    fn satisfies(&self, marking: &Self::Marking, formula: &Formula) -> Result<bool, Fault> {
        formula.evaluate(&mut |atom| self.holds(marking, atom))
    }
}
