//! From syntax to the typed IR. Names are resolved, functions and quantifiers expanded, conversions made
//! explicit and constants folded, all in one walk.

mod build;
mod collections;
mod conversion;
pub mod draft;
pub mod model;
mod multisets;
mod names;
mod operators;
pub mod scope;
pub mod temporal;
mod threads;
mod transitions;
mod types;

use netfold_model::typed::{Bag, Expr, Kind, Leaf, ModuleId, Node, Op, Span, Type, TypedNet, Value};
use netfold_model::{Atom, Formula};

use super::syntax::tree::{Form, Tree};
use super::{Error, MAX_DEPTH, Result};
use draft::Draft;
use scope::Scope;

/// The most operators that one declaration or property may expand to.
const MAX_WORK: usize = 20_000_000;

/// What a piece of syntax stands for.
#[derive(Clone, Debug)]
pub enum Term {
    One(Expr),
    Many(Bag),
    /// A formula with a temporal operator, `enabled` or `deadlock` in it.
    Temporal(Formula),
    /// `buffer[index]`, which only the buffer operators accept.
    Position(Expr, Expr),
}

/// What the context of an expression expects.
#[derive(Clone, Copy)]
pub enum Want<'a> {
    Anything,
    /// The type of undeclared variables, enumeration constants and braces; the result may have another.
    Hint(&'a Type),
    /// The result, or each of its tokens, is converted to this type.
    Exactly(&'a Type),
}

impl<'a> Want<'a> {
    fn ty(self) -> Option<&'a Type> {
        match self {
            Self::Anything => None,
            Self::Hint(ty) | Self::Exactly(ty) => Some(ty),
        }
    }

    /// What the operands of an operator inherit.
    fn loosely(self) -> Self {
        self.ty().map_or(Self::Anything, Self::Hint)
    }
}

/// A parameter, or the variable of a quantifier or mapping.
struct Local {
    name: String,
    value: Expr,
    is_quantifier: bool,
}

/// Gives meaning to the expressions of one declaration or property.
pub struct Elaborator<'a> {
    scope: &'a Scope,
    net: &'a TypedNet,
    module: ModuleId,
    /// The transition whose variables are visible.
    draft: Option<&'a mut Draft>,
    /// Whether an unknown name declares a variable of that transition.
    may_declare: bool,
    /// Whether this is a fairness declaration, outside any `trans name: condition`.
    may_qualify: bool,
    /// Whether this is a property, where a place's name is its number of tokens.
    is_property: bool,
    /// Whether this is in a branch of `?`, which may never be taken.
    is_branch: bool,
    /// Whether this is the initial marking of a control place.
    may_name_main: bool,
    /// The name for the next thread that is created.
    child_name: Option<String>,
    locals: Vec<Local>,
    work: usize,
}

impl<'a> Elaborator<'a> {
    pub fn new(scope: &'a Scope, net: &'a TypedNet, module: ModuleId) -> Self {
        let (may_declare, may_qualify, is_property) = (false, false, false);
        Self {
            scope,
            net,
            module,
            draft: None,
            may_declare,
            may_qualify,
            is_property,
            is_branch: false,
            may_name_main: false,
            child_name: None,
            locals: Vec::new(),
            work: 0,
        }
    }

    pub fn for_property(self) -> Self {
        Self { is_property: true, ..self }
    }

    pub fn within(self, draft: &'a mut Draft) -> Self {
        Self { draft: Some(draft), may_declare: true, ..self }
    }

    /// A whole expression, checked against the limits.
    pub fn whole(&mut self, tree: &Tree, want: Want) -> Result<Term> {
        let term = self.term(tree, want)?;
        self.measure(&term, tree.span)?;
        Ok(term)
    }

    /// A whole Boolean expression.
    pub fn test(&mut self, tree: &Tree) -> Result<Expr> {
        let term = self.whole(tree, Want::Hint(&Type::bool()))?;
        Ok(self.as_truth(term, tree)?.at(tree.span))
    }

    /// A whole multiset expression.
    fn marking(&mut self, tree: &Tree, ty: &Type) -> Result<Bag> {
        let term = self.whole(tree, Want::Exactly(ty))?;
        as_many(term, tree.span)
    }

