//! A small machine of 64-bit words, with an interpreter and a compiler.
//!
//! Transitions are lowered once, to programs of this machine, so the two ways of running them cannot differ
//! in what they know about nets. A program has registers, read-only tables, and one memory of words.

mod bits;
mod builder;
mod native;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub use bits::Bits;
pub use builder::{Builder, Word};
use native::Native;
use netfold_model::{Budget, index_type};

index_type! {
    /// A place in a program that can be jumped to.
    pub Label
}

index_type! {
    /// A register that is assigned more than once.
    pub Variable
}

/// An argument of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    Constant(u64),
    Register(u32),
}

/// An operation on two words. Arithmetic wraps, and shifts count modulo 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    /// Signed, by a divisor that is not zero.
    Div,
    /// Signed, by a divisor that is not zero.
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// The right shift that keeps the sign.
    Sar,
    Equal,
    Unequal,
    /// Signed.
    Less,
    /// Unsigned.
    Below,
    /// Of the first operand alone.
    TrailingZeros,
    /// Of the first operand alone.
    CountOnes,
}

impl Operator {
    #[inline]
    fn apply(self, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => (a as i64).checked_div(b as i64).unwrap_or(0) as u64,
            Self::Rem => (a as i64).checked_rem(b as i64).unwrap_or(0) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => a.wrapping_shr(b as u32),
            Self::Sar => (a as i64).wrapping_shr(b as u32) as u64,
            Self::Equal => u64::from(a == b),
            Self::Unequal => u64::from(a != b),
            Self::Less => u64::from((a as i64) < b as i64),
            Self::Below => u64::from(a < b),
            Self::TrailingZeros => a.trailing_zeros().into(),
            Self::CountOnes => a.count_ones().into(),
        }
    }
}

/// Each register `to` has one instruction that assigns it, which dominates its uses.
#[derive(Clone, Debug)]
enum Instruction {
    Compute {
        to: u32,
        operator: Operator,
        a: Operand,
        b: Operand,
    },
    Select {
        to: u32,
        condition: Operand,
        yes: Operand,
        no: Operand,
    },
    Load {
        to: u32,
        base: Operand,
        offset: u32,
    },
    Lookup {
        to: u32,
        table: Arc<[u64]>,
        index: Operand,
    },
    Get {
        to: u32,
        variable: Variable,
    },
    Set {
        variable: Variable,
        value: Operand,
    },
    Store {
        base: Operand,
        offset: u32,
        value: Operand,
    },
    /// Whether the program should return unfinished: the budget has ended, or it is time to compile.
    Poll {
        to: u32,
    },
    Mark(Label),
    Jump(Label),
    JumpIf {
        condition: Operand,
        is_zero: bool,
        target: Label,
    },
    Return(Operand),
}

/// When programs are compiled to machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compile {
    /// Each program, once interpreting it has cost about as much as compiling it would.
    #[default]
    WhenHot,
    /// Before the first run.
    Always,
    /// Never.
    Never,
}

/// Compiling an instruction takes about as long as interpreting this many.
const COMPILE_COST: usize = 1000;

/// What compiling an empty program costs, in instructions.
const COMPILE_OVERHEAD: usize = 50;

/// A function from the memory to a word.
pub struct Program {
    code: Vec<Instruction>,
    /// The position of each label.
    labels: Vec<usize>,
    /// The number of registers, variables among them.
    registers: usize,
}

/// How much work goes into writing a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Little: it is interpreted, and may never be hot.
    Draft,
    /// Whatever makes it faster: it is about to be compiled.
    Tuned,
}

/// A program that is written when it is first run and compiled when it is hot, shared by all threads.
#[derive(Default)]
pub struct Routine {
    native: OnceLock<Native>,
    draft: OnceLock<Program>,
    is_claimed: AtomicBool,
}

/// One thread's way of running programs.
pub struct Runner {
    compile: Compile,
    budget: Budget,
    registers: Vec<u64>,
}

