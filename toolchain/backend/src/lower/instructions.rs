//! Instructions that NVPTX would compile wrongly or slowly as rustc writes them.

use crate::{
    Options,
    llvm::{Builder, Module, Opcode, Ordering, TypeKind, Value},
};

const ALLOW_CONTRACTION: u32 = 1 << 5;
const VECTOR_BYTES: u64 = 16;

/// Parts of the names of the PTX instructions whose result depends on which other threads run them.
const COLLECTIVE: &[&str] = &["sync", "aligned", "activemask", "shfl", "vote", "bar", "mma"];

/// Rewrites one instruction if it needs it, and gives its text if it is inline assembly.
pub fn rewrite(instruction: Value, module: Module, options: &Options) -> Option<String> {
    if let Some(function) = substitute(instruction).and_then(|name| module.function_named(name)) {
        replace_with_call(instruction, function);
        return None;
    }
    match instruction.opcode() {
        Opcode::FADD | Opcode::FSUB | Opcode::FMUL if options.contract => {
            instruction.set_fast_math(instruction.fast_math() | ALLOW_CONTRACTION);
        }
        Opcode::ATOMIC_RMW => fence_atomic(instruction),
        Opcode::CALL if instruction.as_memcpy().is_some() => copy_as_vector(instruction),
        Opcode::CALL => return mark_assembly(instruction),
        _ => {}
    }
    None
}

fn mark_assembly(call: Value) -> Option<String> {
    let assembly = call.callee().as_assembly()?;
    let text = assembly.assembly_text();
    let collective = assembly.has_side_effects().into() || COLLECTIVE.iter().any(|part| text.contains(part));
    call.set_call_flag("convergent", collective);
    Some(text)
}

pub fn is_call(instruction: Value) -> bool {
    instruction.opcode() == Opcode::CALL
}

/// The function of `compiler_builtins` that must do this instruction's work. NVPTX takes a remainder as
/// x − trunc(x/y)·y, which is wrong once the quotient is inexact, and cannot cast a float to 128 bits at all.
pub fn substitute(instruction: Value) -> Option<&'static str> {
    match instruction.opcode() {
        Opcode::FREM if instruction.kind().category() == TypeKind::FLOAT => Some("fmodf"),
        Opcode::FREM if instruction.kind().category() == TypeKind::DOUBLE => Some("fmod"),
        Opcode::CALL => match instruction.callee().name_bytes() {
            b"llvm.fptoui.sat.i128.f32" => Some("__fixunssfti"),
            b"llvm.fptoui.sat.i128.f64" => Some("__fixunsdfti"),
            b"llvm.fptosi.sat.i128.f32" => Some("__fixsfti"),
            b"llvm.fptosi.sat.i128.f64" => Some("__fixdfti"),
            _ => None,
        },
        _ => None,
    }
}

fn replace_with_call(instruction: Value, function: Value) {
    let operands: Vec<Value> = (0..function.parameter_count()).map(|place| instruction.operand(place)).collect();
    let call = Builder::before(instruction, |builder| builder.add_call(function, &operands));
    // The optimiser knows `fmod` by name, and would turn the call back into `frem`.
    call.set_call_flag("nobuiltin", true);
    instruction.replace_uses(call);
    instruction.erase();
}

/// NVPTX ignores the ordering of a read-modify-write, so fences must give it.
fn fence_atomic(instruction: Value) {
    let (before, after) = match instruction.ordering() {
        Ordering::ACQUIRE => (None, Some(Ordering::ACQUIRE)),
        Ordering::RELEASE => (Some(Ordering::RELEASE), None),
        Ordering::ACQ_REL => (Some(Ordering::RELEASE), Some(Ordering::ACQUIRE)),
        Ordering::SEQ_CST => (Some(Ordering::SEQ_CST), Some(Ordering::ACQUIRE)),
        _ => return,
    };
    instruction.set_ordering(Ordering::RELAXED);
    let next = instruction.next_instruction().expect("a block ends in a terminator");
    for (ordering, place) in [(before, instruction), (after, next)] {
        if let Some(ordering) = ordering {
            Builder::before(place, |builder| builder.add_fence(ordering));
        }
    }
}

/// rustc moves a struct with `memcpy`. LLVM cannot keep 16 bytes that are only ever copied in registers, and moves
/// them in halves, so an aligned copy of that size becomes one vector load and one vector store.
fn copy_as_vector(copy: Value) {
    let [to, from, size, volatile] = [0, 1, 2, 3].map(|place| copy.operand(place));
    let aligned = [1, 2].iter().all(|&place| copy.call_attribute_value(place, "align") >= Some(VECTOR_BYTES));
    if aligned && size.as_number() == Some(VECTOR_BYTES) && volatile.as_number() == Some(0) {
        let vector = copy.context().integer(32).vector(4);
        Builder::before(copy, |builder| builder.store(builder.load(vector, from, c"".into()), to));
        copy.erase();
    }
}
