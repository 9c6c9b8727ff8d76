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
    /// The addition of one element, as a function of its row and column.
    #[inline(always)]
    fn adder<T: Element>(self, a: &[T], b: &[T], sum: Output<T>) -> impl Fn(usize, usize) {
        let [of_a, of_b, of_sum] = self.strides.map(|stride| Layout { rows: self.rows, columns: self.columns, stride });
        let (a, b, sum) = (Matrix::input(a, of_a), Matrix::input(b, of_b), Matrix::output(sum, of_sum));
        move |row, column| sum.set(row, column, a.get(row, column).plus(b.get(row, column)))
    }
}

/// A 2D grid of 2D blocks: a thread for each element.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn matrix_add_2d_2d<T: Element>(a: &[T], b: &[T], sum: Output<T>, shape: Shape) {
    let add = shape.adder(a, b, sum);
    for row in grid::rows(shape.rows) {
        for column in grid::indices(shape.columns) {
            add(row, column);
        }
    }
}

/// A 1D grid of 1D blocks: a thread for each column, which walks down it.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn matrix_add_1d_1d<T: Element>(a: &[T], b: &[T], sum: Output<T>, shape: Shape) {
    let add = shape.adder(a, b, sum);
    for column in grid::indices(shape.columns) {
        for row in 0..shape.rows {
            add(row, column);
        }
    }
}

/// A 2D grid of 1D blocks: a block for each piece of a row.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn matrix_add_2d_1d<T: Element>(a: &[T], b: &[T], sum: Output<T>, shape: Shape) {
    let add = shape.adder(a, b, sum);
    for row in grid::block_rows(shape.rows) {
        for column in grid::indices(shape.columns) {
            add(row, column);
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
