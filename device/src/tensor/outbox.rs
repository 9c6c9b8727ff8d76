//! A warpgroup's way out to a matrix, through the copy engine. Needs `sm_90`.

use super::format::pair;
use super::tile::swizzled;
use super::{Format, LINE_BYTES, Square, TensorMap, rank, shared_address, sync_warp, tma, wgmma};
use crate::pack;
use bytemuck::Pod;
use cuda_std::shared::dynamic_shared_mem;

/// Shared memory for two boxes, which take turns: one is written while the other is stored.
#[derive(Clone, Debug)]
pub struct Outbox {
    address: u32,
    next: u32,
}

const BOX_BYTES: u32 = wgmma::ROWS * LINE_BYTES;

impl Outbox {
    /// Its size in shared memory.
    pub const BYTES: u32 = 2 * BOX_BYTES;

    /// The outbox at this address, which is aligned as a tile.
    ///
    /// # Safety
    /// No other warpgroup may use its [`BYTES`](Self::BYTES) meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn at(address: u32) -> Self {
        Self { address, next: 0 }
    }

    /// All its memory, for another use while no store is on its way.
    #[inline(always)]
    pub(crate) fn memory<T>(&self) -> *mut T {
        dynamic_shared_mem::<u8>().wrapping_add((self.address - shared_address()) as usize).cast()
    }

    /// Puts neighbouring `values` in the next box, from `[row, column]`.
    ///
    /// # Safety
    /// They must lie within it, aligned for their size, in a place that no other thread writes.
    #[inline(always)]
    pub(crate) unsafe fn put<T: Pod, const N: usize>(&self, [row, column]: [u32; 2], values: [T; N]) {
        let offset = self.next + swizzled(row, column * size_of::<T>() as u32);
        // SAFETY: the caller vouches for the place, and the box's last store has been waited for.
        unsafe { pack::store(self.memory::<T>().byte_add(offset as usize), values) };
    }

    /// Starts storing the warpgroup's 64 rows of up to four `squares`, or with `turned` their transpose, as one of
    /// `map`'s boxes of 16-bit elements. All of its threads call this together.
    ///
    /// # Safety
    /// The box must have that shape, and be 64 wide. Call [`tma::wait_for_stores`] before the block exits.
    #[inline(always)]
    pub unsafe fn store<F: Format>(
        &mut self,
        squares: &[Square<f32>],
        turned: bool,
        map: &TensorMap,
        corner: [u32; 3],
    ) {
        let (buffer, rank) = (self.address + self.next, rank() % wgmma::THREADS);
        // Each eight lanes name the lines of one 8×8 quarter.
        let (row, column, line) = (rank / 32 * 16 + rank / 8 % 2 * 8, rank / 16 % 2 * 8, rank % 8);
        macro_rules! write {
            ($turn:literal, |$left:ident| $place:expr) => {
                for (index, square) in (0..).zip(squares) {
                    let ($left, [a, b, c, d]) = (index * 16, [0, 2, 4, 6].map(|i| pair::<F>(square[i], square[i + 1])));
                    ptx!(concat!("stmatrix.sync.aligned.m8n8.x4", $turn, ".shared.b16 [{}], {{{}, {}, {}, {}}};"),
                        in(reg32) buffer + $place, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d);
                }
            };
        }
        if turned {
            write!(".trans", |left| swizzled(column + line, 2 * row) + left * LINE_BYTES)
        } else {
            write!("", |left| swizzled(row + line, 2 * (left + column)))
        }
        // SAFETY: the box is full, and the caller vouches for the rest.
        unsafe { self.send(map, corner) };
    }

    /// Starts storing the box that the warpgroup has filled. The rules are those of [`store`](Self::store).
    #[inline(always)]
    pub(crate) unsafe fn send(&mut self, map: &TensorMap, corner: [u32; 3]) {
        let buffer = self.address + self.next;
        self.next ^= BOX_BYTES;
        tma::publish();
        // Once the last box has left, the next call may write in its place.
        tma::wait_for_stores::<0>();
        wgmma::sync();
        if rank().is_multiple_of(wgmma::THREADS) {
            // SAFETY: the whole warpgroup has written and published the box, and the wait above guards its next use.
            unsafe { map.store(corner, buffer) };
        }
        // The assembler uses uniform registers only where it can see that the warp is together again.
        sync_warp();
    }
}
