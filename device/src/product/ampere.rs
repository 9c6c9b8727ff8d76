//! The product by `mma.sync`: all threads copy panels a few steps ahead, and each warp multiplies from registers.
//!
//! It reads operands of any alignment and order where they lie. Hopper uses it too, for those and for `f64`.

use super::sink::staged_sums;
use super::{Job, Product, Side, Sink, left_of};
use crate::tensor::typed::Sums;
use crate::tensor::{Format, Panel, afresh, copy, mma, shared_address};
use crate::{Number, block, unroll};
use cuda_std::shared::dynamic_shared_mem;
use cuda_std::thread;

/// What follows from a tile of `ROWS × COLUMNS`, with steps `DEPTH` deep.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// A warp's squares, down and across.
    squares: [usize; 2],
    /// The warps, down and across.
    warps: [u32; 2],
    /// The blocks that the registers let a multiprocessor hold.
    pub resident: u32,
    stage_bytes: u32,
    staging_bytes: u32,
}

impl Tiling {
    /// That of a kernel with these generic arguments.
    pub const fn of<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32>() -> Self {
        let squares = match ROWS * COLUMNS {
            ..2048 => [1, 1],
            2048 if COLUMNS == 16 => [2, 1],
            2048 => [1, 2],
            4096 => [2, 2],
            _ => [2, 4],
        };
        let warps = [ROWS / 16 / squares[0] as u32, COLUMNS / 16 / squares[1] as u32];
        let sum_words = squares[0] * squares[1] * 2 * size_of::<F::Sum>() * (1 + F::SUMS_OUTSIDE as usize);
        let registers = match sum_words {
            _ if ROWS == 32 => {
                if size_of::<F::Element>() == 2 {
                    96
                } else {
                    64
                }
            }
            ..=32 => 128,
            33..=64 => 168,
            _ => 256,
        };
        let stage_bytes = Panel::<F, ROWS, DEPTH>::BYTES + Panel::<F, COLUMNS, DEPTH>::BYTES;
        let (by_registers, by_memory) =
            (2048 / registers / (warps[0] * warps[1]), (227 << 10) / (STAGES * stage_bytes));
        Self {
            squares,
            warps,
            resident: if by_registers < by_memory || ROWS < 128 { by_registers } else { by_memory },
            stage_bytes,
            staging_bytes: staged_sums([ROWS, COLUMNS]) * size_of::<F::Sum>() as u32,
        }
    }

    /// The threads in a block.
    pub const fn threads(self) -> u32 {
        32 * self.warps[0] * self.warps[1]
    }

    /// The dynamic shared memory for a block whose jobs have at most `steps` steps.
    pub fn shared_bytes(self, steps: u32) -> u32 {
        (steps.min(STAGES) * self.stage_bytes).max(self.staging_bytes)
    }
}

/// The steps that shared memory holds.
const STAGES: u32 = 3;

/// The most squares that a warp has: two rows of four.
type Share<S> = [Sums<S, 4>; 2];

/// Each block takes the deal's jobs, in tiles of `ROWS × COLUMNS` and steps of `DEPTH`. `SM_90` allows Hopper's larger
/// `f64` instruction.
///
/// # Safety
/// The launch must be as its [`Tiling`] says, and the operands and the sink be the product's.
#[inline(always)]
pub unsafe fn run<F, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32, const SM_90: bool, S>(
    operands: [*const u8; 2],
    sink: &S,
) where
    F: Format,
    S: Sink<Sum = F::Sum>,
{
    let (tiling, product) = (const { Tiling::of::<F, ROWS, COLUMNS, DEPTH>() }, sink.product());
    let ([down, across], rank) = (tiling.squares, thread::thread_idx_x() % tiling.threads());
    let corner = [rank / 32 / tiling.warps[1] * 16 * down as u32, rank / 32 % tiling.warps[1] * 16 * across as u32];
    let staging = dynamic_shared_mem::<u8>().cast::<F::Sum>();
    for job in product.deal.jobs(1) {
        unroll(1);
        // SAFETY: no job touches global memory before this.
        unsafe { S::begin() };
        // SAFETY: the caller vouches for the matrices, and barriers part the stages' use from the staging's.
        let sums = unsafe { multiply::<F, ROWS, COLUMNS, DEPTH, SM_90>(operands, product, job, corner) };
        let spill = |to| {
            let corner = |i: usize| [corner[0] + 16 * i as u32, corner[1]];
            // SAFETY: both a part and the staging hold a whole tile, in aligned rows.
            (0..down).for_each(|i| unsafe { product.spill(&sums[i].0[..across], corner(i), to) });
        };
        if let Some(part) = job.part {
            spill(sink.part(part));
        } else {
            block::sync();
            let (window, stage) = (product.window(job.batch, job.corner), |to| (spill(to), block::sync()).1);
            match const { Tiling::of::<F, ROWS, COLUMNS, DEPTH>().threads() } {
                // SAFETY: the whole block is here, and the tiling has room for the staging.
                128 => unsafe { sink.drain::<ROWS, COLUMNS, 128>(staging, window, stage) },
                // SAFETY: as above.
                _ => unsafe { sink.drain::<ROWS, COLUMNS, 256>(staging, window, stage) },
            }
        }
        block::sync();
    }
}

