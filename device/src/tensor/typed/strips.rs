//! A ring for the main loop of a product in any format, whose tiles' heights and orders are known only at run time.

use super::{Filler, Reader, Sums};
use crate::tensor::format::{HalfSplit, Kind};
use crate::tensor::mma::{self, Fragment};
use crate::tensor::{Format, LINE_BYTES, Square, Stage, TensorMap, Tile, wgmma};
use crate::{Number, unroll};
use bytemuck::cast_mut;
use core::marker::PhantomData;
use cuda_std::thread;

/// The warps that ask for tiles. One alone takes longer over a step than small tiles take to multiply.
pub const PRODUCERS: u32 = 4;

/// What each stage holds: some rows of A, and after them some columns of B, a line deep.
#[derive(Clone, Copy, Debug)]
pub struct Strips<F> {
    /// The line at which this warpgroup's rows start, and that at which B does.
    lines: [u32; 2],
    k_major: [bool; 2],
    /// For a producer, how many stages from the start of a job its next one is.
    turn: u32,
    format: PhantomData<F>,
}

impl<F> Strips<F> {
    /// As the block's warp number `warp` sees them, if A has so many `rows`.
    ///
    /// # Safety
    /// A B that is not K-major must be of a 16-bit format or `f64`, and such an A of those or tf32.
    #[inline(always)]
    pub unsafe fn new(warp: u32, rows: u32, k_major: [bool; 2]) -> Self {
        let lines = [(warp / 4).wrapping_sub(1).wrapping_mul(wgmma::ROWS), rows];
        Self { lines, k_major, turn: warp, format: PhantomData }
    }
}

/// The lines of one operand that a job multiplies.
///
/// The copy engine takes four times as long to make up a line of zeros as to fetch one, so no line beyond the operand's
/// last is asked for. What lies in its place is multiplied, and reaches only sums that are never stored.
pub struct Source<'a> {
    /// For whole boxes, and for the lines that those leave over.
    maps: [&'a TensorMap; 2],
    k_major: bool,
    first: u32,
    present: u32,
    in_box: u32,
    /// If two blocks share it: this one's half, and the mask of the two.
    share: Option<(u32, u16)>,
}

