//! The product by `wgmma`: the copy engine feeds a pipeline, and warpgroups multiply from it.
//!
//! A block stays on its multiprocessor and takes job after job. Its first warpgroup produces: its warps take turns to
//! ask for tiles as stages come free, and so load the next job while the last is written out. Each further warpgroup
//! consumes 64 rows of the tile. Two or four blocks may make a cluster, and each then loads half of any operand that it
//! shares.

use super::{Job, Ranges, Side, Sink};
use crate::tensor::format::HalfSplit;
use crate::tensor::typed::{self, Crew, Source, Strips, Sums};
use crate::tensor::{Format, LINE_BYTES, Outbox, Square, TensorMap, lane, tma, wgmma};
use crate::{grid, unroll};
use bytemuck::{Pod, Zeroable};
use cuda_std::thread;

/// The least number of stages: one for each warp that asks for tiles.
pub const PRODUCERS: u32 = typed::PRODUCERS;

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
    /// 1 if the copy engine may store C.
    pub boxes: u32,
}

impl Ring {
    /// The dynamic shared memory for a block.
    pub const fn shared_bytes(&self) -> u32 {
        self.groups * Outbox::BYTES + Crew::ring_bytes(self.stages, self.stage_bytes())
    }

    /// The bytes of one step's tiles.
    pub const fn stage_bytes(&self) -> u32 {
        (self.rows() + self.columns) * LINE_BYTES
    }

    const fn rows(&self) -> u32 {
        self.groups * wgmma::ROWS
    }
}

/// The copy engine's view of a product.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Maps {
    /// Of `a` and of `b`. If one runs along K, the first map's box is a block's share of its tile, and the second's the
    /// lines left over from those. Another's are square.
    pub factors: [[TensorMap; 2]; 2],
    /// Of C in 16-bit words, with the boxes of an [`Outbox`].
    pub c: TensorMap,
}

/// The threads that the registers let a multiprocessor hold, for tiles of so many squares.
pub const fn resident_threads<F: Format>(squares: usize) -> u32 {
    wgmma::THREADS * if sum_registers::<F>(squares) <= 48 { 4 } else { 3 }
}

/// The registers that a thread's sums take, with the parts that wait to join them.
const fn sum_registers<F: Format>(squares: usize) -> usize {
    let parts = match squares {
        _ if !F::SUMS_OUTSIDE => 0,
        _ if F::IS_SPLIT => 2 * squares,
        ..8 => squares,
        _ => 8,
    };
    (squares + parts) * size_of::<Square<F::Sum>>() / 4
}

/// Each block takes the deal's jobs, in tiles `16 · SQUARES` wide and steps a line deep.
///
/// A split product comes with its `ranges`. Its steps are 64 numbers deep in either form.
///
/// # Safety
/// The launch must be as the ring and [`resident_threads`] say, and the maps and the sink be the product's.
#[inline(always)]
pub unsafe fn run<F: Format, const SQUARES: usize, S: Sink<Sum = F::Sum>>(
    maps: &Maps,
    ring: &Ring,
    ranges: *const u32,
    sink: &S,
) {
    let (product, seat) = (sink.product(), Seat::new(ring, 16 * SQUARES as u32));
    // SAFETY: the caller vouches for the launch, and in a cluster the producers retire.
    let mut crew = unsafe { Crew::in_cluster(ring.groups, seat.blocks) };
    if crew.warp() == 1 && lane() == 0 {
        maps.factors.as_flattened().iter().for_each(TensorMap::prefetch);
    }
    // SAFETY: the host packs what a format cannot read.
    let strips =
        unsafe { Strips::<F>::new(crew.warp(), ring.rows(), [product.a, product.b].map(|it| it.is_k_major())) };
    let outboxes = crew.reserve(ring.groups * Outbox::BYTES);
    let (filler, mut reader) = crew.ring_of(strips, ring.stages, ring.stage_bytes());
    // Gives the ranges, and the stages in a step.
    let begin = || {
        // SAFETY: every thread that touches global memory begins first, and the caller vouches for the ranges.
        let ranges = unsafe { (S::begin(), Ranges::read::<F>(ranges)).1 };
        let split_step = if ranges.is_some() { 2 } else { 4 };
        (ranges, if F::IS_SPLIT { split_step } else { 1 })
    };

    let load = |_| {
        let mut filler = filler.join();
        for job in product.deal.jobs(seat.blocks) {
            unroll(1);
            let source = |i: usize, side: &Side, lines| {
                let span = [job.corner[i] as u32 + seat.corner[i], lines, side.lines as u32];
                Source::new::<F>((maps.factors[i].each_ref(), side.is_k_major()), span, seat.shares[i])
            };
            let (stages, sources) =
                (begin().1, [source(0, &product.a, ring.rows()), source(1, &product.b, ring.columns)]);
            // SAFETY: the caller vouches for the boxes.
            unsafe { filler.load(&sources, [job.first * stages, job.steps * stages], job.batch as u32) };
        }
        filler.retire(if seat.blocks > 1 { ring.stages } else { 0 });
    };
    let work = |warp: u32| {
        let (group, (ranges, stages)) = (warp / 4, begin());
        grid::admit_next_kernel();
        // SAFETY: each warpgroup has its own.
        let mut outbox = unsafe { Outbox::at(outboxes + group * Outbox::BYTES) };
        let (within, mut sums) = ([seat.corner[0] + group * wgmma::ROWS, seat.corner[1]], Sums::<_, SQUARES>::ZERO);
        for job in product.deal.jobs(seat.blocks) {
            unroll(1);
            let job = Job { corner: [0, 1].map(|i| job.corner[i] + within[i] as usize), ..job };
            sink.prepare::<SQUARES>(job);
            match ranges {
                // No other format has ranges, but without the test each would compile this loop.
                Some(ranges) if const { F::IS_SPLIT } => {
                    reader.multiply_split::<HalfSplit, SQUARES>(&mut sums.0, job.steps * stages);
                    let corner = [job.corner[0] + warp as usize % 4 * 16, job.corner[1]];
                    // SAFETY: the ranges are this product's, and the batch is one of its own.
                    unsafe { ranges.unscale(bytemuck::cast_slice_mut(&mut sums.0), product, job.batch, corner) };
                }
                _ => reader.multiply(&mut sums, job.steps * stages),
            }
            if let Some(part) = job.part {
                // SAFETY: the part holds the cluster's whole tile, in aligned rows.
                unsafe { product.spill(&sums.0, [within[0] + warp % 4 * 16, within[1]], sink.part(part)) };
                continue;
            }
            // SAFETY: the caller vouches for the map, and the stores are waited for below.
            let sent = if ring.boxes == 0 { 0 } else { unsafe { sink.send(&sums.0, job, &mut outbox, &maps.c) } };
            match size_of::<F::Sum>() {
                _ if sent == SQUARES => {}
                // SAFETY: the outbox holds so many columns of these sums.
                4 => unsafe { store_elements::<S, SQUARES, 32>(sink, (&sums.0, sent), job, outbox.memory()) },
                // SAFETY: as above.
                _ => unsafe { store_elements::<S, SQUARES, 16>(sink, (&sums.0, sent), job, outbox.memory()) },
            }
        }
        tma::wait_for_stores::<0>();
    };
    // Three warpgroups start with 168 registers a thread, which is too few beside more than 96 sums.
    crew.split_among(PRODUCERS, const { if sum_registers::<F>(SQUARES) > 96 { 56 } else { 0 } }, load, work);
}

