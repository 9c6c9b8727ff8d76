//! Affine and perspective warps, and sampling at given points.

use super::pixel::{Sample, WHOLE, has_alpha};
use super::resample::{Frames, each_pixel};
use super::window::Filter;
use bytemuck::Pod;
use core::array::from_fn;
use cuda_std::{GpuFloat, thread};
use warpsmith_device::pack::permute;
use warpsmith_device::{Output, Texture, fast, kernel, safe::Packs, unroll};

/// Takes a point of the result, as `[x, y, 1]`, to a multiple of its point in the source.
pub type Transform = [[f64; 3]; 3];

/// Where a pixel's centre comes from.
#[inline(always)]
fn source_of(transform: &Transform, x: usize, y: usize) -> [f64; 2] {
    let [u, v, w] = transform.map(|[a, b, c]| a * (x as f64 + 0.5) + b * (y as f64 + 0.5) + c);
    // This is far enough outside any picture, and stands for NaN too.
    [u / w, v / w].map(|it| if it.abs() < 4e9 { it } else { 4e9 })
}

/// Warps with any filter. Beyond the source all is zero.
#[kernel(T in [u8, u16, f32, f64])]
pub fn warp_global<T: Sample>(
    from: &[T],
    to: Output<T>,
    frames: Frames,
    filter: Filter,
    #[grid_constant] transform: &Transform,
) {
    each_pixel(frames.to, |x, y| match source_of(transform, x, y) {
        at if filter == Filter::NEAREST => frames.copy_nearest(from, at, to, x, y),
        at => frames.to.store(to, x, y, frames.rotated::<T>(filter, at, |x, y| frames.from.load(from, x, y))),
    });
}

/// The longest side of [`warp_bytes`]'s pictures.
pub const MOST_SIDE: usize = 1 << 18;
/// The rows that each of its threads makes.
pub const ROWS: usize = 4;

/// The same for bytes, with the bilinear filter.
///
/// # Safety
/// The pointers must hold the frames, with no side above [`MOST_SIDE`] and strides under 2³¹. Pixels of 2 or 4 channels
/// must be aligned for their size. The grid must have a thread for each column, and for each [`ROWS`] rows.
#[kernel(CHANNELS in [1, 2, 3, 4])]
pub unsafe fn warp_bytes<const CHANNELS: usize>(
    from: *const u8,
    to: *mut u8,
    frames: Frames,
    #[grid_constant] transform: &Transform,
) {
    // With this added, a coordinate's upper word counts pixels and its lower word is the fraction, with no conversion.
    const SPLIT: f64 = (3 << 19) as f64;
    let (x, down) = (thread::block_idx_x() * thread::block_dim_x() + thread::thread_idx_x(), thread::block_dim_y());
    let top = thread::block_idx_y() * ROWS as u32 * down + thread::thread_idx_y();
    let [width, height, stride] = [frames.from.width, frames.from.height, frames.from.stride].map(|it| it as u32);
    let (first, apart) =
        (transform.map(|[a, b, c]| a * (f64::from(x) + 0.5) + b * (f64::from(top) + 0.5) + c), f64::from(down));
    let is_affine = transform[2] == [0.0, 0.0, 1.0];
    let pixels: [_; ROWS] = from_fn(|row| {
        let [u, v, w] = from_fn(|i| first[i] + row as f64 * apart * transform[i][1]);
        let scale = if is_affine { 1.0 } else { 1.0 / w };
        let [(left, across), (upper, down)] = [u, v].map(|it| {
            let bits = GpuFloat::mul_add(it, scale, SPLIT - 0.5).to_bits();
            (
                ((bits >> 32) as u32).wrapping_sub((SPLIT.to_bits() >> 32) as u32),
                f32::from_bits(bits as u32 >> 9 | 1f32.to_bits()) - 1.0,
            )
        });
        let corner = from
            .wrapping_offset(upper as i32 as isize * stride as i32 as isize + left as i32 as isize * CHANNELS as isize);
        let words = [0, 1, 2, 3].map(|i: u32| {
            let is_inside = (left.wrapping_add(i % 2) < width) & (upper.wrapping_add(i / 2) < height);
            if is_inside {
                // SAFETY: the pixel is in the source.
                unsafe { load::<CHANNELS>(corner.wrapping_add((i / 2 * stride) as usize + i as usize % 2 * CHANNELS)) }
            } else {
                0
            }
        });
        (words, across, down)
    });
    for (row, (words, across, down)) in (0..).zip(pixels) {
        unroll(0);
        let (pixel, y) = (blend::<CHANNELS>(words, across, down), (top + row * thread::block_dim_y()) as usize);
        if (x as usize) < frames.to.width && y < frames.to.height {
            let to = to.wrapping_add(y * frames.to.stride + x as usize * CHANNELS);
            match CHANNELS {
                // SAFETY: the pixel is in the result, aligned, and this thread's.
                4 => unsafe { to.cast::<u32>().write(pixel) },
                // SAFETY: as above.
                _ => (0..CHANNELS).for_each(|i| unsafe { *to.add(i) = pixel.to_le_bytes()[i] }),
            }
        }
    }
}

