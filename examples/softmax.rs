//! The expert's way: a softmax with its own indexing, an `unsafe` launch and an `Op` written out. The kernel is in
//! `kernels/src/softmax.rs`, and `rows.rs` has the safe one.

use warpsmith::op::{Case, Expected, Op, Problem, Variant, Work};
use warpsmith::{Config, Device, Launch, Program, Result, Stream, View, ViewMut};

static KERNELS: Program = warpsmith::include_kernels!();

fn default_config() -> Config {
    Config::new("row-per-block", 256)
}

/// Queues the softmax of each row of `columns` scores.
fn softmax(stream: &Stream, scores: View<'_, f32>, columns: usize, mut output: ViewMut<'_, f32>) -> Result<()> {
    let rows = scores.len() / columns;
    stream.configured(("softmax", warpsmith::op::DType::F32, [rows, columns].into()), default_config(), |config| {
        let shape = Launch::tiles(rows, 1, config.block);
        // SAFETY: in a grid that is one block high, each row has one block and each element one thread.
        unsafe { KERNELS.launch(stream, kernels::softmax::softmax(), shape, (scores, columns, output.view_mut())) }
    })
}

/// The description that checking and tuning read.
fn describe() -> Op {
    let variants = |_: &Device, _| vec![Variant::new(default_config()).with_blocks([32, 128, 256, 1024], &[1])];
    Op::new("softmax", variants, case)
        .with_awkward_sizes([[1, 1], [3, 31], [2, 257], [5, 1000]])
        .with_usual_sizes([16, 1000], [16384, 4096])
}

fn case(stream: &Stream, problem: Problem) -> Result<Case> {
    let [rows, columns] = problem.size.extents()?;
    let scores = problem.vector::<f32>(stream, 1, rows * columns)?;
    let exponentials = |row: &[f32]| row.iter().map(|&score| f64::from(score).exp()).sum();
    let (sums, host) = (scores.values().chunks(columns).map(exponentials).collect::<Vec<f64>>(), scores.clone());
    let expected = move |index: usize| {
        let probability = f64::from(host.values()[index]).exp() / sums[index / columns];
        Expected::Within(probability, 1e-5 * probability)
    };
    let (len, run) = (rows * columns, move |stream: &Stream, output: ViewMut<'_, f32>| {
        softmax(stream, scores.view(), columns, output)
    });
    Case::new(stream, problem, (len, Work::new(2 * len * size_of::<f32>(), 5 * len)), run, expected)
}

fn main() -> Result<()> {
    let device = Device::gpu_or_simulated()?;
    let (stream, op) = (device.stream()?, describe());
    let problem = op.usual_problem(&device);
    let mut case = op.case(&stream, problem)?;
    let error = case.check(&stream)?.max_error;
    assert!(error.is_finite(), "the result is wrong");
    println!("Softmax of {} on {}: the largest error is {error:.1e}.", problem.size, device.properties().name);
    if !device.is_simulated() {
        let seconds = stream.time(|| (0..20).try_for_each(|_| case.run(&stream)))?.as_secs_f64() / 20.0;
        println!("It takes {:.0} µs, which is {:.0} GB/s.", seconds * 1e6, case.work().bytes / seconds / 1e9);
    }
    Ok(())
}

#[test]
fn softmax_matches_the_reference_at_awkward_sizes() {
    describe().assert_correct(&Device::gpu_or_simulated().unwrap().stream().unwrap());
}

#[test]
fn huge_and_masked_scores_neither_overflow_nor_make_nan() -> Result<()> {
    let stream = Device::gpu_or_simulated()?.stream()?;
    let (scores, mut output) = (stream.upload(&[1e4, f32::NEG_INFINITY, 1e4, -1e4])?, stream.zeros(4)?);
    softmax(&stream, scores.view(), 4, output.view_mut())?;
    assert_eq!(stream.download(&output)?, [0.5, 0.0, 0.5, 0.0]);
    Ok(())
}
