//! The `resize`, `rotate` and `warp` ops for checking and tuning.
//!
//! A size is the picture's rows × columns. For `resize` the result's may follow, and are otherwise twice those.

use super::Interpolation::{self, Bicubic, Bilinear, Nearest};
use super::reference::{Motion, Task};
use super::warp::{self, inverse, warp};
use super::{Resampling, Sample, resize, rotate, tuned_config};
use crate::op::{Case, DType, Op, Problem, Size, Variant, Work};
use crate::ops::texture::thread_for_each;
use crate::{Device, Result, Stream};
use warpsmith_kernels::float::Float;

/// Awkward sizes, each with its channels and interpolation. Any other size is bilinear RGBA.
const RESIZES: [([usize; 4], usize, Interpolation); 12] = [
    ([1, 1, 3, 5], 4, Bilinear),
    ([3, 7, 40, 16], 1, Bilinear),
    ([2, 257, 3, 260], 2, Bilinear),
    ([5, 4, 5, 4], 3, Bilinear),
    ([19, 23, 1, 1], 4, Bilinear),
    ([31, 5, 7, 12], 3, Bilinear),
    ([4, 7, 9, 20], 4, Bicubic),
    ([17, 33, 6, 10], 2, Bicubic),
    ([7, 1, 11, 3], 1, Bicubic),
    ([6, 10, 9, 4], 4, Nearest),
    ([3, 3, 7, 11], 3, Nearest),
    ([9, 13, 35, 36], 4, Bilinear),
];

/// Likewise, with the angle in degrees.
const ROTATIONS: [([usize; 2], usize, Interpolation, f64); 7] = [
    ([1, 1], 4, Bilinear, 10.0),
    ([7, 7], 3, Bicubic, 90.0),
    ([9, 7], 4, Nearest, -33.0),
    ([2, 257], 1, Bilinear, 0.4),
    ([12, 9], 2, Bicubic, 200.0),
    ([8, 11], 3, Bilinear, 123.0),
    ([17, 33], 4, Bilinear, 30.0),
];

/// The usual pictures on the simulator and on a GPU, and the quick one. They are a test card, and all others are noise.
const USUAL: [[usize; 2]; 3] = [[48, 64], [1536, 2048], [768, 1024]];

/// The hardware keeps 8 bits of each coordinate's fraction, and of their product.
const HARDWARE_WEIGHT_ERROR: f64 = 1.5 / 256.0;

/// A reference sample costs hundreds of operations, so only so many are compared.
const SAMPLES: usize = 1 << 20;

pub(crate) fn describe_resize() -> Op {
    let variants = |_: &Device, dtype: DType| {
        let blocks = [(32, 1), (32, 4), (64, 1), (64, 2), (128, 1), (128, 2), (256, 1), (512, 1)];
        let tuned = Variant::new(tuned_config()).with_blocks(blocks, &[4, 8, 16, 32, 64]);
        std::iter::once(tuned).chain(plain_variants(dtype)).collect()
    };
    in_family(Op::new("resize", variants, |stream, problem| case(stream, problem, Plan::resize(problem.size)?)))
        .with_awkward_sizes(RESIZES.map(|(size, ..)| size))
}

pub(crate) fn describe_rotate() -> Op {
    let variants = |_: &Device, dtype| tuned_warp(dtype).chain(plain_variants(dtype)).collect();
    in_family(Op::new("rotate", variants, |stream, problem| case(stream, problem, Plan::rotate(problem.size)?)))
        .with_awkward_sizes(ROTATIONS.map(|(size, ..)| size))
}

pub(crate) fn describe_warp() -> Op {
    let variants = |_: &Device, dtype| tuned_warp(dtype).chain(plain_variants(dtype).take(1)).collect();
    in_family(Op::new("warp", variants, |stream, problem| case(stream, problem, Plan::warp(problem.size)?)))
        .with_awkward_sizes(ROTATIONS.map(|(size, ..)| size))
}

fn tuned_warp(dtype: DType) -> impl Iterator<Item = Variant> {
    let blocks = [(8, 4), (8, 8), (8, 16), (16, 4), (16, 8), (16, 16), (32, 4), (32, 8)];
    (dtype == DType::U8).then(|| Variant::new(warp::tuned_config()).with_blocks(blocks, &[1])).into_iter()
}

fn plain_variants(dtype: DType) -> impl Iterator<Item = Variant> {
    let names: &[_] = if dtype == DType::U8 { &["global", "texture"] } else { &["global"] };
    names.iter().map(|name| thread_for_each(name, (32, 8)))
}

fn in_family(op: Op) -> Op {
    op.with_family("texture")
        .with_dtypes([DType::U8, DType::U16, DType::F32, DType::F64])
        .with_usual_sizes(USUAL[0], USUAL[1])
        .with_quick_size(USUAL[2])
}

/// What a size stands for. Its own sizes are `[width, height]`.
#[derive(Clone, Copy)]
struct Plan {
    from: [usize; 2],
    to: [usize; 2],
    resampling: Resampling,
    motion: Motion,
}

