//! The examples' kernels, which are written as a user's would be, against `torch.compile`.

use crate::bench::Bench;
use crate::race::{Entry, GIGABYTES, Race, Timed, Unit};
use anyhow::{Result, bail};
use half::bf16;
use kernels::arrays::{Point, gated_gelu, nearest_centre, variance};
use kernels::rows::{layer_norm, rms_norm, softmax};
use std::sync::Arc;
use warpsmith::array::{Array, ArrayViewMut};
use warpsmith::op::{Case, Expected, Problem, Scalar, Work, random};
use warpsmith::{Program, Stream, ViewMut};

pub static KERNELS: Program = warpsmith::include_kernels!();

pub fn entries() -> Vec<Entry> {
    let entry = |name: &'static str, unit, case: fn(&Bench) -> Result<Case>| {
        Entry::new(format!("user/{name}"), "torch.compile", unit, move |bench| {
            race(bench, name.split('/').next().unwrap_or(name), case(bench)?)
        })
    };
    vec![
        entry("gated-gelu", GIGABYTES, gelu),
        entry("variance", GIGABYTES, variances),
        entry("nearest-centre", Unit::Time("ms", 1e3), nearest),
        entry("rms-norm", GIGABYTES, |bench| norm(bench, false)),
        entry("layer-norm", GIGABYTES, |bench| norm(bench, true)),
        entry("softmax/64", GIGABYTES, |bench| probabilities(bench, 64)),
        entry("softmax/4096", GIGABYTES, |bench| probabilities(bench, 4096)),
        entry("softmax/131072", GIGABYTES, |bench| probabilities(bench, 131_072)),
        entry("stencil", GIGABYTES, stencil),
    ]
}

fn race(bench: &Bench, name: &str, mut case: Case) -> Result<Race> {
    let (stream, torch, bytes) = (bench.stream.clone(), bench.torch()?, case.work().bytes);
    torch.borrow_mut().compile(name)?;
    if let Some(mismatch) = case.check(&stream)?.mismatch {
        bail!("our result is wrong: {mismatch}");
    }
    let mut ours = Timed::new(&stream, 1, Box::new(move |stream| Ok(case.run(stream)?)))?;
    Ok(Race::self_timed(bytes, move || ours.seconds(&stream), move || torch.borrow_mut().seconds()))
}

/// Random numbers on the host and on the device. The peer gets them too.
pub fn input<T: Scalar>(bench: &Bench, seed: u64, shape: &[usize]) -> Result<(Arc<[T]>, Array<T>)> {
    let (torch, values) = (bench.torch()?, random(seed, shape.iter().product()));
    torch.borrow_mut().send(&values, shape)?;
    let array = bench.stream.array_from(&values, shape)?;
    Ok((values.into(), array))
}

/// A case of `len` results that moves so many `bytes`, and is compared at a sample of places.
pub fn case<T: Scalar>(
    bench: &Bench,
    (len, bytes, samples): (usize, usize, usize),
    run: impl FnMut(&Stream, ViewMut<'_, T>) -> warpsmith::Result<()> + Send + 'static,
    expected: impl Fn(usize) -> Expected<T> + Send + Sync + 'static,
) -> Result<Case> {
    let case = Case::new(&bench.stream, Problem::new(T::DTYPE, len), (len, Work::new(bytes, 0)), run, expected)?;
    Ok(case.with_sampling(samples))
}

fn gelu(bench: &Bench) -> Result<Case> {
    const SHAPE: [usize; 2] = [32768, 4096];
    let ((xs, x), (biases, bias)) = (input::<bf16>(bench, 1, &SHAPE)?, input::<bf16>(bench, 2, &SHAPE[1..])?);
    let ((gates, gate), len) = (input::<bf16>(bench, 3, &SHAPE)?, x.len());
    let run = move |stream: &Stream, y: ViewMut<'_, bf16>| {
        KERNELS.run::<gated_gelu<bf16>>(stream, (&x, &bias, &gate, y.matrix(SHAPE[0], SHAPE[1])?))
    };
    case(bench, (len, 3 * len * size_of::<bf16>(), 1 << 16), run, move |index| {
        let x = xs[index].to_f64() + biases[index % SHAPE[1]].to_f64();
        let tanh = (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh();
        let y = 0.5 * x * (1.0 + tanh) * gates[index].to_f64();
        Expected::Within(y, y.abs() * bf16::EPSILON.to_f64())
    })
}

fn variances(bench: &Bench) -> Result<Case> {
    const SHAPE: [usize; 4] = [128, 256, 56, 56];
    let ((values, x), channels) = (input::<f32>(bench, 1, &SHAPE)?, SHAPE[1]);
    let run = move |stream: &Stream, y: ViewMut<'_, f32>| KERNELS.run::<variance>(stream, (&x, [0, 2, 3], y));
    case(bench, (channels, size_of_val(&*values), channels), run, move |channel| {
        let terms = || values.chunks(SHAPE[2] * SHAPE[3]).skip(channel).step_by(channels).flatten().map(|x| x.to_f64());
        let (count, sum) = (terms().count() as f64, terms().sum::<f64>());
        Expected::Within(terms().map(|x| (x - sum / count).powi(2)).sum::<f64>() / (count - 1.0), 1e-7)
    })
}

fn nearest(bench: &Bench) -> Result<Case> {
    const POINTS: usize = 1 << 22;
    let ((points, on_device), (centres, table)) = (input::<f32>(bench, 1, &[POINTS, 8])?, input(bench, 2, &[256, 8])?);
    let run = move |stream: &Stream, y: ViewMut<'_, u32>| {
        let [points, table] = [&on_device, &table].map(|array| array.view().flat()?.cast::<Point>());
        KERNELS.run::<nearest_centre>(stream, (points?, table?, y))
    };
    case(bench, (POINTS, size_of_val(&*points), 1 << 12), run, move |index| {
        let away =
            |centre: &[f32]| centre.iter().zip(&points[8 * index..]).map(|(a, b)| f64::from(a - b).powi(2)).sum();
        let nearest = centres.chunks(8).map(away).zip(0..).min_by(|a, b| f64::total_cmp(&a.0, &b.0));
        Expected::Exactly(nearest.expect("there are centres").1)
    })
}

