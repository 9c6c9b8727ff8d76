//! Attention's reference. A size is heads × queries × keys × head size.

use super::{Attention, launch};
use crate::array::{ArrayView, ArrayViewMut};
use crate::op::{Case, DType, Expected, Input, Op, Problem, Scalar, Storage, Variant, Work};
use crate::{Device, Result, Stream, ViewMut};
use half::{bf16, f16};

/// Each element of the reference scores all its keys. Beyond so many multiply-adds, a sample of the output is compared.
const REFERENCE_BUDGET: usize = 1 << 22;

pub(crate) fn all() -> Vec<Op> {
    let describe = |(name, is_causal)| {
        let variants = |device: &Device, _| launch::configs(device).into_iter().map(Variant::new).collect();
        let cases = move |stream: &Stream, problem: Problem| match problem.dtype {
            DType::F16 => case::<f16>(stream, problem, is_causal),
            _ => case::<bf16>(stream, problem, is_causal),
        };
        Op::new(name, variants, cases)
            .with_family("attention")
            .with_dtypes([DType::Bf16, DType::F16])
            .with_storages([Storage::Packed, Storage::Offset])
            .with_awkward_sizes([[1, 0, 3, 64], [1, 3, 0, 64], [2, 1, 1, 128], [1, 200, 70, 64], [1, 35, 260, 128]])
            .with_usual_sizes([1, 128, 128, 64], [64, 4096, 4096, 128])
            .with_quick_size([16, 2048, 2048, 128])
    };
    [("attention", false), ("attention-causal", true)].map(describe).into()
}

fn case<T: Scalar + crate::array::Item>(stream: &Stream, problem: Problem, is_causal: bool) -> Result<Case> {
    let [heads, queries, keys, size] = problem.size.extents()?;
    let input = |seed, len| problem.matrix::<T>(stream, seed, heads.saturating_mul(len), size);
    let inputs = [input(1, queries)?, input(2, keys)?, input(3, keys)?];
    // Scores of this spread give a few keys most of each row's weight, so a wrong one shows.
    let (on_device, scale) = (inputs.clone(), 8.0 / (size as f32).sqrt());
    let run = move |stream: &Stream, result: ViewMut<'_, T>| {
        let view = |index: usize, len| ArrayView::from(on_device[index].matrix()).reshape(&[1, heads, len, size]);
        let result = ArrayViewMut::from(result).reshape(&[1, heads, queries, size])?;
        Attention::new().causal(is_causal).scale(scale).run_into(
            stream,
            view(0, queries)?,
            view(1, keys)?,
            view(2, keys)?,
            result,
        )
    };
    let expected = move |index: usize| {
        let (row, [q, k, v]): (_, &[Input<T>; 3]) = (index / size, &inputs);
        let (first, seen) = (row / queries * keys, if is_causal { keys.min(row % queries + 1) } else { keys });
        let (mut total, mut sum, mut sizes) = (0.0, 0.0, 0.0);
        for key in first..first + seen {
            let score: f64 = (0..size).map(|i| q.at(row, i).to_f64() * k.at(key, i).to_f64()).sum();
            let (weight, value) = ((f64::from(scale) * score).exp(), v.at(key, index % size).to_f64());
            (total, sum, sizes) = (total + weight, sum + weight * value, sizes + weight * value.abs());
        }
        // Each weight is rounded to `T`, and so is the result.
        if seen == 0 { Expected::Within(0.0, 0.0) } else { Expected::Within(sum / total, T::EPSILON * sizes / total) }
    };
    let (len, pairs) = (heads * queries * size, queries.saturating_mul(keys));
    let unseen = if is_causal { queries.min(keys) * (2 * keys - queries.min(keys)).saturating_sub(1) / 2 } else { 0 };
    let work = Work::new(4 * (len + heads * keys * size), (pairs - unseen).saturating_mul(4 * heads * size));
    let case = Case::new(stream, problem, (len, work), run, expected)?;
    Ok(case.with_sampling((REFERENCE_BUDGET / (keys * size).max(1)).max(256)))
}
