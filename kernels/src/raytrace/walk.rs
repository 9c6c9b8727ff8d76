//! A ray's way through the tree of boxes.

use super::search::{Hit, NONE, Ray, Search};
use super::space::{Vec3, fma};
use super::tree::{LEAF, Node, SLACK};
use warpsmith_device::{Shared, block, unroll};

/// The words of dynamic shared memory that each thread needs, for the nodes that it has yet to visit.
pub const REMEMBERED: u32 = 16;

/// The tree that [`tree::grow`](super::tree::grow) makes.
pub(super) struct Tree<'a> {
    nodes: &'a [Node],
    parents: &'a [u32],
}

impl<'a> Tree<'a> {
    /// # Safety
    /// Both must be as `grow` left them, and each thread must have its [`REMEMBERED`] words.
    #[inline(always)]
    pub unsafe fn new(nodes: &'a [Node], parents: &'a [u32]) -> Self {
        Self { nodes, parents }
    }

    /// The next node to visit once all that were remembered are done: the farther child of the lowest ancestor whose
    /// nearer one `at` lies in, if the ray still meets it.
    #[inline(always)]
    fn climb(&self, mut at: u32, slabs: &Slabs, reach: f32) -> u32 {
        while at as usize != self.nodes.len() - 1 {
            // SAFETY: every node but the last has a parent.
            let parent = unsafe { *self.parents.get_unchecked(at as usize) };
            // SAFETY: a parent is a node.
            let children = unsafe { self.nodes.get_unchecked(parent as usize) };
            let crossing = slabs.cross(children, reach);
            let [[near, _], [_, far]] =
                [children.map(|child| child.link), crossing.met].map(|links| crossing.order(links));
            if near == at && is_node(far) {
                return far;
            }
            at = parent;
        }
        NONE
    }
}

impl Search for Tree<'_> {
    /// Goes down the nearer box first.
    ///
    /// Every trip round the loop visits a node, whether it came to it downward or from the stack. With a loop for each
    /// descent, a warp's lanes would spend most of their time waiting for the longest.
    #[inline(always)]
    fn find<const ANY: bool>(&self, ray: &Ray) -> u32 {
        let (slabs, mut hit, mut waiting) = (Slabs::of(ray), Hit::miss(ray), Stack::new());
        // With no nodes, this is `NONE`.
        let mut at = (self.nodes.len() as u32).wrapping_sub(1);
        while at != NONE {
            let here = at;
            // SAFETY: every link that is no leaf names a node.
            let children = unsafe { *self.nodes.get_unchecked(at as usize) };
            let crossing = slabs.cross(&children, hit.distance);
            let [mut first, mut second] = crossing.met.map(|link| !is_node(link) && link != NONE);
            while first || second {
                // Lanes that have met different children's spheres then test them together.
                unroll(1);
                let child = if first { children[0] } else { children[1] };
                hit.consider(ray, child.link & !LEAF, child.center, child.radius);
                (first, second) = (false, first && second);
            }

            let [near, far] = crossing.order(crossing.met);
            if is_node(near | far) {
                waiting.push(far);
            }
            at = if is_node(near) { near } else { far };
            if !is_node(at) {
                at = waiting.pop().unwrap_or_else(|| {
                    if waiting.forgotten > 0 { self.climb(here, &slabs, hit.distance) } else { NONE }
                });
            }
            if ANY && hit.sphere != NONE {
                at = NONE;
            }
        }
        hit.sphere
    }
}

/// A thread's stack, in shared memory because local memory is slow. When it is full, it forgets its oldest entry.
struct Stack {
    top: u32,
    forgotten: u32,
}

impl Stack {
    #[inline(always)]
    fn new() -> Self {
        Self { top: 0, forgotten: 0 }
    }

    /// Each lane keeps to a bank of its own.
    #[inline(always)]
    fn slot(&self) -> usize {
        (self.top % REMEMBERED * block::threads() + block::rank()) as usize
    }

    #[inline(always)]
    fn push(&mut self, node: u32) {
        // SAFETY: a `Tree` has this memory.
        unsafe { Shared::dynamic().set_unchecked(self.slot(), node) };
        self.top += 1;
        self.forgotten += u32::from(self.top - self.forgotten > REMEMBERED);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<u32> {
        (self.top > self.forgotten).then(|| {
            self.top -= 1;
            // SAFETY: as above.
            unsafe { Shared::dynamic().get_unchecked(self.slot()) }
        })
    }
}

/// Whether a link is neither a sphere's nor [`NONE`].
#[inline(always)]
fn is_node(link: u32) -> bool {
    link & LEAF == 0
}

/// How a ray passes a node's two boxes.
struct Crossing {
    /// Each child's link, or [`NONE`] if the ray misses its box.
    met: [u32; 2],
    /// This does not depend on the ray's reach, so a climb finds the order that the descent took.
    second_is_nearer: bool,
}

impl Crossing {
    /// The nearer child's first.
    #[inline(always)]
    fn order(&self, [first, second]: [u32; 2]) -> [u32; 2] {
        if self.second_is_nearer { [second, first] } else { [first, second] }
    }
}

/// A ray made ready for boxes: on each axis, the distance at which it crosses a plane is one multiply-add.
struct Slabs {
    per_unit: Vec3,
    at_zero: Vec3,
    /// The ray's share of the room for rounding.
    slack: Vec3,
}

impl Slabs {
    #[inline(always)]
    fn of(ray: &Ray) -> Self {
        // A ray along an axis would give 0 · ∞.
        let per_unit = ray.direction.map(|step| 1.0 / if step.abs() < 1e-18 { 1e-18 } else { step });
        let slack = per_unit.map(f32::abs) * (SLACK * ray.origin.magnitude());
        Self { per_unit, at_zero: ray.origin * per_unit * -1.0, slack }
    }

    #[inline(always)]
    fn cross(&self, children: &Node, reach: f32) -> Crossing {
        let [first, second] = children.map(|child| {
            let (mut enters, mut leaves) = (0.0f32, reach);
            for axis in 0..3 {
                let middle = fma(child.center.0[axis], self.per_unit.0[axis], self.at_zero.0[axis]);
                let half = fma(child.half.0[axis], self.per_unit.0[axis].abs(), self.slack.0[axis]);
                (enters, leaves) = (enters.max(middle - half), leaves.min(middle + half));
            }
            (enters, if enters <= leaves { child.link } else { NONE })
        });
        Crossing { met: [first.1, second.1], second_is_nearer: second.0 < first.0 }
    }
}
