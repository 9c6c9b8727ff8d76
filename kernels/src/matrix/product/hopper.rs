//! The product by `wgmma`: the copy engine feeds a pipeline, and warpgroups multiply from it.
//!
//! A block stays on its multiprocessor and takes job after job. Its first warpgroup produces: its warps take turns to
//! ask for tiles as stages come free, and so load the next job while the last is written out. Each further warpgroup
//! consumes 64 rows of the tile. Two or four blocks may make a cluster, and each then loads half of any operand that it
//! shares.

use super::deal::Job;
use super::sink::{Epilogue, Sink};
use super::split::Ranges;
use super::{Product, Side};
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::shared::dynamic_shared_mem;
use cuda_std::thread;
use warpsmith_device::tensor::format::{Bf16, F16, F64, HalfSplit, Split, Tf32};
use warpsmith_device::tensor::{
    Consumer, Format, LINE_BYTES, Outbox, Pipeline, Square, Stage, TILE_ALIGNMENT, TensorMap, lane, shared_address,
    tile_memory, tma, uniform_warp, wgmma,
};
use warpsmith_device::{Number, grid, kernel, unroll};

/// The warps that ask for tiles. One alone takes longer over a step than small tiles take to multiply.
pub const PRODUCERS: u32 = 4;

/// What the host chooses for a launch, beside the width of its tiles.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Ring {
    /// The consumer warpgroups: 1 or 2.
    pub groups: u32,
    /// The blocks that share each tile of `a`, and each of `b`: 1 or 2.
    pub sharers: [u32; 2],
    /// The lines of `b` in a stage. If it does not run along K, they are whole squares of a tile.
    pub columns: u32,
    /// The stages in the pipeline: at least [`PRODUCERS`].
    pub stages: u32,
    /// 1 if the copy engine stores C, which must then be 16-bit and not be read.
    pub boxes: u32,
}

impl Ring {
    /// The threads in a block.
    pub const fn threads(&self) -> u32 {
        (1 + self.groups) * wgmma::THREADS
    }

    /// The dynamic shared memory for a block.
    pub const fn shared_bytes(&self) -> u32 {
        TILE_ALIGNMENT + self.groups * Outbox::BYTES + Pipeline::bytes(self.stages, self.stage_bytes())
    }

    /// The bytes of one step's tiles.
    pub const fn stage_bytes(&self) -> u32 {
        (self.rows() + self.columns) * LINE_BYTES
    }

    const fn rows(&self) -> u32 {
        self.groups * wgmma::ROWS
    }
}

/// Each block takes the deal's jobs, in tiles `16 · SQUARES` wide and steps a line deep.
///
/// A [`Split`] product comes with what [`split`](super::split) found: its `form`, and the `scales` of its lines. Its
/// steps are 64 numbers deep in either form.
///
/// # Safety
/// The launch must be as the ring says, and the pointers must hold C and the parts. A box of an operand that runs along
/// K must be a block's share of its tile, and its `edge` map's the lines left over from those. Another's must be
/// square. A box of C must be as [`Outbox::store`] says.
#[kernel(
    (F, SQUARES) in [
        (Bf16, 1), (Bf16, 2), (Bf16, 3), (Bf16, 4), (Bf16, 5), (Bf16, 6), (Bf16, 7),
        (Bf16, 8), (Bf16, 9), (Bf16, 10), (Bf16, 12), (Bf16, 14), (Bf16, 16),
        (F16, 1), (F16, 2), (F16, 3), (F16, 4), (F16, 5), (F16, 6), (F16, 7),
        (F16, 8), (F16, 9), (F16, 10), (F16, 12), (F16, 14), (F16, 16),
        (Tf32, 2), (Tf32, 4), (Tf32, 6), (Tf32, 8), (Tf32, 12), (Tf32, 16),
        (Split, 8), (F64, 8), (F64, 6), (F64, 4), (F64, 2), (F64, 1),
    ],
    arch = "sm_90a", max_threads = resident_threads::<F>(SQUARES), min_blocks = 1,
)]
pub unsafe fn product_hopper<F: Format, const SQUARES: usize>(
    #[grid_constant] a_map: &TensorMap,
    #[grid_constant] a_edge: &TensorMap,
    #[grid_constant] b_map: &TensorMap,
    #[grid_constant] b_edge: &TensorMap,
    #[grid_constant] c_map: &TensorMap,
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    #[grid_constant] ring: &Ring,
    ranges: *const u32,
) {
    let sink = Sink::blending(product, c, parts);
    // SAFETY: the caller keeps the same rules.
    unsafe { run::<F, SQUARES>([[a_map, a_edge], [b_map, b_edge]], c_map, &sink, ring, ranges) }
}

