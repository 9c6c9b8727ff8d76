//! An output of which each block owns some tiles, and shared memory for it to work in.

use super::Strides;
use crate::grid::{self, Stride};
use crate::parameter::{Division, Needs, Wired, parameters};
use crate::{Shared, block, unroll};
use bytemuck::Pod;
use core::marker::PhantomData;
use cuda_std::thread;

/// The most elements of a tile that fall to one thread.
const MOST: usize = 64;

/// A matrix to write, or a stack of them, or a vector as one row. It iterates over this block's tiles of `R × C`. All
/// the block's `THREADS` get the same ones, so they can work together in the loop.
///
/// ```
/// # use warpsmith_device::prelude::*;
/// #[kernel]
/// pub fn transpose(x: Input<f32, 2>, y: Tiles<f32, 32, 32>) {
///     let mut shared = tile![f32; 32, 32];
///     for out in y {
///         let [top, left] = out.corner();
///         let turned = shared.fill(&out, |[i, j]| x.get_or([left + i, top + j], 0.0));
///         out.fill(|[i, j]| turned.get([j, i]));
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Tiles<T, const R: usize, const C: usize, const THREADS: usize = 256> {
    place: Strides<3>,
    mine: Stride,
    element: PhantomData<*mut T>,
}

parameters! {
    [T: Pod, const R: usize, const C: usize, const THREADS: usize] Tiles<T, R, C, THREADS>: Strides<3>, Wired<Self>,
        Needs { unit: [R, C], threads: THREADS as u32, ..Needs::divided::<T>("tiles", Division::Tiles) }, |place, _| {
            assert!(thread::block_dim_x() as usize == THREADS, "the host and the GPU disagree on the threads of `Tiles`");
            let [matrices, rows, columns] = place.sizes;
            Self { place, mine: grid::blocks(matrices * rows.div_ceil(R) * columns.div_ceil(C)), element: PhantomData }
        };
}

/// One of [`Tiles`]. Its elements are numbered `[row, column]` from its corner, and it may overhang the matrix.
#[derive(Debug)]
pub struct Tile<T, const R: usize, const C: usize, const THREADS: usize = 256> {
    place: Strides<3>,
    corner: [usize; 3],
    element: PhantomData<*mut T>,
}

/// A value for each element of a tile, in the registers of the thread that owns it.
#[derive(Clone, Copy, Debug)]
pub struct Values<V, const R: usize, const C: usize, const THREADS: usize = 256>([V; MOST]);

impl<T, const R: usize, const C: usize, const THREADS: usize> Iterator for Tiles<T, R, C, THREADS> {
    type Item = Tile<T, R, C, THREADS>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (number, [_, rows, columns]) = (self.mine.next()?, self.place.sizes);
        let (down, across) = (rows.div_ceil(R).max(1), columns.div_ceil(C).max(1));
        let corner = [number / across / down, number / across % down * R, number % across * C];
        Some(Tile { place: self.place, corner, element: PhantomData })
    }
}

impl<T: Pod, const R: usize, const C: usize, const THREADS: usize> Tile<T, R, C, THREADS> {
    /// Its first row and column in the matrix.
    #[inline(always)]
    pub fn corner(&self) -> [usize; 2] {
        [self.corner[1], self.corner[2]]
    }

    /// Which matrix of a stack it is in.
    #[inline(always)]
    pub fn matrix(&self) -> usize {
        self.corner[0]
    }

    /// Sets those of its elements that the matrix has.
    #[inline(always)]
    pub fn fill(self, mut value: impl FnMut([usize; 2]) -> T) {
        self.write(|_, at| value(at));
    }

    /// Values to work on, such as the sums of a product, which all start as `first`.
    #[inline(always)]
    pub fn values<V: Copy>(&self, first: V) -> Values<V, R, C, THREADS> {
        Values([first; MOST])
    }

    /// Sets those of its elements that the matrix has.
    #[inline(always)]
    pub fn store(self, values: Values<T, R, C, THREADS>) {
        self.write(|item, _| values.0[item]);
    }

    #[inline(always)]
    fn write(self, mut value: impl FnMut(usize, [usize; 2]) -> T) {
        let [matrix, top, left] = self.corner;
        each::<R, C, THREADS>(|item, at @ [row, column]| {
            if self.place.contains([0, top + row, left + column]) {
                let value = value(item, at);
                // SAFETY: the element exists, its tile is this block's, and within that it is this thread's.
                unsafe { *self.place.at([matrix, top + row, left + column]) = value };
            }
        });
    }
}

