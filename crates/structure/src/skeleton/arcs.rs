//! What the arcs of a typed transition do under every binding: seen from their form where that is plain, and
//! otherwise by trying each value of the variables that they mention.

use netfold_model::typed::{
    Bag, BagOp, Binding, Evaluator, Expr, Kind, Node, Op, Transition, Type, TypedNet, VarId,
};
use netfold_model::{Limit, Tokens};

use super::declined;
use crate::Effort;

/// The most bindings that are tried for one expression.
const MAX_BINDINGS: u128 = 100_000;

/// Whether a test passes under each binding of the variables. It also says how many steps it took.
fn always(
    transition: &Transition,
    variables: &[VarId],
    effort: &mut Effort,
    mut test: impl FnMut(&Binding) -> (bool, usize),
) -> Result<bool, Limit> {
    let ty = |variable: &VarId| &transition.variables[variable.index()].ty;
    let counts: Option<Vec<_>> = variables.iter().map(|variable| ty(variable).count()).collect();
    let counts =
        counts.filter(|counts| counts.iter().fold(1, |all, &own| own.saturating_mul(all)) <= MAX_BINDINGS);
    let counts = counts.ok_or_else(|| declined("an expression has too many bindings to try"))?;
    let mut binding = vec![None; transition.variables.len()];
    for mut rank in 0..counts.iter().product::<u128>() {
        for (variable, count) in variables.iter().zip(&counts) {
            binding[variable.index()] = ty(variable).unrank(rank % count);
            rank /= count;
        }
        let (passes, steps) = test(&binding);
        effort.spend(16 + steps)?;
        if !passes {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether a structure or array may hold any combination of its parts.
fn is_product(ty: &Type, parts: usize) -> bool {
    let combinations = (0..parts).try_fold(1u128, |all, at| all.checked_mul(ty.part(at).count()?));
    matches!(ty.kind(), Kind::Struct(_) | Kind::Array { .. })
        && combinations.is_some()
        && combinations == ty.count()
}

/// Whether the operator gives a value for any operands.
fn is_total(node: Node) -> bool {
    match node {
        Node::Expr(expr) => match &*expr.op {
            Op::Const(_) | Op::Var(_) | Op::Local(_) | Op::Successor(_) | Op::Predecessor(_) => true,
            Op::Not(_) | Op::And(_) | Op::Or(_) | Op::Compare(..) => true,
            Op::Make(parts) => is_product(&expr.ty, parts.len()),
            _ => false,
        },
        Node::Bag(bag) => !matches!(&*bag.op, BagOp::Scale(count, _) if !is_positive(count)),
    }
}

fn is_positive(count: &Expr) -> bool {
    count.as_const().is_some_and(|count| count.int() > 0)
}

pub(super) fn require_no_error(transition: &Transition, effort: &mut Effort) -> Result<(), Limit> {
    let failing = || declined(&format!("transition `{}` may meet an evaluation error", transition.name.id));
    let needs = transition.inputs.iter().chain(&transition.reads).map(|flow| Node::Bag(&flow.tokens));
    let may_leave_unbound = |node: Node| match node {
        Node::Bag(bag) if let BagOp::Scale(count, _) = &*bag.op => {
            !is_positive(count) && !matches!(*count.op, Op::Local(_))
        }
        _ => false,
    };
    if transition.choices.iter().any(|choice| choice.condition.is_some())
        || needs.clone().flat_map(Node::descendants).any(may_leave_unbound)
    {
        return Err(failing());
    }
    let inhibiting = transition.inhibitors.iter().filter_map(|inhibitor| inhibitor.tokens.as_ref());
    let bags = transition.outputs.iter().map(|flow| &flow.tokens).chain(inhibiting).map(Node::Bag);
    for node in needs.chain(bags).chain(transition.gates.iter().map(Node::Expr)) {
        let evaluates = |binding: &Binding| match node {
            Node::Expr(expr) => (Evaluator::new(binding, &[]).value(expr).is_ok(), 0),
            Node::Bag(bag) => {
                Evaluator::new(binding, &[]).tokens(bag).map_or((false, 0), |all| (true, all.entries().len()))
            }
        };
        if !node.descendants().all(is_total) && !always(transition, &node.variables(), effort, evaluates)? {
            return Err(failing());
        }
    }
    Ok(())
}

fn evident_size(bag: &Bag) -> Option<Tokens> {
    match &*bag.op {
        BagOp::Const(tokens) => Some(tokens.total()),
        BagOp::Token(_) => Some(1),
        BagOp::Sum(parts) => {
            parts.iter().try_fold(0, |sum: Tokens, part| sum.checked_add(evident_size(part)?))
        }
        BagOp::Scale(count, inner) => {
            evident_size(inner)?.checked_mul(count.as_const()?.int().try_into().ok()?)
        }
        _ => None,
    }
}

/// The number of tokens on an arc, which must be the same under every binding that the gates let through.
pub(super) fn size(transition: &Transition, bag: &Bag, effort: &mut Effort) -> Result<Tokens, Limit> {
    if let Some(size) = evident_size(bag) {
        return Ok(size);
    }
    let (variables, mut size) = (Node::Bag(bag).variables(), None);
    let is_fixed = always(transition, &variables, effort, |binding| {
        // A gate over other variables has no value, and so lets the binding through.
        if transition.gates.iter().any(|gate| Evaluator::new(binding, &[]).holds(gate) == Ok(false)) {
            return (true, 0);
        }
        let Ok(tokens) = Evaluator::new(binding, &[]).tokens(bag) else { return (false, 0) };
        (*size.get_or_insert(tokens.total()) == tokens.total(), tokens.entries().len())
    })?;
    let varying =
        || declined(&format!("transition `{}` moves varying numbers of tokens", transition.name.id));
    is_fixed.then_some(size.unwrap_or(0)).ok_or_else(varying)
}

/// Whether any tokens will do for the transition, as long as there are enough.
pub(super) fn is_full(net: &TypedNet, transition: &Transition) -> bool {
    let mut is_used = vec![false; transition.variables.len()];
    transition.gates.iter().all(|gate| *gate == Expr::truth(true))
        && transition.inhibitors.iter().all(|inhibitor| inhibitor.tokens.is_none())
        && (transition.inputs.iter().chain(&transition.reads))
            .all(|flow| takes_any(&flow.tokens, &net.place(flow.place).ty, &mut is_used))
}

fn takes_any(bag: &Bag, ty: &Type, is_used: &mut [bool]) -> bool {
    match &*bag.op {
        _ if ty.count() == Some(1) => true,
        BagOp::Token(token) => matches_any(token, ty, is_used),
        BagOp::Sum(parts) => parts.iter().all(|part| takes_any(part, ty, is_used)),
        _ => false,
    }
}

fn matches_any(pattern: &Expr, ty: &Type, is_used: &mut [bool]) -> bool {
    match &*pattern.op {
        _ if ty.count() == Some(1) => true,
        Op::Var(variable) => pattern.ty == *ty && !std::mem::replace(&mut is_used[variable.index()], true),
        Op::Make(parts) if is_product(ty, parts.len()) => {
            parts.iter().enumerate().all(|(at, part)| matches_any(part, ty.part(at), is_used))
        }
        _ => false,
    }
}
