//! Typed nets: places hold multisets of values, and arcs and guards are expressions.
//!
//! Every high-level language lowers to this one form. A [`Type`] is a finite, ordered set of [`Value`]s. An
//! [`Expr`] gives one value and a [`Bag`] a [`Multiset`]. Each [`Transition`] carries a [`Plan`], the order
//! in which its variables are bound, which the interpreter here, the compiler and expansion all follow, so
//! that they meet the same evaluation errors.

mod eval;
mod expr;
mod firing;
mod modular;
mod multiset;
mod net;
mod plan;
mod search;
mod semantics;
mod source;
mod threads;
mod types;
mod value;

pub use eval::{EvalError, Evaluator};
pub use expr::{Arith, Bag, BagOp, Compare, Expr, LocalId, Node, Op, VarId};
pub use firing::{Instance, Judgement};
pub use modular::{LocalProblem, Modular, Problem};
pub use multiset::Multiset;
pub use net::{
    Assertion, Binding, Choice, Flow, Inhibitor, InstanceSet, Marking, Module, ModuleId, Place, Transition,
    TypedNet, Variable,
};
pub use plan::{Pattern, Plan, Stage, Unbound};
pub use source::{SourceMap, Span};
pub use threads::{FIRST_CHILD, Fact, Label, Relation, Threads, anonymous, first_thread};
pub use types::{Component, Discipline, Kind, Leaf, Type};
pub use value::{Value, quote_name};
