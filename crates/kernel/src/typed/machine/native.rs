//! Compiles a program to machine code with Cranelift, for the processor that we run on.

#![allow(unsafe_code)]

use std::sync::{Arc, LazyLock, Mutex};

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use netfold_model::Budget;

use super::{Instruction, Operand, Operator, Program};

type Entry = unsafe extern "C" fn(*mut u64, &Budget) -> u64;

/// Has the signature of an [`Entry`], which the code that calls it borrows.
extern "C" fn has_ended(_: *mut u64, budget: &Budget) -> u64 {
    budget.check().is_err().into()
}

/// The machine code of a program.
pub struct Native {
    entry: Entry,
    /// The code points into these.
    _tables: Vec<Arc<[u64]>>,
    module: Mutex<Option<JITModule>>,
}

/// `None` on a processor that Cranelift does not know.
static TARGET: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed").ok()?;
    flags.set("enable_verifier", if cfg!(test) { "true" } else { "false" }).ok()?;
    flags.set("unwind_info", "false").ok()?;
    flags.set("enable_probestack", "true").ok()?;
    flags.set("probestack_strategy", "inline").ok()?;
    let target = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    (target.pointer_type() == I64).then_some(target)
});

impl Native {
    /// `None` if the processor is unknown, or the system gives no executable memory.
    pub fn compile(program: &Program) -> Option<Self> {
        let mut module = JITModule::new(JITBuilder::with_isa(TARGET.clone()?, default_libcall_names()));
        let mut context = module.make_context();
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let id = module.declare_anonymous_function(&context.func.signature).ok()?;
        let mut scratch = FunctionBuilderContext::new();
        let mut function = FunctionBuilder::new(&mut context.func, &mut scratch);
        translate(program, &mut function);
        function.finalize(module.target_config());
        let defined = module.define_function(id, &mut context);
        assert!(!cfg!(test) || defined.is_ok(), "{defined:?}");
        defined.ok()?;
        module.finalize_definitions().ok()?;
        // SAFETY: the function was declared above with this signature, in the platform's convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        let tables = program.code.iter().filter_map(|instruction| match instruction {
            Instruction::Lookup { table, .. } => Some(table.clone()),
            _ => None,
        });
        Some(Self { entry, _tables: tables.collect(), module: Mutex::new(Some(module)) })
    }

    #[inline(always)]
    pub fn run(&self, memory: &mut [u64], budget: &Budget) -> u64 {
        // SAFETY: the code lives as long as `self`. It touches only its program's tables and this memory,
        // at the addresses that the interpreter would, which the lowering keeps within bounds.
        unsafe { (self.entry)(memory.as_mut_ptr(), budget) }
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: `entry` is the only pointer into the module, and nothing borrows `self` any more.
            unsafe { module.free_memory() }
        }
    }
}