/// A block's place in its cluster, whose blocks are numbered along its rows. A row shares `a`, and a column `b`.
struct Seat {
    blocks: u32,
    /// Its first lines within the cluster's tile.
    corner: [u32; 2],
    /// For each operand that it shares: its own half, and the mask of the two blocks.
    shares: [Option<(u32, u16)>; 2],
}

impl Seat {
    #[inline(always)]
    fn new(ring: &Ring, width: u32) -> Self {
        let sharers = ring.sharers.map(|blocks| 1 + u32::from(blocks == 2));
        let blocks = sharers[0] * sharers[1];
        let rank = thread::block_idx_x() & (blocks - 1);
        let (down, across) = (rank >> (sharers[0] - 1), rank & (sharers[0] - 1));
        let shares = [
            (sharers[0] == 2).then_some((across, 0b11 << (rank - across))),
            (sharers[1] == 2).then_some((down, (1 + (1 << sharers[0])) << across)),
        ];
        Self { blocks, corner: [down * ring.rows(), across * width], shares }
    }
}

/// Stores the warpgroup's sums that were not `sent`, at any alignment, `COLUMNS` at a time, by way of its `staging`.
#[inline(always)]
unsafe fn store_elements<S: Sink, const N: usize, const COLUMNS: u32>(
    sink: &S,
    (sums, sent): (&[Square<S::Sum>; N], usize),
    job: Job,
    staging: *mut S::Sum,
) {
    let (product, count, rank) = (sink.product(), COLUMNS as usize / 16, thread::thread_idx_x() % wgmma::THREADS);
    if S::SENDS_SOME {
        tma::wait_for_stores::<0>();
        wgmma::sync();
    }
    let room = if S::SENDS_SOME { product.window(job.batch, job.corner).room[1].div_ceil(COLUMNS) } else { u32::MAX };
    for current in sent / count..N.div_ceil(count).min(room as usize) {
        unroll(1);
        // Registers cannot be indexed, so each chunk has its own moves; but the rest is compiled only once.
        let chunk = |index: usize| [sums[count * index], sums[(count * index + 1).min(N - 1)]];
        let mut squares = chunk(0);
        for index in 1..N.div_ceil(count) {
            if index == current {
                squares = chunk(index);
            }
        }
        let mut window = product.window(job.batch, [job.corner[0], job.corner[1] + COLUMNS as usize * current]);
        let [rows, columns] = product.as_stored([wgmma::ROWS, 16 * (N - count * current) as u32]);
        window.room = [window.room[0].min(rows), window.room[1].min(columns)];
        let stage = |to| {
            // SAFETY: the staging holds the chunk, in aligned rows.
            unsafe { product.spill(&squares[..count], [rank / 32 * 16, 0], to) };
            wgmma::sync();
        };
        // SAFETY: the whole warpgroup is here, and the barrier below parts these reads from the next chunk's writes.
        unsafe { sink.drain::<{ wgmma::ROWS }, COLUMNS, { wgmma::THREADS }>(staging, window, stage) };
        wgmma::sync();
    }
}
