//! The `nbody` op for checking and tuning: one round of accelerations. Its size is the number of bodies.

use super::{accelerations, default_config, items};
use crate::op::{Case, DType, Expected, Op, Problem, Variant, Work};
use crate::ops::{Float, in_chunks};
use crate::{Config, Device, Result, Stream, ViewMut};
use std::array::from_fn;

const SOFTENING: f32 = 0.01;

/// The customary count for one pair, which makes rates comparable with those published.
const FLOPS_PER_PAIR: usize = 20;

/// The reference goes through every body for one number, so only so many are compared.
const SAMPLES: usize = 2048;

pub(crate) fn describe() -> Op {
    let variants = |_: &Device, dtype| {
        let (tuned, plain) = ([(32, 2), (32, 4), (32, 8), (32, 16), (64, 2), (64, 4), (64, 8)], [64, 128, 256, 512]);
        vec![
            Variant::new(default_config(dtype, usize::MAX, 1)).with_blocks(tuned, items(dtype)),
            Variant::new(Config::new("textbook", 256)).with_blocks(plain, &[1]),
            Variant::new(Config::new("global", 256)).with_blocks(plain, &[1]),
        ]
    };
    let cases = |stream: &Stream, problem: Problem| match problem.dtype {
        DType::F64 => case::<f64>(stream, problem),
        _ => case::<f32>(stream, problem),
    };
    Op::new("nbody", variants, cases)
        .with_dtypes([DType::F32, DType::F64])
        .with_awkward_sizes([0, 1, 2, 33, 131, 290])
        .with_usual_sizes(512, 1 << 17)
}

fn case<T: Float>(stream: &Stream, problem: Problem) -> Result<Case> {
    let [len] = problem.size.extents()?;
    let numbers = problem.vector::<T>(stream, 1, len.saturating_mul(4))?;
    let numbers = numbers.painted(stream, &|_, i, value| if i % 4 == 3 { value.magnitude() } else { value })?;
    let (on_device, reference) = (numbers.clone(), numbers.clone());
    let work = Work::new(8 * len * size_of::<T>(), len.saturating_mul(len).saturating_mul(FLOPS_PER_PAIR));
    let case = Case::new(
        stream,
        problem,
        (4 * len, work),
        move |stream, output: ViewMut<'_, T>| {
            accelerations(stream, on_device.view().cast()?, T::from(SOFTENING), output.cast()?)
        },
        move |i| expected(reference.values().as_chunks().0, i / 4, i % 4),
    )?;
    Ok(case.with_sampling(SAMPLES).with_cpu(move |output: &mut [T]| {
        let bodies = numbers.values().as_chunks().0;
        in_chunks(output.as_chunks_mut().0, 16, &|first, output| {
            for (&body, output) in bodies[first..].iter().zip(output) {
                let add = |sum: [T; 4], pull: [T; 4]| from_fn(|axis| sum[axis] + pull[axis]);
                *output = bodies.iter().map(|&other| pull(body, other)).fold([T::ZERO; 4], add);
            }
        });
    }))
}

fn pull<T: Float>(body: [T; 4], other: [T; 4]) -> [T; 4] {
    let [x, y, z] = from_fn(|axis| other[axis] - body[axis]);
    let squared = x * x + y * y + z * z + T::from(SOFTENING) * T::from(SOFTENING);
    let strength = other[3] / (squared * T::from_f64(squared.to_f64().sqrt()));
    [strength * x, strength * y, strength * z, T::ZERO]
}

fn expected<T: Float>(bodies: &[[T; 4]], index: usize, axis: usize) -> Expected<T> {
    let widen = |body: [T; 4]| body.map(T::to_f64);
    let terms = bodies.iter().map(|&other| pull(widen(bodies[index]), widen(other))[axis]);
    let (sum, magnitude) = terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
    // A term is within 16ε, mostly from cubing an approximate root. The additions' roundings add up as a random walk.
    Expected::Within(sum, T::EPSILON * (16.0 + (bodies.len() as f64).sqrt()) * magnitude)
}
