//! The way through the tree, for a ray or a point.

use super::node::{LEAF, Node, Probe};
use super::{NONE, Scene};
use crate::unroll;
use crate::warp::{active_lanes, ballot_lanes, sync_lanes};
use core::mem::MaybeUninit;

/// The boxes that a thread can put off. Few trees need a third of this.
const STACK: usize = 48;

/// In place of a link: the next must come from the stack.
const SPENT: u32 = NONE - 1;

/// Lanes that have come to a primitive wait until they are one in so many of those that still search.
const PATIENCE: u32 = 8;

/// A child that has yet to be visited.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Waiting {
    distance: f32,
    link: u32,
}

#[inline(always)]
fn in_order(a: Waiting, b: Waiting) -> (Waiting, Waiting) {
    let [first, second] = if b.distance < a.distance { [b.link, a.link] } else { [a.link, b.link] };
    (
        Waiting { distance: a.distance.min(b.distance), link: first },
        Waiting { distance: a.distance.max(b.distance), link: second },
    )
}

impl Scene {
    /// The least of `distance_to` each primitive, within `reach`, and that primitive. With `ANY`, any in reach will do.
    ///
    /// It goes into the nearest box first. The lanes that came together take each trip round the loop together, and the
    /// votes hold them to that: left to the compiler, they part for good.
    #[inline(always)]
    pub(super) fn walk<const ANY: bool>(
        &self,
        is_sound: bool,
        probe: &impl Probe,
        reach: f32,
        distance_to: impl Fn(u32) -> f32,
    ) -> (f32, u32) {
        allow_local_memory();
        let mut best = (reach, NONE);
        let consider = |best: &mut (f32, u32), link: u32| {
            let found = (distance_to(link & !LEAF), link & !LEAF);
            if (found.0 < best.0) | ((found.0 == best.0) & (found.1 < best.1)) {
                *best = found;
            }
        };
        let (mut stack, mut top, mut has_overflowed) = ([MaybeUninit::<Waiting>::uninit(); STACK], 0, false);
        let (lanes, mut at) =
            (active_lanes(), if is_sound && self.spheres.len() + self.triangles.len() > 0 { 0 } else { NONE });
        loop {
            let searching = ballot_lanes(lanes, at != NONE).count_ones();
            if searching == 0 {
                break;
            }
            if at & LEAF == 0 {
                let node = self.node(at);
                let distances = probe.distances(&node, best.0);
                let [a, b, c, d] =
                    [0, 1, 2, 3].map(|child| Waiting { distance: distances[child], link: node.links[child] });
                // Where any will do, it is enough that the first is met.
                let ((a, b), (c, d)) = (in_order(a, b), in_order(c, d));
                let ((a, c), (b, d)) = (in_order(a, c), if ANY { (b, d) } else { in_order(b, d) });
                let (b, c) = if ANY { (b, c) } else { in_order(b, c) };
                let has_room = top as usize <= STACK - 3;
                let mut push = |child: Waiting| {
                    if has_room & (child.distance < f32::INFINITY) {
                        // SAFETY: there is room for three.
                        unsafe { stack.get_unchecked_mut(top as usize).write(child) };
                        top += 1;
                    }
                };
                push(d);
                push(c);
                push(b);
                // What is dropped for want of room is found by the second search.
                has_overflowed |= !has_room;
                at = if a.distance < f32::INFINITY { a.link } else { SPENT };
            }
            let is_leaf = (LEAF..SPENT).contains(&at);
            if (ballot_lanes(lanes, is_leaf).count_ones() * PATIENCE >= searching) & is_leaf {
                consider(&mut best, at);
                at = if ANY && best.1 != NONE { NONE } else { SPENT };
            }
            sync_lanes(lanes);
            while at == SPENT {
                unroll(1);
                if top == 0 {
                    at = NONE;
                } else {
                    top -= 1;
                    // SAFETY: the entries under the top have been written.
                    let waiting = unsafe { stack.get_unchecked(top as usize).assume_init() };
                    at = if ANY || waiting.distance <= best.0 { waiting.link } else { SPENT };
                }
            }
        }

        // With no stack, the children go in their own order, and a parent's link says which was last.
        let mut place = if has_overflowed { 0 } else { NONE };
        while place != NONE {
            let (node, child) = (self.node(place / 4), place % 4);
            let distances = probe.distances(&node, best.0);
            let is_met = |i: usize| i as u32 == child && distances[i] < f32::INFINITY;
            match [0, 1, 2, 3].into_iter().fold(None, |own, i| if is_met(i) { Some(node.links[i]) } else { own }) {
                Some(link) if link & LEAF == 0 => {
                    place = 4 * link;
                    continue;
                }
                Some(link) => consider(&mut best, link),
                None => {}
            }
            while place % 4 == 3 && place != NONE {
                // SAFETY: every node has a parent's place, and the root's is `NONE`.
                place = unsafe { *self.parents.add(place as usize / 4) };
            }
            place = place.saturating_add(1);
        }
        best
    }

    #[inline(always)]
    fn node(&self, index: u32) -> Node {
        // SAFETY: a scene that has primitives has a root, and every link that is no leaf names a node.
        unsafe { *self.nodes.add(index as usize) }
    }
}

/// Tells the build that the stack is meant, so that a user's kernel need not.
#[inline(always)]
fn allow_local_memory() {
    #[cfg(target_os = "cuda")]
    // SAFETY: it is a comment.
    unsafe {
        core::arch::asm!("// local_memory", options(nomem, nostack));
    }
}
