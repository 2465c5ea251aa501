//! The typed net: plain data that a front end fills in, followed by [`Transition::make_plan`].

use super::{Bag, Expr, Multiset, Plan, SourceMap, Span, Threads, Type, Value, VarId};
use crate::net::Timing;
use crate::{Name, PlaceId, Strength, Tokens, TransitionId, index_type};

/// The tokens of each place.
pub type Marking = Vec<Multiset>;

/// The value of each variable of a transition; `None` for one that is unbound.
pub type Binding = Vec<Option<Value>>;

index_type! {
    /// The whole net, which is 0, or the subnet `n`, which is at `n - 1` in [`TypedNet::subnets`].
    pub ModuleId
}

/// A net whose tokens carry values.
///
/// Transitions are tried in order, the immediate ones first, and the others only if no immediate one is
/// enabled. Once one with a nonzero `priority` is enabled, only later ones with the same are tried. An
/// instance with an evaluation error has no successor, but counts as enabled. A rejected marking has no
/// instances and is not dead.
#[derive(Clone, Debug, Default)]
pub struct TypedNet {
    /// What the model is called.
    pub name: String,
    /// The places.
    pub places: Vec<Place>,
    /// The transitions, with those of subnets fused and flattened.
    pub transitions: Vec<Transition>,
    /// A marking in which one of these holds is rejected.
    pub rejects: Vec<Assertion>,
    /// A dead marking in which one of these holds is reported.
    pub deadlocks: Vec<Assertion>,
    /// The fairness sets.
    pub fairness: Vec<(Strength, InstanceSet)>,
    /// The sets that are reported if no member is ever enabled.
    pub enabledness: Vec<InstanceSet>,
    /// Named state propositions.
    pub propositions: Vec<(String, Expr)>,
    /// The subnets, each after its parent. Only modular analysis looks at them.
    pub subnets: Vec<Module>,
    /// What a net that creates threads has besides.
    pub threads: Option<Threads>,
    /// The texts that spans point into.
    pub sources: SourceMap,
}

/// A place. A firing that breaks its capacity, constancy or invariant is an evaluation error.
#[derive(Clone, Debug)]
pub struct Place {
    /// Its name.
    pub name: Name,
    /// The type of its tokens.
    pub ty: Type,
    /// What it holds at first.
    pub initial: Multiset,
    /// The closed ranges, ascending, in which the number of its tokens must lie; none if any number may.
    pub capacity: Vec<(Tokens, Tokens)>,
    /// Whether it must always hold what it holds at first.
    pub is_constant: bool,
    /// For a redundant place, what it must hold in each marking. This mentions only earlier places.
    pub invariant: Option<Bag>,
    /// The net that declares it.
    pub module: ModuleId,
    /// Where it was declared.
    pub span: Span,
}

impl Place {
    /// A place without restrictions.
    pub fn new(name: impl Into<Name>, ty: Type, initial: Multiset) -> Self {
        let (module, span) = Default::default();
        Self {
            name: name.into(),
            ty,
            initial,
            capacity: Vec::new(),
            is_constant: false,
            invariant: None,
            module,
            span,
        }
    }

    /// The most tokens that it may hold, if there is a limit.
    pub fn most_tokens(&self) -> Option<Tokens> {
        if self.is_constant { Some(self.initial.total()) } else { self.capacity.last().map(|range| range.1) }
    }

    /// Whether its capacity allows this number of tokens.
    pub fn allows(&self, tokens: Tokens) -> bool {
        self.capacity.is_empty() || self.capacity.iter().any(|&(low, high)| (low..=high).contains(&tokens))
    }
}

/// A variable of a transition.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Whether action names leave it out.
    pub is_hidden: bool,
}

impl Variable {
    /// A variable that is not hidden.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, is_hidden: false }
    }
}

/// An arc that takes, reads or produces tokens, which have the type of the place.
#[derive(Clone, Debug)]
pub struct Flow {
    /// The place.
    pub place: PlaceId,
    /// The tokens.
    pub tokens: Bag,
}

