//! Lamps.

use super::{direction, linear, require_place};
use crate::Result;
use crate::error::require;
use warpsmith_kernels::raytrace::shot;
use warpsmith_kernels::raytrace::space::Vec3;

/// A lamp. Until told otherwise it is white, has intensity 1, and casts hard shadows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    place: [f32; 3],
    distant: bool,
    color: [f32; 3],
    intensity: f32,
    softness: f32,
}

impl Light {
    /// A lamp like the sun, infinitely far in the direction `toward`.
    pub fn distant(toward: [f32; 3]) -> Self {
        Self { place: toward, distant: true, color: [1.0; 3], intensity: 1.0, softness: 0.0 }
    }

    /// A lamp at `position`. It does not dim with distance, so its intensity means the same at any scale.
    pub fn point(position: [f32; 3]) -> Self {
        Self { distant: false, ..Self::distant(position) }
    }

    /// Sets its colour, in sRGB from 0 to 1.
    pub fn color(self, color: [f32; 3]) -> Self {
        Self { color, ..self }
    }

    /// Sets its brightness. At 1, a surface that faces it shows its own colour.
    pub fn intensity(self, intensity: f32) -> Self {
        Self { intensity, ..self }
    }

    /// Blurs its shadows as if its rim were `degrees` from its middle, up to 60. That takes several samples a pixel.
    pub fn softness(self, degrees: f32) -> Self {
        Self { softness: degrees, ..self }
    }

    /// A warm key light over the viewer's left shoulder, and a cool, weak one from the right.
    pub(super) fn studio([right, up, back]: [Vec3; 3]) -> [Self; 2] {
        let from = |x: f32, y: f32, z: f32| Self::distant((right * x + up * y + back * z).0);
        let key = from(-0.55, 0.65, 0.7).color([1.0, 0.98, 0.95]).intensity(0.8).softness(12.0);
        [key, from(0.7, 0.05, 0.7).color([0.93, 0.96, 1.0]).intensity(0.15).softness(30.0)]
    }

    /// As the kernels take it.
    pub(super) fn for_device(&self, shadows: bool) -> Result<shot::Light> {
        let Self { place, distant, color, intensity, softness } = *self;
        require!(intensity >= 0.0 && intensity.is_finite(), "a light's intensity must be 0 or more, not {intensity}");
        require!((0.0..=60.0).contains(&softness), "a light's softness must be 0 to 60 degrees, not {softness}");
        Ok(shot::Light {
            place: if distant {
                direction("a light's direction", place)?
            } else {
                require_place("a light's position", place)?
            },
            distant: distant.into(),
            color: linear("a light's colour", color)? * intensity,
            softness: softness.to_radians().sin(),
            shadows: shadows.into(),
        })
    }
}
