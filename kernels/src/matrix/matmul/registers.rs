//! The tuned matmul on the CUDA cores: each thread keeps a tile of C in registers.
//!
//! A thread with an 8×8 tile makes 64 multiply-adds from four 16-byte shared loads. Three things overlap: the next
//! panels travel from global memory to registers, the next fragments from shared memory to registers, and the present
//! fragments are multiplied.

mod panel;

use super::{Factor, Shape, Steps, blend};
use core::array::from_fn;
use cuda_std::thread;
use half::{bf16, f16};
use panel::{Panel, QUAD};
use warpsmith_device::{Number, Output, Shared, block, kernel, pack, unroll, warp};

/// How a block divides its tile of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The block's rows and columns of C.
    pub block: [usize; 2],
    /// A thread's rows and columns, each a multiple of 4 up to 16.
    pub thread: [usize; 2],
    /// The columns of A and rows of B between two barriers: 8 or 16.
    pub depth: usize,
    /// The blocks that must fit on a multiprocessor, which caps the registers.
    pub resident: u32,
}

/// The tilings that are compiled. The first serves every type and small problems; the others are for `f32`.
pub const TILINGS: [Tiling; 6] = [
    Tiling { block: [64, 64], thread: [4, 8], depth: 8, resident: 2 },
    Tiling { block: [128, 128], thread: [8, 8], depth: 8, resident: 2 },
    Tiling { block: [128, 128], thread: [8, 16], depth: 8, resident: 2 },
    Tiling { block: [128, 256], thread: [8, 16], depth: 8, resident: 1 },
    Tiling { block: [128, 256], thread: [8, 16], depth: 16, resident: 1 },
    Tiling { block: [256, 128], thread: [16, 8], depth: 8, resident: 1 },
];

impl Tiling {
    /// The threads in a block.
    pub const fn threads(self) -> usize {
        self.block[0] / self.thread[0] * (self.block[1] / self.thread[1])
    }

    /// The totals that a block needs in dynamic shared memory: two stages, each with a panel of A and one of B.
    pub const fn shared_totals(self) -> usize {
        2 * self.stage()
    }

    const fn stage(self) -> usize {
        self.depth * (panel::pitch(self.block[0]) + panel::pitch(self.block[1]))
    }
}

/// The rows and columns of threads in a warp.
const LANES: [usize; 2] = [4, 8];
/// The most rows or columns that a thread has.
const MOST: usize = 16;
/// Blocks that run together take a band of this many rows of tiles, so that they share operands in the L2 cache.
const BAND: u32 = 8;

/// Multiplies with `TILINGS[TILING]`. Each flag says that the operand's neighbours in memory lie along K.
///
/// # Safety
/// The slices must hold what `shape` describes. Launch a block of `threads()` for each tile of each product, with
/// `shared_totals()` of dynamic shared memory.
#[kernel(
    (T, TILING) in [(f32, 0), (f32, 1), (f32, 2), (f32, 3), (f32, 4), (f32, 5), (f64, 0), (i32, 0), (u32, 0), (i64, 0), (f16, 0), (bf16, 0)],
    A_ALONG_K in [true, false],
    B_ALONG_K in [true, false],
    max_threads = TILINGS[TILING].threads() as u32,
    min_blocks = TILINGS[TILING].resident,
)]
pub unsafe fn matmul_registers<T: Factor, const TILING: usize, const A_ALONG_K: bool, const B_ALONG_K: bool>(
    a: &[T],
    b: &[T],
    c: Output<T>,
    shape: Shape,
    scales: [T::Total; 2],
) {
    let tiling = const { TILINGS[TILING] };
    let (batch, top, left) = tile_of_block(tiling, shape);
    // B is staged as its transpose, so that both panels run along an axis of C and along K.
    let b_steps = Steps { row: shape.b.column, column: shape.b.row, ..shape.b };
    let a = Panel::<T, A_ALONG_K>::new(tiling, 0, a, shape.a, (batch, top), shape.m);
    let b = Panel::<T, B_ALONG_K>::new(tiling, 1, b, b_steps, (batch, left), shape.n);
    // SAFETY: the caller vouches for the operands and for the shared memory.
    unsafe {
        let totals = multiply(tiling, a, b, shape.k);
        let [row, column] = first_of_thread(tiling);
        for i in 0..tiling.thread[0] {
            unroll(0);
            for quad in 0..tiling.thread[1] / QUAD {
                unroll(0);
                let at = (batch, top + row + spread(0, i), left + column + spread(1, quad * QUAD));
                store(c, shape, scales, at, from_fn(|j| totals[i][quad * QUAD + j]));
            }
        }
    }
}

