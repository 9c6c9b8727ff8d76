//! Asking a scene of spheres and triangles what a ray meets, and what lies nearest to a point.
//!
//! A kernel takes a [`Scene`], for which the host passes its `raytrace::Scene`. Every answer is that of testing each
//! primitive in turn, where a tie goes to the lower number. The spheres are numbered first, and then the triangles.
//!
//! ```
//! use warpsmith_device::prelude::*;
//! use warpsmith_device::scene::{Ray, Scene};
//!
//! /// Whether each point can see the lamp.
//! #[kernel]
//! pub fn lit(scene: Scene, points: &[[f32; 3]], lamp: [f32; 3], is_lit: Elements<u8>) {
//!     for (i, is_lit) in is_lit {
//!         let direction = [0, 1, 2].map(|axis| points[i][axis] - lamp[axis]);
//!         *is_lit = u8::from(!scene.any_hit(Ray { origin: lamp, direction }, 0.999));
//!     }
//! }
//! ```

#[doc(hidden)]
pub mod node;
#[doc(hidden)]
pub mod primitive;
#[doc(hidden)]
pub mod vector;
mod walk;

use crate::parameter::{Needs, Wired, global, parameters};
use bytemuck::{Pod, Zeroable};
use node::{Gaps, Node, Slabs};
use primitive::{Aim, Ball, Triangle};

/// In place of a primitive's number: none.
pub const NONE: u32 = u32::MAX;

/// The points `origin + t · direction`, for `t` above 0. The direction may have any length.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Ray {
    /// Where it starts.
    pub origin: [f32; 3],
    /// Where it goes.
    pub direction: [f32; 3],
}

/// Where a ray meets a surface, from either side.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// How far along the ray, in multiples of its direction.
    pub distance: f32,
    /// The primitive's number.
    pub primitive: u32,
    /// The weights of a triangle's second and third vertex. A sphere has zeros.
    pub barycentric: [f32; 2],
    /// Of length 1: out of a sphere, and toward the side from which a triangle's vertices run anticlockwise.
    pub normal: [f32; 3],
}

impl Hit {
    /// What an array holds for a ray that meets nothing: an infinite distance, and [`NONE`].
    pub const MISS: Self = Self { distance: f32::INFINITY, primitive: NONE, barycentric: [0.0; 2], normal: [0.0; 3] };
}

/// The point of a surface that is nearest to another.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Nearest {
    /// How far it is.
    pub distance: f32,
    /// The primitive's number.
    pub primitive: u32,
    /// The weights of a triangle's second and third vertex. A sphere has zeros.
    pub barycentric: [f32; 2],
    /// Where it is.
    pub point: [f32; 3],
}

impl Nearest {
    /// What an array holds for a point that has nothing in reach: an infinite distance, and [`NONE`].
    pub const MISS: Self = Self { distance: f32::INFINITY, primitive: NONE, barycentric: [0.0; 2], point: [0.0; 3] };
}

/// Spheres and triangles, with a tree of boxes over them.
#[derive(Clone, Copy, Debug)]
pub struct Scene {
    nodes: *const Node,
    parents: *const u32,
    spheres: &'static [Ball],
    triangles: &'static [Triangle],
}

parameters! {
    [] Scene: [usize; 6], Wired<Self>, Needs::of("scene"), |[nodes, parents, spheres, count, triangles, len], _| Self {
        nodes: global(nodes),
        parents: global(parents),
        spheres: core::slice::from_raw_parts(global(spheres), count),
        triangles: core::slice::from_raw_parts(global(triangles), len),
    };
}

impl Scene {
    /// The first surface that the ray meets within `reach` multiples of its direction, which may be infinite.
    ///
    /// No ray slips between triangles that share an edge or a vertex. One that is not finite, or has no direction, meets
    /// nothing.
    #[inline(always)]
    pub fn nearest_hit(&self, ray: Ray, reach: f32) -> Option<Hit> {
        let (aim, (distance, primitive)) = (Aim::new(ray), self.trace::<false>(ray, reach));
        (primitive != NONE).then(|| match self.triangle(primitive) {
            Some(triangle) => aim.hit_on(triangle, primitive),
            None => aim.hit_on_ball(self.sphere(primitive), distance, primitive),
        })
    }

    /// Whether there is such a surface. This ends at the first that it finds.
    #[inline(always)]
    pub fn any_hit(&self, ray: Ray, reach: f32) -> bool {
        self.trace::<true>(ray, reach).1 != NONE
    }

    /// The nearest point of any surface, if it lies within `reach`, which may be infinite.
    #[inline(always)]
    pub fn nearest_point(&self, point: [f32; 3], reach: f32) -> Option<Nearest> {
        let nearest_on = |primitive| match self.triangle(primitive) {
            Some(triangle) => triangle.nearest(point, primitive),
            None => self.sphere(primitive).nearest(point, primitive),
        };
        let is_sound = vector::magnitude(point).is_finite() & (reach >= 0.0);
        // Until the end, distances are squared.
        let (_, primitive) =
            self.walk::<false>(is_sound, &Gaps::new(point), reach * reach, |it| nearest_on(it).distance);
        (primitive != NONE).then(|| nearest_on(primitive).rooted())
    }

    #[inline(always)]
    fn trace<const ANY: bool>(&self, ray: Ray, reach: f32) -> (f32, u32) {
        let aim = Aim::new(ray);
        self.along::<ANY>(ray, reach, |primitive| match self.triangle(primitive) {
            Some(triangle) => aim.distance_to(triangle),
            None => aim.distance_to_ball(self.sphere(primitive)),
        })
    }

    /// The least of `distance_to` each primitive that the ray passes, and that primitive. A miss is NaN.
    #[doc(hidden)]
    #[inline(always)]
    pub fn along<const ANY: bool>(&self, ray: Ray, reach: f32, distance_to: impl Fn(u32) -> f32) -> (f32, u32) {
        let [place, step] = [ray.origin, ray.direction].map(vector::magnitude);
        self.walk::<ANY>((place + step).is_finite() & (step > 0.0), &Slabs::new(ray), reach, distance_to)
    }

    /// The primitive of this number, if it is a triangle.
    #[doc(hidden)]
    #[inline(always)]
    pub fn triangle(&self, primitive: u32) -> Option<Triangle> {
        self.triangles.get(primitive.wrapping_sub(self.spheres.len() as u32) as usize).copied()
    }

    /// A leaf that is no triangle.
    #[inline(always)]
    fn sphere(&self, primitive: u32) -> Ball {
        // SAFETY: the number comes from the tree, whose leaves are the spheres and the triangles.
        unsafe { *self.spheres.get_unchecked(primitive as usize) }
    }
}
