//! The product on Hopper: the copy engine feeds a pipeline, and warpgroups multiply from it.
//!
//! A block stays on its multiprocessor and takes job after job. Its first warpgroup produces: one thread asks for tiles
//! as fast as stages come free, and so loads the next job while the last is written out. Each further warpgroup consumes
//! 64 rows of the tile. The blocks of a cluster lie one above the other, and each loads a share of B for all of them.

use super::result::Destination;
use super::{Operand, add_squares};
use warpsmith_device::tensor::format::{Bf16, F16, F64, Kind, Split, Tf32};
use warpsmith_device::tensor::mma::{self, Fragment};
use warpsmith_device::tensor::{
    Format, Job, LINE_BYTES, Patch, Pipeline, Schedule, Stage, Staging, TILE_ALIGNMENT, TensorMap, Tile, cluster, lane,
    tile_memory, tma, uniform_warp, wgmma,
};
use warpsmith_device::{Number, kernel, unroll};

/// The part of C that a block computes at once, and what follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// 64 for each consumer warpgroup.
    pub rows: u32,
    /// 64 for each of a warp's patches.
    pub columns: u32,
    /// The blocks in a cluster.
    pub blocks: u32,
}

impl Tiling {
    /// The tiling of [`matmul_hopper`] with these generic arguments.
    pub const fn new(groups: u32, patches: usize, blocks: u32) -> Self {
        Self { rows: groups * wgmma::ROWS, columns: patches as u32 * 64, blocks }
    }

    /// The threads in a block.
    pub const fn threads(self) -> u32 {
        (1 + self.rows / wgmma::ROWS) * wgmma::THREADS
    }

    /// The dynamic shared memory for a block.
    pub const fn shared_bytes(self) -> u32 {
        TILE_ALIGNMENT + self.staging_bytes() + Pipeline::bytes(self.stages(), self.stage_bytes())
    }

    const fn consumer_warps(self) -> u32 {
        self.rows / 16
    }

    const fn staging_bytes(self) -> u32 {
        self.consumer_warps() * Staging::BYTES
    }

    const fn stage_bytes(self) -> u32 {
        (self.rows + self.columns) * LINE_BYTES
    }

    /// As many as fit in Hopper's 227 KiB.
    const fn stages(self) -> u32 {
        (227 * 1024 - TILE_ALIGNMENT - self.staging_bytes()) / Pipeline::bytes(1, self.stage_bytes())
    }
}

