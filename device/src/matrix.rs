//! Row-major matrices over slices. The host passes a column-major matrix as its transpose.

use crate::Output;
use bytemuck::{Pod, Zeroable};

/// Where a row-major matrix's elements lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Layout {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Elements from the start of one row to the start of the next: BLAS's leading dimension.
    pub stride: usize,
}

impl Layout {
    /// Rows with no gap between them.
    pub const fn packed(rows: usize, columns: usize) -> Self {
        Self { rows, columns, stride: columns }
    }

    /// The layout of the transpose, stored with the given stride.
    #[inline(always)]
    pub const fn transposed(self, stride: usize) -> Self {
        Self { rows: self.columns, columns: self.rows, stride }
    }

    /// The index of an element in the slice.
    #[inline(always)]
    pub const fn offset(self, row: usize, column: usize) -> usize {
        row * self.stride + column
    }

    /// Whether there is such an element.
    #[inline(always)]
    pub const fn contains(self, row: usize, column: usize) -> bool {
        (row < self.rows) & (column < self.columns)
    }

    /// The length of the shortest slice that holds the matrix; `usize::MAX` if none can.
    #[inline(always)]
    pub const fn span(self) -> usize {
        if self.rows == 0 || self.columns == 0 {
            0
        } else {
            (self.rows - 1).saturating_mul(self.stride).saturating_add(self.columns)
        }
    }
}

/// A slice seen as a matrix: `Matrix<&[T]>` to read, `Matrix<Output<T>>` to write.
///
/// The slice's length is checked once. After that an access compares only its row and column, which the compiler drops
/// inside loops over [`grid::rows`](crate::grid::rows) and [`grid::indices`](crate::grid::indices).
#[derive(Clone, Copy, Debug)]
pub struct Matrix<Elements> {
    elements: Elements,
    layout: Layout,
}

impl<Elements> Matrix<Elements> {
    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.layout.columns
    }

    #[inline(always)]
    #[track_caller]
    fn over(elements: Elements, len: usize, layout: Layout) -> Self {
        assert!(layout.span() <= len, "the slice is too short for the matrix");
        Self { elements, layout }
    }

    #[inline(always)]
    #[track_caller]
    fn offset(&self, row: usize, column: usize) -> usize {
        assert!(self.layout.contains(row, column), "row or column out of bounds of a matrix");
        self.layout.offset(row, column)
    }
}

impl<'a, T: Copy> Matrix<&'a [T]> {
    /// Views `elements` for reading. Panics if they are too few.
    #[inline(always)]
    #[track_caller]
    pub fn input(elements: &'a [T], layout: Layout) -> Self {
        Self::over(elements, elements.len(), layout)
    }

    /// Reads one element. Panics if there is none there.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, row: usize, column: usize) -> T {
        // SAFETY: the element is within the layout, and the layout within the slice.
        unsafe { *self.elements.get_unchecked(self.offset(row, column)) }
    }

    /// Reads one element, or gives `outside` beyond the edges: the way to fill a tile that overhangs.
    #[inline(always)]
    pub fn get_or(&self, row: usize, column: usize, outside: T) -> T {
        if self.layout.contains(row, column) { self.get(row, column) } else { outside }
    }
}

impl<T: Copy> Matrix<Output<T>> {
    /// Views `elements` for writing. Panics if they are too few.
    #[inline(always)]
    #[track_caller]
    pub fn output(elements: Output<T>, layout: Layout) -> Self {
        Self::over(elements, elements.len(), layout)
    }

    /// Writes one element. Panics if there is none there.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, row: usize, column: usize, value: T) {
        // SAFETY: the element is within the layout, and the layout within the slice.
        unsafe { self.elements.set_unchecked(self.offset(row, column), value) }
    }

    /// Writes one element, or nothing beyond the edges: the way to store a tile that overhangs.
    #[inline(always)]
    pub fn set_if_inside(&self, row: usize, column: usize, value: T) {
        if self.layout.contains(row, column) {
            self.set(row, column, value);
        }
    }
}
