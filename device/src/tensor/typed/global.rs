//! Tiles that threads move to and from global memory themselves. Needs `sm_80`.

use super::{Half, SIDE, SharedTile, Sums};
use crate::matrix::Layout;
use crate::tensor::{Tile, afresh, copy, lane, sync_warp};
use crate::warp::{Source, shuffle_lanes};
use crate::{block, pack, unroll};
use core::marker::PhantomData;

/// A row-major matrix in global memory, `COLUMNS` squares wide.
#[derive(Clone, Copy, Debug)]
pub struct GlobalMatrix<T, const COLUMNS: usize> {
    start: *mut T,
    layout: Layout,
}

impl<T: Half, const COLUMNS: usize> GlobalMatrix<T, COLUMNS> {
    /// So many `rows` from `start`, which lie `stride` elements apart.
    ///
    /// # Safety
    /// They must exist, each aligned to 16 bytes. A row that one warp stores, no other may load or store.
    #[inline(always)]
    pub unsafe fn new(start: *const T, rows: u32, stride: usize) -> Self {
        let layout = Layout { rows: rows as usize, columns: COLUMNS * SIDE as usize, stride };
        Self { start: start.cast_mut(), layout }
    }
}

impl<const COLUMNS: usize> Sums<f32, COLUMNS> {
    /// Rounds them and stores them from row `top` on, as far as the matrix has rows.
    #[inline(always)]
    pub fn store<T: Half>(&self, to: GlobalMatrix<T, COLUMNS>, top: u32) {
        let (squares, is_odd) = (self.narrow::<T>().0, lane() % 2 == 1);
        for half in 0..2 {
            let row = top as usize + lane() as usize / 4 + 8 * half;
            let first = to.start.wrapping_add(to.layout.offset(row, (lane() % 2 * 8 + lane() / 2 % 2 * 4) as usize));
            for (index, words) in squares.iter().map(|square| square.0).enumerate() {
                unroll(0);
                // Neighbours trade a word, so that a row's four lanes fill a sector of memory with one store.
                let (left, right) = (words[half], words[2 + half]);
                let traded = shuffle_lanes::<u32, 32>(u32::MAX, if is_odd { left } else { right }, Source::Xor(1));
                if row < to.layout.rows {
                    let words = if is_odd { [traded, right] } else { [left, traded] };
                    // SAFETY: the row exists and is this warp's, and each lane has its own aligned place in it.
                    unsafe { pack::store(first.add(index * SIDE as usize).cast(), words) };
                }
            }
        }
        // The assembler uses uniform registers only where it can see that the warp is together again.
        sync_warp();
    }
}

/// Shared memory for one tile, which a whole block fills and waits for together.
#[derive(Debug)]
pub struct Landing<T, const ROWS: usize, const COLUMNS: usize> {
    address: u32,
    threads: u32,
    element: PhantomData<T>,
}

impl<T: Half, const ROWS: usize, const COLUMNS: usize> Landing<T, ROWS, COLUMNS> {
    /// The landing at this address, for a block of so many `threads`.
    ///
    /// # Safety
    /// The address must be aligned as a tile, and [`SharedTile::BYTES`] from there serve for nothing else. The threads
    /// must divide 128 times `ROWS`.
    #[inline(always)]
    pub unsafe fn at(address: u32, threads: u32) -> Self {
        Self { address, threads, element: PhantomData }
    }

    /// Once all warps are done with its last tile, starts filling it from row `top` on. Missing rows become zeros.
    #[inline(always)]
    pub fn load(&mut self, from: GlobalMatrix<T, COLUMNS>, top: u32) {
        block::sync();
        let layout = Layout { stride: afresh(from.layout.stride), ..from.layout };
        for (column, slab) in SharedTile::<T, ROWS, COLUMNS>::at(self.address).slabs() {
            let (to, from) = (Tile::<T::Format, true>::at(slab), (from.start.cast_const().cast(), layout));
            // SAFETY: the matrix exists, and nothing reads the tile between the barriers.
            unsafe { copy::fill(to, from, (top, column), (ROWS as u32 * SIDE, self.threads)) };
        }
        copy::commit();
    }

    /// Waits for all the block's loads, and gives this one's tile.
    #[inline(always)]
    pub fn wait(&self) -> SharedTile<'_, T, ROWS, COLUMNS> {
        copy::wait::<0>();
        block::sync();
        SharedTile::at(afresh(self.address))
    }
}