impl<V: Copy, const R: usize, const C: usize, const THREADS: usize> Values<V, R, C, THREADS> {
    /// Replaces each by a function of its place and itself.
    #[inline(always)]
    pub fn update(&mut self, mut function: impl FnMut([usize; 2], V) -> V) {
        each::<R, C, THREADS>(|item, at| self.0[item] = function(at, self.0[item]));
    }

    /// The same places, with a function of each value.
    #[inline(always)]
    pub fn map<U: Pod>(self, mut function: impl FnMut(V) -> U) -> Values<U, R, C, THREADS> {
        let mut mapped = [U::zeroed(); MOST];
        each::<R, C, THREADS>(|item, _| mapped[item] = function(self.0[item]));
        Values(mapped)
    }
}

/// Visits this thread's elements of a tile, each with its number among them. A warp lies along a row, so that its
/// accesses coalesce, and a thread has several rows and columns, so that a product uses each factor several times.
#[inline(always)]
fn each<const R: usize, const C: usize, const THREADS: usize>(mut visit: impl FnMut(usize, [usize; 2])) {
    let (across, down, columns, items) = const {
        assert!(THREADS.is_power_of_two() && THREADS >= 32 && THREADS <= 1024, "`Tiles` has 32, 64, … or 1024 threads");
        let mut across = if C < 32 { C.next_power_of_two() } else { 32 };
        while across < THREADS && across < C && THREADS / across > R {
            across *= 2;
        }
        let items = R.div_ceil(THREADS / across) * C.div_ceil(across);
        assert!(items >= 1 && items <= MOST, "a tile has from one element to 64 for each thread");
        (across, THREADS / across, C.div_ceil(across), items)
    };
    let rank = thread::thread_idx_x() as usize % THREADS;
    for item in 0..items {
        unroll(0);
        let [row, column] = [rank / across + item / columns * down, rank % across + item % columns * across];
        if (row < R) & (column < C) {
            visit(item, [row, column]);
        }
    }
}

/// Declares a [`SharedTile`]: `tile![T; ROWS, COLUMNS]`, where all three may be generic.
#[macro_export]
macro_rules! tile {
    ($type:ty; $rows:expr, $columns:expr) => {
        $crate::safe::SharedTile::<$type, { $rows }, { $columns }>::__at({
            static SITE: u8 = 0;
            &SITE
        })
    };
}

/// A matrix in shared memory, from [`tile!`](crate::tile!). It can only be filled, and only what that gives can be read.
#[derive(Debug)]
pub struct SharedTile<T, const R: usize, const C: usize>(Shared<T>);

/// A [`SharedTile`] that the whole block has filled. It cannot be filled again while this lives.
#[derive(Clone, Copy, Debug)]
pub struct Filled<'a, T, const R: usize, const C: usize>(Shared<T>, PhantomData<&'a T>);

impl<T: Pod, const R: usize, const C: usize> SharedTile<T, R, C> {
    /// An odd one puts the elements of a column in different banks.
    const PITCH: usize = C | 1;

    #[doc(hidden)]
    #[inline(always)]
    pub fn __at(site: &'static u8) -> Self {
        Self(Shared::guarded(site, const { R * Self::PITCH }))
    }

    /// Sets each element, once every thread has done with the old ones. Panics unless the whole block makes this call.
    ///
    /// `within` is the tile of the output that the block is working on.
    #[inline(always)]
    #[track_caller]
    pub fn fill<U, const M: usize, const N: usize, const THREADS: usize>(
        &mut self,
        within: &Tile<U, M, N, THREADS>,
        mut value: impl FnMut([usize; 2]) -> T,
    ) -> Filled<'_, T, R, C> {
        let (_, mut values) = (within, Values::<T, R, C, THREADS>([T::zeroed(); MOST]));
        values.update(|at, _| value(at));
        block::enter(self.0);
        each::<R, C, THREADS>(|item, [row, column]| self.0.set(row * Self::PITCH + column, values.0[item]));
        block::leave();
        Filled(self.0, PhantomData)
    }
}

impl<T: Pod, const R: usize, const C: usize> Filled<'_, T, R, C> {
    /// Reads any element. Panics if there is none there.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, [row, column]: [usize; 2]) -> T {
        assert!((row < R) & (column < C), "row or column out of bounds of a shared tile");
        self.0.get(row * SharedTile::<T, R, C>::PITCH + column)
    }
}