fn translate(program: &Program, function: &mut FunctionBuilder) {
    let entry = function.create_block();
    function.append_block_params_for_function_params(entry);
    function.switch_to_block(entry);
    let [memory, budget] = [0, 1].map(|at| function.block_params(entry)[at]);
    let blocks: Vec<_> = program.labels.iter().map(|_| function.create_block()).collect();
    let mut values = vec![memory; program.registers];
    let mut variables = vec![None; program.registers];
    let flags = MemFlagsData::trusted();
    let mut falls_through = true;
    for instruction in &program.code {
        let read = |function: &mut FunctionBuilder, operand: &Operand| match *operand {
            Operand::Constant(value) => function.ins().iconst(I64, value as i64),
            Operand::Register(register) => values[register as usize],
        };
        let address = |function: &mut FunctionBuilder, start: Value, index: &Operand| {
            let (index, three) = (read(function, index), function.ins().iconst(I64, 3));
            let bytes = function.ins().ishl(index, three);
            function.ins().iadd(start, bytes)
        };
        match instruction {
            Instruction::Compute { to, operator, a, b } => {
                let (a, b) = (read(function, a), read(function, b));
                values[*to as usize] = compute(function, *operator, a, b);
            }
            Instruction::Select { to, condition, yes, no } => {
                let [condition, yes, no] = [condition, yes, no].map(|operand| read(function, operand));
                values[*to as usize] = function.ins().select(condition, yes, no);
            }
            Instruction::Load { to, base, offset } => {
                let base = address(function, memory, base);
                values[*to as usize] = function.ins().load(I64, flags, base, *offset as i32 * 8);
            }
            Instruction::Lookup { to, table, index } => {
                let start = function.ins().iconst(I64, table.as_ptr().expose_provenance() as i64);
                let entry = address(function, start, index);
                values[*to as usize] = function.ins().load(I64, flags.with_readonly(), entry, 0);
            }
            Instruction::Get { to, variable } => {
                let variable = *variables[variable.index()].get_or_insert_with(|| function.declare_var(I64));
                values[*to as usize] = function.use_var(variable);
            }
            Instruction::Set { variable, value } => {
                let variable = *variables[variable.index()].get_or_insert_with(|| function.declare_var(I64));
                let value = read(function, value);
                function.def_var(variable, value);
            }
            Instruction::Store { base, offset, value } => {
                let (base, value) = (address(function, memory, base), read(function, value));
                function.ins().store(flags, value, base, *offset as i32 * 8);
            }
            Instruction::Poll { to } => {
                function.set_cold_block(function.current_block().expect("a block is open"));
                let signature = function.import_signature(function.func.signature.clone());
                let callee = function.ins().iconst(I64, (has_ended as *const ()).expose_provenance() as i64);
                let call = function.ins().call_indirect(signature, callee, &[memory, budget]);
                values[*to as usize] = function.inst_results(call)[0];
            }
            Instruction::Mark(label) => {
                if falls_through {
                    function.ins().jump(blocks[label.index()], &[]);
                }
                function.switch_to_block(blocks[label.index()]);
            }
            Instruction::Jump(target) => {
                function.ins().jump(blocks[target.index()], &[]);
            }
            Instruction::JumpIf { condition, is_zero, target } => {
                let (condition, target) = (read(function, condition), blocks[target.index()]);
                let next = function.create_block();
                let (yes, no) = if *is_zero { (next, target) } else { (target, next) };
                function.ins().brif(condition, yes, &[], no, &[]);
                function.seal_block(next);
                function.switch_to_block(next);
            }
            Instruction::Return(value) => {
                let value = read(function, value);
                function.ins().return_(&[value]);
            }
        }
        falls_through = !matches!(instruction, Instruction::Jump(_) | Instruction::Return(_));
    }
    function.seal_all_blocks();
}

fn compute(function: &mut FunctionBuilder, operator: Operator, a: Value, b: Value) -> Value {
    let condition = match operator {
        Operator::Add => return function.ins().iadd(a, b),
        Operator::Sub => return function.ins().isub(a, b),
        Operator::Mul => return function.ins().imul(a, b),
        Operator::Div => return function.ins().sdiv(a, b),
        Operator::Rem => return function.ins().srem(a, b),
        Operator::And => return function.ins().band(a, b),
        Operator::Or => return function.ins().bor(a, b),
        Operator::Xor => return function.ins().bxor(a, b),
        Operator::Shl => return function.ins().ishl(a, b),
        Operator::Shr => return function.ins().ushr(a, b),
        Operator::Sar => return function.ins().sshr(a, b),
        Operator::TrailingZeros => return function.ins().ctz(a),
        Operator::CountOnes => return function.ins().popcnt(a),
        Operator::Equal => IntCC::Equal,
        Operator::Unequal => IntCC::NotEqual,
        Operator::Less => IntCC::SignedLessThan,
        Operator::Below => IntCC::UnsignedLessThan,
    };
    let holds = function.ins().icmp(condition, a, b);
    function.ins().uextend(I64, holds)
}
