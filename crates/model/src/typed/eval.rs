//! The reference evaluator of expressions.

use super::{Arith, Bag, BagOp, Compare, Expr, Kind, Leaf, LocalId, Multiset, Op, Span, Type, Value};
use crate::{MAX_TOKENS, Tokens};

/// Why an expression has no value, or a firing no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvalError {
    /// What went wrong.
    pub message: String,
    /// The expression that failed.
    pub span: Span,
    /// Whether the model asks for the search to end.
    pub is_fatal: bool,
}

impl EvalError {
    /// An error that does not end the search.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, is_fatal: false }
    }

    pub(super) fn too_many_tokens(span: Span) -> Self {
        Self::new(span, format!("a multiset has more than {MAX_TOKENS} tokens"))
    }
}

/// Evaluates expressions under one binding, in one marking.
#[derive(Default)]
pub struct Evaluator<'a> {
    binding: &'a [Option<Value>],
    marking: &'a [Multiset],
    locals: Vec<(LocalId, Value)>,
}

impl<'a> Evaluator<'a> {
    /// Either may be empty if the expressions do not mention it.
    pub fn new(binding: &'a [Option<Value>], marking: &'a [Multiset]) -> Self {
        Self { binding, marking, locals: Vec::new() }
    }

    /// For a part of a loop's body, with the values of the loops around it, outermost first.
    pub fn with_locals(locals: Vec<(LocalId, Value)>) -> Self {
        Self { locals, ..Self::default() }
    }

    /// Whether a Boolean expression is true.
    pub fn holds(&mut self, expr: &Expr) -> Result<bool, EvalError> {
        Ok(self.int(expr)? != 0)
    }

    /// The value of an expression of a leaf type.
    pub fn int(&mut self, expr: &Expr) -> Result<i64, EvalError> {
        Ok(self.value(expr)?.int())
    }

    /// The value of an expression.
    pub fn value(&mut self, expr: &Expr) -> Result<Value, EvalError> {
        let fail = |message: String| EvalError::new(expr.span, message);
        let position = |at: i64, limit: usize| {
            let error = || fail(format!("the buffer has no position {at}"));
            usize::try_from(at).ok().filter(|&at| at < limit).ok_or_else(error)
        };
        let value = match &*expr.op {
            Op::Const(value) => return Ok(value.clone()),
            Op::Var(variable) => {
                let value = self.binding.get(variable.index()).cloned().flatten();
                return value.ok_or_else(|| fail("no token has given this variable a value".into()));
            }
            Op::Local(local) => {
                let value = self.locals.iter().rfind(|entry| entry.0 == *local).map(|entry| entry.1.clone());
                return value.ok_or_else(|| fail("this variable has no value here".into()));
            }
            Op::Fail { fatal } => {
                let word = if *fatal { "fatal" } else { "undefined" };
                return Err(EvalError { is_fatal: *fatal, ..fail(format!("`{word}` was evaluated")) });
            }
            Op::Not(a) => (!self.holds(a)?).into(),
            Op::And(parts) => (!self.any_is(parts, false)?).into(),
            Op::Or(parts) => self.any_is(parts, true)?.into(),
            Op::Arith(op, a, b) => {
                Value::Int(arithmetic(*op, self.int(a)?, self.int(b)?, &expr.ty).map_err(fail)?)
            }
            Op::Compare(relation, a, b) => relation.holds(&self.value(a)?, &self.value(b)?).into(),
            Op::Related(relation, a, b) => relation.holds(&self.value(a)?, &self.value(b)?).into(),
            Op::Select(selector, branches) => {
                let at = position(self.int(selector)?, branches.len())?;
                return self.value(&branches[at]);
            }
            Op::Successor(a) => expr.ty.successor(&self.value(a)?),
            Op::Predecessor(a) => expr.ty.predecessor(&self.value(a)?),
            Op::Rank(a) => Value::Int(a.ty.rank(&self.value(a)?).expect("a ranked type is small") as i64),
            Op::Check(a) => self.value(a)?,
            Op::Make(items) => items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?,
            Op::Field(a, field) => self.value(a)?.items()[*field].clone(),
            Op::Item(list, at) => {
                let (list, at) = (self.value(list)?, self.int(at)?);
                list.items()[position(at, list.items().len())?].clone()
            }
            Op::Replace(list, at, item) => {
                let (mut items, at, item) = (self.items(list)?, self.int(at)?, self.value(item)?);
                let at = position(at, items.len())?;
                items[at] = item;
                Value::List(items.into())
            }
            Op::Rotate(list, amount) => {
                let mut items = self.items(list)?;
                let amount = self.int(amount)?.rem_euclid(items.len() as i64);
                items.rotate_left(amount as usize);
                Value::List(items.into())
            }
            Op::Length(list) => Value::Int(self.value(list)?.items().len() as i64),
            Op::Insert(list, at, item) => {
                let (mut items, at, item) = (self.items(list)?, self.int(at)?, self.value(item)?);
                if items.len() >= expr.ty.length() {
                    return Err(fail("the buffer is full".into()));
                }
                items.insert(position(at, items.len() + 1)?, item);
                Value::List(items.into())
            }
            Op::Remove(list, at, count) => {
                let (mut items, at, count) = (self.items(list)?, self.int(at)?, self.int(count)?);
                if at < 0 || count < 0 || at.saturating_add(count) > items.len() as i64 {
                    let length = items.len();
                    return Err(fail(format!(
                        "a buffer of length {length} cannot lose {count} from position {at}"
                    )));
                }
                items.drain(at as usize..(at + count) as usize);
                Value::List(items.into())
            }
            Op::Variant(tag, payload) => Value::variant(*tag, self.value(payload)?),
            Op::Tag(union) => Value::Int(self.variant(union)?.0 as i64),
            Op::Payload(union, wanted) => {
                let (tag, payload) = self.variant(union)?;
                if tag != *wanted {
                    let name = |tag: usize| &union.ty.components()[tag].name;
                    return Err(fail(format!("the union holds `{}`, not `{}`", name(tag), name(*wanted))));
                }
                payload
            }
            Op::Cardinality(a) => count_value(self.tokens(a)?.total()),
            Op::LeastCount(a) => self.counts(a)?.min().map_or(Value::Int(u32::MAX.into()), count_value),
            Op::GreatestCount(a) => count_value(self.counts(a)?.max().unwrap_or(0)),
            Op::Subset(a, b) => self.tokens(a)?.is_subset(&self.tokens(b)?).into(),
            Op::SameTokens(a, b) => (self.tokens(a)? == self.tokens(b)?).into(),
        };
        if expr.ty.admits(&value) {
            Ok(value)
        } else {
            Err(fail(format!("the value {} is outside the type `{}`", expr.ty.show(&value), expr.ty)))
        }
    }

