//! Outputs of which each thread owns every so manieth element, or pack of elements.

use crate::grid::{self, Stride};
use crate::parameter::{Division, Needs, Wired, global, parameters};
use crate::{Output, pack};
use bytemuck::Pod;
use core::array::from_fn;

/// A packed array to write. It iterates over this thread's elements, each with its number in row-major order.
///
/// ```
/// # use warpsmith_device::prelude::*;
/// #[kernel]
/// pub fn differences(values: &[f32], steps: Elements<f32>) {
///     for (i, step) in steps {
///         *step = values[i + 1] - values[i];
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Elements<T> {
    all: Output<T>,
    mine: Stride,
}

/// The same in packs of `N` neighbours, which move in one access where they are aligned. With 16 bytes to a pack, a
/// kernel can reach the memory's speed.
#[derive(Debug)]
pub struct Packs<T, const N: usize>(Elements<T>);

/// Up to `N` neighbours of a [`Packs`]. Only the last pack may have fewer.
#[derive(Debug)]
pub struct Pack<T, const N: usize> {
    all: Output<T>,
    first: usize,
}

parameters! {
    [T: Pod] Elements<T>: [usize; 2], Wired<Self>, Needs::divided::<T>("elements", Division::Elements),
        |[address, len], _| Self { all: Output::from_raw_parts(global(address), len), mine: grid::indices(len) };
    [T: Pod, const N: usize] Packs<T, N>: [usize; 2], Wired<Self>, Needs { unit: [1, N], ..Elements::<T>::NEEDS },
        |[address, len], _| {
            let mine = Stride::new(N * grid::index(), len, N * grid::threads());
            Self(Elements { all: Output::from_raw_parts(global(address), len), mine })
        };
}

impl<T> Elements<T> {
    /// The number of elements in the whole array.
    #[inline(always)]
    pub fn total(&self) -> usize {
        self.all.len()
    }
}

impl<T: 'static> Iterator for Elements<T> {
    type Item = (usize, &'static mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: each index below the length comes once, in one thread of the grid.
        self.mine.next().map(|index| (index, unsafe { &mut *self.all.as_ptr().add(index) }))
    }
}

impl<T, const N: usize> Iterator for Packs<T, N> {
    type Item = Pack<T, N>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        const { assert!(N > 0, "a pack has at least one element") };
        self.0.mine.next().map(|first| Pack { all: self.0.all, first })
    }
}

impl<T: Pod, const N: usize> Pack<T, N> {
    /// The number of its first element.
    #[inline(always)]
    pub fn first(&self) -> usize {
        self.first
    }

    /// The elements of `input` at the pack's indices. A short pack repeats its last. Panics if `input` ends sooner.
    #[inline(always)]
    #[track_caller]
    pub fn read<U: Pod>(&self, input: &[U]) -> [U; N] {
        assert!(input.len() >= self.all.len(), "the slice is shorter than the output");
        // SAFETY: the slice has every index that the output has.
        unsafe { self.load(input.as_ptr()) }
    }

    /// Its own elements, likewise.
    #[inline(always)]
    pub fn get(&self) -> [T; N] {
        // SAFETY: they are this thread's.
        unsafe { self.load(self.all.as_ptr()) }
    }

    /// Writes those of `values` that it has.
    #[inline(always)]
    pub fn store(self, values: [T; N]) {
        if self.is_whole(self.all.as_ptr()) {
            // SAFETY: the pack is this thread's, in bounds and aligned.
            unsafe { self.all.set_pack(self.first, values) }
        } else {
            (0..N).filter(|i| self.first + i < self.all.len()).for_each(|i| self.all.set(self.first + i, values[i]));
        }
    }

    #[inline(always)]
    fn is_whole<U>(&self, start: *const U) -> bool {
        (self.first + N <= self.all.len()) & pack::is_aligned::<U, N>(start)
    }

    #[inline(always)]
    unsafe fn load<U: Pod>(&self, start: *const U) -> [U; N] {
        // SAFETY: the caller vouches for the pack's indices, and no others are read.
        unsafe {
            if self.is_whole(start) {
                pack::load(start.add(self.first))
            } else {
                let values = from_fn(|i| *start.add((self.first + i).min(self.all.len() - 1)));
                // If both branches ended in loads, the compiler would merge them, and lose the wide one.
                crate::tensor::afresh(0u32);
                values
            }
        }
    }
}
