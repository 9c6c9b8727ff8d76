//! How many blocks fit on a multiprocessor. The registers are the simulator's estimate, not ptxas's count.

use std::ffi::c_int;

use cust_raw::{CUfunction, CUoccupancyB2DSize};

use super::device::Device;
use super::function::Function;
use super::generation::{Generation, REGISTERS_PER_MULTIPROCESSOR, WARP};
use super::handle::{give, require};
use crate::failure::Outcome;

/// A warp gets its registers in multiples of this, from one of a multiprocessor's four partitions.
const REGISTER_GRANULE: u32 = 256;
const PARTITIONS: u32 = 4;

fn resident_blocks(generation: Generation, function: &Function, threads: u32, dynamic_shared: usize) -> u32 {
    let info = function.kernel.info();
    if threads > info.max_threads || dynamic_shared > function.max_dynamic_shared as usize {
        return 0;
    }
    let warps = threads.div_ceil(WARP);
    let by_threads = generation.threads_per_multiprocessor / WARP / warps;

    let registers_per_warp = (info.registers.max(1) * WARP).next_multiple_of(REGISTER_GRANULE);
    let by_registers = REGISTERS_PER_MULTIPROCESSOR / PARTITIONS / registers_per_warp * PARTITIONS / warps;
    // An estimate must not rule out a block, nor the number of blocks that ptxas is told to make room for.
    let by_registers = by_registers.max(info.min_blocks_per_multiprocessor.unwrap_or(1));

    let shared = (info.static_shared_bytes + dynamic_shared) as u32 + generation.reserved_shared;
    let by_shared =
        generation.shared_per_multiprocessor.checked_div(shared.next_multiple_of(generation.shared_granule));

    by_threads.min(by_registers).min(by_shared.unwrap_or(u32::MAX)).min(generation.blocks_per_multiprocessor)
}

pub(crate) unsafe fn max_active_blocks(
    device: &mut Device,
    blocks: *mut c_int,
    function: CUfunction,
    threads: c_int,
    shared: usize,
) -> Outcome {
    require!(threads > 0, "a block cannot have {threads} threads");
    let resident = resident_blocks(device.generation, device.functions.get(function)?, threads.unsigned_abs(), shared);
    // SAFETY: the entry point's contract.
    unsafe { give(blocks, || Ok(resident.cast_signed())) }
}

/// The largest of the block sizes that keep the most threads resident, and the grid that fills the device with it.
pub(crate) unsafe fn best_block_size(
    device: &mut Device,
    blocks: *mut c_int,
    threads: *mut c_int,
    function: CUfunction,
    shared_for: CUoccupancyB2DSize,
    shared: usize,
    limit: c_int,
) -> Outcome {
    require!(limit >= 0, "a block cannot have {limit} threads");
    let function = device.functions.get(function)?;
    let largest = function.kernel.info().max_threads.min(if limit == 0 { u32::MAX } else { limit.unsigned_abs() });
    let candidates = (1..=largest.div_ceil(WARP)).map(|warps| largest.min(warps * WARP)).map(|size| {
        // SAFETY: the entry point's contract.
        let shared = shared_for.map_or(shared, |shared_for| unsafe { shared_for(size.cast_signed()) });
        (resident_blocks(device.generation, function, size, shared), size)
    });
    let best = candidates.filter(|&(resident, _)| resident > 0).max_by_key(|&(resident, size)| resident * size);
    let (resident, size) = best.unwrap_or_default();
    let grid = resident.saturating_mul(device.options.multiprocessors);
    // SAFETY: the entry point's contract.
    unsafe { give(blocks, || Ok(grid.cast_signed())).and(give(threads, || Ok(size.cast_signed()))) }
}
