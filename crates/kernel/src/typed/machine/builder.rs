//! Writes programs, and folds what is known ahead.
//!
//! Every [`Word`] carries an interval that holds its value. That decides most range checks, shifts and masks
//! while the program is written, so callers emit the general case and get the special one.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Instruction, Label, Operand, Operator, Program, Variable, bits_for, low_bits};

/// A value of the program, between two signed bounds. It is a constant where they meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    register: u32,
    low: i64,
    high: i64,
}

impl From<i64> for Word {
    fn from(value: i64) -> Self {
        Self { register: u32::MAX, low: value, high: value }
    }
}

macro_rules! word_from {
    ($($number:ty),*) => {$(
        impl From<$number> for Word {
            fn from(value: $number) -> Self {
                (value as i64).into()
            }
        }
    )*};
}
word_from!(i32, u32, u64, usize, bool);

impl Word {
    /// The value, if it is known ahead.
    pub fn constant(self) -> Option<u64> {
        (self.low == self.high).then_some(self.low as u64)
    }

    /// The largest value that it can have, read without sign.
    pub fn largest(self) -> u64 {
        if self.low >= 0 || self.high < 0 { self.high as u64 } else { u64::MAX }
    }

    /// The same word, which the caller knows to lie within these bounds.
    pub fn within(self, low: i64, high: i64) -> Self {
        let (low, high) = (self.low.max(low), self.high.min(high));
        // Bounds can contradict each other only in code that never runs.
        if low >= high { low.into() } else { Self { low, high, ..self } }
    }

    /// The same word, which the caller knows to be at most `largest` without sign.
    pub fn at_most(self, largest: u64) -> Self {
        i64::try_from(largest).map_or(self, |largest| self.within(0, largest))
    }

    fn is_true(self) -> Option<bool> {
        if self.low > 0 || self.high < 0 { Some(true) } else { self.constant().map(|_| false) }
    }

    fn operand(self) -> Operand {
        self.constant().map_or(Operand::Register(self.register), Operand::Constant)
    }
}

/// A program being written. Its methods take `&self`, so that calls nest.
#[derive(Default)]
pub struct Builder(RefCell<Draft>);

#[derive(Default)]
struct Draft {
    code: Vec<Instruction>,
    /// The number of jumps to each label.
    jumps: Vec<u32>,
    registers: u32,
    /// Whether control cannot come here: nothing is emitted until a label that is jumped to.
    is_dead: bool,
}

macro_rules! operators {
    ($($name:ident $operator:ident),*) => {$(
        pub fn $name(&self, a: impl Into<Word>, b: impl Into<Word>) -> Word {
            self.compute(Operator::$operator, a.into(), b.into())
        }
    )*};
}

impl Builder {
    operators!(add Add, sub Sub, mul Mul, div Div, rem Rem, and And, or Or, xor Xor, shl Shl, shr Shr, sar Sar);
    operators!(equal Equal, unequal Unequal, less Less, below Below);

    pub fn trailing_zeros(&self, word: Word) -> Word {
        self.compute(Operator::TrailingZeros, word, 0.into())
    }

    pub fn count_ones(&self, word: Word) -> Word {
        self.compute(Operator::CountOnes, word, 0.into())
    }

    pub fn min(&self, a: Word, b: impl Into<Word>) -> Word {
        let b = b.into();
        self.select(self.less(a, b), a, b).within(a.low.min(b.low), a.high.min(b.high))
    }

    pub fn max(&self, a: Word, b: impl Into<Word>) -> Word {
        let b = b.into();
        self.select(self.less(a, b), b, a).within(a.low.max(b.low), a.high.max(b.high))
    }

    /// Whether `low <= word <= high`.
    pub fn is_between(&self, word: Word, low: i64, high: i64) -> Word {
        match (low <= word.low, word.high <= high) {
            (true, _) => self.less(word, high + 1),
            (_, true) => self.less(low - 1, word),
            _ => self.below(self.sub(word, low), high - low + 1),
        }
    }