fn norm(bench: &Bench, is_centred: bool) -> Result<Case> {
    const ROWS: usize = 32768;
    const LEN: usize = 4096;
    let ((xs, x), (weights, weight)) = (input::<bf16>(bench, 1, &[ROWS, LEN])?, input::<bf16>(bench, 2, &[LEN])?);
    let (biases, bias) = is_centred.then(|| input::<bf16>(bench, 3, &[LEN])).transpose()?.unzip();
    let run = move |stream: &Stream, y: ViewMut<'_, bf16>| match &bias {
        Some(bias) => KERNELS.run::<layer_norm<bf16>>(stream, (&x, &weight, bias, 1e-5, y.matrix(ROWS, LEN)?)),
        None => KERNELS.run::<rms_norm<bf16>>(stream, (&x, &weight, 1e-5, y.matrix(ROWS, LEN)?)),
    };
    case(bench, (xs.len(), 2 * size_of_val(&*xs), 1 << 12), run, move |index| {
        let mean = |term: &dyn Fn(f64) -> f64| {
            xs[index / LEN * LEN..][..LEN].iter().map(|x| term(x.to_f64())).sum::<f64>() / LEN as f64
        };
        let centre = if is_centred { mean(&|x| x) } else { 0.0 };
        let scale = weights[index % LEN].to_f64() / (mean(&|x| (x - centre).powi(2)) + 1e-5).sqrt();
        let y = (xs[index].to_f64() - centre) * scale + biases.as_ref().map_or(0.0, |it| it[index % LEN].to_f64());
        Expected::Within(y, y.abs() * bf16::EPSILON.to_f64() + 1e-6)
    })
}

fn probabilities(bench: &Bench, len: usize) -> Result<Case> {
    let rows = (1 << 27) / len;
    let (xs, x) = input::<bf16>(bench, 1, &[rows, len])?;
    let run =
        move |stream: &Stream, y: ViewMut<'_, bf16>| KERNELS.run::<softmax<bf16>>(stream, (&x, y.matrix(rows, len)?));
    case(bench, (xs.len(), 2 * size_of_val(&*xs), 1 << 10), run, move |index| {
        let y = xs[index].to_f64().exp() / xs[index / len * len..][..len].iter().map(|x| x.to_f64().exp()).sum::<f64>();
        Expected::Within(y, y * bf16::EPSILON.to_f64())
    })
}

/// The peer leaves out the cells on the faces, which is 1% less work.
fn stencil(bench: &Bench) -> Result<Case> {
    const SIDE: usize = 512;
    const STEPS: [usize; 3] = [SIDE * SIDE, SIDE, 1];
    let (xs, x) = input::<f32>(bench, 1, &[SIDE; 3])?;
    let run = move |stream: &Stream, y: ViewMut<'_, f32>| {
        KERNELS.run::<kernels::stencil::laplacian>(stream, (&x, ArrayViewMut::from(y).reshape(x.shape())?))
    };
    case(bench, (xs.len(), 2 * size_of_val(&*xs), 1 << 16), run, move |index| {
        let either_side = |step: usize| {
            let at = index / step % SIDE;
            [at.saturating_sub(1), (at + 1).min(SIDE - 1)].map(|near| f64::from(xs[index - at * step + near * step]))
        };
        Expected::Within(STEPS.map(either_side).as_flattened().iter().sum::<f64>() - 6.0 * f64::from(xs[index]), 2e-6)
    })
}
