//! Nets that create threads, after H. Klaudel, M. Koutny, E. Pelz and F. Pommereau, "State space reduction for
//! dynamic process creation" (2010).
//!
//! A thread id such as `1.3.7` is a [`Value::List`] of its numbers. Such a net's marking has one more multiset
//! after those of the places, the generator: for each live thread, the id that its next child will get. A new
//! child is a [`Choice`](super::Choice) of type `pid` whose condition is [`Relation::Parent`].
//!
//! A search up to renaming knows only how ids are related. It evaluates expressions on [`anonymous`] ids.

mod equivalence;

pub use equivalence::{Fact, Label};

use super::{Evaluator, Expr, Kind, Marking, Multiset, Node, Op, Transition, Type, TypedNet, Value, VarId};

/// How two thread ids `a` and `b` can be related.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    /// `a` created `b`.
    Parent,
    /// `a` is a proper prefix of `b`.
    Ancestor,
    /// Their parent created `b` right after `a`.
    Prev,
    /// Their parent created `b` some time after `a`.
    Elder,
}

impl Relation {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Parent, Self::Ancestor, Self::Prev, Self::Elder];

    /// Its name in the `.pn` language.
    pub fn name(self) -> &'static str {
        ["parent", "ancestor", "prev", "elder"][self as usize]
    }

    /// Whether it holds of two real ids, or of two anonymous ones.
    pub fn holds(self, a: &Value, b: &Value) -> bool {
        if let (Value::Variant(a, _), Value::Variant(_, kin)) = (a, b) {
            return kin.items().contains(&self.to(*a));
        }
        let (a, b) = (a.items(), b.items());
        match (self, a.split_last().zip(b.split_last())) {
            (_, None) => false,
            (Self::Parent, Some((_, (_, parent)))) => a == parent,
            (Self::Ancestor, Some((_, (_, parent)))) => parent.starts_with(a),
            (Self::Prev, Some(((i, p), (j, q)))) => p == q && i.int() + 1 == j.int(),
            (Self::Elder, Some(((i, p), (j, q)))) => p == q && i < j,
        }
    }

    fn to(self, other: u32) -> Value {
        Value::Int(i64::from(other) * 4 + self as i64)
    }
}

/// Anonymous children are numbered from here, in the order of their creation.
pub const FIRST_CHILD: u32 = 1 << 31;

/// An id known only by a number, and by each relation and `a` for which `relation(a, id)` holds.
pub fn anonymous(number: u32, kin: impl Iterator<Item = (Relation, u32)>) -> Value {
    Value::variant(number as usize, kin.map(|(relation, other)| relation.to(other)).collect())
}

/// The id `1`.
pub fn first_thread() -> Value {
    Value::from_iter([Value::Int(1)])
}

pub(super) fn show(id: &Value) -> String {
    match id {
        Value::Variant(number, _) => format!("t{}", u64::from(*number) + 1),
        _ if id.items().is_empty() => "_".to_owned(),
        _ => id.items().iter().map(|number| number.int().to_string()).collect::<Vec<_>>().join("."),
    }
}

fn extended(prefix: &[Value], number: i64) -> Value {
    prefix.iter().cloned().chain([Value::Int(number)]).collect()
}

/// The parent and the last number of a real id.
fn split(id: &Value) -> (&[Value], i64) {
    id.items().split_last().map_or((&[], 0), |(last, parent)| (parent, last.int()))
}

/// What a net that creates threads has besides its places and transitions.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// For each place, whether its tokens' first id is their owner. A thread lives while it owns one.
    pub is_control: Vec<bool>,
    /// The relations that a renaming keeps, ascending. They include all that the net uses.
    pub relations: Vec<Relation>,
    /// Whether ids are never renamed.
    pub is_exact: bool,
}

impl Threads {
    /// Makes renamings keep the relations that an expression uses.
    pub fn observe(&mut self, node: Node) {
        for node in node.descendants() {
            if let Node::Expr(expr) = node
                && let Op::Related(relation, ..) = *expr.op
                && let Err(at) = self.relations.binary_search(&relation)
            {
                self.relations.insert(at, relation);
            }
        }
    }
}