/// This thread's part of the block's tile of A · B.
#[inline(always)]
unsafe fn multiply<T: Factor, const A: bool, const B: bool>(
    tiling: Tiling,
    mut a: Panel<T, A>,
    mut b: Panel<T, B>,
    depth: usize,
) -> [[T::Total; MOST]; MOST] {
    let mut totals = [[T::Total::ZERO; MOST]; MOST];
    let (shared, first) = (Shared::<T::Total>::dynamic(), first_of_thread(tiling));
    let b_panel = tiling.depth * panel::pitch(tiling.block[0]);
    // SAFETY: every index is within a stage, every quad is aligned, and the panels check their own edges.
    unsafe {
        let fragments = |stage: usize, k: usize| -> [[[T::Total; QUAD]; MOST / QUAD]; 2] {
            from_fn(|axis| {
                let line = stage + axis * b_panel + k * panel::pitch(tiling.block[axis]) + first[axis];
                let has = |quad| quad * QUAD < tiling.thread[axis];
                from_fn(|quad| {
                    if has(quad) { shared.get_pack(line + spread(axis, quad * QUAD)) } else { [Number::ZERO; QUAD] }
                })
            })
        };
        let (mut remaining, mut stage) = (depth as isize, 0);
        a.fetch(remaining);
        b.fetch(remaining);
        a.publish(shared, 0);
        b.publish(shared, b_panel);
        block::sync();
        let mut next = fragments(stage, 0);

        while remaining > 0 {
            unroll(1);
            remaining -= tiling.depth as isize;
            a.fetch(remaining);
            b.fetch(remaining);
            for k in 0..tiling.depth {
                unroll(0);
                let [column_of_a, row_of_b] = next;
                // The barrier comes one step early, so that the last multiplications hide the next stage's first loads.
                if k == tiling.depth - 1 {
                    stage = tiling.stage() - stage;
                    a.publish(shared, stage);
                    b.publish(shared, stage + b_panel);
                    block::sync();
                }
                next = fragments(stage, (k + 1) % tiling.depth);
                for i in 0..tiling.thread[0] {
                    for j in 0..tiling.thread[1] {
                        // Back and forth, so that each multiply-add reuses an operand of the one before.
                        let j = if i % 2 == 0 { j } else { tiling.thread[1] - 1 - j };
                        totals[i][j] =
                            column_of_a[i / QUAD][i % QUAD].times_plus(row_of_b[j / QUAD][j % QUAD], totals[i][j]);
                    }
                }
            }
        }
    }
    totals
}

/// Blends four neighbouring products into C, as far as they lie within it.
#[inline(always)]
unsafe fn store<T: Factor>(
    c: Output<T>,
    shape: Shape,
    scales: [T::Total; 2],
    (batch, row, column): (usize, usize, usize),
    products: [T::Total; QUAD],
) {
    let at = batch * shape.c.batch + row * shape.c.row + column;
    let whole = column + QUAD <= shape.n && pack::is_aligned::<T, QUAD>(c.as_ptr().wrapping_add(at));
    // SAFETY: only elements within C are touched, and a pack only where it is aligned.
    unsafe {
        if row < shape.m && whole && scales[1] == Number::ZERO {
            c.set_pack(at, products.map(|product| T::narrow(scales[0].times(product))));
        } else if row < shape.m {
            for (j, product) in products.into_iter().enumerate() {
                if column + j < shape.n {
                    c.set_unchecked(at + j, blend(scales, product, || c.get_unchecked(at + j)));
                }
            }
        }
    }
}

/// This block's product, and the first row and column of its tile.
#[inline(always)]
fn tile_of_block(tiling: Tiling, shape: Shape) -> (usize, usize, usize) {
    let (down, across) =
        (shape.m.div_ceil(tiling.block[0]).max(1) as u32, shape.n.div_ceil(tiling.block[1]).max(1) as u32);
    let divide = |a: u32, b: u32| (a / b.max(1), a % b.max(1));
    let (batch, tile) = divide(thread::block_idx_x(), down * across);
    let (band, within) = divide(tile, across.saturating_mul(BAND));
    let (column, row) = divide(within, BAND.min(down - band * BAND));
    (batch as usize, (band * BAND + row) as usize * tiling.block[0], column as usize * tiling.block[1])
}

/// This thread's first row and column within the block's tile.
#[inline(always)]
fn first_of_thread(tiling: Tiling) -> [usize; 2] {
    let rank = thread::thread_idx_x() as usize % tiling.threads();
    let (warp, lane) = (rank / warp::SIZE as usize, rank % warp::SIZE as usize);
    let warp_tile = [LANES[0] * tiling.thread[0], LANES[1] * tiling.thread[1]];
    let across = tiling.block[1] / warp_tile[1];
    // In this zigzag, lanes that differ in one low bit share a row or a column, and shared memory serves such pairs at once.
    let (row, column) = (lane / 16 * 2 + lane % 2, lane / 2 % LANES[1]);
    [warp / across * warp_tile[0] + row * QUAD, warp % across * warp_tile[1] + column * QUAD]
}

/// The distance from a thread's first row or column to its `nth`. They come in quads, interleaved with the warp's others.
#[inline(always)]
const fn spread(axis: usize, nth: usize) -> usize {
    nth / QUAD * QUAD * LANES[axis] + nth % QUAD
}
