//! Pictures: the [`flat`] one of the textbooks, of spheres, and a [`lit`] one, which may have triangles too.
//!
//! A pixel is a `u32` whose bytes in memory are red, green, blue and alpha.

pub mod flat;
pub mod lit;
#[doc(hidden)]
pub mod mesh;
#[doc(hidden)]
pub mod queries;
mod sampling;
pub mod search;
pub mod shot;
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod sort;
pub mod space;
pub mod tree;
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod walk;
#[doc(hidden)]
pub mod wide;

use bytemuck::{Pod, Zeroable};

/// A ball of one colour.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Sphere {
    /// Where it is.
    pub center: [f32; 3],
    /// How large it is. It must not be negative.
    pub radius: f32,
    /// Red, green and blue, from 0 to 1, as a screen shows them.
    pub color: [f32; 3],
    /// The share of its light that is a mirror image, from 0 to 1.
    pub reflectivity: f32,
}

impl Sphere {
    /// A sphere that mirrors nothing.
    pub const fn new(center: [f32; 3], radius: f32, color: [f32; 3]) -> Self {
        Self { center, radius, color, reflectivity: 0.0 }
    }
}

/// How far the middle of pixel `index` lies past the middle of `len` pixels. It is exact for up to 2²³ of them.
#[inline(always)]
fn offset(index: usize, len: usize) -> f32 {
    (2 * index as i32 + 1 - len as i32) as f32 * 0.5
}

/// Rounds red, green, blue and alpha, each from 0 to 1, to a pixel.
#[inline(always)]
fn pixel(channels: [f32; 4]) -> u32 {
    u32::from_le_bytes(channels.map(|level| space::fma(level, 255.0, 0.5) as u8))
}
