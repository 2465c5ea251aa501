//! Terms as expressions of the typed net that never have an evaluation error.
//!
//! Each value carries its interval, so a test for overflow or for a range is made only where it can fail.

use netfold_model::typed::{Arith, Compare, Evaluator, Expr, Leaf, Op, Type, Value, VarId};

use super::{Cell, CellKind, Program, Term};

/// The least and the greatest value of a leaf type.
fn bounds(ty: &Type) -> (i64, i64) {
    (ty.first().int(), ty.last().int())
}

pub fn integer(value: i64) -> Expr {
    Expr::constant(Type::leaf(Leaf::Int, value, value), Value::Int(value))
}

pub fn known(expr: &Expr) -> Option<i64> {
    expr.as_const().map(Value::int)
}

pub fn compare(relation: Compare, left: Expr, right: Expr) -> Expr {
    match (left.as_const(), right.as_const()) {
        (Some(left), Some(right)) => Expr::truth(relation.holds(left, right)),
        _ => Expr::compare(relation, left, right),
    }
}

pub fn not(truth: Expr) -> Expr {
    known(&truth).map_or_else(|| Expr::new(Type::bool(), Op::Not(truth)), |known| Expr::truth(known == 0))
}

/// A conjunction or disjunction, which `decisive` decides.
fn junction(parts: impl IntoIterator<Item = Expr>, decisive: bool, make: fn(Vec<Expr>) -> Op) -> Expr {
    let mut parts: Vec<_> =
        parts.into_iter().filter(|part| known(part) != Some((!decisive).into())).collect();
    match parts.len() {
        _ if parts.iter().any(|part| known(part).is_some()) => Expr::truth(decisive),
        0 => Expr::truth(!decisive),
        1 => parts.remove(0),
        _ => Expr::new(Type::bool(), make(parts)),
    }
}

pub fn all(parts: impl IntoIterator<Item = Expr>) -> Expr {
    junction(parts, false, Op::And)
}

pub fn any(parts: impl IntoIterator<Item = Expr>) -> Expr {
    junction(parts, true, Op::Or)
}

/// `then` where the condition holds, else `otherwise`, which has the same type.
pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::new(then.ty.clone(), Op::Select(condition, vec![otherwise, then]))
}

/// Whether a value lies in a leaf type.
pub fn fits(value: &Expr, ty: &Type) -> Expr {
    let (least, most) = known(value).map_or_else(|| bounds(&value.ty), |known| (known, known));
    let (low, high) = bounds(ty);
    if most < low || least > high {
        return Expr::truth(false);
    }
    let tests = [(least < low, Compare::Ge, low), (most > high, Compare::Le, high)];
    all(tests.into_iter().filter(|test| test.0).map(|test| compare(test.1, value.clone(), integer(test.2))))
}

/// A value that [`fits`] a type, in that type.
pub fn cast(value: Expr, ty: &Type) -> Expr {
    match value.as_const() {
        _ if value.ty == *ty => value,
        Some(constant) if ty.contains(constant) => Expr::constant(ty.clone(), constant.clone()),
        _ => Expr::new(ty.clone(), Op::Check(value)),
    }
}

pub fn is_true(value: Expr) -> Expr {
    if value.ty == Type::bool() { value } else { compare(Compare::Ne, value, integer(0)) }
}

/// A term's value, which may be evaluated only where `is_defined` holds.
pub struct Guarded {
    pub value: Expr,
    /// Whether nothing overflows.
    pub is_defined: Expr,
}

impl Guarded {
    pub fn sure(value: Expr) -> Self {
        Self { value, is_defined: Expr::truth(true) }
    }

    pub fn holds(&self) -> Expr {
        all([self.is_defined.clone(), is_true(self.value.clone())])
    }

    pub fn fits(&self, ty: &Type) -> Expr {
        all([self.is_defined.clone(), fits(&self.value, ty)])
    }
}

/// Lowers a term, given the value of each cell and of each test of a position.
pub fn lower(term: &Term, leaf: &mut dyn FnMut(&Term) -> Expr) -> Guarded {
    match term {
        Term::Number(value) => Guarded::sure(integer(*value)),
        Term::Cell(_) | Term::At(..) => Guarded::sure(leaf(term)),
        Term::Not(inner) => {
            let inner = lower(inner, leaf);
            Guarded { value: not(is_true(inner.value)), ..inner }
        }
        Term::Compare(relation, pair) => {
            let (a, b) = (lower(&pair[0], leaf), lower(&pair[1], leaf));
            Guarded {
                value: compare(*relation, a.value, b.value),
                is_defined: all([a.is_defined, b.is_defined]),
            }
        }
        Term::Arith(op, pair) => {
            let (a, b) = (lower(&pair[0], leaf), lower(&pair[1], leaf));
            let result = arithmetic(*op, a.value, b.value);
            Guarded { is_defined: all([a.is_defined, b.is_defined, result.is_defined]), ..result }
        }
        Term::And(parts) | Term::Or(parts) => {
            let is_and = matches!(term, Term::And(_));
            let parts: Vec<_> = parts.iter().map(|part| lower(part, leaf)).collect();
            Guarded { value: joined(&parts, is_and), is_defined: are_defined(&parts, is_and) }
        }
    }
}

