//! The generic address space. Global and constant memory lie above all these windows.

use crate::compile::Global;
use crate::ptx::Space;

const WINDOW_BITS: u32 = 44;
pub const SHARED: u64 = 1 << WINDOW_BITS;
pub const LOCAL: u64 = 2 << WINDOW_BITS;
/// A kernel's parameters have the same addresses in their own state space.
pub const PARAM: u64 = 3 << WINDOW_BITS;
/// What a kernel's `malloc` hands out.
pub const HEAP: u64 = 4 << WINDOW_BITS;
const FUNCTIONS: u64 = 5 << WINDOW_BITS;
const FUNCTION_STRIDE: u64 = 16;

/// What `cvta` adds to an address in `space` to make it generic.
pub fn base(space: Space) -> u64 {
    match space {
        Space::Shared => SHARED,
        Space::Local => LOCAL,
        _ => 0,
    }
}

/// The start of the window that a generic address is in.
pub fn containing(address: u64) -> u64 {
    address >> WINDOW_BITS << WINDOW_BITS
}

/// The state space that an address given in `space` really names. A call's `.param` variables are local.
pub fn resolve(space: Space, address: u64) -> Space {
    match (space, containing(address)) {
        (Space::Generic | Space::Param, PARAM) => Space::Param,
        (Space::Generic, SHARED) => Space::Shared,
        (Space::Generic, LOCAL) | (Space::Param, _) => Space::Local,
        (Space::Generic, _) => Space::Global,
        _ => space,
    }
}

/// A shared address keeps, above its offset, one more than the rank of the block that it is in, or zero for the
/// block that uses it.
const BLOCK_SHIFT: u32 = 24;
const BLOCK_FIELD: u64 = 0xff << BLOCK_SHIFT;

pub fn offset_in_block(address: u64) -> u32 {
    (address & !BLOCK_FIELD) as u32
}

pub fn block_of(address: u64) -> Option<usize> {
    (((address & BLOCK_FIELD) >> BLOCK_SHIFT) as usize).checked_sub(1)
}

/// The same place in the shared memory of the block with this rank.
pub fn in_block(address: u64, rank: u64) -> u64 {
    (address & !BLOCK_FIELD) | (rank.min(254) + 1) << BLOCK_SHIFT
}

/// A function with no body gets an address that cannot be called.
pub fn function_address(function: Global) -> u64 {
    match function {
        Global::Function(index) => FUNCTIONS + FUNCTION_STRIDE * (u64::from(index) + 1),
        _ => FUNCTIONS,
    }
}

pub fn function_at(address: u64) -> Option<usize> {
    let offset = address.checked_sub(FUNCTIONS + FUNCTION_STRIDE)?;
    offset.is_multiple_of(FUNCTION_STRIDE).then_some((offset / FUNCTION_STRIDE) as usize)
}