impl<'a> Source<'a> {
    /// So many `lines` from the `first`, of an operand that has `all` of them.
    #[inline(always)]
    pub fn new<F: Format>(
        (maps, k_major): ([&'a TensorMap; 2], bool),
        [first, lines, all]: [u32; 3],
        share: Option<(u32, u16)>,
    ) -> Self {
        let present = all.saturating_sub(first).min(lines);
        let (present, in_box) = match k_major {
            true => (present, lines >> u32::from(share.is_some())),
            false => (present.next_multiple_of(F::LINE), F::LINE),
        };
        Self { maps, k_major, first, present, in_box, share }
    }

    /// Asks for this block's boxes, a line deep from `k`.
    #[inline(always)]
    unsafe fn load(&self, [k, batch]: [u32; 2], to: Stage) {
        let (mut line, step) = self.share.map_or((0, self.in_box), |(half, _)| (half * self.in_box, 2 * self.in_box));
        while line < self.present {
            unroll(1);
            let [row, column] = if self.k_major { [self.first + line, k] } else { [k, self.first + line] };
            let map = if line + self.in_box <= self.present { self.maps[0] } else { self.maps[1] };
            let mask = self.share.map(|(_, mask)| mask);
            // SAFETY: the sharers' boxes make up the lines that each has acquired.
            unsafe { map.load_for([column, row, batch], to.address + line * LINE_BYTES, to.filled, mask) };
            line += step;
        }
    }
}

impl<F: Format> Filler<Strips<F>> {
    /// Moves to this producer's first stage. The [`PRODUCERS`] then take turns.
    #[inline(always)]
    pub(crate) fn join(mut self) -> Self {
        self.pipeline.skip(self.contents.turn);
        self
    }

    /// Fills its share of the next `steps` stages, from line number `first` along K of a matrix of the batch.
    ///
    /// # Safety
    /// The maps' boxes must be as the sources take them, and each source fit its strip.
    #[inline(always)]
    pub(crate) unsafe fn load(&mut self, [a, b]: &[Source; 2], [first, steps]: [u32; 2], batch: u32) {
        // The maps of a split, and those of an 8-bit format, count in 16-bit words.
        let line = if F::IS_SPLIT || size_of::<F::Element>() == 1 { HalfSplit::LINE } else { F::LINE };
        while self.contents.turn < steps {
            unroll(1);
            let stage = self.pipeline.acquire_for((a.present + b.present) * LINE_BYTES);
            let from = [(first + self.contents.turn) * line, batch];
            // SAFETY: the stage is acquired for both strips, and the caller vouches for the boxes.
            unsafe { a.load(from, stage) };
            // SAFETY: as above.
            unsafe { b.load(from, Stage { address: stage.address + self.contents.lines[1] * LINE_BYTES, ..stage }) };
            self.pass();
        }
        self.contents.turn -= steps;
    }

    /// Waits out its share of a lap of so many `stages`, after which no other block arrives at this one's barriers.
    #[inline(always)]
    pub(crate) fn retire(mut self, stages: u32) {
        while self.contents.turn < stages {
            unroll(1);
            self.pipeline.retire();
            self.pass();
        }
    }

    #[inline(always)]
    fn pass(&mut self) {
        self.pipeline.skip(PRODUCERS - 1);
        self.contents.turn += PRODUCERS;
    }
}

/// Each stage is held for just as long as the tensor cores read it.
impl<F: Format> Reader<Strips<F>> {
    /// Sets a warpgroup's `sums` to the product of the next `steps` stages, whose B must be as wide.
    #[inline(always)]
    pub(crate) fn multiply<const N: usize>(&mut self, Sums(sums): &mut Sums<F::Sum, N>, steps: u32) {
        if const { F::IS_SPLIT } {
            self.multiply_split::<F, N>(sums, steps)
        } else if const { F::SUMS_OUTSIDE && N > 8 } {
            self.add_outside::<N, 8>(sums, steps)
        } else if const { F::SUMS_OUTSIDE } {
            self.add_outside::<N, N>(sums, steps)
        } else if const { size_of::<F::Element>() == 1 } {
            self.queue::<true, true, N>(sums, steps)
        } else if const { size_of::<F::Element>() == 4 } {
            match self.contents.k_major[0] {
                true => self.queue::<true, true, N>(sums, steps),
                false => self.queue_turned::<N>(cast_mut(sums), steps),
            }
        } else {
            for_orders!(self.contents.k_major, |A, B| if const { matches!(F::KIND, Kind::F64) } {
                self.multiply_by_warp::<A, B, N>(sums, steps)
            } else {
                self.queue::<A, B, N>(sums, steps)
            })
        }
    }

    /// The same for tiles in the split format `Parts`, whose stages come in pairs.
    ///
    /// It adds each stage's product on the CUDA cores, while the tensor cores make the next.
    #[inline(always)]
    pub(crate) fn multiply_split<Parts: Format, const N: usize>(&mut self, sums: &mut [Square<F::Sum>; N], steps: u32) {
        let [mut even, mut odd] = [Sums::ZERO.0; 2];
        *sums = even;
        for _ in 0..steps / 2 {
            unroll(1);
            let stages = [&mut even, &mut odd].map(|parts| {
                let (stage, a, b) = self.next::<Parts, true, true>();
                // SAFETY: the stage is held, K-major tiles of any format are no larger than its own, and nothing
                // touches the parts before they have been waited for.
                unsafe { wgmma::start_squares(parts, a, b, true) };
                stage
            });
            wgmma::wait_for::<1, N>(&mut even);
            self.pipeline.release_after_wgmma(stages[0]);
            add(sums, &even);
            // Naming the sums keeps those additions ahead of the wait.
            wgmma::wait_for::<1, N>(sums);
            wgmma::wait_for::<0, N>(&mut odd);
            self.pipeline.release_after_wgmma(stages[1]);
            add(sums, &odd);
        }
    }

    /// Adds each stage's product on the CUDA cores, `PART` squares at a time. Meanwhile the tensor cores have the other
    /// warpgroup.
    #[inline(always)]
    fn add_outside<const N: usize, const PART: usize>(&mut self, sums: &mut [Square<F::Sum>; N], steps: u32) {
        let mut part = Sums::<F::Sum, PART>::ZERO.0;
        *sums = Sums::ZERO.0;
        for _ in 0..steps {
            unroll(1);
            let (stage, a, b) = self.next::<F, true, true>();
            for (index, sums) in sums.as_chunks_mut::<PART>().0.iter_mut().enumerate() {
                unroll(0);
                // SAFETY: the stage is held, and nothing touches the part before it has been waited for.
                unsafe { wgmma::start_squares(&mut part, a, b.skip((16 * PART * index) as u32), true) };
                wgmma::wait_for::<0, PART>(&mut part);
                if index + 1 == N / PART {
                    self.pipeline.release_after_wgmma(stage);
                }
                add(sums, &part);
                wgmma::settle(sums);
            }
        }
    }

    /// One stage's product is always queued behind another's, so the tensor cores never wait for this loop.
    #[inline(always)]
    fn queue<const A: bool, const B: bool, const N: usize>(&mut self, sums: &mut [Square<F::Sum>; N], steps: u32) {
        // The first step is not peeled: the assemblers of CUDA 12.0 to 12.4 take a quarter of a second for each
        // `wgmma`.
        let mut running = None;
        for step in 0..steps {
            unroll(1);
            let (stage, a, b) = self.next::<F, A, B>();
            // SAFETY: a stage is read only between its wait and its release, and `sums` only after the last wait.
            unsafe { wgmma::start_squares(sums, a, b, step == 0) };
            wgmma::wait::<1>();
            running.replace(stage).into_iter().for_each(|last| self.pipeline.release_after_wgmma(last));
        }
        wgmma::wait_for::<0, N>(sums);
        running.into_iter().for_each(|last| self.pipeline.release_after_wgmma(last));
    }

    /// Half of a stage's `a` goes into registers while the other half is multiplied.
    #[inline(always)]
    fn queue_turned<const N: usize>(&mut self, sums: &mut [Square<f32>; N], steps: u32) {
        let mut running = None;
        for step in 0..steps {
            unroll(1);
            let (stage, a, b) = self.next();
            // SAFETY: the stage is held, and each wait leaves only the other half running.
            unsafe { wgmma::start_turned(sums, (a, b), 0, step == 0) };
            wgmma::wait::<1>();
            running.replace(stage).into_iter().for_each(|last| self.pipeline.release(last));
            // SAFETY: as above.
            unsafe { wgmma::start_turned(sums, (a, b), 1, false) };
            wgmma::wait::<1>();
        }
        wgmma::wait_for::<0, N>(sums);
        running.into_iter().for_each(|last| self.pipeline.release(last));
    }

    /// `wgmma` has no `f64`, so each warp reads its own fragments.
    #[inline(always)]
    fn multiply_by_warp<const A: bool, const B: bool, const N: usize>(
        &mut self,
        sums: &mut [Square<F::Sum>; N],
        steps: u32,
    ) {
        *sums = Sums::ZERO.0;
        for _ in 0..steps {
            unroll(1);
            let (stage, a, b) = self.next::<F, A, B>();
            let a = a.skip(thread::thread_idx_x() % wgmma::THREADS / 32 * 16);
            for steps in [[0, 1], [2, 3]] {
                unroll(0);
                // SAFETY: the stage is held, and its `a` has these rows.
                let rows = steps.map(|step| unsafe { Fragment::load(a, 0, step) });
                for (index, square) in (0..).zip(sums.iter_mut()) {
                    // SAFETY: and its `b` has these columns.
                    let columns = steps.map(|step| unsafe { Fragment::load(b, 16 * index, step) });
                    mma::multiply_two::<F, true>(square, rows, columns);
                }
            }
            self.pipeline.release(stage);
        }
    }

    /// Waits for a stage, and gives it with its tiles.
    #[inline(always)]
    fn next<G: Format, const A: bool, const B: bool>(&mut self) -> (Stage, Tile<G, A>, Tile<G, B>) {
        let (stage, [a, b]) = (self.pipeline.wait(), self.contents.lines);
        (stage, Tile::at(stage.address).skip(a), Tile::at(stage.address).skip(b))
    }
}

#[inline(always)]
fn add<S: Number, const N: usize>(sums: &mut [Square<S>; N], parts: &[Square<S>; N]) {
    sums.as_flattened_mut().iter_mut().zip(parts.as_flattened()).for_each(|(sum, &part)| *sum = sum.plus(part));
}
