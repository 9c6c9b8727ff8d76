//! Resizing, rotating and warping pictures and arrays.

mod describe;
mod reference;
mod warp;

pub(crate) use describe::{describe_resize, describe_rotate, describe_warp};
pub use warp::warp;

use super::{covering, pixels_for, sin_cos};
use crate::error::{require, supported};
use crate::op::{Scalar, Size};
use crate::ops::KERNELS;
use crate::{Address, Config, Filter, Launch, Matrix, MatrixView, MatrixViewMut, Order, Result, Sampling, Stream};
use crate::{Texture, View, ViewMut};
use warpsmith_device::Kernel;
use warpsmith_device::Output;
use warpsmith_kernels::texture::enlarge::{COLUMNS, enlarge};
use warpsmith_kernels::texture::pixel::{self, Frame};
use warpsmith_kernels::texture::resample::{self as kernels, Frames};
use warpsmith_kernels::texture::window;

/// One channel of a pixel: `u8`, `u16`, `f32` or `f64`.
pub trait Sample: pixel::Sample + Scalar {
    /// The tuned kernel for bilinear enlargement, if there is one.
    #[doc(hidden)]
    fn enlarger(_channels: usize) -> Option<Enlarger<Self>> {
        None
    }
}

type Enlarger<T> = Kernel<(&'static [T], Output<T>, Frames, u32)>;

macro_rules! integer_samples {
    ($($type:ty)*) => {$(
        impl Sample for $type {
            fn enlarger(channels: usize) -> Option<Enlarger<Self>> {
                let kernels = [enlarge::<Self, 1>(), enlarge::<Self, 2>(), enlarge::<Self, 3>(), enlarge::<Self, 4>()];
                kernels.get(channels - 1).copied()
            }
        }
    )*};
}
integer_samples!(u8 u16);
impl Sample for f32 {}
impl Sample for f64 {}

/// How values between pixel centres are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// The pixel that holds the point, unchanged: for labels and pixel art. It is the only one that can alias.
    Nearest,
    /// A blend of the nearest 2×2 pixels.
    #[default]
    Bilinear,
    /// A Catmull–Rom cubic through the nearest 4×4 pixels. It is sharper, and may overshoot.
    Bicubic,
}

/// What a picture's pixels are, and how to blend them.
///
/// A picture is a row-major matrix of `height × (width · channels)` samples. In `u8` and `u16` pictures of two or four
/// channels the last is alpha: colours are weighted by it, so transparent pixels leave no fringe. A float's channels are
/// all alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resampling {
    channels: usize,
    interpolation: Interpolation,
}

impl Resampling {
    /// Bilinear, for pixels of one to four channels.
    pub fn new(channels: usize) -> Self {
        Self { channels, interpolation: Interpolation::default() }
    }

    /// Sets the interpolation.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }

    fn filter(self) -> window::Filter {
        match self.interpolation {
            Interpolation::Nearest => window::Filter::NEAREST,
            Interpolation::Bilinear => window::Filter::BILINEAR,
            Interpolation::Bicubic => window::Filter::BICUBIC,
        }
    }

    fn frame<V>(self, picture: Matrix<V>) -> Result<(V, Frame)> {
        let channels = self.channels;
        require!((1..=4).contains(&channels), "a pixel has 1 to 4 channels, not {channels}");
        require!(picture.order() == Order::RowMajor, "a picture must be a row-major matrix");
        let (samples, layout) = picture.into_parts();
        let (width, height) = (layout.columns / channels, layout.rows);
        require!(
            width * channels == layout.columns,
            "a row of {} samples is no whole number of pixels of {channels}",
            layout.columns
        );
        require!(width > 0 && height > 0, "a picture of {width}×{height} has no pixels");
        supported!(width.max(height) <= Frame::MAX_SIDE, "a picture's sides are limited to {} pixels", Frame::MAX_SIDE);
        Ok((samples, Frame { width, height, channels, stride: layout.stride }))
    }
}

/// Queues stretching `from` to the size of `to`.
///
/// In shrinking, the filter widens to take in every pixel, so fine patterns average out and do not alias.
#[inline(never)]
pub fn resize<T: Sample>(
    stream: &Stream,
    from: MatrixView<'_, T>,
    to: MatrixViewMut<'_, T>,
    resampling: Resampling,
) -> Result<()> {
    let ((from, source), (mut to, result)) = (resampling.frame(from)?, resampling.frame(to)?);
    let (frames, filter) = (Frames { from: source, to: result }, resampling.filter());
    let enlarges = filter == window::Filter::BILINEAR && !frames.shrinks();
    let enlarger = T::enlarger(source.channels).filter(|_| enlarges && has_aligned_pixels(from, source));
    let size = Size::from([source.height, source.width, result.height, result.width]);
    stream.configured(("resize", T::DTYPE, size), tuned_config(), |config| {
        let to = to.view_mut();
        let global = |config: &Config, to| {
            let launch = covering(config, result.width, result.height)?;
            // SAFETY: each pixel has one thread, and the kernel checks its bounds.
            unsafe { KERNELS.launch(stream, kernels::resize_global::<T>(), launch, (from, to, frames, filter)) }
        };
        match (&*config.variant, enlarger) {
            ("tuned", Some(kernel)) if config.block.z == 1 && config.items > 0 => {
                let (across, down) = (result.width.div_ceil(COLUMNS), result.height.div_ceil(config.items as usize));
                let launch = Launch::covering(across, down, config.block);
                // SAFETY: each pixel has one thread, and the kernel checks its bounds.
                unsafe { KERNELS.launch(stream, kernel, launch, (from, to, frames, config.items)) }
            }
            ("tuned", None) => global(&global_config(), to),
            // Picking a pixel needs no filtering, and must not weight it by its alpha.
            ("texture", _) if filter == window::Filter::NEAREST => global(config, to),
            ("global", _) => global(config, to),
            ("texture", _) => with_texture(stream, (from, source), Address::Clamp, |texture| {
                let launch = covering(config, result.width, result.height)?;
                // SAFETY: each pixel has one thread, and the kernel checks its bounds.
                unsafe {
                    KERNELS.launch(stream, kernels::resize_texture(), launch, (texture, to.cast()?, frames, filter))
                }
            }),
            _ => Err(config.unsupported()),
        }
    })
}

