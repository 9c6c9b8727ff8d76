//! `map!` and `reduce!`, checked, and on a GPU timed beside the built-in ops. They are in `kernels/src/one_liners.rs`.

#![forbid(unsafe_code)]

use kernels::one_liners::{axpy, dot, sum_of_squares};
use warpsmith::{Buffer, Device, Program, Result, Stream, reduction, vector};

static KERNELS: Program = warpsmith::include_kernels!();

const LEN: usize = 1 << 26;
const ROUNDS: usize = 15;
const RUNS: u32 = 20;

fn check(stream: &Stream) {
    KERNELS.describe_map::<axpy, f32>((2.5,), 1e-6).assert_correct(stream);
    KERNELS.describe_reduce::<dot, f32>((), 1e-5).assert_correct(stream);
    KERNELS.describe_reduce::<sum_of_squares, f32>((), 1e-6).assert_correct(stream);
}

type Run<'a> = &'a dyn Fn(&mut Buffer<f32>) -> Result<()>;

/// Prints the median time of each. They take turns, so that a change in the GPU's clock falls on both.
fn compare(stream: &Stream, name: &str, output: &mut Buffer<f32>, contenders: [Run<'_>; 2]) -> Result<()> {
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..ROUNDS {
        for (run, times) in contenders.iter().zip(&mut times) {
            run(output)?;
            times.push(stream.time(|| (0..RUNS).try_for_each(|_| run(output)))? / RUNS);
        }
    }
    let [ours, built_in] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    let difference = 100.0 * (ours.div_duration_f64(built_in) - 1.0);
    println!("{name:<30} {ours:>9.1?}, built in {built_in:>9.1?} ({difference:+.1}%)");
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::gpu_or_simulated()?;
    let stream = &device.stream()?;
    check(stream);
    println!("All three match the same expressions on the CPU.");
    if device.is_simulated() {
        println!("There is no GPU, so nothing is timed.");
        return Ok(());
    }
    let upload = |seed| stream.upload(&warpsmith::op::random::<f32>(seed, LEN));
    let (x, mut y, mut total) = (&upload(1)?, upload(2)?, stream.zeros(1)?);
    let ours: Run = &|y| KERNELS.map::<axpy>(stream, (x,), (0.001,), y);
    compare(stream, "axpy", &mut y, [ours, &|y| vector::axpy(stream, 0.001, x, y)])?;
    let ours: Run = &|total| KERNELS.reduce_into::<dot>(stream, (x, &y), (), total);
    compare(stream, "dot", &mut total, [ours, &|total| reduction::dot_into(stream, x, &y, total)])?;
    let ours: Run = &|total| KERNELS.reduce_into::<sum_of_squares>(stream, (x,), (), total);
    compare(stream, "sum of squares, beside sum", &mut total, [ours, &|total| reduction::sum_into(stream, x, total)])
}

#[test]
fn each_one_liner_matches_its_expression_on_the_cpu() {
    check(&Device::gpu_or_simulated().unwrap().stream().unwrap());
}
