//! The loop of a reduction over segments.
//!
//! The elements and the segments' ends make one merged list, of which every warp takes an equal share (a merge path). So
//! neither one huge segment nor a million empty ones leaves the others waiting.

use super::bounds::{Bounds, Ends, check_order};
use super::chain::Chain;
use super::heads::Marks;
use super::plan::{Line, MAX_SHARE};
use super::strip::{MAX_TOTAL, Strip, Vectors, ballot, lane, own_memory, shuffle};
use super::tile::Cursor;
use super::{Operands, Pattern};
use crate::unroll;
use crate::warp::Source;
use core::array::from_fn;
use cuda_std::thread;

/// The most ends that a lane takes with one strip.
const ROUNDS: usize = 4;

/// What a warp has of the segment that it leaves unfinished.
#[derive(Clone, Copy)]
struct Open<T> {
    segment: usize,
    total: T,
}

/// # Safety
/// The plan and the launch must be the planner's for these operands, and `posts` as [`Chain::new`] asks.
#[inline(always)]
pub unsafe fn reduce_strips<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (line, strides): (&Line, &[i32; K]),
    posts: *mut P::Total,
) {
    if const { size_of::<P::Total>() > MAX_TOTAL } {
        return;
    }
    // SAFETY: the plan has segments, and the caller vouches for the posts.
    let (bounds, vectors) = (unsafe { Bounds::new(line) }, Vectors { origins, strides: *strides });
    let (count, first, last) = (bounds.count, bounds.get(0), bounds.get(bounds.count));
    let join = |earlier: Open<_>, later: Open<_>| {
        let goes_on = earlier.segment == later.segment;
        Open { total: if goes_on { P::combine(earlier.total, later.total) } else { later.total }, ..later }
    };
    // SAFETY: as above.
    let chain = unsafe { Chain::new(posts.cast(), line.tiles, Open { segment: 0, total: P::identity() }, join) };
    let tile = chain.join();
    check_order(first <= last && last <= line.greatest);
    assert!(count <= line.room, "there are more segments than the results have room for");

    // In the merged list, element `i` of segment `s` is at `i + s`.
    let warps = thread::block_dim_x() as usize / 32;
    let share = (last - first + count).div_ceil(thread::grid_dim_x() as usize * warps);
    let warp = tile as usize * warps + crate::tensor::uniform_warp() as usize;
    let [from, to] = [warp, warp + 1].map(|warp| (first + warp * share).min(last + count));
    let own = bounds.search(|segment| bounds.get(segment + 1).saturating_add(segment) >= from);
    let start = from.wrapping_sub(own);
    check_order(first <= start && start <= last);
    // The first strip may begin early, to be aligned.
    let base = (start & !31).max(first);
    let vectors = Vectors {
        origins: from_fn(|k| vectors.from(if P::Operands::SLOTS[k].role.writes() { own } else { base }).origins[k]),
        ..vectors
    };
    let [start, end, elements] = [start, to - own, last].map(|place| (place - base).min(2 * MAX_SHARE - 1) as u32);
    let share = Share { vectors, ends: bounds.ends(own), base, start, end, elements };
    let must_finish = if to == last + count { count - own } else { 0 };
    // SAFETY: the searches of two warps can leave a gap between their segments, which is found here, but never an overlap.
    unsafe {
        let (head, finished, tail) = share.fold::<P>(uniform);
        let before = chain.before(tile, Open { segment: own + finished as usize, total: tail });
        check_order(before.segment == own && finished as usize >= must_finish);
        if lane() == 0 && finished > 0 {
            vectors.write::<P>(0, P::combine(before.total, head), uniform);
        }
    }
}

/// A warp's part of the merged list. Its elements count from `base`, and its segments from the one that it starts in.
struct Share<'a, const K: usize> {
    vectors: Vectors<K>,
    ends: Ends<'a>,
    base: usize,
    start: u32,
    end: u32,
    /// Those that may be read.
    elements: u32,
}

