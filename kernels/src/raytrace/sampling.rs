//! Evenly spread samples. They depend only on the pixel, so a picture is the same in any launch shape.

use super::space::{Vec3, fma};
use cuda_std::GpuFloat;

/// 2³² over the golden ratio, whose multiples spread most evenly round a circle.
const GOLDEN: u32 = 0x9e37_79b9;
/// 2³² over the plastic number and over its square, which do the same on a torus.
const PLASTIC: [u32; 2] = [0xc13f_a9a9, 0x91e1_0da6];

/// Where sample `index` of `count` lies within its pixel, from −½ to ½ each way. A lone sample is in the middle.
#[inline(always)]
pub fn within_pixel(index: u32, count: u32) -> [f32; 2] {
    [(index as f32 + 0.5) / count as f32 - 0.5, signed_fraction(index.wrapping_mul(GOLDEN)) * 0.5]
}

/// A sequence of directions, of which any run covers the sphere evenly.
#[derive(Clone, Copy)]
pub struct Directions(u32);

impl Directions {
    /// A pixel's own sequence. Neighbours get unrelated ones, so too few samples show as fine grain and not as bands.
    #[inline(always)]
    pub fn of_pixel(column: u32, row: u32) -> Self {
        Self(scramble(column)).branch(row)
    }

    /// An unrelated sequence for each `purpose`.
    #[inline(always)]
    pub fn branch(self, purpose: u32) -> Self {
        Self(scramble(self.0 ^ purpose.wrapping_add(1).wrapping_mul(GOLDEN)))
    }

    /// One of them, as a unit vector.
    #[inline(always)]
    pub fn get(self, index: u32) -> Vec3 {
        let draw = |start: u32, step: u32| signed_fraction(start.wrapping_add(index.wrapping_mul(step)));
        // Archimedes: equal steps along an axis cut a sphere into equal areas.
        let z = draw(self.0, PLASTIC[0]);
        let ([cos, sin], ring) = (turn(draw(self.0 << 16, PLASTIC[1])), GpuFloat::sqrt(fma(-z, z, 1.0)));
        Vec3([ring * cos, ring * sin, z])
    }
}

/// The bits as a number from −1 to 1.
#[inline(always)]
fn signed_fraction(bits: u32) -> f32 {
    bits as i32 as f32 / -(i32::MIN as f32)
}

/// The cosine and sine of nearly `half_turns · π`, from −1 to 1, in arithmetic that a CPU repeats bit for bit.
#[inline(always)]
fn turn(half_turns: f32) -> [f32; 2] {
    // A cubic gives the tangent of a quarter of the angle to within 0.016, and the angle is then doubled twice.
    const SLOPE: f32 = core::f32::consts::FRAC_PI_4;
    let tan = half_turns * fma(half_turns * half_turns, 1.0 - SLOPE, SLOPE);
    let scale = 1.0 / fma(tan, tan, 1.0);
    let (cos, sin) = (fma(-tan, tan, 1.0) * scale, 2.0 * tan * scale);
    [fma(cos, cos, -(sin * sin)), 2.0 * sin * cos]
}

#[inline(always)]
fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    let bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}
