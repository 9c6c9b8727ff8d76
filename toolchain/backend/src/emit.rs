//! From a lowered module to PTX.

use std::iter::successors;

use crate::{
    Error, Options, Result, limits,
    llvm::{Machine, Module, Opcode, Value},
    lower::PANIC_RECORD,
    target::Target,
    workarounds,
};

/// This file decides what PTX a lowered module becomes, so its text is part of the key to cached PTX.
pub const SOURCE: &str = include_str!("emit.rs");

/// What the driver supplies when it loads a module.
const SYSTEM_CALLS: &[&str] = &["vprintf", "malloc", "free", "__assertfail"];

/// The line from which `warpsmith`'s runtime learns that a module needs more stack than the driver gives by default.
const UNBOUNDED_STACK: &str = "// The stack has no bound.\n";

/// A static with an address at an odd offset, as in a packed struct, can be written down from PTX 7.1.
const PACKED_ADDRESS_PTX: u32 = 71;

/// Unrolling one loop can be what shows the length of another.
const EXTRA_ROUNDS: usize = 2;

pub fn llvm_flags(options: &Options) -> Vec<String> {
    let bit = u8::from;
    vec![
        // Accumulators stay in registers only if the loops that index them are unrolled.
        "-unroll-threshold=4000".into(),
        // A call puts its array arguments in local memory, and makes ptxas serialise wgmma.
        "-inline-threshold=2000".into(),
        // PTX has no library to call to convert a 128-bit integer to a float.
        "-expand-fp-convert-bits=64".into(),
        // The bitcode comes straight from this LLVM, so checking it on every load would only cost time.
        "-disable-auto-upgrade-debug-info".into(),
        format!("-nvptx-prec-sqrtf32={}", bit(!options.fast_sqrt)),
        format!("-nvptx-prec-divf32={}", 1 + bit(!options.fast_div)),
        format!("-nvvm-reflect-add=__CUDA_PREC_SQRT={}", bit(!options.fast_sqrt)),
        format!("-nvvm-reflect-add=__CUDA_PREC_DIV={}", bit(!options.fast_div)),
        format!("-nvvm-reflect-add=__CUDA_FTZ={}", bit(options.flush_to_zero)),
    ]
}

pub fn ptx(module: Module, target: Target, options: &Options) -> Result<String> {
    module.verify()?;
    Machine::with(target, |machine| optimise(module, machine, options))?;
    refuse_undefined_symbols(module)?;
    limits::check(module, target)?;
    module.instructions().into_iter().filter(is_compiler_fence).for_each(Value::erase);
    module.variables().into_iter().filter(is_unused_panic_record).for_each(Value::delete_variable);
    workarounds::before_printing(module);
    module.functions().into_iter().for_each(attribute_to_own_crate);
    let note = if limits::has_unbounded_stack(module) { UNBOUNDED_STACK } else { "" };
    let ptx = if statics_hold_addresses(module) { target.ptx.max(PACKED_ADDRESS_PTX) } else { target.ptx };
    let assembly = Machine::with(Target { ptx, ..target }, |machine| machine.assembly(module))?;
    Ok(workarounds::after_printing(&assembly) + note)
}

/// LLVM threads no jumps for a GPU, as that can lengthen divergent paths. Without it, the `Option` that a nested iterator
/// returns can hide a loop's length, so the loop stays rolled and its array in local memory. That costs far more, so
/// a module with such an array gets its jumps threaded as for a CPU, which copies nothing convergent, and another go.
fn optimise(module: Module, machine: Machine, options: &Options) -> Result<()> {
    if !options.optimise {
        return module.run_passes(c"default<O1>", Some(machine));
    }
    module.run_passes(c"default<O3>", Some(machine))?;
    for _ in 0..EXTRA_ROUNDS {
        if !module.instructions().iter().any(|instruction| instruction.opcode() == Opcode::ALLOCA) {
            break;
        }
        module.run_passes(c"function(jump-threading)", None)?;
        module.run_passes(c"default<O3>", Some(machine))?;
    }
    Ok(())
}

fn statics_hold_addresses(module: Module) -> bool {
    module.globals().into_iter().flat_map(Value::owners).any(|owner| owner.as_function().is_none())
}

/// The host has nothing to set up for a module that cannot panic.
fn is_unused_panic_record(variable: &Value) -> bool {
    variable.name() == PANIC_RECORD && variable.owners().is_empty()
}

/// A `.loc` directive holds one line, and a line inside `core` tells the author nothing. So each instruction takes the
/// innermost line that is in the same crate as the function that it was inlined into.
fn attribute_to_own_crate(function: Value) {
    let Some(file) = function.subprogram().map(|subprogram| subprogram.file_name()) else { return };
    let own_crate = file.windows(4).rposition(|part| part == b"src/").map_or(file, |place| &file[..place + 4]);
    for instruction in function.instructions() {
        let mut frames = successors(instruction.location(), |frame| frame.inlined_at());
        if let Some(frame) = frames.find(|frame| frame.scope().file_name().starts_with(own_crate)) {
            instruction.set_location(frame);
        }
    }
}

/// The driver would refuse these only when the module is loaded.
fn refuse_undefined_symbols(module: Module) -> Result<()> {
    let is_undefined = |global: &Value| {
        let supplied = global.is_intrinsic() || SYSTEM_CALLS.contains(&global.name().as_str());
        global.is_declaration().into() && global.first_use().is_some() && !supplied && !global.is_in_shared_memory()
    };
    module.globals().into_iter().find(is_undefined).map_or(Ok(()), |global| Err(Error::Undefined(global.name())))
}

/// Such a fence has done its job once the optimiser has run, and LLVM cannot print it.
fn is_compiler_fence(instruction: &Value) -> bool {
    instruction.opcode() == Opcode::FENCE && instruction.is_single_thread().into()
}
