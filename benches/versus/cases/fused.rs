//! Products with an epilogue, `e4m3` and attention, against cuBLASLt and cuDNN as PyTorch calls them.

use super::user::KERNELS;
use crate::bench::Bench;
use crate::race::{Entry, Race, TERAFLOPS, Timed};
use anyhow::{Result, ensure};
use half::bf16;
use kernels::epilogue::swiglu;
use warpsmith::Stream;
use warpsmith::array::{Array, ArrayViewMut};
use warpsmith::attention::Attention;
use warpsmith::matrix::{self, Activation};
use warpsmith::random::Philox;
use warpsmith_device::real::e4m3;

pub fn entries() -> Vec<Entry> {
    let attend =
        |name, size, is_causal| Entry::new(name, "cuDNN", TERAFLOPS, move |bench| attention(bench, size, is_causal));
    vec![
        Entry::new("fused/bias-gelu/4096", "cuBLASLt", TERAFLOPS, |bench| bias_gelu(bench, 4096)),
        Entry::new("fused/swiglu", "PyTorch", TERAFLOPS, |bench| gated(bench, [16384, 8192, 1024])),
        Entry::new("matmul/e4m3/4096", "cuBLASLt", TERAFLOPS, |bench| scaled(bench, 4096)),
        attend("attention/128/4096", 128, false),
        attend("attention/128/4096/causal", 128, true),
        attend("attention/64/4096", 64, false),
    ]
}

/// Times `run` against one of PyTorch's ops, once its root-mean-square error against the `exact` result is seen to be at
/// most twice that op's.
fn race(
    bench: &Bench,
    (op, flops): (&str, usize),
    shape: &[usize],
    run: impl Fn(&Stream, ArrayViewMut<'_, bf16>) -> warpsmith::Result<()> + 'static,
    exact: impl Fn(usize) -> f64,
) -> Result<Race> {
    let (stream, torch, mut result) = (bench.stream.clone(), bench.torch()?, bench.stream.array::<bf16>(shape)?);
    let runs = if flops < 200_000_000_000 { 5 } else { 1 };
    torch.borrow_mut().record(op, runs)?;
    run(&stream, result.view_mut())?;
    let (ours, step) = (result.to_vec(&stream)?, result.len() / 1021);
    let (theirs, mut squares) = (torch.borrow_mut().sample(step)?, [0.0; 2]);
    for (index, theirs) in (0..).step_by(step).zip(theirs) {
        let exact = exact(index);
        squares = [squares[0] + (ours[index].to_f64() - exact).powi(2), squares[1] + (theirs - exact).powi(2)];
    }
    let ratio = (squares[0] / squares[1]).sqrt();
    ensure!(ratio <= 2.0, "our error is {ratio:.2} times the peer's");
    eprintln!("{op}: our error against f64 is {ratio:.2} times the peer's");
    let mut ours = Timed::new(&stream, runs, Box::new(move |stream| Ok(run(stream, result.view_mut())?)))?;
    Ok(Race::self_timed(flops as f64, move || ours.seconds(&stream), move || torch.borrow_mut().seconds()))
}

/// Normal random numbers, on the host and on the device. The peer gets them too.
fn normal(bench: &Bench, seed: u64, shape: &[usize]) -> Result<(Vec<bf16>, Array<bf16>)> {
    let mut random = Philox::new(seed, 0);
    let values = std::iter::repeat_with(|| random.normals::<f32>()).flatten().take(shape.iter().product());
    let values = Vec::from_iter(values.map(bf16::from_f32));
    bench.torch()?.borrow_mut().send(&values, shape)?;
    let array = bench.stream.array_from(&values, shape)?;
    Ok((values, array))
}

/// The dot product of a row of each of two matrices, whose rows are `len` long.
fn dot([a, b]: [&[bf16]; 2], rows: [usize; 2], len: usize) -> f64 {
    a[rows[0] * len..][..len].iter().zip(&b[rows[1] * len..]).map(|(a, b)| a.to_f64() * b.to_f64()).sum()
}

fn bias_gelu(bench: &Bench, side: usize) -> Result<Race> {
    let shape = [side; 2];
    let ((left, a), (right, b), (added, bias)) =
        (normal(bench, 1, &shape)?, normal(bench, 2, &shape)?, normal(bench, 3, &[side])?);
    let run = move |stream: &Stream, c: ArrayViewMut<'_, _>| {
        matrix::linear(stream, &a, b.view().transposed(), &bias, Activation::Gelu, c)
    };
    race(bench, ("bias-gelu", 2 * side.pow(3)), &shape, run, |index| {
        let x = dot([&left, &right], [index / side, index % side], side) + added[index % side].to_f64();
        x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0
    })
}

