//! A kernel's view of the memory that it writes.

use crate::{atomic::Atomic, pack};

/// A slice that all the threads of a grid write together.
///
/// It stands where `&mut [T]` would, which many threads cannot share. Every access is checked against its length, and
/// the compiler drops the check inside a loop over [`grid::indices`](crate::grid::indices) of that length. Whoever
/// launches the kernel promises that no two threads race on one element.
#[derive(Debug)]
pub struct Output<T> {
    start: *mut T,
    len: usize,
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Output<T> {}

impl<T> Output<T> {
    /// Views `len` elements from `start`.
    ///
    /// # Safety
    /// They must be aligned global memory that lives as long as the view, and no `&[T]` may overlap them.
    #[inline(always)]
    pub unsafe fn from_raw_parts(start: *mut T, len: usize) -> Self {
        Self { start, len }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        self.start
    }

    #[inline(always)]
    #[track_caller]
    fn element(self, index: usize) -> *mut T {
        assert!(index < self.len, "index out of bounds of an Output");
        // SAFETY: the index is within the view.
        unsafe { self.start.add(index) }
    }
}

impl<T: Copy> Output<T> {
    /// Reads one element. Panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        // SAFETY: `element` checks the bounds.
        unsafe { self.element(index).read() }
    }

    /// Writes one element. Panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: `element` checks the bounds.
        unsafe { self.element(index).write(value) }
    }

    /// Reads one element with no bounds check.
    ///
    /// # Safety
    /// `index` must be less than the length.
    #[inline(always)]
    pub unsafe fn get_unchecked(self, index: usize) -> T {
        // SAFETY: the caller keeps the index in bounds.
        unsafe { self.start.add(index).read() }
    }

    /// Writes one element with no bounds check.
    ///
    /// # Safety
    /// `index` must be less than the length.
    #[inline(always)]
    pub unsafe fn set_unchecked(self, index: usize, value: T) {
        // SAFETY: the caller keeps the index in bounds.
        unsafe { self.start.add(index).write(value) }
    }
}

impl<T: bytemuck::Pod> Output<T> {
    /// Writes `N` neighbours from `index` in one access.
    ///
    /// # Safety
    /// As for [`pack::store`], and they must be in bounds.
    #[inline(always)]
    pub unsafe fn set_pack<const N: usize>(self, index: usize, values: [T; N]) {
        // SAFETY: the caller vouches for the bounds and the alignment.
        unsafe { pack::store(self.start.add(index), values) }
    }
}

impl<T: Atomic> Output<T> {
    /// Adds to one element, safely against every other thread on the device, and returns its old value.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_add(self, index: usize, value: T) -> T {
        // SAFETY: `element` checks the bounds, and an output is global memory.
        unsafe { T::add_global(self.element(index), value) }
    }
}
