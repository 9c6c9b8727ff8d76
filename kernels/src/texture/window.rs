//! Which source pixels make up a result, and with what weights.

use crate::float::Float;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::GpuFloat;
use warpsmith_device::unroll;

/// A way to interpolate. Its number is how far its weights reach, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Filter(u32);

impl Filter {
    /// The pixel that holds the point.
    pub const NEAREST: Self = Self(0);
    /// A triangle.
    pub const BILINEAR: Self = Self(1);
    /// The Catmull–Rom cubic.
    pub const BICUBIC: Self = Self(2);

    #[inline(always)]
    fn weight<R: Float>(self, distance: R) -> R {
        let (x, n) = (distance.magnitude(), R::from);
        match self {
            Self::BILINEAR if x < n(1.0) => n(1.0) - x,
            Self::BICUBIC if x < n(1.0) => (n(1.5) * x - n(2.5)) * x * x + n(1.0),
            Self::BICUBIC if x < n(2.0) => n(-0.5) * (x - n(1.0)) * (x - n(2.0)) * (x - n(2.0)),
            _ => R::ZERO,
        }
    }
}

/// The pixels along one axis that lie under a filter.
pub(super) struct Window<R> {
    filter: Filter,
    first: usize,
    len: u32,
    /// From the filter's centre to the first pixel's, in pixels.
    offset: R,
    /// The filter's units in a pixel.
    pitch: R,
}

impl<R: Float> Window<R> {
    /// The filter centred on `at` and made `stretch` times as wide, cut off at the ends of `0..len`.
    ///
    /// Positions are `f64`, since an `f32` would be a hundredth of a pixel out at the far side of a panorama.
    #[inline(always)]
    pub(super) fn new(filter: Filter, at: f64, stretch: f64, len: usize) -> Self {
        let reach = f64::from(filter.0) * stretch;
        let nearest_edge = |position: f64| (GpuFloat::floor(position + 0.5) as usize).min(len);
        let (first, end) = (nearest_edge(at - reach), nearest_edge(at + reach));
        let (offset, pitch) = (R::from_f64(first as f64 + 0.5 - at), R::from_f64(1.0 / stretch));
        Self { filter, first, len: (end - first) as u32, offset, pitch }
    }

    /// The weighted sum of `value(pixel)`, and the sum of the weights.
    #[inline(always)]
    pub(super) fn blend(&self, mut value: impl FnMut(usize) -> [R; 4]) -> ([R; 4], R) {
        let (mut sum, mut total) = ([R::ZERO; 4], R::ZERO);
        for tap in 0..self.len {
            unroll(1);
            let weight = self.filter.weight((self.offset + R::from_f64(tap.into())) * self.pitch);
            // A NaN or an infinity must not spread to where it has no weight.
            if weight != R::ZERO {
                let value = value(self.first + tap as usize);
                (sum, total) = (from_fn(|place| sum[place] + weight * value[place]), total + weight);
            }
        }
        (sum, total)
    }

    /// The weighted mean of `value(pixel)`.
    #[inline(always)]
    pub(super) fn mean(&self, value: impl FnMut(usize) -> [R; 4]) -> [R; 4] {
        let (sum, total) = self.blend(value);
        let scale = R::from(1.0) / total;
        sum.map(|sum| sum * scale)
    }
}