    fn compute(&self, operator: Operator, a: Word, b: Word) -> Word {
        use Operator::*;
        let (x, y) = (a.constant(), b.constant());
        match (operator, x, y) {
            (_, Some(x), Some(y)) => return operator.apply(x, y).into(),
            (Add | Mul | And | Or | Xor | Equal | Unequal, Some(_), _) => {
                return self.compute(operator, b, a);
            }
            (Add | Sub | Or | Xor | Shl | Shr | Sar, _, Some(0)) | (Mul | Div, _, Some(1)) => return a,
            (Mul | And, _, Some(0)) | (Shl | Shr | Sar, Some(0), _) => return 0.into(),
            (And, _, Some(y)) if low_bits(bits_for(a.largest())) & !y == 0 => return a,
            (Unequal, _, Some(0)) | (Equal, _, Some(1)) if a.largest() == 1 => return a,
            (Equal, ..) if a.operand() == b.operand() => return 1.into(),
            (Sub | Xor | Unequal | Less | Below, ..) if a.operand() == b.operand() => return 0.into(),
            // Unsigned division by a constant is the cheaper one, and a shift the cheapest.
            (Div, _, Some(y)) if a.low >= 0 && y.is_power_of_two() => return self.shr(a, y.ilog2()),
            (Rem, _, Some(y)) if a.low >= 0 && y.is_power_of_two() => return self.and(a, y - 1),
            _ => {}
        }
        let (low, high) = bounds(operator, a, b).unwrap_or((i64::MIN, i64::MAX));
        self.define(low, high, |to| Instruction::Compute { to, operator, a: a.operand(), b: b.operand() })
    }

    pub fn select(&self, condition: Word, yes: impl Into<Word>, no: impl Into<Word>) -> Word {
        let (yes, no) = (yes.into(), no.into());
        match condition.is_true() {
            Some(true) => yes,
            Some(false) => no,
            None => self.define(yes.low.min(no.low), yes.high.max(no.high), |to| Instruction::Select {
                to,
                condition: condition.operand(),
                yes: yes.operand(),
                no: no.operand(),
            }),
        }
    }

    pub fn load(&self, base: impl Into<Word>, offset: usize) -> Word {
        let (base, offset) = (base.into().operand(), offset as u32);
        self.define(i64::MIN, i64::MAX, |to| Instruction::Load { to, base, offset })
    }

    pub fn store(&self, base: impl Into<Word>, offset: usize, value: impl Into<Word>) {
        let (base, value) = (base.into().operand(), value.into().operand());
        self.emit(Instruction::Store { base, offset: offset as u32, value });
    }

    /// An entry of a table, at an index that is inside it.
    pub fn lookup(&self, table: &Arc<[u64]>, index: Word) -> Word {
        match index.constant() {
            Some(index) => table.get(index as usize).copied().unwrap_or(0).into(),
            None => self.define(i64::MIN, i64::MAX, |to| Instruction::Lookup {
                to,
                table: table.clone(),
                index: index.operand(),
            }),
        }
    }

    /// Whether the program should return unfinished. This is slow, and so is asked seldom.
    pub fn poll(&self) -> Word {
        self.define(0, 1, |to| Instruction::Poll { to })
    }

    pub fn variable(&self, value: impl Into<Word>) -> Variable {
        let variable = Variable(self.register());
        self.set(variable, value);
        variable
    }

    pub fn get(&self, variable: Variable) -> Word {
        self.define(i64::MIN, i64::MAX, |to| Instruction::Get { to, variable })
    }

    pub fn set(&self, variable: Variable, value: impl Into<Word>) {
        self.emit(Instruction::Set { variable, value: value.into().operand() });
    }

    pub fn label(&self) -> Label {
        let jumps = &mut self.0.borrow_mut().jumps;
        jumps.push(0);
        Label::new(jumps.len() - 1)
    }

    /// The number of jumps to a label so far.
    pub fn jumps_to(&self, label: Label) -> u32 {
        self.0.borrow().jumps[label.index()]
    }

    /// Puts a label here, after all jumps to it.
    pub fn mark(&self, label: Label) {
        let draft = &mut *self.0.borrow_mut();
        if draft.jumps[label.index()] > 0 {
            draft.is_dead = false;
            draft.code.push(Instruction::Mark(label));
        }
    }

    pub fn jump(&self, target: Label) {
        self.emit(Instruction::Jump(target));
        self.0.borrow_mut().is_dead = true;
    }

    pub fn jump_if(&self, condition: Word, target: Label) {
        self.branch(condition, false, target);
    }

    pub fn jump_unless(&self, condition: Word, target: Label) {
        self.branch(condition, true, target);
    }

