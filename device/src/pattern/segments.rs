//! The loop of a reduction over segments.
//!
//! The elements and the segments' ends make one merged list, of which every warp takes an equal share (a merge path). So
//! neither one huge segment nor a million empty ones leaves the others waiting.

use super::Pattern;
use super::bounds::{Bounds, check_order, heads};
use super::chain::Chain;
use super::plan::Line;
use super::strip::{MAX_TOTAL, Strip, Vectors, lane, own_memory};
use super::tile::Cursor;
use crate::grid::Stride;
use crate::unroll;
use cuda_std::thread;

/// What a warp has of the segment that it leaves unfinished.
#[derive(Clone, Copy)]
struct Open<T> {
    segment: usize,
    total: T,
}

/// # Safety
/// The plan and the launch must be the planner's for these operands, and `posts` as [`Chain::join`] asks.
#[inline(always)]
pub unsafe fn reduce_strips<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (line, strides): (&Line, &[i32; K]),
    posts: *mut P::Total,
) {
    if const { size_of::<P::Total>() <= MAX_TOTAL } {
        // SAFETY: the caller's promise is the same.
        unsafe { reduce::<P, K>(uniform, Vectors { origins, strides: *strides }, line, Chain::join(posts.cast())) }
    }
}

#[inline(always)]
unsafe fn reduce<P: Pattern, const K: usize>(uniform: P::Uniform, vectors: Vectors<K>, line: &Line, chain: Chain) {
    // SAFETY: the plan has segments.
    let (bounds, strip, len) =
        (unsafe { Bounds::new(line) }, Strip::<P>(own_memory(Strip::<P>::LEN)), Strip::<P>::LEN as usize);
    let (count, first, last) = (bounds.count, bounds.get(0), bounds.get(bounds.count));
    check_order(first <= last && last <= line.len);
    assert!(count <= line.room, "there are more segments than the results have room for");

    // In the merged list, element `i` of segment `s` is at `i + s`.
    let warps = thread::block_dim_x() as usize / 32;
    let share = (last - first + count).div_ceil(thread::grid_dim_x() as usize * warps);
    let warp = chain.tile as usize * warps + thread::thread_idx_x() as usize / 32;
    let [from, to] = [warp, warp + 1].map(|warp| (first + warp * share).min(last + count));
    let own = bounds.search(|segment| bounds.get(segment + 1).saturating_add(segment) >= from);
    let start = from.wrapping_sub(own);
    check_order(first <= start && start <= last);
    let end_in_share = |segment: usize| {
        let end = bounds.get(segment + 1);
        if segment < count && end < to.saturating_sub(segment) { end } else { usize::MAX }
    };

    let (mut segment, mut at, mut carry, mut head) = (own, (start & !31).max(first), P::identity(), P::identity());
    // The first strip starts early, to be aligned, and a head shuts out what is not the share's.
    let mut fence = 1u32.unbounded_shl(((start - at) as u32).wrapping_sub(lane() * Strip::<P>::ITEMS));
    fence &= (1 << Strip::<P>::ITEMS) - 1;
    // SAFETY: elements are read only below `last`, and the strip only within its length. The searches of two warps can
    // leave a gap between their segments, which is found at the end, but never an overlap.
    unsafe {
        let total_to = |segment: usize, end: usize, at: usize| {
            let (begin, place) = (bounds.get(segment), end.wrapping_sub(at));
            check_order(begin <= end && place < len);
            if begin.max(start) < end { strip.get(place as u32) } else { P::identity() }
        };
        let tail = loop {
            unroll(1);
            let next = at + line.ahead as usize * len;
            if lane() == 0 && line.ahead > 0 {
                vectors.from(next).prefetch::<P>(to.saturating_sub(segment).min(last).saturating_sub(next).min(len));
            }
            if at < last {
                strip.fill(vectors.from(at), last - at, uniform);
            } else {
                strip.clear();
            }
            let (marks, after) = heads((at, Strip::<P>::ITEMS), segment, end_in_share, |next, _| next);
            if lane() == 0 && line.ahead > 0 && after > segment + 16 {
                bounds.prefetch(after, 2 * (after - segment).min(len));
            }
            carry = strip.scan(marks | core::mem::take(&mut fence), carry, |[reaching, ..]| reaching);
            for finished in Stride::new(segment + lane() as usize, after, 32) {
                unroll(1);
                let total = total_to(finished, bounds.get(finished + 1), at);
                if finished == own { head = total } else { vectors.from(finished).write::<P>(0, total, uniform) }
            }
            segment = after;
            if to - segment < at + len {
                break Open { segment, total: total_to(segment, to - segment, at) };
            }
            at += len;
        };
        let before = chain.before(tail, Open { segment: 0, total: P::identity() }, |earlier, later| {
            let goes_on = earlier.segment == later.segment;
            Open { total: if goes_on { P::combine(earlier.total, later.total) } else { later.total }, ..later }
        });
        check_order(before.segment == own);
        if lane() == 0 && segment > own {
            vectors.from(own).write::<P>(0, P::combine(before.total, head), uniform);
        }
    }
}
