//! The `to-planes` op for checking and tuning.
//!
//! A size is pictures × the planes' height × width. Each picture is another crop of one, and some are mirrored.

use super::{config, to_planes};
use crate::array::{ArrayView, ArrayViewMut, Item};
use crate::op::{Case, DType, Expected, Op, Problem, Scalar, Storage, Variant, Work};
use crate::{Device, Result, Stream, ViewMut};
use half::{bf16, f16};

/// Awkward sizes, each with the rows, columns and channels of the picture. Any other has RGB of five times its sides.
const AWKWARD: [([usize; 3], [usize; 3]); 5] = [
    ([1, 1, 1], [1, 1, 1]),
    ([3, 5, 9], [4, 3, 2]),
    ([2, 2, 259], [7, 300, 1]),
    ([2, 1, 3], [3, 2300, 3]),
    ([4, 3, 4], [11, 18, 4]),
];
const MEAN: [f32; 4] = [0.485, 0.456, 0.406, 0.5];
const DEVIATION: [f32; 4] = [0.229, 0.224, 0.225, 1.0];

pub(crate) fn describe() -> Op {
    let case = |stream: &Stream, problem: Problem| match problem.dtype {
        DType::F16 => case::<f16>(stream, problem),
        DType::Bf16 => case::<bf16>(stream, problem),
        _ => case::<f32>(stream, problem),
    };
    Op::new("to-planes", |_: &Device, _| vec![Variant::new(config())], case)
        .with_family("texture")
        .with_dtypes([DType::F32, DType::F16, DType::Bf16])
        .with_storages([Storage::Packed])
        .with_awkward_sizes(AWKWARD.map(|row| row.0))
        .with_usual_sizes([2, 8, 8], [64, 224, 224])
        .with_quick_size([8, 224, 224])
}

/// The pixels that the one at `index` draws on, when `from` become `to`, with weights that add up to one.
fn taps(index: usize, from: usize, to: usize) -> Vec<(usize, f64)> {
    let scale = from as f64 / to as f64;
    let (middle, reach) = ((index as f64 + 0.5) * scale, scale.max(1.0));
    let near = (middle - reach) as usize..from.min((middle + reach) as usize + 1);
    let weight = |pixel: usize| (1.0 - (pixel as f64 + 0.5 - middle).abs() / reach).max(0.0);
    let total: f64 = near.clone().map(weight).sum();
    near.map(|pixel| (pixel, weight(pixel) / total)).collect()
}

fn case<T: Scalar + Item>(stream: &Stream, problem: Problem) -> Result<Case> {
    let size @ [count, height, width] = problem.size.extents()?;
    let usual = [height.max(1).saturating_mul(5), width.max(1).saturating_mul(5), 3];
    let [rows, columns, channels] = AWKWARD.into_iter().find(|row| row.0 == size).map_or(usual, |row| row.1);
    let whole = problem.matrix::<u8>(stream, 1, rows, columns.saturating_mul(channels))?;
    let (corner, levels) =
        (move |picture: usize| [picture % rows.div_ceil(2), picture % columns.div_ceil(2)], whole.clone());
    let run = move |stream: &Stream, planes: ViewMut<'_, T>| {
        let crop = |picture: usize| {
            let ([top, left], all) =
                (corner(picture), ArrayView::from(whole.view()).reshape(&[rows, columns, channels])?);
            all.slice(0, top..)?.slice(1, left..)?.step(1, if picture % 2 == 1 { -1 } else { 1 })
        };
        let planes = ArrayViewMut::from(planes).reshape(&[count, channels, height, width])?;
        to_planes(
            stream,
            &(0..count).map(crop).collect::<Result<Vec<_>>>()?,
            &MEAN[..channels],
            &DEVIATION[..channels],
            planes,
        )
    };
    let expected = move |index: usize| {
        let (x, y, plane) = (index % width, index / width % height, index / width / height);
        let (picture, channel, mut level) = (plane / channels, plane % channels, 0.0);
        let [top, left] = corner(picture);
        for (row, down) in taps(y, rows - top, height) {
            for (column, across) in taps(x, columns - left, width) {
                let column = if picture % 2 == 1 { columns - 1 - column } else { left + column };
                level += down * across * f64::from(levels.at(top + row, column * channels + channel));
            }
        }
        let value = (level / 255.0 - f64::from(MEAN[channel])) / f64::from(DEVIATION[channel]);
        // The sums in f32 may be out by a two-hundredth of a level.
        Expected::Within(value, 1e-4 + T::EPSILON * value.abs())
    };
    let len = Vec::from([count, channels, height, width]).into_iter().fold(1, usize::saturating_mul);
    let work = Work::new(
        len.saturating_mul(size_of::<T>()).saturating_add(count.saturating_mul(rows * columns * channels)),
        0,
    );
    Ok(Case::new(stream, problem, (len, work), run, expected)?.with_sampling(1 << 13))
}
