//! From sums to C.

use super::Batch;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use warpsmith_device::tensor::format::{Bf16, F16, F64, Tf32};
use warpsmith_device::tensor::{Format, Patch, Staging};
use warpsmith_device::{Number, grid, kernel};

/// Where a kernel's sums go, and how.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Destination {
    /// The row-major matrices, one for each of the schedule's sheets.
    pub batch: Batch,
    /// The factor of the product.
    pub alpha: f64,
    /// The factor of what is there already. With 0, that is not read.
    pub beta: f64,
    /// One of the constants below.
    pub route: usize,
}

impl Destination {
    /// Threads write elements of C, at any alignment.
    pub const ELEMENTS: usize = 0;
    /// The copy engine writes boxes of C. For aligned 16-bit results with beta 0, on Hopper.
    pub const BOXES: usize = 1;
    /// Threads write the sums unrounded, for [`matmul_join`]. Alpha must be 1 and beta 0.
    pub const PARTS: usize = 2;

    /// Writes a warp's `patches`, which lie side by side from `[column, row, sheet]`, as far as the matrix reaches.
    ///
    /// # Safety
    /// `to` must hold the batch, as elements or for `PARTS` as sums, and no other warp may write the same part.
    #[inline(always)]
    pub(super) unsafe fn write<F: Format>(
        &self,
        to: *mut F::Element,
        staging: &Staging,
        patches: &[Patch<F::Sum>],
        [left, top, sheet]: [u32; 3],
    ) {
        let Batch { layout, stride } = self.batch;
        let (alpha, beta) = (F::factor(self.alpha), F::factor(self.beta));
        staging.by_columns(patches, |down, across, sums| {
            let (row, column) = (top + down, left + across);
            let rows = if column < layout.columns as u32 { (layout.rows as u32).saturating_sub(row) } else { 0 };
            let first = sheet as usize * stride + layout.offset(row as usize, column as usize);
            let column = Column { first, stride: layout.stride, rows };
            let mut values: [_; 8] = from_fn(|i| sums[i].times(alpha));
            if beta != F::Sum::ZERO {
                // SAFETY: the column stops at the matrix's edges, and the caller vouches for the matrix.
                let old = unsafe { column.read(to) };
                values = from_fn(|i| F::widen(old[i]).times_plus(beta, values[i]));
            }
            if size_of::<F::Sum>() != size_of::<F::Element>() && self.route == Self::PARTS {
                // SAFETY: as above, and on this route it holds sums.
                unsafe { column.write(to.cast(), values) };
            } else {
                // SAFETY: as for the read.
                unsafe { column.write(to, from_fn(|i| F::narrow(values[i]))) };
            }
        });
    }
}

/// Eight elements down a matrix, of which only the first `rows` exist.
struct Column {
    first: usize,
    stride: usize,
    rows: u32,
}

impl Column {
    #[inline(always)]
    unsafe fn read<T: Pod>(&self, matrix: *const T) -> [T; 8] {
        // SAFETY: the element exists.
        let element = |row: usize| unsafe { *matrix.add(self.first + row * self.stride) };
        from_fn(|row| if (row as u32) < self.rows { element(row) } else { T::zeroed() })
    }

    #[inline(always)]
    unsafe fn write<T: Pod>(&self, matrix: *mut T, values: [T; 8]) {
        for (row, &value) in values.iter().enumerate() {
            if (row as u32) < self.rows {
                // SAFETY: the element exists.
                unsafe { *matrix.add(self.first + row * self.stride) = value };
            }
        }
    }
}

/// Adds up the `splits` parts of each of `batches` products, always in the same order, and writes C.
///
/// # Safety
/// `parts` must hold `batches · splits` packed matrices of C's shape, and `c` the destination's batch.
#[kernel(F in [Bf16, F16, Tf32, F64], arch = "sm_80")]
pub unsafe fn matmul_join<F: Format>(
    parts: *const F::Sum,
    splits: usize,
    batches: usize,
    c: *mut F::Element,
    destination: Destination,
) {
    let Batch { layout, stride } = destination.batch;
    let (alpha, beta) = (F::factor(destination.alpha), F::factor(destination.beta));
    for batch in super::pack::matrices(batches) {
        for row in grid::rows(layout.rows) {
            for column in grid::indices(layout.columns) {
                let part = |split| ((batch * splits + split) * layout.rows + row) * layout.columns + column;
                // SAFETY: the caller vouches for the parts.
                let sum = (0..splits).fold(F::Sum::ZERO, |sum, split| sum.plus(unsafe { *parts.add(part(split)) }));
                // SAFETY: the caller vouches for C, and each element has one thread.
                let to = unsafe { &mut *c.add(batch * stride + layout.offset(row, column)) };
                let product = sum.times(alpha);
                *to = F::narrow(if beta == F::Sum::ZERO { product } else { F::widen(*to).times_plus(beta, product) });
            }
        }
    }
}