/// The sums of the warp at `corner` of the job's tile.
#[inline(always)]
unsafe fn multiply<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32, const SM_90: bool>(
    [a_start, b_start]: [*const u8; 2],
    Product { a, b, k, .. }: &Product,
    job: Job,
    corner: [u32; 2],
) -> Share<F::Sum> {
    let (tiling, start) = (const { Tiling::of::<F, ROWS, COLUMNS, DEPTH>() }, shared_address());
    let orders = [a, b].map(|side| size_of::<F::Element>() == 1 || side.is_k_major());
    let panels = |stage: u32| {
        let stage = afresh(start + stage * tiling.stage_bytes);
        let after_a = stage + Panel::<F, ROWS, DEPTH>::BYTES;
        (Panel::<F, ROWS, DEPTH>::at(stage, orders[0]), Panel::<F, COLUMNS, DEPTH>::at(after_a, orders[1]))
    };
    let first_k = |step: u32| (job.first + step) as usize * DEPTH as usize;
    let [top, left] = job.corner;
    let size = Panel::<F, ROWS, DEPTH>::SIZE as usize;
    let corner_of = |side: &Side, start: *const u8, line| start.wrapping_add(side.offset(job.batch, line, 0) * size);
    let corners = [corner_of(a, a_start, top), corner_of(b, b_start, left)];
    let lines = [left_of(a.lines, top, ROWS), left_of(b.lines, left, COLUMNS)];
    let along = [a, b].map(|side| side.as_stored([side.stride, 1])[1]);

    let (mut sums, mut filling) = ([Sums::ZERO; 2], 0);
    for ahead in 0..job.steps + STAGES - 1 {
        unroll(1);
        // The first turns have nothing to multiply, and the last nothing to copy.
        let (step, full) = (ahead.wrapping_sub(STAGES - 1), if filling == STAGES - 1 { 0 } else { filling + 1 });
        let mut pairs = 0;
        if step < job.steps {
            copy::wait::<{ STAGES - 2 }>();
            block::sync();
            pairs = left_of(*k, first_k(step), DEPTH).div_ceil(2 * Panel::<F, ROWS, DEPTH>::STEP);
        }
        if ahead < job.steps {
            let (first, (to_a, to_b)) = (first_k(ahead), panels(filling));
            let present = |lines| [lines, left_of(*k, first, DEPTH)];
            let from = |side: usize| corners[side].wrapping_add(first * along[side] * size);
            // SAFETY: what is present is within the matrix, and the stage was last read before the barrier.
            unsafe { to_a.fill(from(0), a.stride, present(lines[0]), tiling.threads()) };
            // SAFETY: as above.
            unsafe { to_b.fill(from(1), b.stride, present(lines[1]), tiling.threads()) };
        }
        copy::commit();
        // SAFETY: there are pairs only after the barrier, which leaves the stage full.
        unsafe { add::<F, ROWS, COLUMNS, DEPTH, SM_90>(&mut sums, panels(full), orders, corner, pairs) };
        filling = full;
    }
    sums
}

/// Adds the warp's part of the panels' product, over their first `pairs` of instructions' depths.
#[inline(always)]
unsafe fn add<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32, const SM_90: bool>(
    sums: &mut Share<F::Sum>,
    (a, b): (Panel<F, ROWS, DEPTH>, Panel<F, COLUMNS, DEPTH>),
    k_major: [bool; 2],
    corner: [u32; 2],
    pairs: u32,
) {
    let add_pair = |sums: &mut _, panels, pairs| {
        // SAFETY: the caller holds the panels, and every call below keeps within their depth.
        unsafe { add_pair::<F, ROWS, COLUMNS, DEPTH, SM_90>(sums, panels, corner, pairs) }
    };
    if F::SUMS_OUTSIDE && pairs > 0 {
        // A split's step is a pair of high parts and a pair of low ones.
        let mut parts = [Sums::ZERO; 2];
        [[1, 0], [0, 1], [0, 0]].iter().for_each(|&pairs| add_pair(&mut parts, (a, b), pairs));
        for (sums, parts) in sums.iter_mut().zip(&parts) {
            let pairs = sums.0.as_flattened_mut().iter_mut().zip(parts.0.as_flattened());
            pairs.for_each(|(sum, &part)| *sum = sum.plus(part));
        }
    } else if const { SM_90 && ROWS * COLUMNS >= 2048 } && pairs == DEPTH / (2 * F::STEP) {
        // Knowing the orders makes every address a constant, and lets the loads run ahead of the products.
        for_orders!(k_major, |A, B| for pair in 0..DEPTH / (2 * F::STEP) {
            unroll(0);
            add_pair(sums, (a.lying(A), b.lying(B)), [pair; 2]);
        })
    } else if !F::SUMS_OUTSIDE {
        for pair in 0..pairs {
            unroll(1);
            add_pair(sums, (a, b), [pair; 2]);
        }
    }
}

#[inline(always)]
unsafe fn add_pair<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32, const SM_90: bool>(
    sums: &mut Share<F::Sum>,
    (a, b): (Panel<F, ROWS, DEPTH>, Panel<F, COLUMNS, DEPTH>),
    [top, left]: [u32; 2],
    pairs: [u32; 2],
) {
    let [down, across] = const { Tiling::of::<F, ROWS, COLUMNS, DEPTH>().squares };
    // SAFETY: the caller holds the panels, and `a` has the warp's rows.
    let first = unsafe { a.fragments(top, pairs[0]) };
    // SAFETY: as above.
    let rows = [first, if down > 1 { unsafe { a.fragments(top + 16, pairs[0]) } } else { first }];
    #[allow(clippy::needless_range_loop)] // It is the inner of two indices.
    for j in 0..across {
        // SAFETY: and `b` has its columns.
        let columns = unsafe { b.fragments(left + 16 * j as u32, pairs[1]) };
        (0..down).for_each(|i| mma::multiply_two::<F, SM_90>(&mut sums[i].0[j], rows[i], columns));
    }
}
