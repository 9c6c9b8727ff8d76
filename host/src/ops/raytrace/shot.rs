//! The choices that make one lit picture of a scene.

use super::{Camera, Light, linear};
use crate::Result;
use crate::error::require;
use bytemuck::Zeroable;
use warpsmith_kernels::raytrace::shot::{self, MAX_LIGHTS};

/// These bound the time that one pixel can hold a GPU.
const MAX_SAMPLES: u32 = 4096;
const MAX_OCCLUSION_RAYS: u32 = 256;
const MAX_BOUNCES: u32 = 32;

/// A camera, lights, and how many rays to spend.
#[derive(Clone, Debug, PartialEq)]
pub struct Shot {
    camera: Camera,
    lights: Option<Vec<Light>>,
    shadows: bool,
    ambient: f32,
    background: [f32; 3],
    transparent: bool,
    samples: u32,
    occlusion_rays: u32,
    occlusion_reach: f32,
    bounces: u32,
}

impl Shot {
    /// A quick picture on white: two lamps that follow the camera, shadows, one sample a pixel, and no occlusion.
    pub fn new(camera: Camera) -> Self {
        Self {
            camera,
            lights: None,
            shadows: true,
            ambient: 0.4,
            background: [1.0; 3],
            transparent: false,
            samples: 1,
            occlusion_rays: 0,
            occlusion_reach: f32::INFINITY,
            bounces: 4,
        }
    }

    /// Replaces the lamps, with at most 8.
    pub fn lights(self, lights: impl IntoIterator<Item = Light>) -> Self {
        Self { lights: Some(lights.into_iter().collect()), ..self }
    }

    /// Sets whether spheres block the lamps.
    pub fn shadows(self, shadows: bool) -> Self {
        Self { shadows, ..self }
    }

    /// Sets the white light that comes from all around: 0.4 unless set. At 1, an open surface shows its own colour.
    pub fn ambient(self, ambient: f32) -> Self {
        Self { ambient, ..self }
    }

    /// Darkens hollows: each sample sends up to 256 `rays`, and a sphere within `reach` blocks that share of the
    /// ambient light.
    pub fn occlusion(self, rays: u32, reach: f32) -> Self {
        Self { occlusion_rays: rays, occlusion_reach: reach, ..self }
    }

    /// Sets the colour behind the spheres and in their mirrors, in sRGB from 0 to 1.
    pub fn background(self, background: [f32; 3]) -> Self {
        Self { background, ..self }
    }

    /// Sets whether a pixel's alpha is the share of it that spheres cover. Mirrors still show the background's colour.
    pub fn transparent(self, transparent: bool) -> Self {
        Self { transparent, ..self }
    }

    /// Sets the rays through each pixel, from 1 to 4,096. More smooth the edges, soft shadows and occlusion.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Sets the most mirrors that a ray follows, up to 32: 4 unless set.
    pub fn bounces(self, bounces: u32) -> Self {
        Self { bounces, ..self }
    }

    /// Refuses what [`trace`](super::trace) would, before any work is spent on a scene.
    pub fn validate(&self) -> Result<()> {
        self.for_rows(1).map(drop)
    }

    /// As the kernels take it, for a picture so many pixels high.
    pub(super) fn for_rows(&self, rows: usize) -> Result<shot::Shot> {
        let Self { ambient, samples, occlusion_rays, occlusion_reach, bounces, .. } = *self;
        require!(ambient >= 0.0 && ambient.is_finite(), "the ambient light must be 0 or more, not {ambient}");
        require!((1..=MAX_SAMPLES).contains(&samples), "a pixel takes 1 to {MAX_SAMPLES} samples, not {samples}");
        require!(
            occlusion_rays <= MAX_OCCLUSION_RAYS,
            "occlusion takes at most {MAX_OCCLUSION_RAYS} rays, not {occlusion_rays}"
        );
        require!(
            (f32::MIN_POSITIVE..).contains(&occlusion_reach),
            "the reach of occlusion must be above 0, not {occlusion_reach}"
        );
        require!(bounces <= MAX_BOUNCES, "a ray takes at most {MAX_BOUNCES} bounces, not {bounces}");

        let studio = Light::studio(self.camera.axes()?);
        let chosen = self.lights.as_deref().unwrap_or(&studio);
        require!(chosen.len() <= MAX_LIGHTS, "a picture has at most {MAX_LIGHTS} lights, not {}", chosen.len());
        let mut lights = [shot::Light::zeroed(); MAX_LIGHTS];
        for (place, light) in lights.iter_mut().zip(chosen) {
            *place = light.for_device(self.shadows)?;
        }
        Ok(shot::Shot {
            camera: self.camera.for_rows(rows)?,
            lights,
            light_count: chosen.len() as u32,
            ambient,
            background: linear("the background", self.background)?,
            transparent: self.transparent.into(),
            samples,
            occlusion_rays,
            occlusion_reach,
            bounces,
        })
    }
}