/// Queues turning `from` anticlockwise, with its centre on that of `to`. What it does not cover becomes zero.
///
/// [`rotated_shape`] gives the shape at which nothing is cut off. A quarter turn that takes pixels to pixels keeps their bits.
#[inline(never)]
pub fn rotate<T: Sample>(
    stream: &Stream,
    from: MatrixView<'_, T>,
    degrees: f64,
    to: MatrixViewMut<'_, T>,
    resampling: Resampling,
) -> Result<()> {
    require!(degrees.is_finite(), "cannot rotate by {degrees} degrees");
    let ((from, source), (mut to, result)) = (resampling.frame(from)?, resampling.frame(to)?);
    let (rows, columns) = rotated_shape((source.height, source.width), degrees);
    let only_moves = degrees % 90.0 == 0.0 && (rows + result.height) % 2 == 0 && (columns + result.width) % 2 == 0;
    let filter = if only_moves { window::Filter::NEAREST } else { resampling.filter() };
    let (frames, turn) = (Frames { from: source, to: result }, sin_cos(degrees));
    let ([sin, cos], [[u, v], [x, y]]) =
        (turn, [source, result].map(|it| [it.width as f64 / 2.0, it.height as f64 / 2.0]));
    let back = [[cos, -sin, u - cos * x + sin * y], [sin, cos, v - sin * x - cos * y], [0.0, 0.0, 1.0]];
    stream.configured(("rotate", T::DTYPE, [result.height, result.width].into()), warp::tuned_config(), |config| {
        let config = match &*config.variant {
            "tuned" if warp::warp_bytes(stream, config, (from, to.view_mut()), frames, filter, back)? => return Ok(()),
            "tuned" => &global_config(),
            _ => config,
        };
        let (to, launch): (ViewMut<'_, T>, _) = (to.view_mut(), covering(config, result.width, result.height)?);
        match &*config.variant {
            "texture" if filter != window::Filter::NEAREST => {
                with_texture(stream, (from, source), Address::Border, |texture| {
                    let arguments = (texture, to.cast()?, frames, filter, turn);
                    // SAFETY: each pixel has one thread, and the kernel checks its bounds.
                    unsafe { KERNELS.launch(stream, kernels::rotate_texture(), launch, arguments) }
                })
            }
            // SAFETY: as above.
            "global" | "texture" => unsafe {
                KERNELS.launch(stream, kernels::rotate_global::<T>(), launch, (from, to, frames, filter, turn))
            },
            _ => Err(config.unsupported()),
        }
    })
}

/// The rows and columns of pixels that hold all of a picture of so many, once it is rotated.
pub fn rotated_shape((rows, columns): (usize, usize), degrees: f64) -> (usize, usize) {
    let ([sin, cos], height, width) = (sin_cos(degrees).map(f64::abs), rows as f64, columns as f64);
    (pixels_for(sin * width + cos * height), pixels_for(cos * width + sin * height))
}

/// Its `items` are the rows that a thread walks down.
fn tuned_config() -> Config {
    Config::new("tuned", (128, 1)).with_items(32)
}

fn global_config() -> Config {
    Config::new("global", (32, 8))
}

/// Whether the tuned kernel can load each pixel at once.
fn has_aligned_pixels<T: Sample>(samples: View<'_, T>, frame: Frame) -> bool {
    let together = if frame.channels.is_power_of_two() { frame.channels } else { 1 };
    samples.is_aligned_to(together * size_of::<T>()) && frame.stride.is_multiple_of(together)
}

/// Lends `work` the picture as a filtering texture.
fn with_texture<T: Sample>(
    stream: &Stream,
    (samples, frame): (View<'_, T>, Frame),
    address: Address,
    work: impl FnOnce(&Texture<[f32; 4], 2>) -> Result<()>,
) -> Result<()> {
    supported!(T::DTYPE == u8::DTYPE, "a texture's 8-bit weights are too coarse for {}", T::DTYPE);
    let sampling = Sampling::default().filter(Filter::Linear).address(address);
    stream.with_scratch_texture([frame.width, frame.height], sampling, |texture| {
        let (texels, layout) = texture.matrix_mut().into_parts();
        let launch = covering(&global_config(), frame.width, frame.height)?;
        let arguments = (samples.cast()?, frame, texels, layout.stride);
        // SAFETY: each texel has one thread, and the kernel checks its bounds.
        unsafe { KERNELS.launch(stream, kernels::picture_to_texture(), launch, arguments) }?;
        work(texture)
    })
}
