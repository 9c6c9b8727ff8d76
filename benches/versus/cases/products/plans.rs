//! Timing the plans that the planner weighs, to see whether it chose well and to fit its estimates.

use super::{Inputs, Product};
use crate::bench::Bench;
use crate::race::Timed;
use anyhow::Result;
use std::collections::HashSet;
use std::time::{Duration, Instant};
use warpsmith::Stream;
use warpsmith::matrix::Factor;

/// The most time, and the most plans, for one product.
const BUDGET: (Duration, usize) = (Duration::from_millis(200), 48);
/// A plan whose estimate is less than this many cycles is timed in a graph of several runs.
const SHORT: f64 = 300e3;

/// Prints a line for the peer, and one for each of the more promising plans: its microseconds, and its estimate.
pub fn time<T: Factor>(bench: &Bench, name: &str, product: Product) -> Result<()> {
    let (stream, inputs) = (&bench.stream, Inputs::<T>::new(bench, product)?);
    let mut c = stream.alloc::<T>(product.lens()[2])?;
    let (peer, mut theirs) = inputs.faster_peer(bench, &c)?;
    println!("{name} {:.2} {peer}", 1e6 * theirs.seconds(stream)?);

    let mut plans: Vec<(usize, String, f64)> = Vec::new();
    inputs.each_plan(stream, &mut c, &mut |plan, cycles, _| plans.push((plans.len(), plan.to_string(), cycles)))?;
    plans.sort_by(|a, b| a.2.total_cmp(&b.2));
    // Each kernel's best plan moves up the list, so that a kernel whose estimates are too high is still seen.
    let (least, mut kernels) = (plans[0].2, HashSet::new());
    let mut keyed: Vec<_> = plans
        .iter()
        .map(|plan| ((plan.2 / least).ln() * if kernels.insert(plan.1.split(' ').next()) { 1.0 } else { 2.5 }, plan))
        .collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut spent = Duration::ZERO;
    for (_, (wanted, description, cycles)) in keyed.into_iter().take_while(|(key, _)| *key < 1.0).take(BUDGET.1) {
        let (mut index, mut outcome) = (0, Ok(0.0));
        inputs.each_plan(stream, &mut c, &mut |_, _, queue| {
            if index == *wanted {
                outcome = seconds(stream, (SHORT / cycles).clamp(1.0, 20.0) as u32, queue, &mut spent);
            }
            index += 1;
        })?;
        println!("  {:.2} {cycles:.0} {description}", 1e6 * outcome?);
        if spent > BUDGET.0 {
            break;
        }
    }
    Ok(())
}

/// The time of one of `runs`. Its first run, which may load a kernel, is not counted as `spent`.
fn seconds(
    stream: &Stream,
    runs: u32,
    queue: &mut dyn FnMut(&Stream) -> warpsmith::Result<()>,
    spent: &mut Duration,
) -> Result<f64> {
    queue(stream)?;
    stream.synchronize()?;
    let start = Instant::now();
    let graph = stream.capture(|stream| (0..runs).try_for_each(|_| queue(stream)))?;
    let seconds = Timed { runs, work: Box::new(move |stream| Ok(stream.replay(&graph)?)) }.seconds(stream);
    *spent += start.elapsed();
    seconds
}
