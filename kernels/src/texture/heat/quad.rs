//! Four neighbouring columns of a plate: what one thread of a tuned kernel holds.

use super::{Shape, hold, relax};
use crate::float::Float;
use core::array::from_fn;
use warpsmith_device::{Output, pack};

/// The columns that a thread of a tuned kernel takes.
pub const QUAD: usize = 4;

pub(super) type Cells<T> = [T; QUAD];

/// Steps the middle of three rows, which has `left` and `right` beside it.
#[inline(always)]
pub(super) fn relax_all<T: Float>(alpha: T, [up, here, down]: [Cells<T>; 3], [left, right]: [T; 2]) -> Cells<T> {
    let row = [left, here[0], here[1], here[2], here[3], right];
    from_fn(|i| relax(alpha, here[i], [row[i], row[i + 2], up[i], down[i]]))
}

#[inline(always)]
pub(super) fn hold_all<T: Float>(values: Cells<T>, sources: Cells<T>) -> Cells<T> {
    from_fn(|i| hold(values[i], sources[i]))
}

/// The index in `0..len` that shows at `index` between two facing mirrors.
#[inline(always)]
pub(super) fn mirror(index: i32, len: i32) -> i32 {
    let phase = (index ^ (index >> 31)) as u32 % (2 * len as u32).max(1);
    (phase as i32).min(2 * len - 1 - phase as i32)
}

/// A step's three matrices.
pub(super) struct Plates<'a, T> {
    from: &'a [T],
    sources: &'a [T],
    to: Output<T>,
    shape: Shape,
    /// Whether every row of all three starts where a pack may.
    aligned: bool,
}

impl<'a, T: Float> Plates<'a, T> {
    /// # Safety
    /// `shape` must [fit](Shape::fits) the three.
    #[inline(always)]
    pub(super) unsafe fn new(from: &'a [T], sources: &'a [T], to: Output<T>, shape: Shape) -> Self {
        let starts = [from.as_ptr(), sources.as_ptr(), to.as_ptr()].map(pack::is_aligned::<T, QUAD>);
        let strides = (shape.from | shape.sources | shape.to).is_multiple_of(pack::lanes::<T>());
        Self { from, sources, to, shape, aligned: starts[0] & starts[1] & starts[2] & strides }
    }
}

/// Columns `first..first + 4`. Those beyond the plate read as some column within it, and are never written.
pub(super) struct Quad<'a, T> {
    plates: &'a Plates<'a, T>,
    first: i32,
    columns: [u32; QUAD],
    is_pack: bool,
}

impl<'a, T: Float> Quad<'a, T> {
    /// Beyond the edge lies the edge's column. `first` must be a multiple of four.
    #[inline(always)]
    pub(super) fn clamped(plates: &'a Plates<'a, T>, first: i32) -> Self {
        Self::new(plates, first, clamp)
    }

    /// Beyond the edge lies the plate's mirror image. `first` must be a multiple of four.
    #[inline(always)]
    pub(super) fn mirrored(plates: &'a Plates<'a, T>, first: i32) -> Self {
        Self::new(plates, first, mirror)
    }

    #[inline(always)]
    fn new(plates: &'a Plates<'a, T>, first: i32, within: impl Fn(i32, i32) -> i32) -> Self {
        let len = plates.shape.columns as i32;
        let is_pack = plates.aligned & (first >= 0) & (first % QUAD as i32 == 0) & (first <= len - QUAD as i32);
        Self { plates, first, columns: from_fn(|i| within(first + i as i32, len) as u32), is_pack }
    }

    /// Calls `work` from one of two places, so that the compiler gives the usual, packed case code of its own.
    #[inline(always)]
    pub(super) fn specialized(self, work: impl Fn(Self)) {
        if self.is_pack { work(Self { is_pack: true, ..self }) } else { work(Self { is_pack: false, ..self }) }
    }

    /// Its cells in a row, which is clamped to the plate.
    #[inline(always)]
    pub(super) fn load(&self, row: i32) -> Cells<T> {
        self.read(self.row_of(self.plates.from, self.plates.shape.from, row))
    }

    /// Its sources in a row. The plate must have some.
    #[inline(always)]
    pub(super) fn sources(&self, row: i32) -> Cells<T> {
        assert!(!self.plates.sources.is_empty(), "the plate has no sources");
        self.read(self.row_of(self.plates.sources, self.plates.shape.sources, row))
    }

    /// The cells to its left and right in a row, all clamped to the plate.
    #[inline(always)]
    pub(super) fn sides(&self, row: i32) -> [T; 2] {
        let (row, len) = (self.row_of(self.plates.from, self.plates.shape.from, row), self.plates.shape.columns as i32);
        // SAFETY: the row and the column are within the plate.
        [self.first - 1, self.first + QUAD as i32].map(|column| unsafe { *row.add(clamp(column, len) as u32 as usize) })
    }

    /// Writes those of its cells in a row that lie within the plate.
    #[inline(always)]
    pub(super) fn store(&self, row: i32, cells: Cells<T>) {
        let Plates { to, shape, .. } = *self.plates;
        if row as u32 >= shape.rows as u32 {
            return;
        }
        let start = row as u32 as usize * shape.to;
        if self.is_pack {
            // SAFETY: the four cells are within the plate, and aligned.
            return unsafe { to.set_pack(start + self.columns[0] as usize, cells) };
        }
        for (i, &column) in self.columns.iter().enumerate() {
            if column as i32 == self.first + i as i32 {
                // SAFETY: the row and the column are within the plate.
                unsafe { to.set_unchecked(start + column as usize, cells[i]) };
            }
        }
    }

    #[inline(always)]
    fn row_of(&self, plate: &[T], stride: usize, row: i32) -> *const T {
        plate.as_ptr().wrapping_add(clamp(row, self.plates.shape.rows as i32) as u32 as usize * stride)
    }

    #[inline(always)]
    fn read(&self, row: *const T) -> Cells<T> {
        if self.is_pack {
            // SAFETY: `row` starts a row of the plate, and a pack is within it and aligned.
            unsafe { pack::load(row.add(self.columns[0] as usize)) }
        } else {
            // SAFETY: `row` starts a row of the plate, and the columns are within it.
            self.columns.map(|column| unsafe { *row.add(column as usize) })
        }
    }
}

#[inline(always)]
fn clamp(index: i32, len: i32) -> i32 {
    index.min(len - 1).max(0)
}
