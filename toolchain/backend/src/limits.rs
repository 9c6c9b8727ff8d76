//! How much of each kind of memory an optimised module takes, against what the driver allows.

use std::collections::HashSet;

use crate::{
    Error, Result,
    llvm::{Module, Opcode, Value},
    lower::AddressSpace,
    target::Target,
};

/// The text is part of the key to cached PTX.
pub const SOURCE: &str = include_str!("limits.rs");

const KIB: u64 = 1024;

/// The driver would refuse these only when the module is loaded.
pub fn check(module: Module, target: Target) -> Result<()> {
    let in_space = |space: AddressSpace| {
        module.variables().into_iter().filter(move |variable| variable.kind().address_space() == space as u32)
    };
    let size = |variable: Value| (module.size_of(variable.value_type()), variable.alignment());
    let advice = "leave the larger tables in global memory, as plain statics or as slices";
    within("constant memory", in_space(AddressSpace::Constant).map(size), 64 * KIB, advice)?;
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let arrays = in_space(AddressSpace::Shared).filter(|&array| dependents(array).contains(&kernel));
        let (limit, advice) = (if target.exact { 227 } else { 48 } * KIB, "for more, use dynamic shared memory");
        within("static shared memory", arrays.map(size), limit, advice)?;
        let parameters = (0..kernel.parameter_count()).map(|place| {
            (module.size_of(kernel.type_attribute(place + 1, "byval").unwrap_or(kernel.parameter(place).kind())), 1)
        });
        let limit = if target.ptx < 81 { 4352 } else { 32_764 };
        within("parameters", parameters, limit, "pass the larger ones in a buffer, as a slice")?;
    }
    Ok(())
}

/// `items` are sizes, each with its alignment.
fn within(what: &str, items: impl Iterator<Item = (u64, u32)>, limit: u64, advice: &str) -> Result<()> {
    let bytes = items.fold(0u64, |end, (size, alignment)| end.next_multiple_of(alignment.max(1).into()) + size);
    if bytes > limit {
        return Err(Error::Kernel(format!("it has {bytes} bytes of {what}, and a GPU allows {limit}: {advice}")));
    }
    Ok(())
}

/// Whether it recurses or calls through a pointer. For any other module, the driver works out the stack's size itself.
pub fn has_unbounded_stack(module: Module) -> bool {
    let is_indirect = |instruction: Value| {
        instruction.opcode() == Opcode::CALL
            && instruction.callee().as_function().or(instruction.callee().as_assembly()).is_none()
    };
    module
        .functions()
        .into_iter()
        .filter(|function| function.first_block().is_some())
        .any(|function| function.instructions().any(is_indirect) || dependents(function).contains(&function))
}

/// The functions and statics from which `global` can be reached.
fn dependents(global: Value) -> HashSet<Value> {
    let (mut found, mut pending) = (HashSet::new(), global.owners());
    while let Some(owner) = pending.pop() {
        if found.insert(owner) {
            pending.extend(owner.owners());
        }
    }
    found
}
