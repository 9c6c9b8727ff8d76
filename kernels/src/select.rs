//! Picking elements by a mask or by their indices. An element is a word of its size, whatever its type.

use bytemuck::{Pod, Zeroable};
use warpsmith_device::atomic::Atomic;
use warpsmith_device::prelude::*;

select! {
    #[kernel(W in [u8, u16, u32, u64])]
    pub fn masked<W: Pod>(_x: W, mask: u8) -> bool { mask != 0 }
}

select! {
    pub fn nonzero(mask: u8, #[index] index: usize) -> Option<i64> { (mask != 0).then_some(index as i64) }
}

select! {
    /// The first of each run of equals, and its index.
    #[kernel(W in [u8, u16, u32, u64])]
    pub fn runs<W: Pod + Eq>(x: W, #[previous] before: Option<W>, #[index] index: usize) -> Option<(W, i64)> {
        (before != Some(x)).then_some((x, index as i64))
    }
}

/// An array of `outer × len × inner` words, and `count` indices along its middle axis for each of `outer`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Picks {
    pub len: usize,
    pub inner: usize,
    pub count: usize,
    /// From the indices of one of `outer` to those of the next: 0 if all share them.
    pub apart: usize,
    /// An index has one word or two.
    pub words: u32,
    pub is_signed: u32,
}

impl Picks {
    /// Where in the array the `i`th picked word is. A negative index counts from the end.
    #[inline(always)]
    fn place(&self, indices: &[u32], i: usize) -> usize {
        let split = |i: usize, by: usize| {
            if by == 1 {
                (i, 0)
            } else if i < by {
                (0, i)
            } else {
                (i / by, i % by)
            }
        };
        let (pick, column) = split(i, self.inner);
        let (outer, pick) = split(pick, self.count);
        let at = (outer * self.apart + pick) * self.words as usize;
        let (low, high) = (indices[at], indices[at + self.words as usize - 1]);
        let is_negative = self.is_signed != 0 && (high as i32) < 0;
        let high = if self.words == 2 { high } else { u32::from(is_negative).wrapping_neg() };
        let index = ((high as usize) << 32 | low as usize).wrapping_add(if is_negative { self.len } else { 0 });
        assert!(index < self.len, "an index is beyond the axis that it picks from");
        (outer * self.len + index) * self.inner + column
    }
}

/// Sixteen bytes, which move at once.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Wide([u64; 2]);

#[kernel(W in [u8, u16, u32, u64, Wide])]
pub fn take<W: Pod>(x: &[W], indices: &[u32], picks: Picks, taken: Elements<W>) {
    for (i, taken) in taken {
        *taken = x[picks.place(indices, i)];
    }
}

#[kernel(T in [u32, u64, f16, bf16, f32, f64])]
pub fn scatter_add<T: Atomic + Number>(values: &[T], indices: &[u32], picks: Picks, sums: Atomics<T>) {
    for i in grid::indices(values.len()) {
        sums.add(picks.place(indices, i), values[i]);
    }
}
