//! Passing totals from each warp of a grid to all the later ones, within one launch.
//!
//! Tiles form a tree of 32 branches. Each tile posts its total, and the last of any 32 nodes posts theirs. What comes
//! before a tile is then its earlier siblings at every level, which one warp for each level reads at once. So the
//! grouping of a fold depends on the tile's number and never on timing, as it would in a decoupled look-back.

use super::operands::Loose;
use super::strip::{from_words, lane, scan_lanes, sync_lanes, word_of};
use super::tile::every;
use crate::atomic::{self, Atomic};
use crate::tensor::uniform_warp;
use crate::{block, shared, unroll};
use cuda_std::thread;

/// The bits of a tile's number that one level of the tree takes.
const LEVEL_BITS: u32 = 5;
const MAX_LEVELS: usize = 5;
/// The most blocks in a chain.
pub const MAX_TILES: usize = 1 << (LEVEL_BITS as usize * MAX_LEVELS);

/// The 64-bit words that a grid of so many `tiles` needs for totals of so many `bytes`.
pub const fn post_words(tiles: usize, bytes: usize) -> usize {
    1 + 2 * tiles * bytes.div_ceil(4)
}

/// The warps of a block that [`Chain::relay`] keeps for itself. They are the last.
pub const RELAYS: u32 = 3;

/// The tiles of a launch, whose totals are `T`s. Every block must be of whole warps along x.
///
/// Blocks take their tiles by tickets. Every earlier tile is then held by a running block, so no wait can deadlock.
#[derive(Clone, Copy)]
pub(super) struct Chain<T, F> {
    /// A counter for the tickets, and then the posts. Each of those has 32 bits of a total beside a flag, so that the two
    /// arrive together with no fence.
    words: *mut u64,
    tiles: u32,
    identity: T,
    combine: F,
}

/// In shared memory: the total of each warp of a tile, and what comes before it at each level.
type Totals<T> = [Loose<T>; 32 + MAX_LEVELS];

impl<T: Copy, F: Fn(T, T) -> T + Copy> Chain<T, F> {
    /// # Safety
    /// Unless there is only one tile, there must be [`post_words`] zeros.
    #[inline(always)]
    pub unsafe fn new(words: *mut u64, tiles: u32, identity: T, combine: F) -> Self {
        Self { words, tiles, identity, combine }
    }

    /// Gives the block its first tile.
    #[inline(always)]
    pub fn join(self) -> u32 {
        let ticket = shared![u32; 1];
        if thread::thread_idx_x() == 0 {
            ticket.set(0, self.take_ticket());
        }
        block::sync();
        ticket.get(0)
    }

    /// For a grid with a block for each tile: the fold, in order, of what all the earlier warps pass as their `total`.
    ///
    /// # Safety
    /// Every thread of every block must call it once.
    #[inline(always)]
    pub unsafe fn before(self, tile: u32, total: T) -> T {
        let (totals, warps) = (shared![u8; size_of::<Totals<T>>()].as_ptr().cast(), thread::block_dim_x() / 32);
        // SAFETY: barriers part the three steps.
        unsafe {
            Self::leave(totals, total);
            block::sync();
            self.resolve((tile, totals, warps), uniform_warp(), warps);
            block::sync();
            self.prefix(tile, totals)
        }
    }

    /// Has the block take tile after tile, with two under way in rooms 0 and 1, so that it seldom waits for another block.
    ///
    /// Each warp but the [`RELAYS`] calls `start` with a tile and a room, which gives its total and something to keep.
    /// While the relays find what comes before that tile, it finishes the one before and starts the one after. `finish`
    /// gets the tile, the room, that fold and what was kept.
    ///
    /// # Safety
    /// Every thread of every block must call it once.
    #[inline(always)]
    pub unsafe fn relay<S: Copy + Default>(self, start: impl Fn(u32, u32) -> (T, S), finish: impl Fn(u32, u32, T, S)) {
        // A tile's totals are written while those of the tile two before it may still be read.
        let (totals, tickets) = (shared![u8; 3 * size_of::<Totals<T>>()].as_ptr().cast::<Totals<T>>(), shared![u32; 2]);
        let expect = |tile: u32| {
            // The stream of elements has pushed the posts out of the cache, and a miss would hold up every later tile.
            (0..3).for_each(|level| crate::prefetch::line(self.place(level, tile >> (LEVEL_BITS * level)).cast()));
        };
        let (warp, workers) = (thread::thread_idx_x() / 32, thread::block_dim_x() / 32 - RELAYS);
        if thread::thread_idx_x() == 32 * workers {
            expect(thread::block_idx_x());
        }
        let (mut tiles, mut kept) = ([self.join(), u32::MAX, u32::MAX], [S::default(); 2]);
        let (mut room, mut slots) = (0, [0, 1, 2]);
        loop {
            unroll(1);
            let ([new, waiting, old], totals) = (tiles, slots.map(|slot| totals.wrapping_add(slot)));
            // SAFETY: each tile's totals are left, resolved and read in three turns, with a barrier after each.
            unsafe {
                if warp < workers {
                    if old < self.tiles {
                        finish(old, room, self.prefix(old, totals[2]), kept[1]);
                    }
                    kept[1] = kept[0];
                    if new < self.tiles {
                        let total;
                        (total, kept[0]) = start(new, room);
                        Self::leave(totals[0], total);
                    }
                } else {
                    if waiting < self.tiles {
                        self.resolve((waiting, totals[1], workers), warp - workers, RELAYS);
                    }
                    if thread::thread_idx_x() + 1 == thread::block_dim_x() {
                        let has_more = new < self.tiles && thread::grid_dim_x() < self.tiles;
                        let next = if has_more { self.take_ticket() } else { u32::MAX };
                        tickets.set(room as usize, next);
                        (next < self.tiles).then(|| expect(next));
                    }
                }
            }
            if new.min(waiting) >= self.tiles {
                return;
            }
            block::sync();
            (tiles, slots) = ([tickets.get(room as usize), new, waiting], [slots[2], slots[0], slots[1]]);
            room ^= 1;
        }
    }

