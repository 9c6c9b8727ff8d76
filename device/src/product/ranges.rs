//! The scales by which a split product's lines fit `f16`.
//!
//! In memory they are a word that is 0 if the parts are `f16`, and then the scale of each line of `a` and of `b`.

use super::{Product, Side};
use crate::tensor::{Format, Square, lane};
use core::array::from_fn;

/// The scales of a product that is split into `f16`.
#[derive(Clone, Copy, Debug)]
pub struct Ranges(pub *const f32);

impl Ranges {
    /// `None` unless this is such a product.
    ///
    /// # Safety
    /// A split format must come with its ranges.
    #[inline(always)]
    pub unsafe fn read<F: Format>(ranges: *const u32) -> Option<Self> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { (F::IS_SPLIT && *ranges == 0).then(|| Self(ranges.add(1).cast())) }
    }

    /// Undoes the scaling in a warp's `squares`, which lie side by side from `corner`. The product is not swapped.
    #[inline(always)]
    pub(super) unsafe fn unscale(
        self,
        squares: &mut [Square<f32>],
        product: &Product,
        batch: usize,
        corner: [usize; 2],
    ) {
        let Product { a, b, batches, .. } = product;
        let scale = |first: usize, side: &Side, line: usize| {
            // SAFETY: the caller vouches for the scales, and a line beyond the last takes the last one's.
            unsafe { *self.0.add(first + batch * side.lines + line.min(side.lines - 1)) }
        };
        let rows = [0, 8].map(|row| scale(0, a, corner[0] + lane() as usize / 4 + row));
        for (index, sums) in squares.as_flattened_mut().as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let column = corner[1] + 8 * index + lane() as usize % 4 * 2;
            let columns = [0, 1].map(|i| scale(batches * a.lines, b, column + i));
            *sums = from_fn(|i| sums[i] * (rows[i / 2] * columns[i % 2]));
        }
    }
}
