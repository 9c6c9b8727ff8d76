//! Affine and perspective warps.

use super::{Resampling, Sample, global_config, has_aligned_pixels};
use crate::error::require;
use crate::ops::KERNELS;
use crate::ops::texture::covering;
use crate::{Config, MatrixView, MatrixViewMut, Result, Stream, View, ViewMut};
use std::array::from_fn;
use warpsmith_kernels::texture::resample::Frames;
use warpsmith_kernels::texture::warp::{self as kernels, MOST_SIDE, ROWS, Transform};
use warpsmith_kernels::texture::window::Filter;

/// Queues moving each point `[x, y, 1]` of `from` to its product with `transform`, over that product's last element.
///
/// Pixel `i` covers `i..i + 1`. A last row of `[0, 0, 1]` makes it affine. What `from` does not cover becomes zero. The
/// filter does not widen as that of [`resize`](super::resize) does, so shrink a picture with that first.
#[inline(never)]
pub fn warp<T: Sample>(
    stream: &Stream,
    from: MatrixView<'_, T>,
    transform: [[f64; 3]; 3],
    to: MatrixViewMut<'_, T>,
    resampling: Resampling,
) -> Result<()> {
    let ((from, source), (mut to, result), back) =
        (resampling.frame(from)?, resampling.frame(to)?, inverse(transform)?);
    let (frames, filter) = (Frames { from: source, to: result }, resampling.filter());
    stream.configured(("warp", T::DTYPE, [result.height, result.width].into()), tuned_config(), |config| {
        let config = match &*config.variant {
            "tuned" if warp_bytes(stream, config, (from, to.view_mut()), frames, filter, back)? => return Ok(()),
            "tuned" => &global_config(),
            "global" => config,
            _ => return Err(config.unsupported()),
        };
        let (launch, arguments) =
            (covering(config, result.width, result.height)?, (from, to.view_mut(), frames, filter, back));
        // SAFETY: each pixel has one thread, and the kernel checks its bounds.
        unsafe { KERNELS.launch(stream, kernels::warp_global::<T>(), launch, arguments) }
    })
}

/// A warp of threads makes a patch, whose source is then a few lines of the cache however the picture turns.
pub(super) fn tuned_config() -> Config {
    Config::new("tuned", (16, 8))
}

/// Runs the tuned kernel, or says that it does not suit.
pub(super) fn warp_bytes<T: Sample>(
    stream: &Stream,
    config: &Config,
    (from, to): (View<'_, T>, ViewMut<'_, T>),
    frames: Frames,
    filter: Filter,
    back: Transform,
) -> Result<bool> {
    let fits = [(from, frames.from), (to.view(), frames.to)].into_iter().all(|(samples, frame)| {
        has_aligned_pixels(samples, frame) && frame.width.max(frame.height) < MOST_SIDE / 2 && frame.stride < 1 << 31
    });
    let launch = covering(config, frames.to.width, frames.to.height.div_ceil(ROWS))?;
    if size_of::<T>() > 1 || filter != Filter::BILINEAR || !fits {
        return Ok(false);
    }
    let kernels = [
        kernels::warp_bytes::<1>(),
        kernels::warp_bytes::<2>(),
        kernels::warp_bytes::<3>(),
        kernels::warp_bytes::<4>(),
    ];
    // SAFETY: the frames are those of the views, with the sizes and alignment that it asks for, and the grid covers them.
    unsafe {
        KERNELS.launch(
            stream,
            kernels[frames.to.channels - 1],
            launch,
            (from.cast::<u8>()?, to.cast::<u8>()?, frames, back),
        )
    }?;
    Ok(true)
}

pub(super) fn inverse(m: Transform) -> Result<Transform> {
    let cofactor = |i: usize, j: usize| {
        m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3]
            - m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3]
    };
    let determinant: f64 = (0..3).map(|j| m[2][j] * cofactor(2, j)).sum();
    let inverse: Transform = from_fn(|i| from_fn(|j| cofactor(j, i) / determinant));
    require!(inverse.as_flattened().iter().all(|it| it.is_finite()), "the transform {m:?} has no inverse");
    Ok(inverse)
}