/// The peer's weights have all the gates first, and ours each gate beside its column.
fn gated(bench: &Bench, [m, n, k]: [usize; 3]) -> Result<Race> {
    let ((left, a), (right, halves)) = (normal(bench, 1, &[m, k])?, normal(bench, 2, &[n, k])?);
    let b = warpsmith::array::packed(&bench.stream, halves.view().reshape(&[2, n / 2, k])?.permute([1, 0, 2])?)?
        .reshape(&[n, k])?;
    let run =
        move |stream: &Stream, c: ArrayViewMut<'_, _>| KERNELS.run::<swiglu>(stream, (&a, b.view().transposed(), c));
    race(bench, ("swiglu", 2 * m * n * k), &[m, n / 2], run, |index| {
        let [gate, up] = [0, n / 2].map(|half| dot([&left, &right], [index / (n / 2), half + index % (n / 2)], k));
        gate * up / (1.0 + (-gate).exp())
    })
}

fn scaled(bench: &Bench, side: usize) -> Result<Race> {
    let factor = |seed| -> Result<_> {
        let narrow =
            Vec::from_iter(normal(bench, seed, &[side; 2])?.0.iter().map(|value| e4m3::from_f32(value.to_f32())));
        bench.torch()?.borrow_mut().narrow()?;
        let exact = Vec::from_iter(narrow.iter().map(|value| bf16::from_f32(value.to_f32())));
        Ok((exact, bench.stream.array_from(&narrow, &[side; 2])?))
    };
    let ((left, a), (right, b), one) = (factor(1)?, factor(2)?, bench.stream.array_from(&[1.0f32], &[])?);
    bench.torch()?.borrow_mut().send(&[1.0f32], &[])?;
    let run = move |stream: &Stream, c: ArrayViewMut<'_, _>| {
        matrix::matmul_scaled(stream, (&a, &one), (b.view().transposed(), &one), c)
    };
    race(bench, ("e4m3", 2 * side.pow(3)), &[side; 2], run, |index| {
        dot([&left, &right], [index / side, index % side], side)
    })
}

fn attention(bench: &Bench, size: usize, is_causal: bool) -> Result<Race> {
    const LEN: usize = 4096;
    let shape = [4, 2048 / size, LEN, size];
    let ((queries, q), (keys, k), (values, v)) =
        (normal(bench, 1, &shape)?, normal(bench, 2, &shape)?, normal(bench, 3, &shape)?);
    let (op, flops) =
        (if is_causal { "causal" } else { "attention" }, 4 * q.len() * LEN / (1 + usize::from(is_causal)));
    let run = move |stream: &Stream, to: ArrayViewMut<'_, _>| {
        Attention::new().causal(is_causal).run_into(stream, &q, &k, &v, to)
    };
    race(bench, (op, flops), &shape, run, |index| {
        let (row, first) = (index / size, index / size / LEN * LEN);
        let seen = first..if is_causal { row + 1 } else { first + LEN };
        let (sum, total) = seen.fold((0.0, 0.0), |(sum, total), key| {
            let weight = (dot([&queries, &keys], [row, key], size) / (size as f64).sqrt()).exp();
            (sum + weight * values[key * size + index % size].to_f64(), total + weight)
        });
        sum / total
    })
}
