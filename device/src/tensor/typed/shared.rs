//! A matrix in shared memory.

use super::{Fragments, Half, SIDE};
use crate::tensor::mma::Fragment;
use crate::tensor::{Format, LINE_BYTES, Tile, wgmma};
use core::array::from_fn;
use core::marker::PhantomData;

/// The squares across a slab, whose rows are one line each.
pub(super) const SLAB: usize = 4;

/// `ROWS × COLUMNS` squares in shared memory, which stay full for `'a`. They are stored by rows, or if `TURNED` by
/// columns. The stored rows are a multiple of 64 long, and lie in slabs of that width, each swizzled as a [`Tile`].
#[derive(Clone, Copy, Debug)]
pub struct SharedTile<'a, T, const ROWS: usize, const COLUMNS: usize, const TURNED: bool = false> {
    address: u32,
    /// The bytes from slab to slab.
    pitch: u32,
    contents: PhantomData<&'a T>,
}

impl<'a, T: Half, const ROWS: usize, const COLUMNS: usize> SharedTile<'a, T, ROWS, COLUMNS> {
    /// Its size in shared memory.
    pub const BYTES: u32 = (ROWS * COLUMNS * size_of::<T>()) as u32 * SIDE * SIDE;

    #[inline(always)]
    pub(super) fn at(address: u32) -> Self {
        const { assert!(COLUMNS.is_multiple_of(SLAB), "a tile's rows are a multiple of 4 squares long") };
        Self { address, pitch: ROWS as u32 * SIDE * LINE_BYTES, contents: PhantomData }
    }

    /// Its transpose, which moves nothing.
    #[inline(always)]
    pub fn transposed(self) -> SharedTile<'a, T, COLUMNS, ROWS, true> {
        SharedTile { address: self.address, pitch: self.pitch, contents: PhantomData }
    }

    /// Band number `index`, of so many squares' `HEIGHT`. One beyond the last is the last.
    #[inline(always)]
    pub fn band<const HEIGHT: usize>(self, index: u32) -> SharedTile<'a, T, HEIGHT, COLUMNS> {
        let first = index.min(const { ROWS / HEIGHT - 1 } as u32) * HEIGHT as u32;
        SharedTile { address: self.address + first * SIDE * LINE_BYTES, pitch: self.pitch, contents: PhantomData }
    }

    /// Each slab's first column, and its address.
    #[inline(always)]
    pub(super) fn slabs(self) -> impl Iterator<Item = (u32, u32)> {
        (0..(COLUMNS / SLAB) as u32).map(move |slab| (slab * T::Format::LINE, self.address + slab * self.pitch))
    }
}

impl<T: Half, const COLUMNS: usize> SharedTile<'_, T, 1, COLUMNS> {
    /// Reads it into a warp's registers.
    #[inline(always)]
    pub fn fragments(self) -> Fragments<T, COLUMNS> {
        Fragments(from_fn(|k| self.fragment::<true, false>(0, k)))
    }
}

/// As a factor, a tile has lines, which are the rows of a left one and the columns of a right one, and a depth. It is
/// `K_MAJOR` if its lines are its stored rows. Both count in squares.
impl<T: Half, const ROWS: usize, const COLUMNS: usize, const TURNED: bool> SharedTile<'_, T, ROWS, COLUMNS, TURNED> {
    /// What `wgmma` takes for all its lines at depth `k`.
    #[inline(always)]
    pub(super) fn descriptor<const K_MAJOR: bool>(self, k: usize) -> u64 {
        match K_MAJOR {
            true => wgmma::describe(self.address, (k / SLAB) as u32 * self.pitch + (k % SLAB) as u32 * 2 * SIDE, 16),
            false => wgmma::describe(self.address, k as u32 * SIDE * LINE_BYTES, self.pitch),
        }
    }

    /// What `mma` takes for one square.
    #[inline(always)]
    pub(super) fn fragment<const K_MAJOR: bool, const RIGHT: bool>(
        self,
        line: usize,
        k: usize,
    ) -> Fragment<T::Format, RIGHT> {
        let (row, column) = if K_MAJOR { (line, k) } else { (k, line) };
        let start = self.address + (column / SLAB) as u32 * self.pitch + row as u32 * SIDE * LINE_BYTES;
        let within = (column % SLAB) as u32;
        let (first, step) = if K_MAJOR { (0, within) } else { (within * SIDE, 0) };
        // SAFETY: the tile is full while it can be named, and its callers keep within its shape.
        unsafe { Fragment::load(Tile::<_, K_MAJOR>::at(start), first, step) }
    }
}
