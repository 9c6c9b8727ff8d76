//! The loop of a scan along packed rows or within segments, which reads memory once and writes it once.
//!
//! Each warp scans its strips and leaves them in shared memory. It then learns what came before them, and adds that on
//! their way out.

use super::Pattern;
use super::bounds::{Bounds, check_order, heads};
use super::chain::Chain;
use super::plan::Line;
use super::strip::{Headed, MAX_TOTAL, Strip, Vectors, ballot, each, lane, own_memory, shuffle};
use super::tile::{Cursor, times};
use crate::warp::Source;
use crate::{grid, unroll};
use cuda_std::thread;

/// # Safety
/// The plan and the launch must be the planner's for these operands, and `posts` as [`Chain::join`] asks.
#[inline(always)]
pub unsafe fn scan_strips<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (line, strides): (&Line, &[i32; K]),
    posts: *mut P::Total,
) {
    const { assert!(size_of::<P::Total>() <= MAX_TOTAL, "the total of a scan has at most 64 bytes") };
    let (vectors, items, len) = (Vectors { origins, strides: *strides }, Strip::<P>::ITEMS, Strip::<P>::LEN);
    // SAFETY: the caller vouches for the posts.
    let (chain, first, count) = unsafe { share::<P, K>(vectors, line, len, posts.cast()) };
    let (vectors, room) = (vectors.from(first), Strip::<P>(own_memory(line.strips * len)));

    // SAFETY: the plan has segments if it has a list.
    let mut restarts =
        if line.list == 0 { Restarts::rows(line, first, items) } else { unsafe { Restarts::segments(line, first) } };
    // The carry reaches only the elements before the warp's first head.
    let (mut total, mut open, mut place) = (P::identity(), u32::MAX, 0);
    for () in times(count.div_ceil(len)) {
        unroll(1);
        let heads = restarts.next(line, first + place as usize, items);
        let lanes = ballot(heads != 0);
        let within = shuffle(heads, Source::Lane(lanes.trailing_zeros())).trailing_zeros();
        open = if lanes != 0 { open.min(place + lanes.trailing_zeros() * items + within) } else { open };
        // SAFETY: the warp has that many elements, and room for them.
        unsafe {
            room.moved(place).fill(vectors.from(place as usize), (count - place) as usize, uniform);
            total =
                room.moved(place).scan(heads, total, |[_, start, sum]| if line.exclusive != 0 { start } else { sum });
        }
        place += len;
    }
    let (mine, none) = (Headed { total, heads: (open != u32::MAX).into() }, Headed { total: P::identity(), heads: 0 });
    // SAFETY: every thread comes here once.
    let before = unsafe { chain.before(mine, none, Headed::then::<P>) }.total;
    for place in super::tile::every(0, len, count) {
        unroll(1);
        let (own, strip) = (vectors.from(place as usize).of_lane(len).0, room.moved(place + lane()));
        let [open, left] = [open, count].map(|end| end.saturating_sub(place + lane()));
        each(items, |item| {
            // SAFETY: each element is one lane's, and its strip is full.
            unsafe {
                let total = strip.get(32 * item);
                let total = if 32 * item < open { P::combine(before, total) } else { total };
                if 32 * item < left {
                    own.write::<P>(item as i32, total, uniform);
                }
            }
        });
    }
}

/// Joins the chain, and gives this warp's first element and how many it has, in strips of `len`.
#[inline(always)]
pub(super) unsafe fn share<P: Pattern, const K: usize>(
    vectors: Vectors<K>,
    line: &Line,
    len: u32,
    posts: *mut u64,
) -> (Chain, usize, u32) {
    let (warp, warps, most) = (thread::thread_idx_x() / 32, thread::block_dim_x() / 32, (line.strips * len) as usize);
    let of_tile = |tile: u32| {
        let first = (tile as usize * warps as usize + warp as usize) * most;
        (first, line.len.saturating_sub(first).min(most))
    };
    // Memory then works for a later tile while this one waits for the earlier.
    if lane() == 0 && line.ahead > 0 {
        let (first, count) = of_tile(thread::block_idx_x() + line.ahead - 1);
        vectors.from(first).prefetch::<P>(count);
    }
    // SAFETY: the caller vouches for the posts.
    let chain = unsafe { Chain::join(posts) };
    let (first, count) = of_tile(chain.tile);
    (chain, first, count as u32)
}

/// Finds the heads of one strip after another.
enum Restarts<'a> {
    /// How far the next row starts from this lane's run.
    Rows(usize),
    /// With the number of the next bound.
    Segments(Bounds<'a>, usize),
}

impl<'a> Restarts<'a> {
    #[inline(always)]
    fn rows(line: &Line, first: usize, items: u32) -> Self {
        let own = first + (lane() * items) as usize;
        Self::Rows(if own > 0 && own <= line.row { line.row - own } else { own.next_multiple_of(line.row) - own })
    }

    #[inline(always)]
    unsafe fn segments(line: &'a Line, first: usize) -> Self {
        // SAFETY: the caller's promise is the same.
        let bounds = unsafe { Bounds::new(line) };
        for index in grid::indices(bounds.count + 1) {
            unroll(1);
            check_order(bounds.get(index) <= bounds.get(index + 1));
        }
        Self::Segments(bounds, Self::first_from(bounds, first))
    }

    #[inline(always)]
    fn first_from(bounds: Bounds, place: usize) -> usize {
        let found = bounds.search(|index| bounds.get(index) >= place);
        found + usize::from(bounds.get(found) < place)
    }

    #[inline(always)]
    fn next(&mut self, line: &Line, first: usize, items: u32) -> u32 {
        match self {
            Self::Rows(away) => {
                let heads = if *away < items as usize { line.row_heads << *away & ((1 << items) - 1) } else { 0 };
                *away = away.checked_sub(line.row_step).unwrap_or(*away + line.row - line.row_step);
                heads
            }
            Self::Segments(bounds, next) => {
                let bound = |index| if index <= bounds.count { bounds.get(index) } else { usize::MAX };
                let skip = |next: usize, place: usize| {
                    let is_alike = ballot(place != shuffle(place, Source::Lane(0))) == 0;
                    if is_alike { next.max(Self::first_from(*bounds, place + 1)) } else { next }
                };
                let marks;
                (marks, *next) = heads((first, items), *next, bound, skip);
                marks
            }
        }
    }
}