#[inline(always)]
unsafe fn load<const CHANNELS: usize>(at: *const u8) -> u32 {
    // SAFETY: the caller vouches for the pixel.
    unsafe {
        match CHANNELS {
            4 => *at.cast(),
            2 => u32::from(*at.cast::<u16>()),
            _ => u32::from_le_bytes(from_fn(|i| if i < CHANNELS { *at.add(i) } else { 0 })),
        }
    }
}

/// Four pixels' blend, with the colours weighted by any alpha.
#[inline(always)]
fn blend<const CHANNELS: usize>(words: [u32; 4], across: f32, down: f32) -> u32 {
    // A byte's bits, taken as a float's, are its level times 2⁻¹⁴⁹. The weights make up for 2¹²⁶ of that, and the rest is undone last.
    const LARGE: f32 = f32::from_bits(253 << 23);
    let level = |pixel: usize, channel: usize| f32::from_bits(permute(words[pixel], 0, 0x4440 + channel as u32));
    let [upper, lower] = [LARGE - LARGE * down, LARGE * down];
    let weights = [upper - upper * across, upper * across, lower - lower * across, lower * across];
    let sum = |weights: [f32; 4], channel| {
        (1..4).fold(weights[0] * level(0, channel), |sum, i| sum + weights[i] * level(i, channel))
    };
    let levels: [f32; CHANNELS] = if has_alpha::<u8>(CHANNELS) {
        let seen: [f32; 4] = from_fn(|i| weights[i] * level(i, CHANNELS - 1));
        let alpha = (seen[0] + seen[1]) + (seen[2] + seen[3]);
        let scale = if alpha > 0.0 { fast::reciprocal(alpha) } else { 0.0 };
        from_fn(|channel| if channel == CHANNELS - 1 { alpha } else { sum(seen.map(|it| it * scale * LARGE), channel) })
    } else {
        from_fn(|channel| sum(weights, channel))
    };
    u32::from_le_bytes(from_fn(|i| if i < CHANNELS { (levels[i] * WHOLE + WHOLE).to_bits() as u8 } else { 0 }))
}

/// Samples a texture at each point. Given its texels `per_unit` of each coordinate, it blends the nearest ones itself.
#[kernel(S in [f32, [f32; 2], [f32; 4]])]
pub fn sample_picture<S: warpsmith_device::Sample + Pod>(
    texture: Texture<S, 2>,
    points: &[[f32; 2]],
    per_unit: Option<[f32; 2]>,
    samples: Packs<S, 4>,
) {
    sample(texture, points, per_unit, samples);
}

/// The same in three dimensions.
#[kernel(S in [f32, [f32; 2], [f32; 4]])]
pub fn sample_volume<S: warpsmith_device::Sample + Pod>(
    texture: Texture<S, 3>,
    points: &[[f32; 3]],
    per_unit: Option<[f32; 3]>,
    samples: Packs<S, 4>,
) {
    sample(texture, points, per_unit, samples);
}

#[inline(always)]
fn sample<S: warpsmith_device::Sample + Pod, const D: usize>(
    texture: Texture<S, D>,
    points: &[[f32; D]],
    per_unit: Option<[f32; D]>,
    samples: Packs<S, 4>,
) {
    for pack in samples {
        let points = pack.read(points);
        pack.store(match per_unit {
            None => points.map(|point| texture.fetch(point)),
            Some(per_unit) => points.map(|point| {
                let places: [f32; D] = from_fn(|axis| point[axis] * per_unit[axis] - 0.5);
                let (corner, mut sums) = (places.map(GpuFloat::floor), [0.0f32; 4]);
                for neighbour in 0..1 << D {
                    unroll(0);
                    let step = |axis: usize| (neighbour >> axis & 1) as f32;
                    let weight: f32 =
                        (0..D).map(|axis| 1.0 - (places[axis] - corner[axis] - step(axis)).abs()).product();
                    let at = from_fn(|axis| (corner[axis] + step(axis) + 0.5) * fast::reciprocal(per_unit[axis]));
                    let (texel, channels) = (texture.fetch(at), size_of::<S>() / size_of::<f32>());
                    let texel: [f32; 4] =
                        from_fn(|channel| bytemuck::cast_slice(core::slice::from_ref(&texel))[channel % channels]);
                    // A neighbour that has no weight must not pass on its NaN.
                    sums = from_fn(
                        |channel| if weight == 0.0 { sums[channel] } else { sums[channel] + weight * texel[channel] },
                    );
                }
                *bytemuck::from_bytes(&bytemuck::bytes_of(&sums)[..size_of::<S>()])
            }),
        });
    }
}
