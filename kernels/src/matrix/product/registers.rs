//! The product on the CUDA cores, with a tile of C in each thread's registers.

use super::{Blend, Plain};
use crate::matrix::matmul::Factor;
use crate::matrix::matmul::registers::{MOST, Panel, QUAD, TILINGS, Tiling, first_of, multiply, spread};
use core::array::from_fn;
use cuda_std::shared::dynamic_shared_mem;
use half::{bf16, f16};
use warpsmith_device::product::{Product, Side, Sink};
use warpsmith_device::tensor::rank;
use warpsmith_device::{block, grid, kernel, pack, unroll, warp};

/// The rows and columns of C that a warp covers with a quad of rows and a quad of columns for each thread.
const PIECE: [u32; 2] = [16, 32];
const PITCH: u32 = PIECE[1] + QUAD as u32;

/// The totals that a block needs in dynamic shared memory.
pub fn shared_totals(tiling: Tiling) -> usize {
    tiling.shared_totals().max(tiling.threads() / 32 * (PIECE[0] * PITCH) as usize)
}

/// The blocks that the registers let a multiprocessor hold. A third would leave too few for the deal.
pub const fn resident(tiling: Tiling) -> u32 {
    if tiling.resident > 1 { 2 } else { 1 }
}

/// Each block takes the deal's jobs, as `TILINGS[TILING]` says.
///
/// # Safety
/// The block must have the tiling's threads and [`shared_totals`]. The product must not be swapped, and the pointers
/// must hold its matrices and parts.
#[kernel(
    (T, TILING) in [(f32, 0), (f32, 1), (f32, 2), (f64, 0), (u32, 0), (i64, 0), (f16, 0), (bf16, 0)],
    max_threads = TILINGS[TILING].threads() as u32,
    min_blocks = resident(TILINGS[TILING]),
)]
pub unsafe fn product_registers<T: Factor, const TILING: usize>(
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    a: *const u8,
    b: *const u8,
) {
    // SAFETY: the caller keeps the same rules.
    unsafe { run::<T, TILING>([a, b], &Blend::new(product, c, parts)) }
}

#[inline(always)]
unsafe fn run<T: Factor, const TILING: usize>([a, b]: [*const u8; 2], sink: &Blend<Plain<T>>) {
    let (tiling, product) = (const { TILINGS[TILING] }, sink.product());
    for job in product.deal.jobs(1) {
        unroll(1);
        // SAFETY: no job touches global memory before this, and the kernel takes no slice.
        unsafe { grid::wait_for_earlier_kernels() };
        let first = job.first as usize * tiling.depth;
        let corner = |side: &Side, start, axis: usize| side.at(start, job.batch, job.corner[axis], first);
        let Product { a: left, b: right, .. } = product;
        // No job starts so deep. But the assembler cannot tell, and so it works out the addresses for each job, where
        // it would otherwise keep those of every order in registers throughout.
        let me = rank() | (job.first >> 31);
        let a = Panel::new(corner(left, a, 0), left.stride, left.is_k_major(), left.lines - job.corner[0], me);
        let b = Panel::new(corner(right, b, 1), right.stride, right.is_k_major(), right.lines - job.corner[1], me);
        let depth = (product.k - first).min(job.steps as usize * tiling.depth);
        // SAFETY: the job lies within the caller's matrices, and barriers part the stages' use from the staging's.
        let totals = unsafe { multiply::<T, TILING>(a, b, depth) };
        block::sync();

        let rank = rank();
        let [row, column] = first_of(tiling, rank);
        let staging =
            dynamic_shared_mem::<u8>().cast::<T::Total>().wrapping_add((rank / 32 * PIECE[0] * PITCH) as usize);
        let across = tiling.thread[1] / QUAD;
        for piece in 0..tiling.thread[0] / QUAD * across {
            unroll(1);
            let [top, left] = [row + spread(0, piece / across * QUAD), column + spread(1, piece % across * QUAD)];
            let within = [top % PIECE[0] as usize, left % PIECE[1] as usize];
            let (to, pitch) = match job.part.map(|part| sink.part(part)) {
                Some((start, pitch)) => (start.wrapping_add(top * pitch as usize + left), pitch),
                None => (staging.wrapping_add(within[0] * PITCH as usize + within[1]), PITCH),
            };
            for (i, &quad) in select(&totals, tiling, piece).iter().enumerate() {
                // SAFETY: the quad is this thread's own place in the part or in its warp's staging, and is aligned.
                unsafe { pack::store(to.add(i * pitch as usize), quad) };
            }
            if job.part.is_none() {
                let corner = [job.corner[0] + top - within[0], job.corner[1] + left - within[1]];
                warp::sync();
                let window = product.window(job.batch, corner);
                // SAFETY: the warp has staged the whole piece, which no other warp has.
                unsafe { sink.drain_stored::<{ PIECE[0] }, { PIECE[1] }, 32>((staging, PITCH), window) };
                warp::sync();
            }
        }
        block::sync();
    }
}

/// The thread's totals in one piece. Registers cannot be indexed, so each piece has its own moves.
#[inline(always)]
fn select<S: Copy>(totals: &[[S; MOST]; MOST], tiling: Tiling, wanted: usize) -> [[S; QUAD]; QUAD] {
    let across = tiling.thread[1] / QUAD;
    let piece = |piece: usize| from_fn(|i| from_fn(|j| totals[piece / across * QUAD + i][piece % across * QUAD + j]));
    let mut found = piece(0);
    for other in 1..tiling.thread[0] / QUAD * across {
        unroll(0);
        if other == wanted {
            found = piece(other);
        }
    }
    found
}