    fn branch(&self, condition: Word, is_zero: bool, target: Label) {
        match condition.is_true() {
            Some(is_true) if is_true == is_zero => {}
            Some(_) => self.jump(target),
            None => self.emit(Instruction::JumpIf { condition: condition.operand(), is_zero, target }),
        }
    }

    /// Runs `body` if the condition holds.
    pub fn when(&self, condition: Word, body: impl FnOnce()) {
        if condition.is_true() != Some(false) {
            let end = self.label();
            self.jump_unless(condition, end);
            body();
            self.mark(end);
        }
    }

    /// Runs `body` again and again, for as long as the word that it gives is not zero.
    pub fn repeat(&self, body: impl FnOnce() -> Word) {
        let top = self.label();
        self.emit(Instruction::Mark(top));
        self.jump_if(body(), top);
    }

    /// Runs `body` for each number below `count`, written out if there are at most `unrolled`.
    pub fn for_range(&self, count: u64, unrolled: u64, body: &mut dyn FnMut(Word)) {
        if count <= unrolled {
            return (0..count).for_each(|index| body(index.into()));
        }
        let counter = self.variable(0);
        self.repeat(|| {
            let index = self.get(counter).at_most(count - 1);
            body(index);
            let next = self.add(index, 1);
            self.set(counter, next);
            self.below(next, count)
        });
    }

    pub fn finish_with(&self, value: impl Into<Word>) {
        self.emit(Instruction::Return(value.into().operand()));
        self.0.borrow_mut().is_dead = true;
    }

    /// Whether control cannot come here.
    pub fn is_dead(&self) -> bool {
        self.0.borrow().is_dead
    }

    /// The instructions so far.
    pub fn size(&self) -> usize {
        self.0.borrow().code.len()
    }

    /// The program, every path of which has been finished.
    pub fn program(&self) -> Program {
        let Draft { code, jumps, registers, .. } = self.0.take();
        let mut labels = vec![0; jumps.len()];
        for (position, instruction) in code.iter().enumerate() {
            if let Instruction::Mark(label) = instruction {
                labels[label.index()] = position + 1;
            }
        }
        Program { code, labels, registers: registers as usize }
    }

    fn register(&self) -> u32 {
        let draft = &mut *self.0.borrow_mut();
        draft.registers += 1;
        draft.registers - 1
    }

    fn define(&self, low: i64, high: i64, instruction: impl FnOnce(u32) -> Instruction) -> Word {
        if low >= high {
            return low.into();
        }
        let register = self.register();
        self.emit(instruction(register));
        Word { register, low, high }
    }

    fn emit(&self, instruction: Instruction) {
        let draft = &mut *self.0.borrow_mut();
        if !draft.is_dead {
            if let Instruction::Jump(target) | Instruction::JumpIf { target, .. } = instruction {
                draft.jumps[target.index()] += 1;
            }
            draft.code.push(instruction);
        }
    }
}

/// An interval that holds the result, if one is known.
fn bounds(operator: Operator, a: Word, b: Word) -> Option<(i64, i64)> {
    use Operator::*;
    let is_natural = a.low >= 0 && b.low >= 0;
    let is_shift = is_natural && b.high < 63;
    let are_apart = a.high < b.low || b.high < a.low;
    Some(match operator {
        Add => (a.low.checked_add(b.low)?, a.high.checked_add(b.high)?),
        Sub => (a.low.checked_sub(b.high)?, a.high.checked_sub(b.low)?),
        Mul if is_natural => (a.low.checked_mul(b.low)?, a.high.checked_mul(b.high)?),
        Div if is_natural => (0, a.high / b.low.max(1)),
        Rem if is_natural => (0, a.high.min(b.high - 1).max(0)),
        And => (0, a.largest().min(b.largest()).try_into().ok()?),
        Or | Xor if is_natural => (0, low_bits(bits_for((a.high | b.high) as u64)) as i64),
        Shl if is_shift => (0, a.high.checked_mul(1 << b.high)?),
        Shr | Sar if is_shift => (a.low >> b.high, a.high >> b.low),
        Shr if b.low > 0 && b.high < 64 => (0, (u64::MAX >> b.low) as i64),
        Equal if are_apart => (0, 0),
        Unequal if are_apart => (1, 1),
        Less | Below if operator == Less || is_natural => ((a.high < b.low).into(), (a.low < b.high).into()),
        Equal | Unequal | Below => (0, 1),
        TrailingZeros | CountOnes => (0, 64),
        _ => return None,
    })
}