    #[inline(always)]
    fn take_ticket(self) -> u32 {
        // SAFETY: the first word is the counter.
        if self.tiles > 1 { unsafe { u32::add_global(self.words.cast(), 1) } } else { 0 }
    }

    #[inline(always)]
    unsafe fn leave(totals: *mut Totals<T>, total: T) {
        if lane() == 0 {
            // SAFETY: each warp has its slot.
            unsafe { (*totals.cast::<Loose<T>>().add(thread::thread_idx_x() as usize / 32)).0 = total };
        }
    }

    /// Posts the total of a tile's `warps`, and finds what comes before it. So many `helpers` share the levels.
    #[inline(always)]
    unsafe fn resolve(self, (tile, totals, warps): (u32, *mut Totals<T>, u32), helper: u32, helpers: u32) {
        let (totals, levels) =
            (totals.cast::<Loose<T>>(), (u32::BITS - (self.tiles - 1).leading_zeros()).div_ceil(LEVEL_BITS));
        // SAFETY: each slot has one writer. A node is posted by a tile no later than the one that waits for it.
        unsafe {
            if helper == 0 {
                let through = scan_lanes((*totals.add(lane().min(warps - 1) as usize)).0, self.combine);
                if levels > 0 && lane() == warps - 1 {
                    self.post(0, tile, through);
                }
                sync_lanes();
                (*totals.add(lane() as usize)).0 = through;
            }
            for level in every(helper, helpers, levels) {
                unroll(1);
                let (node, is_last) =
                    (tile >> (LEVEL_BITS * level), (tile + 1).trailing_zeros() >= LEVEL_BITS * (level + 1));
                let is_needed = lane() < node % 32 + u32::from(is_last);
                let through = if is_needed { self.wait(level, node / 32 * 32 + lane()) } else { self.identity };
                let through = scan_lanes(through, self.combine);
                if is_last && lane() == 31 {
                    self.post(level + 1, node / 32, through);
                }
                if lane() + 1 == node % 32 {
                    (*totals.add(32 + level as usize)).0 = through;
                }
            }
        }
    }

    /// What comes before this warp, in a tile that has been resolved.
    #[inline(always)]
    unsafe fn prefix(self, tile: u32, totals: *mut Totals<T>) -> T {
        // SAFETY: the caller vouches for the totals.
        let (mut before, total) = (self.identity, |slot: usize| unsafe { (*totals.cast::<Loose<T>>().add(slot)).0 });
        for level in (0..MAX_LEVELS).rev() {
            unroll(0);
            if !(tile >> (LEVEL_BITS * level as u32)).is_multiple_of(32) {
                before = (self.combine)(before, total(32 + level));
            }
        }
        (thread::thread_idx_x() as usize / 32).checked_sub(1).map_or(before, |warp| (self.combine)(before, total(warp)))
    }

    /// Each level has half the room of the one below.
    #[inline(always)]
    fn place(self, level: u32, node: u32) -> *mut u64 {
        let room = 2 * self.tiles;
        self.words.wrapping_add(1 + (room - (room >> level) + node) as usize * size_of::<T>().div_ceil(4))
    }

    #[inline(always)]
    unsafe fn post(self, level: u32, node: u32, total: T) {
        // With the flag in a register, the simulator takes a post for written even if its other half is padding.
        let (place, flag) = (self.place(level, node), crate::tensor::afresh(1u64 << 32));
        for word in 0..size_of::<T>().div_ceil(4) {
            unroll(0);
            // SAFETY: every node has its words.
            unsafe { atomic::store(place.add(word), flag | u64::from(word_of(total, word))) };
        }
    }

    #[inline(always)]
    unsafe fn wait(self, level: u32, node: u32) -> T {
        loop {
            let mut is_posted = true;
            let total = from_words(|word| {
                // SAFETY: every node has its words.
                let post = unsafe { atomic::load(self.place(level, node).add(word)) };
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
