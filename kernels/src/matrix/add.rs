//! `sum = a + b`, with the three classic ways to lay threads over a matrix.
//!
//! All three have a warp run along a row, so all three coalesce. They differ in how many threads there are, and so in
//! how many loads are in flight. The tuned form treats a gapless matrix as a vector.

use bytemuck::{Pod, Zeroable};
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::{Element, Output, grid, kernel};

/// The shape that the three matrices share, and the stride of each.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The strides of `a`, `b` and `sum`.
    pub strides: [usize; 3],
}

impl Shape {
    #[inline(always)]
    fn offsets(self, row: usize, column: usize) -> [usize; 3] {
        self.strides.map(|stride| row * stride + column)
    }
}

/// Adds one element. A thread may have no other, and then bounds checks would double its work and cost it occupancy.
///
/// # Safety
/// Each offset must be within its slice.
#[inline(always)]
unsafe fn add<T: Element>(a: &[T], b: &[T], sum: Output<T>, [in_a, in_b, in_sum]: [usize; 3]) {
    // SAFETY: the caller keeps the offsets in bounds.
    unsafe { sum.set_unchecked(in_sum, a.get_unchecked(in_a).plus(*b.get_unchecked(in_b))) }
}

/// A 2D grid of 2D blocks: a thread for each element.
///
/// # Safety
/// Each slice must hold its matrix.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub unsafe fn matrix_add_2d_2d<T: Element>(a: &[T], b: &[T], sum: Output<T>, shape: Shape) {
    for column in grid::indices(shape.columns) {
        for row in grid::rows(shape.rows) {
            // SAFETY: the element is in each matrix.
            unsafe { add(a, b, sum, shape.offsets(row, column)) };
        }
    }
}

/// A 1D grid of 1D blocks: a thread for each column, which walks down it.
///
/// # Safety
/// Each slice must hold its matrix.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub unsafe fn matrix_add_1d_1d<T: Element>(a: &[T], b: &[T], sum: Output<T>, shape: Shape) {
    for column in grid::indices(shape.columns) {
        for row in 0..shape.rows {
            // SAFETY: the element is in each matrix.
            unsafe { add(a, b, sum, shape.offsets(row, column)) };
        }
    }
}

/// A 2D grid of 1D blocks: a block for each piece of a row.
///
/// # Safety
/// Each slice must hold its matrix.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub unsafe fn matrix_add_2d_1d<T: Element>(a: &[T], b: &[T], sum: Output<T>, shape: Shape) {
    for column in grid::indices(shape.columns) {
        for row in grid::block_rows(shape.rows) {
            // SAFETY: the element is in each matrix.
            unsafe { add(a, b, sum, shape.offsets(row, column)) };
        }
    }
}

/// For inputs that are not all in the order of `sum`. Each has its steps to the next row and to the next column.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn matrix_add_mixed<T: Element>(a: &[T], b: &[T], steps: [[usize; 2]; 2], sum: Output<T>, layout: Layout) {
    let sum = Matrix::output(sum, layout);
    for row in grid::rows(sum.rows()) {
        for column in grid::indices(sum.columns()) {
            let [in_a, in_b] = steps.map(|[down, across]| row * down + column * across);
            sum.set(row, column, a[in_a].plus(b[in_b]));
        }
    }
}
