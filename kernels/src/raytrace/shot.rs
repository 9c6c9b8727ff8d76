//! Everything about a lit picture but its spheres, as the kernels take it. Colours here are linear.

use super::space::Vec3;
use bytemuck::{Pod, Zeroable};

/// The most lights in a picture.
pub const MAX_LIGHTS: usize = 8;

/// The camera, the lights, and how many rays to spend.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shot {
    /// Where rays come from.
    pub camera: Camera,
    /// The lamps, of which the first `light_count` are lit.
    pub lights: [Light; MAX_LIGHTS],
    /// How many are lit.
    pub light_count: u32,
    /// The light that comes from all around.
    pub ambient: f32,
    /// What a ray sees that meets nothing.
    pub background: Vec3,
    /// Not 0 if the camera's own rays see nothing there.
    pub transparent: u32,
    /// Rays from the camera through each pixel.
    pub samples: u32,
    /// Rays from each hit that find how much of the ambient light reaches it.
    pub occlusion_rays: u32,
    /// How far those rays go.
    pub occlusion_reach: f32,
    /// The most mirrors that a ray follows.
    pub bounces: u32,
}

/// Turns a place in the picture into a ray.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Camera {
    /// Where the middle ray starts.
    pub eye: Vec3,
    /// The middle ray's direction, of length 1.
    pub forward: Vec3,
    /// A step of one pixel to the right: of a ray's start if rays are parallel, and otherwise of its direction.
    pub right: Vec3,
    /// The same, downward.
    pub down: Vec3,
    /// Not 0 for an orthographic camera.
    pub parallel: u32,
}

/// A lamp.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Light {
    /// Where it is, or for a distant one the direction toward it.
    pub place: Vec3,
    /// Not 0 if it is infinitely far.
    pub distant: u32,
    /// What a white surface that faces it gives back.
    pub color: Vec3,
    /// The sine of the angle from its middle to its rim, which blurs its shadows.
    pub softness: f32,
    /// Not 0 if spheres block it.
    pub shadows: u32,
}