impl<const K: usize> Share<'_, K> {
    /// Writes the results of the segments that lie within it. It gives what it has of its first segment, which only the
    /// first lane gets; how many it has finished; and what it has of the next.
    #[inline(always)]
    unsafe fn fold<P: Pattern>(self, uniform: P::Uniform) -> (P::Total, u32, P::Total) {
        let Self { vectors, ends, base, mut start, end, elements } = self;
        let (strip, items, len) = (Strip::<P>(own_memory(Strip::<P>::LEN)), Strip::<P>::ITEMS, Strip::<P>::LEN);
        let (mut segment, mut carry, mut head, mut most, mut is_ordered) =
            (0, P::identity(), P::identity(), 32 * ROUNDS as u32, true);
        loop {
            unroll(1);
            // Places count from the strip's beginning. The share stops at `stop`, less one for each end on the way.
            let (at, fence) = (start & !31, start % 32);
            let (stop, taken) = (end - segment - at, most.min(ends.count - segment));
            // All the loads go first, so that a strip waits for memory once.
            let own_ends = ends.of_lane::<ROUNDS>(segment, taken);
            // SAFETY: the vectors have those elements.
            let terms =
                unsafe { strip.terms(vectors.from(at as usize), elements.saturating_sub(at) as usize, uniform) };
            // Short segments take more instructions, and so leave fewer loads under way.
            if most > 32 && at + 2 * len <= elements {
                vectors.from((at + len) as usize).prefetch::<P>(len);
                ends.prefetch(segment + most, most);
            }
            // An end that lies before the strip is never reached, which the next warp then finds.
            let places = own_ends.map(|end| end.wrapping_sub(base + at as usize).min(len as usize) as u32);
            let mut finished = 0;
            for (round, place) in (0..).zip(places) {
                unroll(0);
                if finished == 32 * round {
                    finished += ballot((place < len) & (place + 32 * round + lane() < stop)).trailing_ones();
                }
            }
            let finished = finished.min(taken);
            most = if finished >= 24 { 32 * ROUNDS as u32 } else { 32 };
            if finished == 0 && fence == 0 && stop >= len {
                // SAFETY: the terms have been made.
                (carry, start) = (P::combine(carry, unsafe { Strip::<P>::total(terms) }), at + len);
                continue;
            }

            // The head at the fence shuts out what lies before it, and the carry is added apart.
            let (marks, mut begin) = (Marks::new(items, fence), fence);
            for (round, place) in (0..).zip(places) {
                unroll(0);
                if 32 * round < finished {
                    marks.add(32 * round + lane() < finished, place);
                }
            }
            // SAFETY: every place is within the strip, and each of those segments is this warp's alone.
            let next_carry = unsafe {
                let next_carry = strip.scan::<true>(terms, marks.finish(), P::identity(), |[reaching, ..]| reaching);
                for (round, place) in (0..).zip(places) {
                    unroll(0);
                    if 32 * round < finished {
                        let (number, below) = (32 * round + lane(), shuffle(place, Source::Up(1)));
                        let own_begin = if lane() == 0 { begin } else { below };
                        if number < finished {
                            is_ordered &= own_begin <= place;
                            let total = if own_begin < place { strip.get(place) } else { P::identity() };
                            let total = if number == 0 { P::combine(carry, total) } else { total };
                            if round == 0 && segment + number == 0 {
                                head = total
                            } else {
                                vectors.write::<P>((segment + number) as i32, total, uniform)
                            }
                        }
                        begin = shuffle(place, Source::Lane((finished - 32 * round).min(32) - 1));
                    }
                }
                next_carry
            };
            (carry, segment) = (if finished > 0 { P::identity() } else { carry }, segment + finished);
            if finished == taken && segment < ends.count {
                start = at + begin;
            } else if stop - finished < len {
                check_order(is_ordered);
                // SAFETY: it is within the strip.
                let rest = if begin < stop - finished { unsafe { strip.get(stop - finished) } } else { P::identity() };
                return (head, segment, P::combine(carry, rest));
            } else {
                (carry, start) = (P::combine(carry, next_carry), at + len);
            }
        }
    }
}
