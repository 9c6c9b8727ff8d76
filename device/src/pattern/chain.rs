//! Passing totals from each warp of a grid to all the later ones, within one launch.
//!
//! Tiles form a tree of 32 branches. Each tile posts its total, and the last of any 32 nodes posts theirs. What comes
//! before a tile is then its earlier siblings at every level, which one warp for each level reads at once. So the
//! grouping of a fold depends on the tile's number and never on timing, as it would in a decoupled look-back.

use super::strip::{from_words, scan_lanes, shuffle, word_of};
use crate::atomic::{self, Atomic};
use crate::warp::Source;
use crate::{block, shared, unroll};
use cuda_std::thread;

/// The bits of a tile's number that one level of the tree takes.
const LEVEL_BITS: u32 = 5;
const MAX_LEVELS: usize = 7;

/// The 64-bit words that a grid of so many `tiles` needs for totals of so many `bytes`.
pub const fn post_words(tiles: usize, bytes: usize) -> usize {
    1 + 2 * tiles * bytes.div_ceil(4)
}

/// A block's place in the order.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    /// Each word holds 32 bits of a total beside a flag, so that the two arrive together with no fence.
    posts: *mut u64,
    pub tile: u32,
}

impl Chain {
    /// Takes the next tile. Every earlier one is then held by a running block, so no wait for it can deadlock.
    ///
    /// # Safety
    /// The blocks must be whole warps along x. Unless there is only one, `posts` must be [`post_words`] zeros.
    #[inline(always)]
    pub unsafe fn join(posts: *mut u64) -> Self {
        let ticket = shared![u32; 1];
        if thread::thread_idx_x() == 0 {
            // SAFETY: the first word is the counter.
            ticket.set(0, if thread::grid_dim_x() > 1 { unsafe { u32::add_global(posts.cast(), 1) } } else { 0 });
        }
        block::sync();
        Self { posts: posts.wrapping_add(1), tile: ticket.get(0) }
    }

    /// Gives the fold, in order, of what all the earlier warps of the grid have passed as their `total`.
    ///
    /// # Safety
    /// Every thread of every block must call it once.
    #[inline(always)]
    pub unsafe fn before<T: Copy>(self, total: T, identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
        let totals = shared![u8; (32 + MAX_LEVELS) * size_of::<T>()].as_ptr().cast::<super::operands::Loose<T>>();
        let (lane, warp, warps) =
            (thread::thread_idx_x() % 32, thread::thread_idx_x() / 32, thread::block_dim_x() / 32);
        let levels = (u32::BITS - (thread::grid_dim_x() - 1).leading_zeros()).div_ceil(LEVEL_BITS);
        // SAFETY: each warp and each level has its slot, with a barrier between the write and the reads. A node is
        // posted by a tile no later than the one that waits for it.
        unsafe {
            if lane == 0 {
                (*totals.add(warp as usize)).0 = total;
            }
            block::sync();
            let through = scan_lanes((*totals.add(lane.min(warps - 1) as usize)).0, combine);
            if levels > 0 && warp == 0 && lane == warps - 1 {
                self.post(0, through);
            }
            for level in super::tile::every(warp, warps, levels) {
                unroll(1);
                let node = self.tile >> (LEVEL_BITS * level);
                let is_last = (self.tile + 1).trailing_zeros() >= LEVEL_BITS * (level + 1);
                let is_needed = lane < node % 32 + u32::from(is_last);
                let through = if is_needed { self.wait(level, node / 32 * 32 + lane) } else { identity };
                let through = scan_lanes(through, combine);
                if is_last && lane == 31 {
                    self.post(level + 1, through);
                }
                if lane + 1 == node % 32 {
                    (*totals.add(32 + level as usize)).0 = through;
                }
            }
            let earlier_warps = shuffle(through, Source::Lane(warp.wrapping_sub(1)));
            block::sync();
            let mut before = identity;
            for level in (0..levels).rev() {
                unroll(1);
                if !(self.tile >> (LEVEL_BITS * level)).is_multiple_of(32) {
                    before = combine(before, (*totals.add(32 + level as usize)).0);
                }
            }
            if warp > 0 { combine(before, earlier_warps) } else { before }
        }
    }

    /// Each level has half the room of the one below.
    #[inline(always)]
    fn place<T>(self, level: u32, node: u32) -> *mut u64 {
        let room = 2 * thread::grid_dim_x();
        self.posts.wrapping_add((room - (room >> level) + node) as usize * size_of::<T>().div_ceil(4))
    }

    /// Posts the total of this tile's node at that level.
    #[inline(always)]
    unsafe fn post<T: Copy>(self, level: u32, total: T) {
        let place = self.place::<T>(level, self.tile.unbounded_shr(LEVEL_BITS * level));
        for word in 0..size_of::<T>().div_ceil(4) {
            unroll(0);
            // SAFETY: every node has its words.
            unsafe { atomic::store(place.add(word), 1 << 32 | u64::from(word_of(total, word))) };
        }
    }

    #[inline(always)]
    unsafe fn wait<T: Copy>(self, level: u32, node: u32) -> T {
        loop {
            let mut is_posted = true;
            let total = from_words(|word| {
                // SAFETY: every node has its words.
                let post = unsafe { atomic::load(self.place::<T>(level, node).add(word)) };
                is_posted &= post >> 32 != 0;
                post as u32
            });
            if is_posted {
                // SAFETY: they are all the words of a `T`.
                return unsafe { total.assume_init() }.0;
            }
        }
    }
}
