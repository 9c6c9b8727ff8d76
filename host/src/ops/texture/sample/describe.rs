//! The `sample` op for checking and tuning. A size is the points, and then the sides of a picture or a volume.
//!
//! An odd number of points takes exact weights, and an even one the hardware's.

use super::{Sampled, Weights, sample};
use crate::array::ArrayView;
use crate::op::{BLOCKS, Case, Expected, Op, Problem, Size, Storage, Variant, Work};
use crate::{Address, Config, Device, Filter, Result, Sampling, Stream, ViewMut};

const USUAL_SIDE: usize = 128;
/// The hardware keeps 8 bits of each weight, and of the fractions that they come from.
const WEIGHT_ERROR: f64 = 1.5 / 256.0;

pub(crate) fn describe() -> Op {
    let case = |stream: &Stream, problem: Problem| match *problem.size.as_slice() {
        [count] => case(stream, problem, count, [USUAL_SIDE; 3]),
        [count, width, height] => case(stream, problem, count, [width, height]),
        _ => problem.size.extents().and_then(|[count, sides @ ..]: [_; 4]| case(stream, problem, count, sides)),
    };
    let pictures = [[0, 1, 1], [1, 1, 1], [258, 5, 3], [259, 2, 33]].map(Size::from);
    let volumes = [[130, 7, 1, 4], [131, 3, 9, 5]].map(Size::from);
    Op::new(
        "sample",
        |_: &Device, _| vec![Variant::new(Config::new("tuned", 256)).with_blocks(BLOCKS, &[1, 2, 4])],
        case,
    )
    .with_family("texture")
    .with_storages([Storage::Packed])
    .with_awkward_sizes(pictures.into_iter().chain(volumes))
    .with_usual_sizes([4096, 16, 16, 16], [1 << 22, USUAL_SIDE, USUAL_SIDE, USUAL_SIDE])
    .with_quick_size([1 << 20, 64, 64, 64])
}

fn case<const D: usize>(stream: &Stream, problem: Problem, count: usize, sides: [usize; D]) -> Result<Case>
where
    f32: Sampled<D>,
{
    let sampling = Sampling::default().filter(Filter::Linear).address(Address::Border);
    let mut texture = stream.texture::<f32, D>(sides, sampling)?;
    let texels = problem.vector::<f32>(stream, 1, sides.iter().product())?;
    texture.write(stream, texels.view())?;
    // Some lie beyond the edges.
    let spread = |_, axis: usize, x: f32| sides[axis] as f32 * (0.5 + 0.6 * x);
    let points = problem.matrix::<f32>(stream, 2, count, D)?.painted(stream, &spread)?;
    let (weights, places) = (if count % 2 == 1 { Weights::Exact } else { Weights::Hardware }, points.clone());
    let run = move |stream: &Stream, samples: ViewMut<'_, f32>| {
        sample(stream, &texture, ArrayView::from(points.matrix()), weights, samples)
    };
    let expected = move |point: usize| {
        let neighbour = |corner: usize| {
            let (mut weight, mut index, mut is_inside) = (1.0, 0, true);
            for axis in (0..D).rev() {
                let place = f64::from(places.at(point, axis)) - 0.5;
                let texel = place.floor() + (corner >> axis & 1) as f64;
                is_inside &= (0.0..sides[axis] as f64).contains(&texel);
                (weight, index) = (weight * (1.0 - (place - texel).abs()), index * sides[axis] + texel as usize);
            }
            (weight, if is_inside { f64::from(texels.values()[index]) } else { 0.0 })
        };
        let value: f64 = (0..1 << D).map(neighbour).map(|(weight, texel)| weight * texel).sum();
        let spread: f64 = (0..1 << D).map(|corner| (neighbour(corner).1 - value).abs()).sum();
        let of_weights = if weights == Weights::Exact { 0.0 } else { WEIGHT_ERROR * spread };
        Expected::Within(value, of_weights + 16.0 * f64::from(f32::EPSILON))
    };
    let work = Work::new(4 * (count * (D + 1) + sides.iter().product::<usize>()), 0);
    Ok(Case::new(stream, problem, (count, work), run, expected)?.with_sampling(1 << 18))
}