impl Runner {
    pub fn new(compile: Compile, budget: &Budget) -> Self {
        Self { compile, budget: budget.clone(), registers: Vec::new() }
    }

    /// Runs the program that `write` gives, which must address nothing outside `memory`: the interpreter
    /// checks that, and machine code does not. `heat` adds up the instructions interpreted for it.
    #[inline(always)]
    pub fn run(
        &mut self,
        routine: &Routine,
        heat: &mut usize,
        memory: &mut [u64],
        write: &dyn Fn(Tier) -> Program,
    ) -> u64 {
        match routine.native.get() {
            Some(native) => native.run(memory, &self.budget),
            None => self.warm_up(routine, heat, memory, write),
        }
    }

    #[inline(never)]
    fn warm_up(
        &mut self,
        routine: &Routine,
        heat: &mut usize,
        memory: &mut [u64],
        write: &dyn Fn(Tier) -> Program,
    ) -> u64 {
        let draft = routine.draft.get_or_init(|| write(Tier::Draft));
        let hot = match self.compile {
            Compile::WhenHot if !routine.is_claimed.load(Relaxed) => {
                (draft.code.len() + COMPILE_OVERHEAD) * COMPILE_COST
            }
            Compile::Always => 0,
            _ => usize::MAX,
        };
        // Other threads go on interpreting meanwhile, as all do where the system allows no new code.
        if *heat >= hot
            && !routine.is_claimed.swap(true, Relaxed)
            && let Some(native) = Native::compile(&write(Tier::Tuned))
        {
            return routine.native.get_or_init(|| native).run(memory, &self.budget);
        }
        let patience = if *heat < hot { hot } else { usize::MAX };
        self.interpret(draft, heat, patience, memory)
    }

    /// A poll interrupts the program once it has run `patience` instructions.
    fn interpret(&mut self, program: &Program, heat: &mut usize, patience: usize, memory: &mut [u64]) -> u64 {
        if self.registers.len() < program.registers {
            self.registers.resize(program.registers, 0);
        }
        let registers = &mut self.registers[..];
        let mut next = 0;
        // Entering the interpreter costs as much as a few instructions.
        let mut executed = 4;
        loop {
            let read = |operand: &Operand| match *operand {
                Operand::Constant(value) => value,
                Operand::Register(register) => registers[register as usize],
            };
            next += 1;
            executed += 1;
            match &program.code[next - 1] {
                Instruction::Compute { to, operator, a, b } => {
                    registers[*to as usize] = operator.apply(read(a), read(b));
                }
                Instruction::Select { to, condition, yes, no } => {
                    registers[*to as usize] = read(if read(condition) != 0 { yes } else { no });
                }
                Instruction::Load { to, base, offset } => {
                    registers[*to as usize] = memory[read(base).wrapping_add((*offset).into()) as usize];
                }
                Instruction::Lookup { to, table, index } => {
                    registers[*to as usize] = table[read(index) as usize];
                }
                Instruction::Get { to, variable } => registers[*to as usize] = registers[variable.index()],
                Instruction::Set { variable, value } => registers[variable.index()] = read(value),
                Instruction::Store { base, offset, value } => {
                    memory[read(base).wrapping_add((*offset).into()) as usize] = read(value);
                }
                Instruction::Poll { to } => {
                    registers[*to as usize] = u64::from(executed >= patience || self.budget.check().is_err());
                }
                Instruction::Mark(_) => {}
                Instruction::Jump(target) => next = program.labels[target.index()],
                Instruction::JumpIf { condition, is_zero, target } => {
                    if (read(condition) == 0) == *is_zero {
                        next = program.labels[target.index()];
                    }
                }
                Instruction::Return(value) => {
                    *heat = heat.saturating_add(executed);
                    return read(value);
                }
            }
        }
    }
}

/// A word with its lowest `width` bits set.
pub const fn low_bits(width: usize) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// How many bits hold every number up to `largest`.
pub const fn bits_for(largest: u64) -> usize {
    (u64::BITS - largest.leading_zeros()) as usize
}
