//! Calls that device code makes to the back end itself: for a shared array, to unroll a loop, or to learn the target.

use std::collections::HashMap;

use super::{force_inline, loops, statics};
use crate::{
    Error, Result,
    llvm::{Module, Value},
    target::Target,
};

pub const SHARED: &str = "__warpsmith_shared";
/// The same, for an array that `warpsmith-device` keeps free of races.
pub const GUARDED: &str = "__warpsmith_guarded";
const UNROLL: &str = "__warpsmith_unroll";
const CAPABILITY: &str = "__warpsmith_capability";

/// How many levels of wrappers and closures may lie between a marker and its constants or its loop.
const MAX_DEPTH: usize = 32;

/// The array for each site, size and alignment.
type Arrays = HashMap<(Value, u64, u64), Value>;

/// A marker inside a wrapper or a closure cannot be read until that is inlined, so inlining goes a level at a time.
pub fn resolve(module: Module, target: Target) -> Result<()> {
    for call in module.calls_to(CAPABILITY) {
        replace(call, call.kind().number(target.capability.into()));
    }
    let mut arrays = Arrays::new();
    for _ in 0..MAX_DEPTH {
        let mut unread = [module.calls_to(SHARED), module.calls_to(GUARDED)].concat();
        unread.retain(|&call| read_shared(call, module, &mut arrays).is_none());
        unread.extend(module.calls_to(UNROLL).into_iter().filter(|&call| read_unroll(call).is_none()));
        if unread.is_empty() {
            return Ok(());
        }
        unread.iter().map(|call| call.block().function()).filter(|holder| !holder.is_kernel()).for_each(force_inline);
        module.run_passes(c"always-inline,globaldce,function(sroa,instsimplify)", None)?;
    }
    Err(Error::Kernel(if module.calls_to(SHARED).is_empty() {
        "a request to unroll must be inside a loop, and its count must be a constant".into()
    } else {
        "the size of a shared array must be a constant: for a size chosen at launch, use dynamic shared memory".into()
    }))
}

fn read_shared(call: Value, module: Module, arrays: &mut Arrays) -> Option<()> {
    let key = (call.operand(0).as_global()?, call.operand(1).as_number()?, call.operand(2).as_number()?);
    let (_, size, alignment) = key;
    // PTX has no empty array but the dynamic one.
    let add = || statics::add_shared(module, module.context().byte_array(size.max(1)), alignment as u32);
    replace(call, arrays.entry(key).or_insert_with(add).cast_address_space(call.kind()));
    Some(())
}

fn read_unroll(call: Value) -> Option<()> {
    let (property, count) = match call.operand(0).as_number()? {
        0 => ("llvm.loop.unroll.full", None),
        1 => ("llvm.loop.unroll.disable", None),
        times => ("llvm.loop.unroll.count", Some(times)),
    };
    let latches = loops::innermost_latches(call.block())?;
    let metadata = call.context().loop_metadata(property, count);
    latches.iter().for_each(|latch| latch.terminator().attach("llvm.loop", metadata));
    call.erase();
    Some(())
}

fn replace(call: Value, result: Value) {
    call.replace_uses(result);
    call.erase();
}