/// `GROUPS` consumer warpgroups with `PATCHES` patches a warp, in clusters of `BLOCKS`.
///
/// # Safety
/// The launch must be as its [`Tiling`] says, and the schedule must count in that tiling. A K-major operand's boxes must
/// be a block's share of its tile, and another's square. `c` must hold the destination's batch, and for
/// [`Destination::BOXES`] `c_map` must describe it.
#[kernel(
    (F, GROUPS, PATCHES, BLOCKS) in [
        (Bf16, 2, 4, 2), (Bf16, 2, 2, 2), (Bf16, 1, 2, 2), (Bf16, 1, 1, 1),
        (F16, 2, 4, 2), (F16, 2, 2, 2), (F16, 1, 2, 2), (F16, 1, 1, 1),
        (Tf32, 2, 4, 2), (Tf32, 1, 2, 1),
        (Split, 2, 4, 2), (Split, 1, 2, 1),
        (F64, 2, 2, 1), (F64, 1, 1, 1),
    ],
    arch = "sm_90a", cluster = BLOCKS, max_threads = Tiling::new(GROUPS, PATCHES, BLOCKS).threads(), min_blocks = 1,
)]
pub unsafe fn matmul_hopper<F: Format, const GROUPS: u32, const PATCHES: usize, const BLOCKS: u32>(
    #[grid_constant] a_map: &TensorMap,
    #[grid_constant] b_map: &TensorMap,
    #[grid_constant] c_map: &TensorMap,
    a: Operand,
    b: Operand,
    c: *mut F::Element,
    destination: Destination,
    schedule: Schedule,
) {
    let tiling = const { Tiling::new(GROUPS, PATCHES, BLOCKS) };
    // Three warpgroups start with 168 registers a thread, which is too few beside 128 of sums.
    let is_crowded = GROUPS == 2 && size_of::<[Patch<F::Sum>; PATCHES]>() * (1 + F::SUMS_OUTSIDE as usize) >= 4 * 128;
    let (memory, warp, rank) = (tile_memory(), uniform_warp(), cluster::rank(BLOCKS));
    let corner = |job: Job| ((job.row * BLOCKS + rank) * tiling.rows, job.column * tiling.columns);
    if warp == 1 && lane() == 0 {
        a_map.prefetch();
        b_map.prefetch();
    }

    let (start, stages) = (memory + tiling.staging_bytes(), tiling.stages());
    // SAFETY: the pipeline has the rest of the tiling's memory, and every thread finishes it below.
    let mut pipeline = unsafe { Pipeline::new(start, stages, tiling.stage_bytes(), tiling.consumer_warps(), BLOCKS) };
    if warp < 4 {
        if is_crowded {
            // SAFETY: the producer needs no more.
            unsafe { wgmma::shrink_registers::<40>() };
        }
        if warp == 0 && lane() == 0 {
            let share = tiling.columns / BLOCKS;
            for job in schedule.jobs(BLOCKS) {
                let (top, left) = corner(job);
                for k in (job.first..job.first + job.depth).map(|tile| tile * F::LINE) {
                    unroll(1);
                    let stage = pipeline.acquire();
                    let b_stage = Stage { address: stage.address + (tiling.rows + rank * share) * LINE_BYTES, ..stage };
                    // SAFETY: the stage is acquired, and the caller vouches for the boxes.
                    unsafe { load::<F>((a_map, &a), [k, top, job.batch], tiling.rows, stage, 1) };
                    // SAFETY: as above, in every block of the cluster.
                    unsafe { load::<F>((b_map, &b), [k, left + rank * share, job.batch], share, b_stage, BLOCKS) };
                }
            }
        }
    } else {
        if is_crowded {
            // SAFETY: the producer gives up as many as the consumers take.
            unsafe { wgmma::grow_registers::<232>() };
        }
        let warp = warp - 4;
        // SAFETY: each warp has its own, below the pipeline.
        let mut staging = unsafe { Staging::at(memory + warp * Staging::BYTES) };
        let mut sums = [[[F::Sum::ZERO; 8]; 4]; PATCHES];
        for job in schedule.jobs(BLOCKS) {
            // SAFETY: the producer fills these stages with the tiling's tiles, lying as the operands do.
            unsafe { for_orders!(a, b, consume::<F, PATCHES>(&mut sums, &mut pipeline, job.depth, tiling.rows, warp)) };
            let (top, left) = (corner(job).0 + warp * 16, corner(job).1);
            if size_of::<F::Element>() == 2 && destination.route == Destination::BOXES {
                for (index, patch) in (0..).zip(&sums) {
                    let corner = [left + index * 64, top, job.sheet];
                    // SAFETY: the caller vouches for the map, and the stores are waited for below.
                    unsafe { staging.store::<F>(patch, F::factor(destination.alpha), c_map, corner) };
                }
            } else {
                // SAFETY: the caller vouches for C, and each patch has one warp.
                unsafe { destination.write::<F>(c, &staging, &sums, [left, top, job.sheet]) };
            }
        }
        tma::wait_for_stores::<0>();
    }
    pipeline.finish();
}

