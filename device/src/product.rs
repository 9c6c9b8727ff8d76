//! The main loops of matmul, which the built-in kernels and those of an [`epilogue!`](crate::epilogue) share.
//!
//! Each takes its jobs from a [`Deal`], and hands its sums to a [`Sink`]. An 8-bit operand runs along K, and counts in
//! pairs of elements.

#![allow(missing_docs, reason = "the module is hidden")]

pub mod ampere;
mod deal;
pub mod fused;
pub mod hopper;
pub mod join;
mod ranges;
mod sink;

pub use deal::{Deal, Divisor, Job};
pub use ranges::Ranges;
pub use sink::{Sink, Window};

use bytemuck::{Pod, Zeroable};

/// A or B: a batch of matrices whose lines, the rows of A or the columns of B, run along K.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Side {
    /// The lines in one matrix: M or N.
    pub lines: usize,
    /// Elements from one matrix to the next.
    pub batch: usize,
    /// Elements from one stored row to the next.
    pub stride: usize,
    /// 1 if the stored rows are the lines, as in a row-major A or a column-major B; otherwise 0.
    pub k_major: usize,
}

impl Side {
    /// Whether its stored rows are its lines.
    #[inline(always)]
    pub fn is_k_major(&self) -> bool {
        self.k_major != 0
    }

    /// A pair that is given for the lines and for K, as it applies to the stored rows and columns; and back.
    #[inline(always)]
    pub fn as_stored<T>(&self, [lines, k]: [T; 2]) -> [T; 2] {
        if self.is_k_major() { [lines, k] } else { [k, lines] }
    }

    /// The elements from the start of the batch to one of them.
    #[inline(always)]
    fn offset(&self, batch: usize, line: usize, k: usize) -> usize {
        let [row, column] = self.as_stored([line, k]);
        batch * self.batch + row * self.stride + column
    }

    /// The address of an element, in the batch at `start`.
    #[inline(always)]
    pub fn at<T>(&self, start: *const u8, batch: usize, line: usize, k: usize) -> *const T {
        start.cast::<T>().wrapping_add(self.offset(batch, line, k))
    }
}

/// A batch of products, and how it is divided. No size is zero.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Product {
    /// The left factor.
    pub a: Side,
    /// The right factor.
    pub b: Side,
    /// The length of their lines.
    pub k: usize,
    /// The number of products.
    pub batches: usize,
    /// Elements from one row of C to the next. Its matrices lie one below the other.
    pub c_stride: usize,
    /// The bits of alpha and of beta, as sums.
    pub scales: [u64; 2],
    /// 1 if the factors have changed places, so that their product is the transpose of C.
    pub swapped: usize,
    /// Which block sums what.
    pub deal: Deal,
}

impl Product {
    /// A pair that is given for `a` and for `b`, as it applies to the rows and columns of C; and back.
    #[inline(always)]
    pub fn as_stored<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.swapped == 0 { [a, b] } else { [b, a] }
    }
}

/// How many of `total` things are left from `first`, up to `most`.
#[inline(always)]
pub fn left_of(total: usize, first: usize, most: u32) -> u32 {
    total.saturating_sub(first).min(most as usize) as u32
}
