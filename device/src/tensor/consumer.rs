//! The main loop of a product on Hopper: a warpgroup multiplies the stages of a pipeline. Needs `sm_90a`.

use super::format::Kind;
use super::mma::{self, Fragment};
use super::{Format, Pipeline, Square, Stage, Tile, wgmma};
use crate::{Number, unroll};
use bytemuck::cast_mut;
use core::marker::PhantomData;
use cuda_std::thread;

/// A warpgroup's claim on the next stages of a [`Pipeline`], for a product [`wgmma::ROWS`] high and `N` squares wide.
///
/// It holds each stage for just as long as the tensor cores read it. All the warpgroup's threads make each call
/// together.
#[derive(Debug)]
pub struct Consumer<'a, F, const N: usize> {
    pipeline: &'a mut Pipeline,
    steps: u32,
    lines: [u32; 2],
    k_major: [bool; 2],
    format: PhantomData<F>,
}

impl<'a, F: Format, const N: usize> Consumer<'a, F, N> {
    /// Claims `steps` stages. In each, the tiles of A and of B start at those `lines`, and are `k_major` or not.
    ///
    /// # Safety
    /// Each stage must hold those tiles, aligned, and a B that is not K-major in whole squares. In a 32-bit format B
    /// must be K-major, and in a split one A too.
    #[inline(always)]
    pub unsafe fn new(pipeline: &'a mut Pipeline, steps: u32, lines: [u32; 2], k_major: [bool; 2]) -> Self {
        Self { pipeline, steps, lines, k_major, format: PhantomData }
    }

    /// Sets `sums` to the product of the stages.
    #[inline(always)]
    pub fn multiply(self, sums: &mut [Square<F::Sum>; N]) {
        // SAFETY: each call names the orders in which the tiles lie, and that their format allows.
        unsafe {
            if const { F::SUMS_OUTSIDE } {
                self.multiply_split::<F>(cast_mut(sums))
            } else if const { size_of::<F::Element>() == 4 } {
                let sums = cast_mut(sums);
                if self.k_major[0] { self.queue::<true, true>(sums) } else { self.queue_turned(sums) }
            } else {
                match self.k_major {
                    [true, true] => self.multiply_as::<true, true>(sums),
                    [true, false] => self.multiply_as::<true, false>(sums),
                    [false, true] => self.multiply_as::<false, true>(sums),
                    [false, false] => self.multiply_as::<false, false>(sums),
                }
            }
        }
    }

    /// The same for K-major tiles in the split format `Parts`, whose stages come in pairs.
    ///
    /// It adds each stage's product on the CUDA cores, while the tensor cores make the next.
    #[inline(always)]
    pub fn multiply_split<Parts: Format>(self, sums: &mut [Square<f32>; N]) {
        let add = |sums: &mut [Square<f32>; N], parts: &[Square<f32>; N]| {
            sums.as_flattened_mut().iter_mut().zip(parts.as_flattened()).for_each(|(sum, part)| *sum += part);
        };
        let [mut even, mut odd] = [[[0.0; 8]; N]; 2];
        *sums = even;
        for _ in 0..self.steps / 2 {
            unroll(1);
            let stages = [&mut even, &mut odd].map(|parts| {
                let stage = self.pipeline.wait();
                let (a, b) = self.tiles::<Parts, true, true>(stage);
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
            wgmma::finish_squares(&mut odd);
            self.pipeline.release_after_wgmma(stages[1]);
            add(sums, &odd);
        }
    }

    #[inline(always)]
    unsafe fn multiply_as<const A: bool, const B: bool>(self, sums: &mut [Square<F::Sum>; N]) {
        // SAFETY: the caller vouches for the orders.
        unsafe {
            if const { matches!(F::KIND, Kind::F64) } {
                self.multiply_by_warp::<A, B>(sums)
            } else {
                self.queue::<A, B>(cast_mut(sums))
            }
        }
    }

    /// One stage's product is always queued behind another's, so the tensor cores never wait for this loop.
    #[inline(always)]
    unsafe fn queue<const A: bool, const B: bool>(self, sums: &mut [Square<f32>; N]) {
        // The first step is not peeled: the assemblers of CUDA 12.0 to 12.4 take a quarter of a second for each
        // `wgmma`.
        let mut running = None;
        for step in 0..self.steps {
            unroll(1);
            let stage = self.pipeline.wait();
            let (a, b) = self.tiles::<F, A, B>(stage);
            // SAFETY: a stage is read only between its wait and its release, and `sums` only after the finish.
            unsafe { wgmma::start_squares(sums, a, b, step == 0) };
            wgmma::wait::<1>();
            running.replace(stage).into_iter().for_each(|last| self.pipeline.release_after_wgmma(last));
        }
        wgmma::finish_squares(sums);
        running.into_iter().for_each(|last| self.pipeline.release_after_wgmma(last));
    }

    /// Half of a stage's `a` goes into registers while the other half is multiplied.
    #[inline(always)]
    unsafe fn queue_turned(self, sums: &mut [Square<f32>; N]) {
        let mut running = None;
        for step in 0..self.steps {
            unroll(1);
            let stage = self.pipeline.wait();
            let (a, b) = self.tiles(stage);
            // SAFETY: the stage is held, and each wait leaves only the other half running.
            unsafe { wgmma::start_turned(sums, (a, b), 0, step == 0) };
            wgmma::wait::<1>();
            running.replace(stage).into_iter().for_each(|last| self.pipeline.release(last));
            // SAFETY: as above.
            unsafe { wgmma::start_turned(sums, (a, b), 1, false) };
            wgmma::wait::<1>();
        }
        wgmma::finish_squares(sums);
        running.into_iter().for_each(|last| self.pipeline.release(last));
    }

    /// `wgmma` has no `f64`, so each warp reads its own fragments.
    #[inline(always)]
    unsafe fn multiply_by_warp<const A: bool, const B: bool>(self, sums: &mut [Square<F::Sum>; N]) {
        *sums = [[F::Sum::ZERO; 8]; N];
        for _ in 0..self.steps {
            unroll(1);
            let stage = self.pipeline.wait();
            let (a, b) = self.tiles::<F, A, B>(stage);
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

    #[inline(always)]
    fn tiles<G: Format, const A: bool, const B: bool>(&self, stage: Stage) -> (Tile<G, A>, Tile<G, B>) {
        (Tile::at(stage.address).skip(self.lines[0]), Tile::at(stage.address).skip(self.lines[1]))
    }
}
