//! The tuned matmul on the CUDA cores: each thread keeps a tile of C in registers.
//!
//! A thread with an 8×8 tile makes 64 multiply-adds from four 16-byte shared loads. Three things overlap: the next
//! panels travel from global memory to registers, the next fragments from shared memory to registers, and the present
//! fragments are multiplied.

mod panel;
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
mod whole;

pub(in crate::matrix) use panel::{Panel, QUAD};
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub use whole::*;

use super::Factor;
use bytemuck::Zeroable;
use warpsmith_device::{Number, Shared, block, unroll, warp};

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
pub(in crate::matrix) const MOST: usize = 16;

/// A thread's totals, and the operands on their way to them. Only [`multiply`] makes one, so the block has its stages.
struct Pipeline<T: Factor, const TILING: usize> {
    a: Panel<T, TILING, 0>,
    b: Panel<T, TILING, 1>,
    /// Where the stage being multiplied starts in shared memory.
    stage: u32,
    /// The thread's part of the next column of A, and of the next row of B.
    fragments: [[[T::Total; QUAD]; MOST / QUAD]; 2],
    totals: [[T::Total; MOST]; MOST],
}

/// This thread's part of the block's tile of A · B.
///
/// # Safety
/// The operands must be `k` deep, and the block have the tiling's threads and [`Tiling::shared_totals`].
#[inline(always)]
pub(in crate::matrix) unsafe fn multiply<T: Factor, const TILING: usize>(
    a: Panel<T, TILING, 0>,
    b: Panel<T, TILING, 1>,
    k: usize,
) -> [[T::Total; MOST]; MOST] {
    let depth = const { TILINGS[TILING].depth };
    // The short panel goes first, so that the main loop never meets the end of K.
    let (stages, short) = (k.div_ceil(depth), if k == 0 { 0 } else { (k - 1) % depth + 1 });
    let regular = a.is_regular(short) && b.is_regular(short);
    let mut pipeline = Pipeline { a, b, stage: 0, fragments: Zeroable::zeroed(), totals: Zeroable::zeroed() };
    // SAFETY: the operands are at least so deep.
    unsafe { pipeline.a.fetch::<false>(short) };
    // SAFETY: as above.
    unsafe { pipeline.b.fetch::<false>(short) };
    // SAFETY: the other stages make up exactly K steps, and go unchecked only if both operands are regular.
    unsafe { if regular { pipeline.run::<true>(stages) } else { pipeline.run::<false>(stages) } };
    pipeline.totals
}

impl<T: Factor, const TILING: usize> Pipeline<T, TILING> {
    const TILING: Tiling = TILINGS[TILING];

    /// Multiplies `stages` pairs of panels, of which the first is already fetched.
    #[inline(always)]
    unsafe fn run<const REGULAR: bool>(&mut self, stages: usize) {
        // SAFETY: the second stage is fetched only if there is one.
        unsafe { self.advance::<REGULAR>(stages > 1) };
        self.load_fragments(0);
        for later in (0..stages).rev() {
            unroll(1);
            // SAFETY: each stage fetches the one after the next, if there is one.
            unsafe { self.multiply_stage::<REGULAR>(later > 1) };
        }
    }

    /// Makes the fetched panels the other stage, turns to it, and starts to fetch `more`.
    #[inline(always)]
    unsafe fn advance<const REGULAR: bool>(&mut self, more: bool) {
        self.stage = Self::TILING.stage() as u32 - self.stage;
        // SAFETY: the stage has this panel, and every thread left it before the last barrier.
        unsafe { self.a.publish(Shared::dynamic(), self.panel(0)) };
        // SAFETY: as above.
        unsafe { self.b.publish(Shared::dynamic(), self.panel(1)) };
        // Here, and not at the top of the loop, the assembler cannot sink the loads toward their use.
        if more {
            // SAFETY: the caller knows what remains.
            unsafe { self.a.fetch::<REGULAR>(Self::TILING.depth) };
            // SAFETY: as above.
            unsafe { self.b.fetch::<REGULAR>(Self::TILING.depth) };
        }
        block::sync();
    }

    /// Where the present stage's panel of A (0) or of B (1) starts.
    #[inline(always)]
    fn panel(&self, axis: usize) -> usize {
        self.stage as usize + axis * Self::TILING.depth * panel::pitch(Self::TILING.block[0])
    }

    /// Loads the fragments at `k` of the present stage, counting round to its start.
    #[inline(always)]
    fn load_fragments(&mut self, k: usize) {
        for axis in 0..2 {
            let line = self.panel(axis)
                + k % Self::TILING.depth * panel::pitch(Self::TILING.block[axis])
                + first_of(Self::TILING, self.a.rank)[axis];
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
            // The barrier comes one step early, so that the last multiplications hide the next stage's first loads.
            if k == depth - 1 {
                // SAFETY: the stage has been read for the last time, and the caller knows what remains.
                unsafe { self.advance::<REGULAR>(more) };
            }
            self.load_fragments(k + 1);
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

/// The first row and column, within the block's tile, of the thread of that `rank`.
#[inline(always)]
pub(in crate::matrix) fn first_of(tiling: Tiling, rank: u32) -> [usize; 2] {
    let rank = rank as usize % tiling.threads();
    let (warp, lane) = (rank / warp::SIZE as usize, rank % warp::SIZE as usize);
    let warp_tile = [LANES[0] * tiling.thread[0], LANES[1] * tiling.thread[1]];
    let across = tiling.block[1] / warp_tile[1];
    // In this zigzag, lanes that differ in one low bit share a row or a column, and shared memory serves such pairs at
    // once.
    let (row, column) = (lane / 16 * 2 + lane % 2, lane / 2 % LANES[1]);
    [warp / across * warp_tile[0] + row * QUAD, warp % across * warp_tile[1] + column * QUAD]
}

/// The distance from a thread's first row or column to its `nth`. They come in quads, interleaved with the warp's
/// others.
#[inline(always)]
pub(in crate::matrix) const fn spread(axis: usize, nth: usize) -> usize {
    nth / QUAD * QUAD * LANES[axis] + nth % QUAD
}
