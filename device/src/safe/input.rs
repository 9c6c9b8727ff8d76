//! An array to read anywhere.

use crate::parameter::{Needs, Wired, global, parameters};
use bytemuck::{Pod, Zeroable};
use core::ops::Index;

/// Where an array of `N` axes lies. Strides count elements.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strides<const N: usize> {
    pub address: usize,
    pub sizes: [usize; N],
    pub strides: [isize; N],
}

// SAFETY: it is made of words alone.
unsafe impl<const N: usize> Pod for Strides<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> Zeroable for Strides<N> {}

impl<const N: usize> Strides<N> {
    #[inline(always)]
    pub(super) fn at<T>(&self, index: [usize; N]) -> *mut T {
        let step =
            |at: *mut T, axis: usize| at.wrapping_offset((index[axis] as isize).wrapping_mul(self.strides[axis]));
        (0..N).fold(global(self.address), step)
    }

    #[inline(always)]
    pub(super) fn contains(&self, index: [usize; N]) -> bool {
        (0..N).fold(true, |inside, axis| inside & (index[axis] < self.sizes[axis]))
    }
}

/// An array of `N` axes with any strides, which every thread may read: `x[[row, column]]`.
#[derive(Clone, Copy, Debug)]
pub struct Input<T, const N: usize> {
    place: Strides<N>,
    element: core::marker::PhantomData<*const T>,
}

parameters! {
    [T: Pod, const N: usize] Input<T, N>: Strides<N>, Wired<Self>, Needs::of("input").holding::<T>().mixed(N),
        |place, _| Self { place, element: core::marker::PhantomData };
}

impl<T: Pod, const N: usize> Input<T, N> {
    /// The size of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        self.place.sizes
    }

    /// An element, or `outside` beyond the edges: the way to fill a tile that overhangs.
    #[inline(always)]
    pub fn get_or(&self, index: [usize; N], outside: T) -> T {
        if self.place.contains(index) { self[index] } else { outside }
    }
}

impl<T: Pod, const N: usize> Index<[usize; N]> for Input<T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: [usize; N]) -> &T {
        assert!(self.place.contains(index), "index out of bounds of an Input");
        // SAFETY: the element is in the array, which nothing writes during the launch.
        unsafe { &*self.place.at(index) }
    }
}