/// Asks for `extent` rows of A or columns of B from `first`, a line deep from `k`, for `blocks` blocks.
#[inline(always)]
unsafe fn load<F: Format>(
    (map, operand): (&TensorMap, &Operand),
    [k, first, batch]: [u32; 3],
    extent: u32,
    to: Stage,
    blocks: u32,
) {
    let matrix = if operand.batch.stride == 0 { 0 } else { batch };
    if operand.is_k_major::<F>() {
        // SAFETY: the box is the `extent` lines that the caller has acquired.
        unsafe { map.load([k, first, matrix], to.address, to.filled, blocks) };
    } else {
        for square in (0..extent / F::LINE).map(|index| index * F::LINE) {
            // SAFETY: the squares make up those lines.
            unsafe { map.load([first + square, k, matrix], to.address + square * LINE_BYTES, to.filled, blocks) };
        }
    }
}

/// Sets `sums` to consumer `warp`'s part of the product of the next `depth` stages, whose A has `rows` rows.
#[inline(always)]
unsafe fn consume<F: Format, const PATCHES: usize, const A_K_MAJOR: bool, const B_K_MAJOR: bool>(
    sums: &mut [Patch<F::Sum>; PATCHES],
    pipeline: &mut Pipeline,
    depth: u32,
    rows: u32,
    warp: u32,
) {
    let tiles = |stage: Stage| {
        let (a, b) = (Tile::<F, A_K_MAJOR>::at(stage.address), Tile::<F, B_K_MAJOR>::at(stage.address));
        (a.skip(warp / 4 * wgmma::ROWS), b.skip(rows))
    };
    if const { matches!(F::KIND, Kind::F64) } {
        // `wgmma` has no `f64`, so each warp reads its own fragments.
        *sums = [[[F::Sum::ZERO; 8]; 4]; PATCHES];
        for _ in 0..depth {
            unroll(1);
            let stage = pipeline.wait();
            let (a, b) = tiles(stage);
            let a = a.skip(warp % 4 * 16);
            for &(a_step, b_step) in F::TERMS {
                unroll(0);
                // SAFETY: the stage is held, and its A has the warp's rows.
                let rows = unsafe { Fragment::load(a, 0, a_step) };
                for (index, square) in (0..).zip(sums.as_flattened_mut()) {
                    // SAFETY: and its B has these columns.
                    mma::multiply::<F, true>(square, rows, unsafe { Fragment::load(b, index * 16, b_step) });
                }
            }
            pipeline.release(stage);
        }
    } else if const { F::SUMS_OUTSIDE } {
        // The CUDA cores add up two patches at a time. Meanwhile the other warpgroup has the tensor cores.
        *sums = [[[F::Sum::ZERO; 8]; 4]; PATCHES];
        for _ in 0..depth {
            unroll(1);
            let stage = pipeline.wait();
            let (a, b) = tiles(stage);
            for (index, totals) in (0..).zip(sums.as_chunks_mut::<2>().0) {
                let mut parts = [[[F::Sum::ZERO; 8]; 4]; 2];
                // SAFETY: the stage is held, and nothing touches `parts` before `finish`.
                unsafe { wgmma::start(&mut parts, a, b.skip(index * 128), true) };
                wgmma::finish::<F, 2>(&mut parts);
                add_squares(totals.as_flattened_mut(), parts.as_flattened());
            }
            pipeline.release_after_wgmma(stage);
        }
    } else {
        // One stage's product is always queued behind another's, so the tensor cores never wait for this loop.
        let mut running = pipeline.wait();
        // SAFETY: a stage is released only once its product is done, and `sums` is read only after `finish`.
        unsafe { wgmma::start(sums, tiles(running).0, tiles(running).1, true) };
        for _ in 1..depth {
            unroll(1);
            let stage = pipeline.wait();
            // SAFETY: as above.
            unsafe { wgmma::start(sums, tiles(stage).0, tiles(stage).1, false) };
            wgmma::wait::<1>();
            pipeline.release_after_wgmma(core::mem::replace(&mut running, stage));
        }
        wgmma::finish::<F, PATCHES>(sums);
        pipeline.release_after_wgmma(running);
    }
}