impl Type {
    /// Whether thread ids can occur in its values.
    pub fn has_pids(&self) -> bool {
        match self.kind() {
            Kind::Leaf(_) => self.is_pid(),
            Kind::Struct(parts) | Kind::Union(parts) => parts.iter().any(|part| part.ty.has_pids()),
            Kind::Array { item, .. } | Kind::Buffer { item, .. } => item.has_pids(),
        }
    }

    /// A value with its thread ids replaced, from left to right.
    pub fn map_pids(&self, value: &Value, replace: &mut dyn FnMut(&Value) -> Value) -> Value {
        match value {
            _ if self.is_pid() => replace(value),
            Value::Int(_) => value.clone(),
            Value::List(items) => {
                items.iter().enumerate().map(|(at, item)| self.part(at).map_pids(item, replace)).collect()
            }
            Value::Variant(tag, payload) => {
                Value::variant(*tag as usize, self.part(*tag as usize).map_pids(payload, replace))
            }
        }
    }

    /// A value with its thread ids blanked, and those ids.
    pub fn take_pids(&self, value: &Value) -> (Value, Vec<Value>) {
        let mut ids = Vec::new();
        let blank = self.map_pids(value, &mut |id| {
            ids.push(id.clone());
            Value::from_iter([])
        });
        (blank, ids)
    }
}

impl Transition {
    /// The children that it creates, in order, each with its parent.
    pub fn births(&self) -> impl Iterator<Item = (VarId, &Expr)> {
        let children =
            self.choices.iter().filter(|choice| self.variables[choice.variable.index()].ty.is_pid());
        children.filter_map(|choice| match &*choice.condition.as_ref()?.op {
            Op::Related(Relation::Parent, parent, _) => Some((choice.variable, parent)),
            _ => None,
        })
    }

    /// The id of a new child, or `None` if the variable is no child.
    pub(super) fn child(&self, child: VarId, binding: &[Option<Value>], marking: &Marking) -> Option<Value> {
        let order = self.births().position(|birth| birth.0 == child)?;
        let parents = self.births().take(order + 1).map(|birth| Evaluator::new(binding, &[]).value(birth.1));
        let mut parents: Vec<_> = parents.collect::<Result<_, _>>().ok()?;
        let parent = parents.pop()?;
        if let Value::Variant(..) = parent {
            return Some(anonymous(FIRST_CHILD + order as u32, std::iter::empty()));
        }
        let (next, _) = marking.last()?.entries().iter().find(|next| split(&next.0).0 == parent.items())?;
        let elders = parents.iter().filter(|&other| *other == parent).count();
        Some(extended(parent.items(), split(next).1 + elders as i64))
    }
}

impl TypedNet {
    /// The generator at the start, if the net creates threads.
    pub(super) fn first_generator(&self) -> Option<Multiset> {
        self.threads.as_ref().and_then(|_| Multiset::new([(extended(first_thread().items(), 1), 1)]))
    }

    /// Brings the generator up to date after a firing. A marking with anonymous ids has none.
    pub(super) fn advance_generator(
        &self,
        fired: &Transition,
        binding: &[Option<Value>],
        marking: &mut Marking,
    ) {
        let (Some(threads), (places, [generator])) = (&self.threads, marking.split_at_mut(self.places.len()))
        else {
            return;
        };
        let old = generator.entries().iter().map(|entry| &entry.0);
        let mut next: std::collections::HashMap<_, _> = old.map(split).collect();
        for child in fired.births().filter_map(|birth| binding[birth.0.index()].as_ref()) {
            let (parent, number) = split(child);
            next.extend([(parent, number + 1), (child.items(), 1)]);
        }
        let control = places.iter().enumerate().filter(|place| threads.is_control[place.0]);
        let owners = control.flat_map(|(place, tokens)| {
            let is_bare = self.places[place].ty.is_pid();
            tokens.entries().iter().map(move |(token, _)| if is_bare { token } else { &token.items()[0] })
        });
        let entries = owners.map(|owner| (extended(owner.items(), next[owner.items()]), 1));
        *generator = Multiset::new(entries).expect("there are no more threads than tokens");
    }
}