/// An arc that disables a transition.
#[derive(Clone, Debug)]
pub struct Inhibitor {
    /// The place.
    pub place: PlaceId,
    /// The place must hold each value less often than this does. With `None` it must be empty.
    pub tokens: Option<Bag>,
}

/// An output variable: it takes each value of its type that meets the condition.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The variable, which only outputs and later choices mention.
    pub variable: VarId,
    /// The condition.
    pub condition: Option<Expr>,
}

/// A transition. An instance is enabled when the places hold the sum of its inputs, and also the sum of its
/// reads, and no gate or inhibitor forbids it. Firing takes, then resets, then produces.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// Its name.
    pub name: Name,
    /// Its variables, output variables included, in the order of a step's binding.
    pub variables: Vec<Variable>,
    /// What it takes.
    pub inputs: Vec<Flow>,
    /// What must be there, and stays.
    pub reads: Vec<Flow>,
    /// What must not be there.
    pub inhibitors: Vec<Inhibitor>,
    /// Boolean conditions on the variables.
    pub gates: Vec<Expr>,
    /// Its output variables, chosen in this order once it is enabled. If no combination is admissible, that
    /// is an evaluation error; an error in a condition drops that value alone.
    pub choices: Vec<Choice>,
    /// The places that it empties.
    pub resets: Vec<PlaceId>,
    /// What it produces.
    pub outputs: Vec<Flow>,
    /// Its priority class; see [`TypedNet`].
    pub priority: u32,
    /// How long each instance waits.
    pub timing: Timing,
    /// The instances that are internal actions in a labelled transition system.
    pub hide: Option<Expr>,
    /// The net in whose state space it is a step.
    pub module: ModuleId,
    /// The subnets, at any depth below that net, that synchronise in it.
    pub participants: Vec<ModuleId>,
    /// Where it was declared.
    pub span: Span,
    /// How its inputs, reads and gates are tried.
    pub plan: Plan,
}

impl Transition {
    /// Whether it outranks the transitions that take time.
    pub fn is_immediate(&self) -> bool {
        matches!(self.timing, Timing::Immediate { .. })
    }
}

/// A `reject` or `deadlock` formula.
#[derive(Clone, Debug)]
pub struct Assertion {
    /// A Boolean expression over the marking.
    pub test: Expr,
    /// The net that declares it.
    pub module: ModuleId,
}

/// A set of transition instances.
#[derive(Clone, Debug)]
pub struct InstanceSet {
    /// The instances of each of these transitions whose binding meets the condition.
    pub members: Vec<(TransitionId, Expr)>,
}

/// A subnet.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its name, which may be empty.
    pub name: String,
    /// The net that declares it.
    pub parent: ModuleId,
}

impl TypedNet {
    /// A place.
    pub fn place(&self, place: PlaceId) -> &Place {
        &self.places[place.index()]
    }

    /// A transition.
    pub fn transition(&self, transition: TransitionId) -> &Transition {
        &self.transitions[transition.index()]
    }

    /// Whether one transition can keep another from firing.
    pub fn has_priorities(&self) -> bool {
        self.transitions.iter().any(|transition| transition.priority != 0 || transition.is_immediate())
    }

    /// Drops intervals, delays and rates. Immediate transitions stay so, since that is a priority.
    pub fn drop_time(&mut self) {
        let timed = self.transitions.iter_mut().filter(|transition| !transition.is_immediate());
        timed.for_each(|transition| transition.timing = Timing::Untimed);
    }

    /// The transitions in the order in which they are tried.
    pub fn trial_order(&self) -> Vec<TransitionId> {
        let mut order: Vec<_> = TransitionId::all(self.transitions.len()).collect();
        order.sort_by_key(|&transition| !self.transition(transition).is_immediate());
        order
    }

    /// Whether `earlier`, if it is enabled and was tried, keeps `later` in the trial order from being tried.
    pub fn blocks(&self, earlier: TransitionId, later: TransitionId) -> bool {
        let (earlier, later) = (self.transition(earlier), self.transition(later));
        (earlier.is_immediate() && !later.is_immediate())
            || (earlier.priority != 0 && earlier.priority != later.priority)
    }
}