fn joined(parts: &[Guarded], is_and: bool) -> Expr {
    let truths = parts.iter().map(|part| is_true(part.value.clone()));
    if is_and { all(truths) } else { any(truths) }
}

/// Whether the operands of `&&` or `||` are defined, up to the one that decides. Halving keeps the test both
/// small and shallow.
fn are_defined(parts: &[Guarded], is_and: bool) -> Expr {
    if let [only] = parts {
        return only.is_defined.clone();
    }
    let (first, second) = parts.split_at(parts.len() / 2);
    let is_decided = if is_and { not(joined(first, is_and)) } else { joined(first, is_and) };
    all([are_defined(first, is_and), any([is_decided, are_defined(second, is_and)])])
}

fn arithmetic(op: Arith, a: Expr, b: Expr) -> Guarded {
    let ends = |value: &Expr| {
        let (low, high) = known(value).map_or_else(|| bounds(&value.ty), |known| (known, known));
        [i128::from(low), i128::from(high)]
    };
    let exact = |a: i128, b: i128| match op {
        Arith::Add => a + b,
        Arith::Sub => a - b,
        _ => a * b,
    };
    let mut corners = ends(&a).map(|a| ends(&b).map(|b| exact(a, b))).concat();
    corners.sort_unstable();
    let [low, high] = [corners[0], corners[3]].map(|end| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    let is_safe = (corners[0], corners[3]) == (low.into(), high.into());
    if corners[0] == corners[3] {
        return Guarded { value: integer(low), is_defined: Expr::truth(is_safe) };
    }
    let is_defined = if is_safe { Expr::truth(true) } else { stays_in_64_bits(op, &a, &b) };
    Guarded { value: Expr::new(Type::leaf(Leaf::Int, low, high), Op::Arith(op, a, b)), is_defined }
}

/// Whether an operation does not overflow, by operations that do not.
fn stays_in_64_bits(op: Arith, a: &Expr, b: &Expr) -> Expr {
    let wide = Type::leaf(Leaf::Int, i64::MIN, i64::MAX);
    let versus = |relation, limit, inverse| {
        let bound = Expr::new(wide.clone(), Op::Arith(inverse, integer(limit), b.clone()));
        Expr::compare(relation, a.clone(), bound)
    };
    let b_is = |relation, value| compare(relation, b.clone(), integer(value));
    let (at_most, at_least) = (Compare::Le, Compare::Ge);
    let cases = match op {
        Arith::Add => vec![
            vec![b_is(at_least, 0), versus(at_most, i64::MAX, Arith::Sub)],
            vec![b_is(at_most, -1), versus(at_least, i64::MIN, Arith::Sub)],
        ],
        Arith::Sub => vec![
            vec![b_is(at_least, 0), versus(at_least, i64::MIN, Arith::Add)],
            vec![b_is(at_most, -1), versus(at_most, i64::MAX, Arith::Add)],
        ],
        _ => vec![
            vec![b_is(Compare::Eq, 0)],
            vec![b_is(Compare::Eq, -1), compare(Compare::Ne, a.clone(), integer(i64::MIN))],
            vec![
                b_is(at_least, 1),
                versus(at_most, i64::MAX, Arith::Div),
                versus(at_least, i64::MIN, Arith::Div),
            ],
            vec![
                b_is(at_most, -2),
                versus(at_least, i64::MAX, Arith::Div),
                versus(at_most, i64::MIN, Arith::Div),
            ],
        ],
    };
    any(cases.into_iter().map(all))
}

impl Program {
    /// The type of a cell's token.
    pub(super) fn type_of(&self, Cell { kind, range, .. }: &Cell) -> Type {
        let owners = || ["free"].into_iter().chain(self.threads.iter().map(|thread| &*thread.name));
        let leaf = match kind {
            CellKind::Mutex => Leaf::Enum(owners().map(str::to_owned).zip(0..).collect()),
            _ => Leaf::Int,
        };
        Type::leaf(leaf, range.0, range.1)
    }

    /// A test of whether a term is defined and true, given the value of each cell and then the position of
    /// each thread.
    pub fn tester(&self, term: &Term) -> impl Fn(&[Option<Value>]) -> bool + Send + Sync + use<> {
        let variable = |ty, slot| Expr::new(ty, Op::Var(VarId::new(slot)));
        let guarded = lower(term, &mut |leaf| match *leaf {
            Term::At(thread, position) => compare(
                Compare::Eq,
                variable(Type::int(), self.cells.len() + thread),
                integer(position as i64),
            ),
            _ => variable(self.type_of(&self.cells[leaf.cells()[0]]), leaf.cells()[0]),
        });
        let test = guarded.holds();
        move |values| Evaluator::new(values, &[]).holds(&test) == Ok(true)
    }
}
