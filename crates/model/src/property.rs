//! The questions that users ask, for every kind of model.

use std::sync::Arc;

use crate::{PlaceId, Tokens, TransitionId, typed};

/// Readers refuse formulas that nest deeper, so that recursion over a formula is safe.
pub const MAX_FORMULA_DEPTH: usize = 500;

/// A weighted sum of token counts. A typed place counts all its tokens, whatever their values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    terms: Vec<(PlaceId, i64)>,
}

impl Linear {
    /// Adds up the terms. `None` if the weights' magnitudes pass `i64::MAX` in all, so that no value overflows.
    pub fn new(terms: impl IntoIterator<Item = (PlaceId, i64)>) -> Option<Self> {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.iter().try_fold(0i64, |sum, term| sum.checked_add(term.1.checked_abs()?))?;
        terms.sort_unstable();
        let merged =
            terms.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|t| t.1).sum()));
        Some(Self { terms: merged.filter(|term| term.1 != 0).collect() })
    }

    /// The number of tokens on these places.
    pub fn sum(places: impl IntoIterator<Item = PlaceId>) -> Self {
        Self::new(places.into_iter().map(|place| (place, 1))).expect("unit weights do not overflow")
    }

    /// The terms, by ascending place, none with weight zero.
    pub fn terms(&self) -> &[(PlaceId, i64)] {
        &self.terms
    }

    /// The sum with every sign changed.
    pub fn negated(&self) -> Self {
        Self { terms: self.terms.iter().map(|&(place, weight)| (place, -weight)).collect() }
    }

    /// The value in a marking.
    pub fn value(&self, mut tokens: impl FnMut(PlaceId) -> Tokens) -> i128 {
        self.terms.iter().map(|&(place, weight)| i128::from(weight) * i128::from(tokens(place))).sum()
    }
}

/// A statement about one marking.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// The sum is at most the constant.
    AtMost(Linear, i128),
    /// One of these transitions is enabled, under some binding, and not outranked by an enabled one.
    Fireable(Vec<TransitionId>),
    /// No transition is enabled.
    Deadlock,
    /// A Boolean expression over the marking of a typed net.
    Test(Arc<typed::Expr>),
}

/// A statement of fluent LTL about the moment just after a transition fired.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// This transition was the one.
    Fired(TransitionId),
    /// A switch that transitions turn on and off.
    Fluent {
        /// The transitions that make it true.
        initiating: Vec<TransitionId>,
        /// The transitions that make it false.
        terminating: Vec<TransitionId>,
        /// Its value before the first step.
        initially: bool,
    },
}

/// A formula in the syntax of CTL*: `EF a` is `Exists(Finally(a))`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula<A = Atom> {
    /// `true` or `false`.
    Const(bool),
    /// An atom.
    Atom(A),
    /// Negation.
    Not(Box<Self>),
    /// All of these.
    And(Vec<Self>),
    /// One of these.
    Or(Vec<Self>),
    /// `X a`.
    Next(Box<Self>),
    /// `F a`.
    Finally(Box<Self>),
    /// `G a`.
    Globally(Box<Self>),
    /// `a U b`, the strong until.
    Until(Box<Self>, Box<Self>),
    /// On some path.
    Exists(Box<Self>),
    /// On every path.
    All(Box<Self>),
}

impl<A> std::ops::Not for Formula<A> {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Const(value) => Self::Const(!value),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }
}