    /// The value of a multiset expression.
    pub fn tokens(&mut self, bag: &Bag) -> Result<Multiset, EvalError> {
        let mut entries = Vec::new();
        let mut span = Span::default();
        match &*bag.op {
            BagOp::Const(tokens) => return Ok(tokens.clone()),
            BagOp::Place(place) => {
                let tokens = self.marking.get(place.index()).cloned();
                return tokens.ok_or_else(|| EvalError::new(span, "there is no marking here"));
            }
            BagOp::Minus(a, b) => return Ok(self.tokens(a)?.minus(&self.tokens(b)?)),
            BagOp::Intersect(a, b) => return Ok(self.tokens(a)?.intersect(&self.tokens(b)?)),
            BagOp::Token(token) => entries.push((self.value(token)?, 1)),
            BagOp::Sum(parts) => {
                for part in parts {
                    entries.extend_from_slice(self.tokens(part)?.entries());
                }
            }
            BagOp::Scale(times, tokens) => {
                span = times.span;
                let times = self.multiplicity(times)?;
                if times > 0 {
                    for (value, count) in self.tokens(tokens)?.entries() {
                        let count =
                            count.checked_mul(times).ok_or_else(|| EvalError::too_many_tokens(span))?;
                        entries.push((value.clone(), count));
                    }
                }
            }
            BagOp::ForEach { source, value, count, body } => {
                for (item, times) in self.tokens(source)?.entries() {
                    self.locals.extend([(*value, item.clone()), (*count, count_value(*times))]);
                    let tokens = self.tokens(body);
                    self.locals.truncate(self.locals.len() - 2);
                    entries.extend_from_slice(tokens?.entries());
                }
            }
        }
        Multiset::new(entries).ok_or_else(|| EvalError::too_many_tokens(span))
    }

    /// The value of an expression that says how many tokens there are.
    pub fn multiplicity(&mut self, count: &Expr) -> Result<Tokens, EvalError> {
        let number = self.int(count)?;
        Tokens::try_from(number)
            .map_err(|_| EvalError::new(count.span, format!("{number} is no multiplicity")))
    }

    fn any_is(&mut self, parts: &[Expr], truth: bool) -> Result<bool, EvalError> {
        for part in parts {
            if self.holds(part)? == truth {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn items(&mut self, list: &Expr) -> Result<Vec<Value>, EvalError> {
        Ok(self.value(list)?.items().to_vec())
    }

    fn variant(&mut self, union: &Expr) -> Result<(usize, Value), EvalError> {
        match self.value(union)? {
            Value::Variant(tag, payload) => Ok((tag as usize, (*payload).clone())),
            _ => panic!("a union value was expected"),
        }
    }

    fn counts(&mut self, bag: &Bag) -> Result<impl Iterator<Item = Tokens> + use<>, EvalError> {
        let tokens = self.tokens(bag)?;
        Ok((0..tokens.entries().len()).map(move |at| tokens.entries()[at].1))
    }
}

impl Compare {
    /// Whether two values stand in this relation.
    pub fn holds(self, left: &Value, right: &Value) -> bool {
        match self {
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Lt => left < right,
            Self::Le => left <= right,
            Self::Gt => left > right,
            Self::Ge => left >= right,
        }
    }
}

fn count_value(count: Tokens) -> Value {
    Value::Int(i128::from(count).min(i64::MAX.into()) as i64)
}

fn arithmetic(op: Arith, a: i64, b: i64, ty: &Type) -> Result<i64, String> {
    let result = match op {
        Arith::Div | Arith::Rem if b == 0 => return Err("division by zero".into()),
        Arith::Shl | Arith::Shr if !(0..32).contains(&b) => return Err(format!("a shift by {b} bits")),
        Arith::Add => a.checked_add(b),
        Arith::Sub => a.checked_sub(b),
        Arith::Mul => a.checked_mul(b),
        Arith::Div => a.checked_div(b),
        Arith::Rem => a.checked_rem(b),
        Arith::And => Some(a & b),
        Arith::Or => Some(a | b),
        Arith::Xor => Some(a ^ b),
        Arith::Shl if *ty.kind() == Kind::Leaf(Leaf::Int) => Some(((a << b) as i32).into()),
        Arith::Shl => Some(((a << b) as u32).into()),
        Arith::Shr => Some(a >> b),
    };
    result.ok_or_else(|| "the result overflows".into())
}
