//! The tuned matmul on the CUDA cores: each thread keeps a tile of C in registers.
//!
//! A thread with an 8×8 tile makes 64 multiply-adds from four 16-byte shared loads. Three things overlap: the next
//! panels travel from global memory to registers, the next fragments from shared memory to registers, and the present
//! fragments are multiplied.

mod panel;

use super::{Factor, Shape, Steps, blend};
use bytemuck::Zeroable;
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
pub const TILINGS: [Tiling; 3] = [
    Tiling { block: [64, 64], thread: [4, 8], depth: 8, resident: 2 },
    Tiling { block: [128, 64], thread: [8, 8], depth: 16, resident: 3 },
    Tiling { block: [128, 256], thread: [16, 8], depth: 16, resident: 1 },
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
    (T, TILING) in [(f32, 0), (f32, 1), (f32, 2), (f64, 0), (i32, 0), (u32, 0), (i64, 0), (f16, 0), (bf16, 0)],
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
    let a = Panel::<T, TILING, 0, A_ALONG_K>::new(a, shape.a, (batch, top), shape.m);
    let b = Panel::<T, TILING, 1, B_ALONG_K>::new(b, b_steps, (batch, left), shape.n);
    // SAFETY: the caller vouches for the operands and for the shared memory.
    unsafe {
        let totals = multiply(a, b, shape.k);
        let [row, column] = first_of_thread(tiling);
        #[expect(clippy::needless_range_loop, reason = "constant indices keep the totals in registers")]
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

/// A thread's totals, and the operands on their way to them.
struct Pipeline<T: Factor, const TILING: usize, const A: bool, const B: bool> {
    a: Panel<T, TILING, 0, A>,
    b: Panel<T, TILING, 1, B>,
    /// Where the stage being multiplied starts in shared memory.
    stage: u32,
    /// The thread's part of the next column of A, and of the next row of B.
    fragments: [[[T::Total; QUAD]; MOST / QUAD]; 2],
    totals: [[T::Total; MOST]; MOST],
}

/// This thread's part of the block's tile of A · B.
#[inline(always)]
unsafe fn multiply<T: Factor, const TILING: usize, const A: bool, const B: bool>(
    a: Panel<T, TILING, 0, A>,
    b: Panel<T, TILING, 1, B>,
    k: usize,
) -> [[T::Total; MOST]; MOST] {
    let depth = const { TILINGS[TILING].depth };
    // The short panel goes first, so that the main loop never meets the end of K.
    let (stages, short) = (k.div_ceil(depth), if k == 0 { 0 } else { (k - 1) % depth + 1 });
    let regular = a.is_regular(short) && b.is_regular(short);
    let mut pipeline = Pipeline { a, b, stage: 0, fragments: Zeroable::zeroed(), totals: Zeroable::zeroed() };
    // SAFETY: exactly K steps are fetched, and with no checks only if both operands are regular.
    unsafe {
        pipeline.a.fetch::<false>(short);
        pipeline.b.fetch::<false>(short);
        if regular { pipeline.run::<true>(stages) } else { pipeline.run::<false>(stages) }
    }
    pipeline.totals
}

impl<T: Factor, const TILING: usize, const A: bool, const B: bool> Pipeline<T, TILING, A, B> {
    const TILING: Tiling = TILINGS[TILING];

    /// Multiplies `stages` pairs of panels, of which the first is already fetched.
    #[inline(always)]
    unsafe fn run<const REGULAR: bool>(&mut self, stages: usize) {
        // SAFETY: each stage fetches the one after the next, if there is one.
        unsafe {
            self.advance::<REGULAR>(stages > 1);
            self.load_fragments(0);
            for later in (0..stages).rev() {
                unroll(1);
                self.multiply_stage::<REGULAR>(later > 1);
            }
        }
    }

    /// Makes the fetched panels the other stage, turns to it, and starts to fetch `more`.
    #[inline(always)]
    unsafe fn advance<const REGULAR: bool>(&mut self, more: bool) {
        self.stage = Self::TILING.stage() as u32 - self.stage;
        // SAFETY: every thread left the other stage before the last barrier, and the caller knows what remains.
        unsafe {
            self.a.publish(Shared::dynamic(), self.panel(0));
            self.b.publish(Shared::dynamic(), self.panel(1));
            // Here, and not at the top of the loop, the assembler cannot sink the loads toward their use.
            if more {
                self.a.fetch::<REGULAR>(Self::TILING.depth);
                self.b.fetch::<REGULAR>(Self::TILING.depth);
            }
        }
        block::sync();
    }

    /// Where the present stage's panel of A (0) or of B (1) starts.
    #[inline(always)]
    fn panel(&self, axis: usize) -> usize {
        self.stage as usize + axis * Self::TILING.depth * panel::pitch(Self::TILING.block[0])
    }

    #[inline(always)]
    unsafe fn load_fragments(&mut self, k: usize) {
        for axis in 0..2 {
            let line =
                self.panel(axis) + k * panel::pitch(Self::TILING.block[axis]) + first_of_thread(Self::TILING)[axis];
            for quad in 0..Self::TILING.thread[axis] / QUAD {
                // SAFETY: the quad is within the panel, and aligned.
                self.fragments[axis][quad] = unsafe { Shared::dynamic().get_pack(line + spread(axis, quad * QUAD)) };
            }
        }
    }

    #[inline(always)]
    unsafe fn multiply_stage<const REGULAR: bool>(&mut self, more: bool) {
        let Tiling { depth, thread: [rows, columns], .. } = Self::TILING;
        for k in 0..depth {
            unroll(0);
            let [a, b] = self.fragments;
            // SAFETY: the panels were fetched, and this is the stage's last read.
            unsafe {
                // The barrier comes one step early, so that the last multiplications hide the next stage's first loads.
                if k == depth - 1 {
                    self.advance::<REGULAR>(more);
                }
                self.load_fragments((k + 1) % depth);
            }
            for i in 0..rows {
                for j in 0..columns {
                    // Back and forth, so that each multiply-add reuses an operand of the one before.
                    let j = if i % 2 == 0 { j } else { columns - 1 - j };
                    self.totals[i][j] = a[i / QUAD][i % QUAD].times_plus(b[j / QUAD][j % QUAD], self.totals[i][j]);
                }
            }
        }
    }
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
            for (j, &product) in products.iter().enumerate() {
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