    fn term(&mut self, tree: &Tree, want: Want) -> Result<Term> {
        self.charge(1, tree.span)?;
        let term = self.unconverted(tree, want)?;
        self.converted(term, want, tree.span)
    }

    fn converted(&mut self, term: Term, want: Want, span: Span) -> Result<Term> {
        match (term, want) {
            (Term::One(expr), Want::Exactly(ty)) => self.convert(expr, ty).map(Term::One),
            (Term::Many(bag), Want::Exactly(ty)) => self.convert_tokens(&bag, ty, span).map(Term::Many),
            (term, _) => Ok(term),
        }
    }

    fn unconverted(&mut self, tree: &Tree, want: Want) -> Result<Term> {
        let (span, hint) = (tree.span, want.loosely());
        let context = || want.ty().cloned().unwrap_or_else(Type::bool);
        let expr = match &tree.form {
            Form::Number(number) => Expr::unsigned(*number),
            Form::Character(code) => Expr::constant(Type::char(), Value::Int((*code).into())),
            Form::Word(word @ ("true" | "false")) => Expr::truth(*word == "true"),
            Form::Word("empty") => return Ok(Term::Many(build::empty(context()))),
            Form::Word("deadlock") => return Ok(Term::Temporal(Formula::Atom(Atom::Deadlock))),
            Form::Word(word) => Expr::new(context(), Op::Fail { fatal: *word == "fatal" }),
            Form::Name(name) => return self.resolve(name, want),
            Form::Call(name, arguments) => return self.call(name, arguments, span),
            Form::Place(name) => return self.contents(name).map(Term::Many),
            Form::OfType(operator, name) => self.type_constant(operator, name)?,
            Form::Braces(items) => self.braces(items, want, span)?,
            Form::List(items) => return self.add_up(items, want, span).map(Term::Many),
            Form::Cast(ty, operand) => return self.cast(operand, &self.scope.ty(self.module, ty)?),
            Form::Variant(name, payload) => self.variant(name, payload, want, span)?,
            Form::Is(union, name) => self.is_active(union, name, hint, span)?,
            Form::Prefix(operator, operand) => return self.prefix(operator, operand, hint, span),
            Form::Infix("#", count, tokens) => return self.multiple(count, tokens, want).map(Term::Many),
            Form::Infix(operator, left, right) => return self.infix(operator, left, right, hint, span),
            Form::Chain("union", operands) => return self.add_up(operands, hint, span).map(Term::Many),
            Form::Chain(operator, operands) => {
                let operands =
                    operands.iter().map(|operand| self.condition(operand, hint)).collect::<Result<_>>()?;
                return Ok(temporal::connect(operator, operands, span));
            }
            Form::Select(selector, branches) => return self.select(selector, branches, want, span),
            Form::Field(whole, name) => self.field(whole, name, hint, span)?,
            Form::Index(list, index) => return self.index(list, index, hint, span),
            Form::WithField(whole, name, value) => self.with_field(whole, name, value, hint, span)?,
            Form::WithItem(array, index, value) => self.with_item(array, index, value, hint, span)?,
            Form::Output(output) => self.output_variable(output, false)?,
            Form::Quantified(quantifier) => return self.quantified(quantifier, want, span),
            Form::Indexed { name, quantifier, is_previous } => {
                self.indexed_variable(name, quantifier.as_ref(), *is_previous, want)?
            }
            Form::ForEach { is_filter, count, value, source, body } => {
                return self.for_each(*is_filter, count.as_ref(), value, source, body, want).map(Term::Many);
            }
            Form::Instances(name, condition) => self.instances(name, condition.as_deref(), span)?,
            Form::Enabled(names) => return self.enabled(names),
        };
        Ok(Term::One(expr.at(span)))
    }

    fn one(&mut self, tree: &Tree, want: Want) -> Result<Expr> {
        as_one(self.term(tree, want)?, tree.span)
    }

    fn many(&mut self, tree: &Tree, want: Want) -> Result<Bag> {
        as_many(self.term(tree, want)?, tree.span)
    }

