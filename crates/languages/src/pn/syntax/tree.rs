//! The syntax tree.

use netfold_model::net::Timing;
use netfold_model::typed::{Discipline, Span};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A value, a multiset or a temporal formula: the grammar does not tell them apart.
#[derive(Debug)]
pub struct Tree {
    pub form: Form,
    pub span: Span,
}

type Inner = Box<Tree>;

#[derive(Debug)]
pub enum Form {
    Number(u32),
    Character(u8),
    /// `true`, `false`, `undefined`, `fatal`, `empty` or `deadlock`.
    Word(&'static str),
    Name(Name),
    Call(Name, Vec<Tree>),
    Place(Name),
    /// `#t`, `<t` or `>t`.
    OfType(&'static str, Name),
    /// `{a, name: b}`.
    Braces(Vec<(Option<Name>, Tree)>),
    /// `a, b`.
    List(Vec<Tree>),
    /// `is t a`.
    Cast(Name, Inner),
    /// `component = a`.
    Variant(Name, Inner),
    /// `a is component`.
    Is(Inner, Name),
    Prefix(&'static str, Inner),
    Infix(&'static str, Inner, Inner),
    /// Operands joined by `&&`, `||` or `union`.
    Chain(&'static str, Vec<Tree>),
    Select(Inner, Vec<Tree>),
    Field(Inner, Name),
    Index(Inner, Inner),
    /// `a.{component b}`.
    WithField(Inner, Name, Inner),
    /// `a.{[index] b}`.
    WithItem(Inner, Inner, Inner),
    Output(Box<Output>),
    Quantified(Box<Quantifier>),
    /// `.name quantifier`, or with a colon for the quantifier's previous value.
    Indexed {
        name: Name,
        quantifier: Option<Name>,
        is_previous: bool,
    },
    /// `subset value { source } body`, `map value { source } body` or `map count#value { source } body`.
    ForEach {
        is_filter: bool,
        count: Option<Name>,
        value: Name,
        source: Inner,
        body: Inner,
    },
    /// `trans name: condition`, in a fairness declaration.
    Instances(Name, Option<Inner>),
    /// `enabled(a, b)`, in a property.
    Enabled(Vec<Name>),
}

/// `t name! (condition)`.
#[derive(Debug)]
pub struct Output {
    pub ty: Name,
    pub name: Option<Name>,
    pub condition: Option<Tree>,
}

/// `t name (condition) joint body`, where the joint is `:`, `&&` or `||`.
#[derive(Debug)]
pub struct Quantifier {
    pub ty: Name,
    pub name: Name,
    pub condition: Option<Tree>,
    pub joint: &'static str,
    pub body: Tree,
}

#[derive(Debug)]
pub struct TypeTree {
    pub form: TypeForm,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeForm {
    Named(Name),
    Enum(Vec<(Name, Option<Tree>)>),
    Struct(Vec<(TypeTree, Name)>),
    Union(Vec<(TypeTree, Name)>),
    Id(Tree),
    Constrained(Box<TypeTree>, Constraint),
    Array(Box<TypeTree>, Box<TypeTree>),
    Buffer(Box<TypeTree>, Discipline, Tree),
}

#[derive(Debug)]
pub struct Constraint {
    pub ranges: Vec<Range>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Range {
    One(Tree),
    Between(Option<Tree>, Option<Tree>),
}

#[derive(Debug)]
pub struct FunctionTree {
    pub ty: Name,
    pub name: Name,
    /// Types and names.
    pub parameters: Vec<(Name, Name)>,
    pub body: Tree,
}

#[derive(Debug)]
pub struct PlaceTree {
    pub name: Name,
    pub capacity: Vec<Constraint>,
    pub is_control: bool,
    pub ty: TypeTree,
    pub is_constant: bool,
    pub initial: Option<Tree>,
}

#[derive(Debug)]
pub enum Declaration {
    Type(TypeTree, Name),
    Function(FunctionTree),
    Place(PlaceTree),
    Transition {
        is_callee: bool,
        name: Name,
        clauses: Vec<Clause>,
    },
    Reject(Tree),
    Deadlock(Tree),
    /// `weakly_fair`, `strongly_fair` or `enabled`, with a list of sets.
    Sets(&'static str, Tree),
    Proposition(Name, Tree),
    Subnet(Option<Name>, Vec<Declaration>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArcKind {
    In,
    Out,
    Read,
    Inhibit,
    Reset,
}

#[derive(Debug)]
pub enum Clause {
    Variable {
        is_hidden: bool,
        ty: Name,
        name: Name,
    },
    Output {
        is_hidden: bool,
        output: Output,
    },
    Function(FunctionTree),
    Arc(ArcKind, Name, Option<Tree>),
    Gate(Tree),
    Hide(Tree),
    Sets(&'static str, Tree),
    Call(Name),
    /// `None` for `!`, a class of its own.
    Priority(Option<u32>),
    Timing(Timing, Span),
}
