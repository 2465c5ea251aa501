//! The code of expressions that give one value.

use std::sync::Arc;

use netfold_model::typed::{Arith, Compare, Expr, Kind, Leaf, Op};

use super::value::{Typed, constant_bits};
use super::{MAX_VALUE_WIDTH, Scope};
use crate::typed::coding::Coding;
use crate::typed::machine::{Bits, Label, Word};

/// An expression of at most this many cheap operators is evaluated in preference to a branch around it.
const SPECULATED: usize = 12;

impl Scope<'_> {
    /// The integer of an expression of a leaf type.
    pub(super) fn number(&self, expr: &Expr) -> Word {
        self.number_of(&self.value(expr))
    }

    /// The code of an expression's value in a type that should have it.
    pub(super) fn bits(&self, expr: &Expr, coding: &Arc<Coding>) -> Bits {
        self.convert(&self.value(expr), coding, self.give_up).bits
    }

    /// Jumps to `fails` unless a Boolean expression is true.
    pub(super) fn test(&self, test: &Expr, fails: Label) {
        match &*test.op {
            Op::And(parts) if !self.are_cheap(parts) => parts.iter().for_each(|part| self.test(part, fails)),
            _ => self.code.jump_unless(self.number(test), fails),
        }
    }

    pub(super) fn value(&self, expr: &Expr) -> Typed {
        let (code, coding) = (self.code, &self.coding(&expr.ty));
        if self.is_over() || coding.width > MAX_VALUE_WIDTH {
            return self.no_value(coding);
        }
        let known = |value: Option<&Typed>| value.cloned().unwrap_or_else(|| self.no_value(coding));
        let number = match &*expr.op {
            Op::Const(value) if expr.ty.contains(value) => {
                return Typed::new(coding, constant_bits(coding, value));
            }
            Op::Const(_) | Op::Fail { .. } => return self.no_value(coding),
            Op::Var(variable) => return known(self.variables.get(variable.index()).and_then(Option::as_ref)),
            Op::Local(local) => return known(self.locals.iter().rfind(|l| l.0 == *local).map(|l| &l.1)),
            Op::Not(a) => code.equal(self.number(a), 0),
            Op::And(parts) => code.xor(self.any_is(parts, false), 1),
            Op::Or(parts) => self.any_is(parts, true),
            Op::Arith(op, a, b) => self.arithmetic(*op, self.number(a), self.number(b), expr),
            Op::Compare(relation, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                let holds = match relation {
                    Compare::Eq | Compare::Ne => self.compare(&a, &b, false),
                    Compare::Lt | Compare::Ge => self.compare(&a, &b, true),
                    Compare::Gt | Compare::Le => self.compare(&b, &a, true),
                };
                code.xor(holds, matches!(relation, Compare::Ne | Compare::Ge | Compare::Le))
            }
            Op::Select(selector, branches) => return self.choice(self.number(selector), branches, coding),
            Op::Successor(a) | Op::Predecessor(a) => {
                let (rank, last) = (
                    self.rank(&Typed::new(coding, self.bits(a, coding))),
                    coding.count().map_or(0, |n| n - 1),
                );
                let (end, start, step) =
                    if matches!(*expr.op, Op::Successor(_)) { (last, 0, 1) } else { (0, last, -1) };
                return self.unrank(coding, code.select(code.equal(rank, end), start, code.add(rank, step)));
            }
            Op::Rank(a) => self.rank(&self.convert(&self.value(a), &self.coding(&a.ty), self.give_up)),
            Op::Length(a) | Op::Tag(a) => self.tag(&self.value(a)),
            Op::Cardinality(a) => self.cardinality(a),
            Op::LeastCount(a) => self.fold_counts(a, u32::MAX, &|least, count| code.min(least, count)),
            Op::GreatestCount(a) => self.fold_counts(a, 0, &|most, count| code.max(most, count)),
            Op::Subset(a, b) => self.includes(a, b, false),
            Op::SameTokens(a, b) => self.includes(a, b, true),
            _ => return self.convert(&self.structured(expr, coding), coding, self.give_up),
        };
        self.leaf(coding, number, self.give_up)
    }

    /// The operators that make composite values or take them apart.
    fn structured(&self, expr: &Expr, coding: &Arc<Coding>) -> Typed {
        let code = self.code;
        // A position up to `last`, with its offset in a list.
        let position = |at: &Expr, last: Word, list: &Coding| {
            let at = self.number(at);
            self.require(code.and(code.less(-1, at), code.less(at, code.add(last, 1))));
            let at = at.at_most(last.within(0, i64::MAX).largest());
            (at, code.mul(at, list.part(1).1))
        };
        // The items of a list that is to become one of this type, and their number.
        let items = |list: &Expr| {
            let list = self.value(list);
            self.require(list.coding.has_parts_of(coding).into());
            (code.extract(&list.bits, 0, coding.body_width), self.tag(&list))
        };
        let (width, capacity) = (coding.body_width, coding.ty.length());
        let bits = match &*expr.op {
            Op::Check(a) => return self.value(a),
            Op::Field(a, field) => return self.part(&self.value(a), *field),
            Op::Payload(a, tag) => {
                let union = self.value(a);
                self.require(code.equal(self.tag(&union), *tag));
                return self.part(&union, *tag);
            }
            Op::Item(list, at) => {
                let list = self.value(list);
                let (_, offset) = position(at, code.sub(self.tag(&list), 1), &list.coding);
                let item = list.coding.part(0).0;
                return Typed::new(item, code.extract(&list.bits, offset, item.width));
            }
            Op::Make(items) if items.len() <= capacity => {
                self.list(coding, items.len(), &|position, part| self.bits(&items[position], part))
            }
            Op::Variant(tag, payload) => {
                self.tagged(coding, &self.bits(payload, coding.part(*tag).0), (*tag).into())
            }
            Op::Replace(list, at, item) => {
                let (items, length) = items(list);
                let (_, offset) = position(at, code.sub(length, 1), coding);
                self.tagged(coding, &code.replace(&items, &self.bits(item, coding.part(0).0), offset), length)
            }
            Op::Rotate(list, amount) if matches!(coding.ty.kind(), Kind::Array { .. }) => {
                let ((items, _), amount) = (items(list), self.number(amount));
                self.require(code.less(-1, amount));
                let offset = code.mul(code.rem(amount.within(0, i64::MAX), capacity), coding.part(1).1);
                code.deposit(&code.extract(&items, offset, width), &items, code.sub(width, offset))
            }
            Op::Insert(list, at, item) => {
                let (items, length) = items(list);
                self.require(code.less(length, capacity));
                let (_, offset) = position(at, length.within(0, capacity as i64 - 1), coding);
                let item = self.bits(item, coding.part(0).0);
                let mut body = code.deposit(&code.below_offset(&items, offset), &item, offset);
                if !matches!(&*at.op, Op::Length(measured) if measured == list) {
                    body = code.deposit(
                        &body,
                        &code.extract(&items, offset, width),
                        code.add(offset, item.width),
                    );
                }
                self.tagged(coding, &body, code.add(length, 1))
            }
            Op::Remove(list, at, count) => {
                let (items, length) = items(list);
                let (at, offset) = position(at, length, coding);
                let (count, span) = position(count, code.sub(length, at), coding);
                let tail = code.extract(&items, code.add(offset, span), width);
                self.tagged(
                    coding,
                    &code.deposit(&code.below_offset(&items, offset), &tail, offset),
                    code.sub(length, count),
                )
            }
            _ => return self.no_value(coding),
        };
        self.composite(coding, bits, self.give_up)
    }

    fn arithmetic(&self, op: Arith, a: Word, b: Word, expr: &Expr) -> Word {
        let code = self.code;
        let b = match op {
            Arith::Div | Arith::Rem => {
                self.require(b);
                b
            }
            Arith::Shl | Arith::Shr => {
                self.require(code.is_between(b, 0, 31));
                b.at_most(31)
            }
            _ => b,
        };
        match op {
            Arith::Add => code.add(a, b),
            Arith::Sub => code.sub(a, b),
            Arith::Mul => code.mul(a, b),
            Arith::Div => code.div(a, b),
            Arith::Rem => code.rem(a, b),
            Arith::And => code.and(a, b),
            Arith::Or => code.or(a, b),
            Arith::Xor => code.xor(a, b),
            Arith::Shl if *expr.ty.kind() == Kind::Leaf(Leaf::Int) => {
                code.sar(code.shl(code.shl(a, b), 32), 32)
            }
            Arith::Shl => code.and(code.shl(a, b), u32::MAX),
            Arith::Shr => code.sar(a, b),
        }
    }

    /// Whether one of the parts has this truth value. Those after it are not evaluated, unless they are cheap.
    fn any_is(&self, parts: &[Expr], truth: bool) -> Word {
        let code = self.code;
        let is = |part| code.xor(code.unequal(self.number(part), 0), !truth);
        if self.are_cheap(parts.get(1..).unwrap_or_default()) {
            return parts.iter().fold(0.into(), |any, part| code.or(any, is(part)));
        }
        let (any, end) = (code.variable(1), code.label());
        parts.iter().for_each(|part| code.jump_if(is(part), end));
        code.set(any, 0);
        code.mark(end);
        code.get(any).at_most(1)
    }

    fn choice(&self, selector: Word, branches: &[Expr], coding: &Arc<Coding>) -> Typed {
        let code = self.code;
        self.require(code.is_between(selector, 0, branches.len() as i64 - 1));
        if let Some(branch) = selector.constant().and_then(|at| branches.get(at as usize)) {
            return Typed::new(coding, self.bits(branch, coding));
        }
        if let [no, yes] = branches
            && self.are_cheap(branches)
        {
            let (no, yes) = (self.bits(no, coding), self.bits(yes, coding));
            return Typed::new(
                coding,
                Bits::new(coding.width, |at| code.select(selector, yes.word(at), no.word(at))),
            );
        }
        let (result, end): (Vec<_>, _) =
            ((0..coding.width.div_ceil(64)).map(|_| code.variable(0)).collect(), code.label());
        for (position, branch) in branches.iter().enumerate() {
            let is_taken =
                if position + 1 == branches.len() { 1.into() } else { code.equal(selector, position) };
            code.when(is_taken, || {
                result.iter().zip(self.bits(branch, coding).words).for_each(|(&to, word)| code.set(to, word));
                code.jump(end);
            });
        }
        code.mark(end);
        Typed::new(coding, Bits::new(coding.width, |at| code.get(result[at])))
    }

    /// Whether these take a few instructions in all, and cannot fail.
    fn are_cheap(&self, parts: &[Expr]) -> bool {
        let mut pending: Vec<_> = parts.iter().take(SPECULATED + 1).collect();
        for _ in 0..=SPECULATED {
            let Some(expr) = pending.pop() else { return true };
            match &*expr.op {
                Op::Const(_) | Op::Local(_) => {}
                Op::Var(variable) if self.variables.get(variable.index()).is_some_and(Option::is_some) => {}
                Op::Not(a) | Op::Field(a, _) => pending.push(a),
                Op::Successor(a) | Op::Predecessor(a) if matches!(a.ty.kind(), Kind::Leaf(_)) => {
                    pending.push(a)
                }
                Op::Compare(_, a, b) if a.ty == b.ty || matches!(a.ty.kind(), Kind::Leaf(_)) => {
                    pending.extend([a, b])
                }
                Op::And(parts) | Op::Or(parts) => pending.extend(parts),
                _ => return false,
            }
        }
        false
    }
}