/// The threads that the registers let a multiprocessor hold, for tiles of so many squares.
pub const fn resident_threads<F: Format>(squares: usize) -> u32 {
    wgmma::THREADS * if sum_registers::<F>(squares) <= 48 { 4 } else { 3 }
}

/// The registers that a thread's sums take.
const fn sum_registers<F: Format>(squares: usize) -> usize {
    squares * size_of::<Square<F::Sum>>() / 4 * if F::SUMS_OUTSIDE { 3 } else { 1 }
}

#[inline(always)]
unsafe fn run<F: Format, const SQUARES: usize>(
    maps: [[&TensorMap; 2]; 2],
    c_map: &TensorMap,
    sink: &Sink<F, impl Epilogue<F::Sum>>,
    ring: &Ring,
    ranges: *const u32,
) {
    // Three warpgroups start with 168 registers a thread, which is too few beside more than 96 sums.
    let is_crowded = sum_registers::<F>(SQUARES) > 96;
    let (product, memory, warp) = (sink.product, tile_memory(), uniform_warp());
    let sharers = ring.sharers.map(|blocks| 1 + u32::from(blocks == 2));
    let blocks = sharers[0] * sharers[1];
    // A cluster's blocks are numbered along its rows. Those in a row share `a`, and those in a column `b`.
    let rank = thread::block_idx_x() & (blocks - 1);
    let (down, across) = (rank >> (sharers[0] - 1), rank & (sharers[0] - 1));
    let within = [down * ring.rows(), across * 16 * SQUARES as u32];
    let shares = [
        (sharers[0] == 2).then_some((across, 0b11 << (rank - across))),
        (sharers[1] == 2).then_some((down, (1 + (1 << sharers[0])) << across)),
    ];
    if warp == 1 && lane() == 0 {
        maps.as_flattened().iter().for_each(|map| map.prefetch());
    }

    let start = memory + ring.groups * Outbox::BYTES;
    // SAFETY: the pipeline has the rest of the ring's memory, and in a cluster the producers retire a lap of it.
    let mut pipeline = unsafe { Pipeline::new(start, ring.stages, ring.stage_bytes(), 4 * ring.groups, blocks) };
    // Gives the ranges, and the stages in a step.
    let begin = || {
        // SAFETY: every thread that touches global memory begins first, and the kernel takes no slice.
        unsafe { grid::wait_for_earlier_kernels() };
        // SAFETY: the caller vouches for the ranges.
        let ranges = unsafe { Ranges::read::<F>(ranges) };
        let split_step = if ranges.is_some() { 2 } else { 4 };
        (ranges, if F::SUMS_OUTSIDE { split_step } else { 1 })
    };
    if warp < PRODUCERS {
        if is_crowded {
            // SAFETY: the producers need no more.
            unsafe { wgmma::shrink_registers::<56>() };
        }
        if lane() == 0 {
            // A split's maps count in halves, whichever its form.
            let (line, mut turn) = (if F::SUMS_OUTSIDE { HalfSplit::LINE } else { F::LINE }, warp);
            pipeline.skip(warp);
            for job in product.deal.jobs(blocks) {
                unroll(1);
                let ([top, left], (_, lines)) = ([0, 1].map(|i| job.corner[i] as u32 + within[i]), begin());
                let a = Strip::new::<F>((maps[0], &product.a), top, ring.rows(), shares[0]);
                let b = Strip::new::<F>((maps[1], &product.b), left, ring.columns, shares[1]);
                while turn < job.steps * lines {
                    unroll(1);
                    let stage = pipeline.acquire_for((a.present + b.present) * LINE_BYTES);
                    let from = [(job.first * lines + turn) * line, job.batch as u32];
                    // SAFETY: the stage is acquired for both strips, and the caller vouches for the boxes.
                    unsafe { a.load(from, stage) };
                    // SAFETY: as above.
                    unsafe { b.load(from, Stage { address: stage.address + ring.rows() * LINE_BYTES, ..stage }) };
                    pipeline.skip(PRODUCERS - 1);
                    turn += PRODUCERS;
                }
                turn -= job.steps * lines;
            }
            while blocks > 1 && turn < ring.stages {
                unroll(1);
                pipeline.retire();
                pipeline.skip(PRODUCERS - 1);
                turn += PRODUCERS;
            }
        }
    } else {
        if is_crowded {
            // SAFETY: the producers give up as many as the consumers take.
            unsafe { wgmma::grow_registers::<224>() };
        }
        let (group, (ranges, lines_in_step)) = (warp / 4 - 1, begin());
        grid::admit_next_kernel();
        // SAFETY: each warpgroup has its own, below the pipeline.
        let mut outbox = unsafe { Outbox::at(memory + group * Outbox::BYTES) };
        let staging =
            dynamic_shared_mem::<u8>().wrapping_add((memory - shared_address() + group * Outbox::BYTES) as usize);
        let (within, lines) = ([within[0] + group * wgmma::ROWS, within[1]], [group * wgmma::ROWS, ring.rows()]);
        let mut sums = [[F::Sum::ZERO; 8]; SQUARES];
        for job in product.deal.jobs(blocks) {
            unroll(1);
            let job = Job { corner: [0, 1].map(|i| job.corner[i] + within[i] as usize), ..job };
            let k_major = [product.a.is_k_major(), product.b.is_k_major()];
            let steps = job.steps * lines_in_step;
            // SAFETY: the producers fill as many stages for this job, and the host packs what a format cannot read.
            let consumer = unsafe { Consumer::<F, SQUARES>::new(&mut pipeline, steps, lines, k_major) };
            if let Some(ranges) = ranges {
                // No other format has ranges, but without the test each would compile this loop.
                if const { F::SUMS_OUTSIDE } {
                    consumer.multiply_split::<HalfSplit>(as_f32(&mut sums));
                }
                let corner = [job.corner[0] + warp as usize % 4 * 16, job.corner[1]];
                // SAFETY: the ranges are this product's, and the batch is one of its own.
                unsafe { ranges.unscale(as_f32(&mut sums), product, job.batch, corner) };
            } else {
                consumer.multiply(&mut sums);
            }
            if let Some(part) = job.part {
                // SAFETY: the part holds the cluster's whole tile, in aligned rows.
                unsafe { sink.spill(&sums, [within[0] + warp % 4 * 16, within[1]], sink.part(part)) };
            } else if const { size_of::<F::Element>() == 2 } && ring.boxes != 0 {
                // SAFETY: the caller vouches for the map, and the stores are waited for below.
                unsafe { store_boxes(sink, &sums, job, (&mut outbox, c_map)) };
            } else {
                match size_of::<F::Sum>() {
                    // SAFETY: the staging is the warpgroup's idle outbox, which holds so many columns of these sums.
                    4 => unsafe { store_elements::<F, SQUARES, 32>(sink, &sums, job, staging.cast()) },
                    // SAFETY: as above.
                    _ => unsafe { store_elements::<F, SQUARES, 16>(sink, &sums, job, staging.cast()) },
                }
            }
        }
        tma::wait_for_stores::<0>();
    }
}