impl Plan {
    fn resize(size: Size) -> Result<Self> {
        let size @ [rows, columns, to_rows, to_columns] = match size.extents() {
            Ok([rows, columns]) => [rows, columns, rows.saturating_mul(2), columns.saturating_mul(2)],
            Err(_) => size.extents()?,
        };
        let (_, channels, interpolation) = RESIZES.into_iter().find(|row| row.0 == size).unwrap_or((size, 4, Bilinear));
        let resampling = Resampling { channels, interpolation };
        Ok(Self { from: [columns, rows], to: [to_columns, to_rows], resampling, motion: Motion::Stretch })
    }

    fn rotate(size: Size) -> Result<Self> {
        let size @ [rows, columns] = size.extents()?;
        let listed = ROTATIONS.into_iter().find(|row| row.0 == size);
        let (_, channels, interpolation, degrees) = listed.unwrap_or((size, 4, Bilinear, 30.0));
        let resampling = Resampling { channels, interpolation };
        Ok(Self { from: [columns, rows], to: [columns, rows], resampling, motion: Motion::Turn(degrees) })
    }

    /// A shear, which is seen in perspective unless the rows are odd.
    fn warp(size: Size) -> Result<Self> {
        let plan @ Self { from: [width, height], .. } = Self::rotate(size)?;
        let lean = [0.31 / width as f64, 0.23 / height as f64].map(|it| if height % 2 == 1 { 0.0 } else { it });
        Ok(Self { motion: Motion::Warp([[1.13, 0.21, -0.737], [-0.17, 0.93, 0.419], [lean[0], lean[1], 1.0]]), ..plan })
    }
}

fn case(stream: &Stream, problem: Problem, plan: Plan) -> Result<Case> {
    match problem.dtype {
        DType::U8 => {
            let case = typed_case::<u8>(stream, problem, plan, HARDWARE_WEIGHT_ERROR)?;
            Ok(if plan.resampling.channels == 4 { case.with_picture(plan.to, |rgba| rgba) } else { case })
        }
        DType::U16 => typed_case::<u16>(stream, problem, plan, 0.0),
        DType::F64 => typed_case::<f64>(stream, problem, plan, 0.0),
        _ => typed_case::<f32>(stream, problem, plan, 0.0),
    }
}

fn typed_case<T: Sample>(stream: &Stream, problem: Problem, plan: Plan, weight_error: f64) -> Result<Case> {
    let Plan { from, to, resampling, motion } = plan;
    let [from_row, to_row] = [from, to].map(|[width, _]| width.saturating_mul(resampling.channels));
    let mut picture = problem.matrix::<T>(stream, 1, from[1], from_row)?;
    if USUAL.contains(&[from[1], from[0]]) {
        let level = |row, column: usize| test_card([column / 4, row], from)[column % 4] * T::FULL.unwrap_or(1.0);
        picture =
            picture.painted(stream, &|row, column, _| T::from_real(T::Float::from_f64(level(row, column).into())))?;
    }
    let task = Task { picture: picture.clone(), from, to, resampling, motion, weight_error };
    let (len, reference) = (to_row.saturating_mul(to[1]), task.clone());
    let case = Case::new(
        stream,
        problem,
        (len, Work::new(len.saturating_add(from_row * from[1]).saturating_mul(size_of::<T>()), 0)),
        move |stream, result| match (picture.matrix(), result.matrix(to[1], to_row)?) {
            (picture, result) if let Motion::Turn(degrees) = motion => {
                rotate(stream, picture, degrees, result, resampling)
            }
            (picture, result) if let Motion::Warp(back) = motion => {
                warp(stream, picture, inverse(back)?, result, resampling)
            }
            (picture, result) => resize(stream, picture, result, resampling),
        },
        move |index| reference.expected(index),
    )?;
    Ok(case.with_sampling(SAMPLES).with_cpu(move |result| task.run_on_cpu(result)))
}

/// A chequered rainbow in a rounded frame, as RGBA from 0 to 1. The transparent corners hide a green that must not show.
fn test_card(pixel: [usize; 2], size: [usize; 2]) -> [f32; 4] {
    let [x, y] = [0, 1].map(|axis| (pixel[axis] as f32 + 0.5) / size[axis] as f32);
    if (2.0 * x - 1.0).powi(6) + (2.0 * y - 1.0).powi(6) > 0.9 {
        return [0.0, 1.0, 0.0, 0.0];
    }
    let shade = if ((8.0 * x) as u32 + (6.0 * y) as u32).is_multiple_of(2) { 1.0 } else { 0.6 };
    [shade * (1.0 - 0.8 * x), shade * (0.15 + 0.7 * y), shade * (0.2 + 0.8 * x), 1.0]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The op's own check must leave room for the texture variant's weights.
    #[test]
    fn the_default_form_gives_the_nearest_8_bit_level() {
        let stream = Device::gpu_or_simulated().and_then(|device| device.stream()).unwrap();
        let plans = RESIZES
            .map(|row| Plan::resize(row.0.into()))
            .into_iter()
            .chain(ROTATIONS.into_iter().flat_map(|row| [Plan::rotate, Plan::warp].map(|plan| plan(row.0.into()))));
        for plan in plans {
            let mut case = typed_case::<u8>(&stream, Problem::new(DType::U8, 0), plan.unwrap(), 0.0).unwrap();
            assert_eq!(case.check(&stream).unwrap().mismatch, None);
        }
    }
}
