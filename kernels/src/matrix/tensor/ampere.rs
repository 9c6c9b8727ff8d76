//! The product on `sm_80` and later: all threads copy tiles two stages ahead, and each warp multiplies from registers.

use super::result::Destination;
use super::{Operand, add_squares};
use core::array::from_fn;
use warpsmith_device::tensor::format::{Bf16, F16, F64, Split, Tf32};
use warpsmith_device::tensor::mma::{self, Fragment};
use warpsmith_device::tensor::{
    Format, Job, LINE_BYTES, Patch, Schedule, Staging, TILE_ALIGNMENT, Tile, copy, tile_memory, uniform_warp,
};
use warpsmith_device::{Number, block, kernel, unroll};

/// The side of a block's tile of C.
pub const SIDE: u32 = 128;
/// The threads in a block: eight warps, four down and two across, with 32×64 sums each.
pub const THREADS: u32 = 256;
/// The dynamic shared memory for a block. It fits the 99 KiB of the smallest GPUs since Ampere.
pub const SHARED_BYTES: u32 = TILE_ALIGNMENT + STAGES * STAGE_BYTES;

const STAGES: u32 = 3;
const STAGE_BYTES: u32 = 2 * SIDE * LINE_BYTES;

/// A warp's two patches, one above the other.
type Sums<F> = [Patch<<F as Format>::Sum>; 2];
type Source<'a, F> = (*const <F as Format>::Element, &'a Operand);

/// Each block takes the schedule's jobs in tiles of [`SIDE`].
///
/// # Safety
/// The launch must have [`THREADS`] and [`SHARED_BYTES`]. The pointers must hold their batches, and every row of A and B
/// must be aligned to 16 bytes.
#[kernel(F in [Bf16, F16, Tf32, Split, F64], arch = "sm_80", max_threads = THREADS, min_blocks = 1)]
pub unsafe fn matmul_ampere<F: Format>(
    a_start: *const F::Element,
    b_start: *const F::Element,
    a: Operand,
    b: Operand,
    c: *mut F::Element,
    destination: Destination,
    schedule: Schedule,
) {
    let warp = uniform_warp();
    let (down, across) = (warp / 2 * 32, warp % 2 * 64);
    for job in schedule.jobs(1) {
        // SAFETY: the caller vouches for the matrices and the stages.
        let sums = unsafe { for_orders!(a, b, product::<F>((a_start, &a), (b_start, &b), job, (down, across))) };
        block::sync();
        // SAFETY: each warp has its own, and barriers part their use from the stages'.
        let staging = unsafe { Staging::at(tile_memory() + warp * Staging::BYTES) };
        for (index, patch) in (0..).zip(&sums) {
            let corner = [job.column * SIDE + across, job.row * SIDE + down + index * 16, job.sheet];
            // SAFETY: the caller vouches for C, and each patch has one warp.
            unsafe { destination.write::<F>(c, &staging, core::slice::from_ref(patch), corner) };
        }
        block::sync();
    }
}

/// The sums of the warp that lies `down` and `across` in the job's tile.
#[inline(always)]
unsafe fn product<F: Format, const A_K_MAJOR: bool, const B_K_MAJOR: bool>(
    a: Source<F>,
    b: Source<F>,
    job: Job,
    (down, across): (u32, u32),
) -> Sums<F> {
    let tiles = |index: u32| {
        let stage = tile_memory() + index % STAGES * STAGE_BYTES;
        (Tile::<F, A_K_MAJOR>::at(stage), Tile::<F, B_K_MAJOR>::at(stage).skip(SIDE))
    };
    let matrix = |(start, Operand { batch, .. }): Source<F>| {
        (start.wrapping_add(job.batch as usize * batch.stride), batch.layout)
    };
    let fetch = |index: u32| {
        if index < job.depth {
            let k = (job.first + index) * F::LINE;
            // SAFETY: the caller vouches for A, and the stage was last read before the barrier ahead of this call.
            unsafe { copy::fill(tiles(index).0, matrix(a), (job.row * SIDE, k), (SIDE, THREADS)) };
            // SAFETY: likewise for B.
            unsafe { copy::fill(tiles(index).1, matrix(b), (job.column * SIDE, k), (SIDE, THREADS)) };
        }
        copy::commit();
    };

    let mut sums = [[[F::Sum::ZERO; 8]; 4]; 2];
    for index in 0..STAGES - 1 {
        unroll(1);
        fetch(index);
    }
    for index in 0..job.depth {
        unroll(1);
        copy::wait::<{ STAGES - 2 }>();
        block::sync();
        fetch(index + STAGES - 1);
        let (a, b) = tiles(index);
        let mut parts = if F::SUMS_OUTSIDE { [[[F::Sum::ZERO; 8]; 4]; 2] } else { sums };
        // SAFETY: every thread's copies into this stage were done before the barrier.
        unsafe { add_stage(&mut parts, (a, down), b.skip(across)) };
        if F::SUMS_OUTSIDE { add_squares(sums.as_flattened_mut(), parts.as_flattened()) } else { sums = parts }
    }
    sums
}

/// Adds the product of 32 rows of `a` from `top` and the first 64 columns of `b`.
#[inline(always)]
unsafe fn add_stage<F: Format, const A_K_MAJOR: bool, const B_K_MAJOR: bool>(
    sums: &mut Sums<F>,
    (a, top): (Tile<F, A_K_MAJOR>, u32),
    b: Tile<F, B_K_MAJOR>,
) {
    for &(a_step, b_step) in F::TERMS {
        unroll(0);
        // SAFETY: the caller holds the stage, whose A has these rows.
        let rows: [_; 2] = from_fn(|index| unsafe { Fragment::load(a, top + index as u32 * 16, a_step) });
        // SAFETY: and whose B has these columns.
        let columns: [_; 4] = from_fn(|index| unsafe { Fragment::load(b, index as u32 * 16, b_step) });
        for (patch, &rows) in sums.iter_mut().zip(&rows) {
            for (square, &columns) in patch.iter_mut().zip(&columns) {
                mma::multiply::<F, false>(square, rows, columns);
            }
        }
    }
}
