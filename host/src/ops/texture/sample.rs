//! Sampling a picture or a volume at given points.

pub(crate) mod describe;

use crate::array::{ArrayView, ArrayViewMut, Shape};
use crate::error::require;
use crate::ops::KERNELS;
use crate::{Result, Stream, Texel, Texture, View, ViewMut};
use bytemuck::Pod;
use warpsmith_kernels::texture::warp as kernels;

/// Who blends the texels around a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weights {
    /// The texture unit, with the texture's own filter. Its weights have 8 bits.
    Hardware,
    /// The kernel, linearly and in `f32`. That takes a fetch for each of the 4 or 8 texels.
    Exact,
}

/// What [`sample`] gives for a point in `D` dimensions, which are 2 or 3: `f32`, `[f32; 2]` or `[f32; 4]`.
pub trait Sampled<const D: usize>: Pod + sealed::Run<D> {}

mod sealed {
    use super::*;

    pub trait Run<const D: usize>: Sized {
        fn run<T: Texel<Sample = Self>>(
            stream: &Stream,
            from: (&Texture<T, D>, View<'_, [f32; D]>, Option<[f32; D]>),
            to: ViewMut<'_, Self>,
        ) -> Result<()>;
    }
}

macro_rules! sampled {
    ($($sample:ty, $axes:literal, $kernel:ident;)*) => {$(
        impl Sampled<$axes> for $sample {}
        impl sealed::Run<$axes> for $sample {
            fn run<T: Texel<Sample = Self>>(
                stream: &Stream,
                (texture, points, per_unit): (&Texture<T, $axes>, View<'_, [f32; $axes]>, Option<[f32; $axes]>),
                to: ViewMut<'_, Self>,
            ) -> Result<()> {
                KERNELS.run_named::<kernels::$kernel<Self>>(stream, "sample", (texture, points, per_unit, to))
            }
        }
    )*};
}
sampled!(f32, 2, sample_picture; [f32; 2], 2, sample_picture; [f32; 4], 2, sample_picture;);
sampled!(f32, 3, sample_volume; [f32; 2], 3, sample_volume; [f32; 4], 3, sample_volume;);

/// Queues reading `texture` at each of `points`, whose last axis holds x, y and perhaps z. Both arrays are packed.
///
/// The texture's [`Sampling`](crate::Sampling) says what the coordinates count and what lies beyond its edges. In texels,
/// number `i` has its centre at `i + 0.5`.
///
/// ```
/// use warpsmith::texture::{self, Weights};
///
/// # let stream = &warpsmith::Device::simulated()?.stream()?;
/// let mut picture = stream.texture::<f32, 2>([2, 1], Default::default())?;
/// picture.write(stream, &stream.upload(&[0.0, 1024.0])?)?;
/// let (points, mut samples) = (stream.array_from(&[0.5 + 1.0 / 1024.0, 0.5], &[1, 2])?, stream.array(&[1])?);
/// texture::sample(stream, &picture, &points, Weights::Exact, &mut samples)?;
/// assert_eq!(samples.to_vec(stream)?, [1.0]);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn sample<'a, T: Texel<Sample: Sampled<D>>, const D: usize>(
    stream: &Stream,
    texture: &Texture<T, D>,
    points: impl Into<ArrayView<'a, f32>>,
    weights: Weights,
    samples: impl Into<ArrayViewMut<'a, T::Sample>>,
) -> Result<()> {
    let (points, samples) = (points.into(), samples.into());
    let [given, wanted] = [points.shape(), samples.shape()].map(Shape);
    require!(
        given.0.split_last() == Some((&D, wanted.0)),
        "samples of {wanted} take points of that shape × {D}, not {given}"
    );
    let per_unit = texture.size().map(|side| if texture.sampling().is_normalized() { side as f32 } else { 1.0 });
    let from = (texture, points.flat()?.cast()?, (weights == Weights::Exact).then_some(per_unit));
    sealed::Run::run(stream, from, samples.flat()?)
}
