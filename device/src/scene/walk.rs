//! The way through the tree, for a ray or a point.

use super::node::{LEAF, Node, Probe};
use super::{NONE, Scene};
use crate::unroll;
use core::mem::MaybeUninit;

/// The boxes that a thread can put off. Few trees need a third of this.
const STACK: usize = 48;

/// A child that has yet to be visited.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Waiting {
    distance: f32,
    link: u32,
}

impl Scene {
    /// The least of `distance_to` each primitive, within `reach`, and that primitive. With `ANY`, any in reach will do.
    ///
    /// It goes into the nearest box first. Every trip round the loop takes a node, whether that came from above or from the
    /// stack. With a loop for each descent, a warp's lanes would spend most of their time waiting for the longest.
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
        let pop = |stack: &[MaybeUninit<Waiting>; STACK], top: &mut u32, reach: f32| {
            while *top > 0 {
                unroll(1);
                *top -= 1;
                // SAFETY: the entries under the top have been written.
                let waiting = unsafe { stack.get_unchecked(*top as usize).assume_init() };
                if ANY || waiting.distance <= reach {
                    return waiting.link;
                }
            }
            NONE
        };

        let mut at = if is_sound && self.spheres.len() + self.triangles.len() > 0 { 0 } else { NONE };
        while at != NONE {
            if at & LEAF == 0 {
                let node = self.node(at);
                let distances = probe.distances(&node, best.0);
                let mut children =
                    [0, 1, 2, 3].map(|child| Waiting { distance: distances[child], link: node.links[child] });
                for (first, second) in [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)] {
                    unroll(0);
                    if children[second].distance < children[first].distance {
                        children.swap(first, second);
                    }
                }
                if top as usize > STACK - 3 {
                    has_overflowed = true;
                    break;
                }
                for child in [children[3], children[2], children[1]] {
                    unroll(0);
                    if child.distance < f32::INFINITY {
                        // SAFETY: there is room for three.
                        unsafe { stack.get_unchecked_mut(top as usize).write(child) };
                        top += 1;
                    }
                }
                at =
                    if children[0].distance < f32::INFINITY { children[0].link } else { pop(&stack, &mut top, best.0) };
            }
            if at != NONE && at & LEAF != 0 {
                consider(&mut best, at);
                at = if ANY && best.1 != NONE { NONE } else { pop(&stack, &mut top, best.0) };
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
