//! Finding the sphere that a ray meets.

use super::Sphere;
use super::space::{Vec3, fma};
use super::tree::{Child, LEAF, Node, Relatives, SLACK};
use cuda_std::GpuFloat;

/// In place of a sphere's index: no sphere.
pub const NONE: u32 = u32::MAX;

/// A stretch of a line.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// Where it starts.
    pub origin: Vec3,
    /// Where it goes, of length 1.
    pub direction: Vec3,
    /// How far.
    pub reach: f32,
    /// The sphere that it starts from, or [`NONE`]. A ball cannot shade itself, so no ray needs a nudge off its surface.
    pub leaving: u32,
}

impl Ray {
    /// How the ray passes a sphere: the distance to its closest approach, the step from there to the centre, and the
    /// square of half the chord. Unlike the quadratic formula, this stays accurate for a small sphere far away.
    #[inline(always)]
    fn passing(&self, center: Vec3, radius: f32) -> (f32, Vec3, f32) {
        let to_center = center - self.origin;
        let along = to_center.dot(self.direction);
        let across = to_center.plus(-along, self.direction);
        (along, across, fma(radius, radius, -across.dot(across)))
    }

    /// The outward normal where the ray enters `sphere`.
    #[inline(always)]
    pub fn normal_on(&self, sphere: &Sphere) -> Vec3 {
        let (_, across, chord_squared) = self.passing(Vec3(sphere.center), sphere.radius);
        across.plus(GpuFloat::sqrt(chord_squared), self.direction).unit() * -1.0
    }
}

/// The nearest sphere that a ray has met.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// How far along the ray; its reach if there is no hit.
    pub distance: f32,
    /// The sphere's index, or [`NONE`].
    pub sphere: u32,
}

impl Hit {
    /// Nothing yet.
    #[inline(always)]
    pub fn miss(ray: &Ray) -> Self {
        Self { distance: ray.reach, sphere: NONE }
    }

    /// Takes this sphere if the ray enters it soonest. A tie goes to the lower index, so the order of calls is no matter.
    #[inline(always)]
    pub fn consider(&mut self, ray: &Ray, sphere: u32, center: Vec3, radius: f32) {
        let (along, _, chord_squared) = ray.passing(center, radius);
        if chord_squared > 0.0 && sphere != ray.leaving {
            let distance = along - GpuFloat::sqrt(chord_squared);
            if distance > 0.0 && (distance < self.distance || (distance == self.distance && sphere < self.sphere)) {
                *self = Self { distance, sphere };
            }
        }
    }
}

/// A way through the spheres. Every way finds the same one.
pub trait Search {
    /// The index of the first sphere that `ray` enters, or [`NONE`]. With `ANY`, any that it enters will do.
    fn find<const ANY: bool>(&self, ray: &Ray) -> u32;
}

/// The textbook way: test them all.
impl Search for [Sphere] {
    #[inline(always)]
    fn find<const ANY: bool>(&self, ray: &Ray) -> u32 {
        let mut hit = Hit::miss(ray);
        for (index, sphere) in self.iter().enumerate() {
            hit.consider(ray, index as u32, Vec3(sphere.center), sphere.radius);
            if ANY && hit.sphere != NONE {
                break;
            }
        }
        hit.sphere
    }
}

/// The tree of boxes that [`tree::grow`](super::tree::grow) makes.
pub(super) struct Tree<'a> {
    nodes: &'a [Node],
    relatives: &'a [Relatives],
}

impl<'a> Tree<'a> {
    /// # Safety
    /// Both must be as `grow` left them.
    #[inline(always)]
    pub unsafe fn new(nodes: &'a [Node], relatives: &'a [Relatives]) -> Self {
        Self { nodes, relatives }
    }
}

impl Search for Tree<'_> {
    /// Goes down the nearer box first, with no stack, which would live in slow local memory. One bit for each level
    /// says whether the other box still waits there, and the way back is by the links to parents.
    #[inline(always)]
    fn find<const ANY: bool>(&self, ray: &Ray) -> u32 {
        let Some(top) = self.nodes.len().checked_sub(1) else { return NONE };
        let (slabs, mut hit) = (Slabs::of(ray), Hit::miss(ray));
        let (mut at, mut waiting) = (top as u32, 0u64);
        // SAFETY: every link that is no leaf names a node, and the climb stops below the top, which has no parent.
        let relatives = |at: u32| unsafe { *self.relatives.get_unchecked(at as usize) };
        loop {
            // SAFETY: as above.
            let [first, second] = unsafe { *self.nodes.get_unchecked(at as usize) };
            let mut entry = |child: Child| {
                let entry = slabs.entry(&child, hit.distance);
                if entry < f32::INFINITY && child.link & LEAF != 0 {
                    hit.consider(ray, child.link & !LEAF, child.center, child.radius);
                    return f32::INFINITY;
                }
                entry
            };
            let (to_first, to_second) = (entry(first), entry(second));
            if ANY && hit.sphere != NONE {
                return hit.sphere;
            }
            if to_first.min(to_second) < f32::INFINITY {
                at = if to_first <= to_second { first.link } else { second.link };
                waiting = waiting << 1 | u64::from(to_first.max(to_second) < f32::INFINITY);
            } else if waiting == 0 {
                return hit.sphere;
            } else {
                while waiting & 1 == 0 {
                    (at, waiting) = (relatives(at).parent, waiting >> 1);
                }
                (at, waiting) = (relatives(at).sibling, waiting ^ 1);
            }
        }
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

    /// The distance at which the ray enters the child's box, or ∞ if it does not within `reach`.
    #[inline(always)]
    fn entry(&self, child: &Child, reach: f32) -> f32 {
        let (mut enters, mut leaves) = (0.0f32, reach);
        for axis in 0..3 {
            let middle = fma(child.center.0[axis], self.per_unit.0[axis], self.at_zero.0[axis]);
            let half = fma(child.half.0[axis], self.per_unit.0[axis].abs(), self.slack.0[axis]);
            (enters, leaves) = (enters.max(middle - half), leaves.min(middle + half));
        }
        if enters <= leaves { enters } else { f32::INFINITY }
    }
}
