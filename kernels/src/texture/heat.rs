//! Heat diffusion: `u += alpha · (left + right + up + down − 4u)`, with the edges clamped.
//!
//! Every kernel takes `sources`, which is empty or has a value for each cell. After a step, a cell whose source is not
//! NaN goes back to that value.

mod fused;
mod quad;

pub use fused::{heat_fused, strip_width};
pub use quad::QUAD;

use crate::float::Float;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use quad::{Plates, Quad};
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::{Output, Texture, grid, kernel, unroll};

/// The shape that a step's three matrices share, and the stride of each.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The stride of the plate before the step.
    pub from: usize,
    /// The stride of the sources.
    pub sources: usize,
    /// The stride of the plate after the step.
    pub to: usize,
}

impl Shape {
    /// The longest side. It lets the tuned kernels keep a row or a column, and its mirror image, in 32 bits.
    pub const MAX_SIDE: usize = 1 << 29;

    #[inline(always)]
    fn layout(self, stride: usize) -> Layout {
        Layout { rows: self.rows, columns: self.columns, stride }
    }

    /// Whether it has cells, no side too long, and room in slices of these lengths. There may be no sources.
    #[inline(always)]
    fn fits(self, from: usize, sources: usize, to: usize) -> bool {
        let holds = |len: usize, stride| self.layout(stride).span() <= len;
        let sides = (self.rows.wrapping_sub(1) | self.columns.wrapping_sub(1)) < Self::MAX_SIDE;
        sides & holds(from, self.from) & holds(to, self.to) & ((sources == 0) | holds(sources, self.sources))
    }
}

/// A cell's next value. Opposite neighbours are added first, so a mirrored plate gives mirrored bits.
#[inline(always)]
pub fn relax<T: Float>(alpha: T, here: T, [left, right, up, down]: [T; 4]) -> T {
    here + alpha * ((left + right) + (up + down) - T::from(4.0) * here)
}

/// `value`, unless the cell has a source.
#[inline(always)]
pub fn hold<T: Float>(value: T, source: T) -> T {
    if source.is_nan() { value } else { source }
}

/// Gives each cell a thread, which stores `next(row, column)`.
#[inline(always)]
fn each_cell<T: Float>(sources: &[T], to: Output<T>, shape: Shape, next: impl Fn(usize, usize) -> T) {
    let to = Matrix::output(to, shape.layout(shape.to));
    for row in grid::rows(shape.rows) {
        for column in grid::indices(shape.columns) {
            let value = next(row, column);
            let source = sources.get(row * shape.sources + column);
            to.set(row, column, source.map_or(value, |&source| hold(value, source)));
        }
    }
}

/// One step through a texture, which does the clamping.
#[kernel]
pub fn heat_texture(from: Texture<f32, 2>, sources: &[f32], to: Output<f32>, shape: Shape, alpha: f32) {
    each_cell(sources, to, shape, |row, column| {
        let at = |right: f32, down: f32| from.fetch([column as f32 + 0.5 + right, row as f32 + 0.5 + down]);
        relax(alpha, at(0.0, 0.0), [at(-1.0, 0.0), at(1.0, 0.0), at(0.0, -1.0), at(0.0, 1.0)])
    });
}

/// One step through global memory.
#[kernel(T in [f32, f64])]
pub fn heat_global<T: Float>(from: &[T], sources: &[T], to: Output<T>, shape: Shape, alpha: T) {
    let from = Matrix::input(from, shape.layout(shape.from));
    each_cell(sources, to, shape, |row, column| {
        let (left, right) = (column.saturating_sub(1), (column + 1).min(shape.columns - 1));
        let (up, down) = (row.saturating_sub(1), (row + 1).min(shape.rows - 1));
        let around = [from.get(row, left), from.get(row, right), from.get(up, column), from.get(down, column)];
        relax(alpha, from.get(row, column), around)
    });
}

/// One step, in which a thread takes four columns of `ROWS` rows. All its loads are in flight before it needs one.
///
/// # Safety
/// The plates must be as long as `shape` says, and have cells, and no side over [`Shape::MAX_SIDE`]. A thread does so
/// little that checking would add a third to its instructions.
#[kernel(T in [f32, f64], ROWS in [2, 4, 8], max_threads = 256)]
pub unsafe fn heat_packed<T: Float, const ROWS: usize>(
    from: &[T],
    sources: &[T],
    to: Output<T>,
    shape: Shape,
    alpha: T,
) {
    // SAFETY: the caller vouches for the shape.
    let plates = unsafe { Plates::new(from, sources, to, shape) };
    let first = (grid::index() * QUAD).min(shape.columns) as i32;
    if first as usize == shape.columns {
        return;
    }
    Quad::clamped(&plates, first).specialized(|quad| {
        for top in grid::rows(shape.rows.div_ceil(ROWS)).map(|index| (index * ROWS) as i32) {
            unroll(1);
            let rows: [_; ROWS] = from_fn(|row| top + row as i32);
            let (above, below) = (quad.load(top - 1), quad.load(top + ROWS as i32));
            let (cells, sides) = (rows.map(|row| quad.load(row)), rows.map(|row| quad.sides(row)));
            for (index, &row) in rows.iter().enumerate() {
                unroll(0);
                let up = if index > 0 { cells[index - 1] } else { above };
                let down = if index + 1 < ROWS { cells[index + 1] } else { below };
                let next = quad::relax_all(alpha, [up, cells[index], down], sides[index]);
                quad.store(row, if sources.is_empty() { next } else { quad::hold_all(next, quad.sources(row)) });
            }
        }
    });
}
