//! Finding the sphere that a ray meets.

use super::Sphere;
use super::space::{Vec3, fma};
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

    /// Where the ray meets what `find` gave, if that is a triangle. The ray's `cone` is its width at its origin, and what
    /// each unit of distance adds.
    #[doc(hidden)]
    #[inline(always)]
    fn spot_on_triangle(&self, _ray: &Ray, _primitive: u32, _cone: [f32; 2]) -> Option<Spot> {
        None
    }
}

/// A point of a surface. Its colour is linear.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub point: Vec3,
    pub normal: Vec3,
    pub color: Vec3,
    pub reflectivity: f32,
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
