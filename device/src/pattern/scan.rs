//! The loop of a scan along packed rows or within segments, which reads memory once and writes it once.
//!
//! Each warp scans its strips and leaves them in shared memory. It then learns what came before them, and adds that on
//! their way out.

use super::Pattern;
use super::chain::{Chain, RELAYS};
use super::heads::Heads;
use super::plan::Line;
use super::strip::{Headed, MAX_TOTAL, Strip, Vectors, ballot, each, lane, own_memory, shuffle};
use super::tile::{Cursor, every};
use crate::unroll;
use crate::warp::Source;
use cuda_std::thread;

/// # Safety
/// The plan and the launch must be the planner's for these operands, and `posts` as [`Chain::new`] asks.
#[inline(always)]
pub unsafe fn scan_strips<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (line, strides): (&Line, &[i32; K]),
    posts: *mut P::Total,
) {
    const { assert!(size_of::<P::Total>() <= MAX_TOTAL, "the total of a scan has at most 64 bytes") };
    let (vectors, items, len) = (Vectors { origins, strides: *strides }, Strip::<P>::ITEMS, Strip::<P>::LEN);
    let shares = Shares { line, most: line.strips * len };
    let strips = |room: u32| Strip::<P>(own_memory(2 * shares.most)).moved(room * shares.most);
    // SAFETY: the plan is the planner's.
    unsafe { Heads::check(line) };

    // It keeps the place of the warp's first head, which is as far as the carry reaches.
    let start = |tile: u32, room: u32| {
        let (first, count) = shares.own(tile);
        // SAFETY: as above.
        let mut restarts = unsafe { Heads::new(line, first, items) };
        let (mut total, mut open) = (P::identity(), u32::MAX);
        for place in every(0, len, count) {
            unroll(1);
            let (heads, strip) = (restarts.next(first + place as usize, items), strips(room).moved(place));
            let (lanes, keep) =
                (ballot(heads != 0), |[_, start, sum]: [_; 3]| if line.exclusive != 0 { start } else { sum });
            // SAFETY: the warp has that many elements, and room for them.
            unsafe {
                let terms = strip.terms(vectors.from(first + place as usize), (count - place) as usize, uniform);
                if lanes == 0 {
                    total = strip.scan::<false>(terms, 0, total, keep);
                } else {
                    let within = shuffle(heads, Source::Lane(lanes.trailing_zeros())).trailing_zeros();
                    open = open.min(place + lanes.trailing_zeros() * items + within);
                    total = strip.scan::<true>(terms, heads, total, keep);
                }
            }
        }
        (Headed { total, heads: (open != u32::MAX).into() }, open)
    };
    let finish = |tile: u32, room: u32, before: Headed<_>, open: u32| {
        let ((first, count), mut place) = (shares.own(tile), 0);
        let (vectors, with_carry) =
            (vectors.from(first), |total, is_open| if is_open { P::combine(before.total, total) } else { total });
        // SAFETY: each element is one lane's, and its strip has been scanned.
        unsafe {
            while let Some(packed) = vectors.packed::<P>(true).filter(|_| place + len <= count) {
                unroll(1);
                let own = crate::tensor::afresh(place + lane());
                let (strip, open) = (strips(room).moved(own), open.saturating_sub(own));
                let totals = each(items, |item| with_carry(strip.get(32 * item), 32 * item < open));
                each(items, |item| {
                    packed.from(own as usize).write::<P>(32 * item as i32, totals[item as usize].assume_init(), uniform)
                });
                place += len;
            }
            for place in every(place + lane(), 32, count) {
                unroll(1);
                vectors.write::<P>(place as i32, with_carry(strips(room).get(place), place < open), uniform);
            }
        }
    };
    // SAFETY: the caller vouches for the posts.
    unsafe {
        let chain = Chain::new(posts.cast(), line.tiles, Headed { total: P::identity(), heads: 0 }, Headed::then::<P>);
        chain.relay(start, finish);
    }
}

/// How a tile is divided: each warp that is no relay has at `most` so many elements.
#[derive(Clone, Copy)]
pub(super) struct Shares<'a> {
    pub line: &'a Line,
    pub most: u32,
}

impl Shares<'_> {
    /// The first of this warp's elements, and how many it has.
    #[inline(always)]
    pub fn own(self, tile: u32) -> (usize, u32) {
        let first = tile as usize * self.tile() as usize + (thread::thread_idx_x() / 32 * self.most) as usize;
        (first, self.line.len.saturating_sub(first).min(self.most as usize) as u32)
    }

    #[inline(always)]
    fn tile(self) -> u32 {
        (thread::block_dim_x() / 32 - RELAYS) * self.most
    }
}