/// The lines of one operand that a job multiplies.
///
/// The copy engine takes four times as long to make up a line of zeros as to fetch one, so no line beyond the operand's
/// last is asked for. What lies in its place is multiplied, and reaches only sums that are never stored.
struct Strip<'a> {
    /// For whole boxes, and for the lines that those leave over.
    maps: [&'a TensorMap; 2],
    side: &'a Side,
    first: u32,
    present: u32,
    in_box: u32,
    /// If two blocks share it: this one's half, and the mask of the two.
    share: Option<(u32, u16)>,
}

impl<'a> Strip<'a> {
    #[inline(always)]
    fn new<F: Format>(
        (maps, side): ([&'a TensorMap; 2], &'a Side),
        first: u32,
        lines: u32,
        share: Option<(u32, u16)>,
    ) -> Self {
        let present = (side.lines as u32).saturating_sub(first).min(lines);
        let (present, in_box) = match side.is_k_major() {
            true => (present, lines >> u32::from(share.is_some())),
            false => (present.next_multiple_of(F::LINE), F::LINE),
        };
        Self { maps, side, first, present, in_box, share }
    }

    /// Asks for this block's boxes, a line deep from `k`.
    #[inline(always)]
    unsafe fn load(&self, [k, batch]: [u32; 2], to: Stage) {
        let (mut line, step) = self.share.map_or((0, self.in_box), |(half, _)| (half * self.in_box, 2 * self.in_box));
        while line < self.present {
            unroll(1);
            let [row, column] = self.side.as_stored([self.first + line, k]);
            let map = if line + self.in_box <= self.present { self.maps[0] } else { self.maps[1] };
            let mask = self.share.map(|(_, mask)| mask);
            // SAFETY: the sharers' boxes make up the lines that each has acquired.
            unsafe { map.load_for([column, row, batch], to.address + line * LINE_BYTES, to.filled, mask) };
            line += step;
        }
    }
}

/// A split's sums, as what they are.
#[inline(always)]
fn as_f32<S: Number, const N: usize>(sums: &mut [Square<S>; N]) -> &mut [Square<f32>; N] {
    bytemuck::cast_mut(sums)
}

/// Has the copy engine store the warpgroup's sums, four squares at a time.
#[inline(always)]
unsafe fn store_boxes<F: Format, const N: usize>(
    sink: &Sink<F, impl Epilogue<F::Sum>>,
    sums: &[Square<F::Sum>; N],
    job: Job,
    (outbox, map): (&mut Outbox, &TensorMap),
) {
    let (product, count) = (sink.product, N.min(4));
    let (row, column) = (thread::thread_idx_x() % wgmma::THREADS / 32 * 16 + lane() / 4, lane() % 4 * 2);
    for chunk in 0..N.div_ceil(4) {
        unroll(0);
        // Boxes are of one size, so the last may overlap the one before, and store the same values again.
        let first = (4 * chunk).min(N - count);
        let corner = [job.corner[0], job.corner[1] + 16 * first];
        let finish = |square: usize, i: usize| {
            let within = [row as usize + i / 2 % 2 * 8, column as usize + 16 * square + i % 2 + i / 4 * 8];
            let place = sink.window(job.batch, [corner[0] + within[0], corner[1] + within[1]]).corner;
            bytemuck::cast(sink.epilogue.apply(sums[first + square.min(count - 1)][i], place, None))
        };
        let squares: [Square<f32>; 4] = from_fn(|square| from_fn(|i| finish(square, i)));
        let [y, x] = product.as_stored(corner.map(|line| line as u32));
        // SAFETY: the caller vouches for the map.
        unsafe { outbox.store::<F>(&squares[..count], product.swapped != 0, map, [x, y, job.batch as u32]) };
    }
}

/// Stores the warpgroup's sums at any alignment, `COLUMNS` at a time, by way of its `staging` memory.
#[inline(always)]
unsafe fn store_elements<F: Format, const N: usize, const COLUMNS: u32>(
    sink: &Sink<F, impl Epilogue<F::Sum>>,
    sums: &[Square<F::Sum>; N],
    job: Job,
    staging: *mut F::Sum,
) {
    let (count, rank) = (COLUMNS as usize / 16, thread::thread_idx_x() % wgmma::THREADS);
    for current in 0..N.div_ceil(count) {
        unroll(1);
        // Registers cannot be indexed, so each chunk has its own moves; but the rest is compiled only once.
        let chunk = |index: usize| [sums[count * index], sums[(count * index + 1).min(N - 1)]];
        let mut squares = chunk(0);
        for index in 1..N.div_ceil(count) {
            if index == current {
                squares = chunk(index);
            }
        }
        let mut window = sink.window(job.batch, [job.corner[0], job.corner[1] + COLUMNS as usize * current]);
        let [rows, columns] = sink.product.as_stored([wgmma::ROWS, 16 * (N - count * current) as u32]);
        window.room = [window.room[0].min(rows), window.room[1].min(columns)];
        let stage = |to| {
            // SAFETY: the staging holds the chunk, in aligned rows.
            unsafe { sink.spill(&squares[..count], [rank / 32 * 16, 0], to) };
            wgmma::sync();
        };
        // SAFETY: the whole warpgroup is here, and the barrier below parts these reads from the next chunk's writes.
        unsafe { sink.drain::<{ wgmma::ROWS }, COLUMNS, { wgmma::THREADS }>(staging, window, stage) };
        wgmma::sync();
    }
}