impl<A> Formula<A> {
    /// All of the parts, or else one of them. Constants are folded, and parts of the same kind are flattened.
    pub fn junction(is_and: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Const(value) if value == is_and => {}
                Self::Const(_) => return part,
                Self::And(inner) if is_and => kept.extend(inner),
                Self::Or(inner) if !is_and => kept.extend(inner),
                _ => kept.push(part),
            }
        }
        match kept.len() {
            0 => Self::Const(is_and),
            1 => kept.swap_remove(0),
            _ if is_and => Self::And(kept),
            _ => Self::Or(kept),
        }
    }

    /// The direct subformulas.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        use Formula::*;
        let (first, second): (&[Self], _) = match self {
            Const(_) | Atom(_) => (&[], None),
            Not(a) | Next(a) | Finally(a) | Globally(a) | Exists(a) | All(a) => {
                (std::slice::from_ref(a), None)
            }
            And(parts) | Or(parts) => (parts, None),
            Until(a, b) => (std::slice::from_ref(a), Some(&**b)),
        };
        first.iter().chain(second)
    }

    /// Whether the formula or a subformula at any depth passes the test.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.contains(test))
    }

    /// Every occurrence of an atom, from left to right.
    pub fn atoms(&self) -> Vec<&A> {
        match self {
            Self::Atom(atom) => vec![atom],
            _ => self.children().flat_map(Self::atoms).collect(),
        }
    }

    /// Replaces each atom by a formula.
    pub fn substitute<B>(&self, replace: &mut impl FnMut(&A) -> Formula<B>) -> Formula<B> {
        use Formula::*;
        let mut inner = |part: &Self| Box::new(part.substitute(replace));
        match self {
            Const(value) => Const(*value),
            Atom(atom) => replace(atom),
            Not(a) => Not(inner(a)),
            And(parts) => And(parts.iter().map(|part| part.substitute(replace)).collect()),
            Or(parts) => Or(parts.iter().map(|part| part.substitute(replace)).collect()),
            Next(a) => Next(inner(a)),
            Finally(a) => Finally(inner(a)),
            Globally(a) => Globally(inner(a)),
            Until(a, b) => Until(inner(a), inner(b)),
            Exists(a) => Exists(inner(a)),
            All(a) => All(inner(a)),
        }
    }

    /// Whether the formula speaks of one marking alone.
    pub fn is_propositional(&self) -> bool {
        !self.contains(&|part| part.is_temporal_operator() || part.is_quantifier())
    }

    /// The value of a propositional formula, with connectives evaluated lazily from the left.
    ///
    /// # Panics
    /// If the formula is not propositional.
    pub fn evaluate<E>(&self, holds: &mut impl FnMut(&A) -> Result<bool, E>) -> Result<bool, E> {
        match self {
            Self::Const(value) => Ok(*value),
            Self::Atom(atom) => holds(atom),
            Self::Not(inner) => Ok(!inner.evaluate(holds)?),
            Self::And(parts) | Self::Or(parts) => {
                let decisive = matches!(self, Self::Or(_));
                for part in parts {
                    if part.evaluate(holds)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            _ => panic!("a temporal formula has no value in one marking"),
        }
    }

    fn is_temporal_operator(&self) -> bool {
        matches!(self, Self::Next(_) | Self::Finally(_) | Self::Globally(_) | Self::Until(..))
    }

    fn is_quantifier(&self) -> bool {
        matches!(self, Self::Exists(_) | Self::All(_))
    }

    fn is_ctl(&self) -> bool {
        match self {
            Self::Exists(path) | Self::All(path) => {
                path.is_temporal_operator() && path.children().all(Self::is_ctl)
            }
            _ => !self.is_temporal_operator() && self.children().all(Self::is_ctl),
        }
    }
}

impl Formula {
    /// `sum <= constant`.
    pub fn at_most(sum: Linear, constant: i128) -> Self {
        Self::Atom(Atom::AtMost(sum, constant))
    }

    /// `sum >= constant`.
    pub fn at_least(sum: Linear, constant: i128) -> Self {
        !Self::at_most(sum, constant - 1)
    }
}

/// A question, sorted by the kind of search that it needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// `EF a`, holding the propositional `a`.
    Reachable(Formula),
    /// `AG a`, holding the propositional `a`.
    Invariant(Formula),
    /// The largest value of a sum in any reachable marking.
    Bound(Linear),
    /// Any other CTL formula. A path ends at a dead marking.
    Ctl(Formula),
    /// Any other LTL formula, without quantifiers, to hold on every run. A dead marking repeats for ever.
    Ltl(Formula),
    /// LTL over events.
    FluentLtl(Formula<Event>),
    /// A standard property of the whole net.
    Global(Global),
}

/// The standard properties that speak of all places or all transitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Global {
    /// There are finitely many reachable markings.
    Bounded,
    /// No place ever holds two tokens.
    Safe,
    /// Every transition can fire in some reachable marking.
    QuasiLive,
    /// Some place always holds the same number of tokens.
    StablePlace,
    /// From every reachable marking, every transition can still fire.
    Live,
    /// The net, as a workflow net or with its file's final markings, always ends well.
    Sound,
}

impl Query {
    /// Sorts a formula. `None` if it is neither CTL nor LTL. A propositional one is CTL: it speaks of the
    /// initial marking.
    pub fn classify(formula: Formula) -> Option<Self> {
        if let Some(query) = Self::as_reachability(&formula) {
            return Some(query);
        }
        if formula.is_ctl() {
            return Some(Self::Ctl(formula));
        }
        match formula {
            Formula::All(path) => Self::linear_time(*path),
            path => Self::linear_time(path),
        }
    }

    /// Sorts a formula that is meant as LTL, even where CTL has the same text: `A X a` differs in a dead
    /// marking. `None` if it has a quantifier.
    pub fn linear_time(path: Formula) -> Option<Self> {
        match path {
            _ if path.contains(&Formula::is_quantifier) => None,
            Formula::Globally(body) if body.is_propositional() => Some(Self::Invariant(*body)),
            _ => Some(Self::Ltl(path)),
        }
    }

    fn as_reachability(formula: &Formula) -> Option<Self> {
        match (formula, formula.children().next()?) {
            (Formula::Exists(_), Formula::Finally(a)) if a.is_propositional() => {
                Some(Self::Reachable((**a).clone()))
            }
            (Formula::All(_), Formula::Globally(a)) if a.is_propositional() => {
                Some(Self::Invariant((**a).clone()))
            }
            (Formula::Not(_), inner) => match Self::as_reachability(inner)? {
                Self::Reachable(body) => Some(Self::Invariant(!body)),
                Self::Invariant(body) => Some(Self::Reachable(!body)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The formula over markings that the query holds, if any.
    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Reachable(formula) | Self::Invariant(formula) | Self::Ctl(formula) | Self::Ltl(formula) => {
                Some(formula)
            }
            Self::Bound(_) | Self::FluentLtl(_) | Self::Global(_) => None,
        }
    }

    /// For reachability and invariants: the markings to look for, and the verdict if one is found.
    pub fn target(&self) -> Option<(Formula, bool)> {
        match self {
            Self::Reachable(body) => Some((body.clone(), true)),
            Self::Invariant(body) => Some((!body.clone(), false)),
            _ => None,
        }
    }
}

/// A question with the name under which it is answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    /// The name that the file gives, else the text as the user wrote it.
    pub name: String,
    /// What is asked.
    pub query: Query,
}