    /// A truth value or a temporal formula.
    fn condition(&mut self, tree: &Tree, want: Want) -> Result<Term> {
        match self.term(tree, want)? {
            Term::Temporal(formula) => Ok(Term::Temporal(formula)),
            term => self.as_truth(term, tree).map(Term::One),
        }
    }

    fn truth(&mut self, tree: &Tree, want: Want) -> Result<Expr> {
        as_one(self.condition(tree, want)?, tree.span)
    }

    fn as_truth(&mut self, term: Term, tree: &Tree) -> Result<Expr> {
        let expr = as_one(term, tree.span)?;
        match (&*expr.op, &tree.form) {
            _ if *expr.ty.kind() == Kind::Leaf(Leaf::Bool) => Ok(expr),
            (Op::Fail { .. }, _) => self.convert(expr, &Type::bool()),
            (Op::Cardinality(_), Form::Name(_)) if self.is_property => {
                Ok(Expr::compare(netfold_model::typed::Compare::Gt, expr, Expr::unsigned(0)))
            }
            _ => Err(Error::new(
                tree.span,
                format!("expected a truth value, found a value of type `{}`", expr.ty),
            )),
        }
    }

    /// Applies an operator. One that fails on constants as written is refused; inside a quantifier, that
    /// value may be one that a condition rules out, and a branch need not fit its type unless it is taken.
    fn apply(&self, ty: Type, op: Op, span: Span) -> Result<Expr> {
        let may_not_fit = self.is_branch && matches!(op, Op::Check(_));
        build::try_fold(ty, op, span).or_else(|failure| {
            let (expr, error) = *failure;
            if may_not_fit || self.is_expanding() { Ok(expr) } else { Err(error.into()) }
        })
    }

    fn is_expanding(&self) -> bool {
        self.locals.iter().any(|local| local.is_quantifier)
    }

    fn charge(&mut self, work: usize, span: Span) -> Result<()> {
        self.scope.spend(work)?;
        self.work = self.work.saturating_add(work);
        if self.work <= MAX_WORK {
            return Ok(());
        }
        let error = Error::new(span, format!("this expands to more than {MAX_WORK} operators"));
        Err(error.help(
            "quantifiers and functions are written out in full, so constrain the types that they range over",
        ))
    }

    /// Shared subexpressions count each time, since later passes walk the whole tree.
    fn measure(&mut self, term: &Term, span: Span) -> Result<()> {
        match term {
            Term::One(expr) | Term::Position(expr, _) => self.measure_node(Node::Expr(expr), 0, span),
            Term::Many(bag) => self.measure_node(Node::Bag(bag), 0, span),
            Term::Temporal(formula) => self.measure_formula(formula, 0, span),
        }
    }

    fn measure_node(&mut self, node: Node, depth: usize, span: Span) -> Result<()> {
        self.charge(1, span)?;
        if depth > MAX_DEPTH {
            return Err(Error::too_deep(span));
        }
        node.operands().into_iter().try_for_each(|operand| self.measure_node(operand, depth + 1, span))
    }

    fn measure_formula(&mut self, formula: &Formula, depth: usize, span: Span) -> Result<()> {
        self.charge(4, span)?;
        match formula {
            _ if depth > MAX_DEPTH => Err(Error::too_deep(span)),
            Formula::Atom(Atom::Test(test)) => self.measure_node(Node::Expr(test), 0, span),
            _ => formula.children().try_for_each(|child| self.measure_formula(child, depth + 1, span)),
        }
    }
}

pub fn as_one(term: Term, span: Span) -> Result<Expr> {
    match term {
        Term::One(expr) => Ok(expr),
        Term::Many(_) => Err(Error::new(span, "expected one value, found a multiset")),
        Term::Temporal(_) => {
            Err(Error::new(span, "a temporal formula, `enabled` or `deadlock` cannot stand here"))
        }
        Term::Position(..) => {
            Err(Error::new(span, "this is a position in a buffer, not a value")
                .help("`*q[i]` is the item there"))
        }
    }
}

fn as_many(term: Term, span: Span) -> Result<Bag> {
    match term {
        Term::Many(bag) => Ok(bag),
        term => as_one(term, span).map(Bag::token),
    }
}
