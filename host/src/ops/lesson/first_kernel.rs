//! The five steps of using a GPU, printing from it, timing it, and being refused by it.

use super::Figure::{self, Number, Seconds};
use super::Lab;
use crate::op::random;
use crate::ops::KERNELS;
use crate::{Buffer, Error, Launch, Result, Stream};
use std::time::Instant;
use warpsmith_kernels::lessons::{self as kernels, printing};

const BLOCK: u32 = 256;

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    lab.say("A launch is a grid of blocks of threads. The smallest, <<<1, 1>>> in CUDA C, is one block of one thread:");
    hello(lab.stream, Launch::new(1, 1))?;
    lab.say("With <<<2, 3>>> the same code runs six times, and the blocks go in no promised order:");
    hello(lab.stream, Launch::new(2, 3))?;

    let (x, mut y) = five_steps(lab)?;
    timers(lab, &x, &mut y)?;

    match square(lab.stream, &x, &mut y, 2048) {
        Err(Error::Unsupported(reason)) => {
            lab.say(format!(
                "A block cannot be any size. One of 2,048 threads is refused, and nothing runs: \"{reason}\"."
            ));
            Ok(())
        }
        other => other,
    }
}

fn hello(stream: &Stream, shape: Launch) -> Result<()> {
    // SAFETY: the kernel touches no memory of ours.
    unsafe { KERNELS.launch(stream, printing::hello(), shape, ()) }?;
    stream.synchronize()
}

fn square(stream: &Stream, x: &Buffer<f32>, y: &mut Buffer<f32>, block: u32) -> Result<()> {
    // SAFETY: each element has one thread, and the kernel checks its bounds.
    unsafe { KERNELS.launch(stream, kernels::square(), Launch::covering(x.len(), 1, block), (x, y)) }
}

fn five_steps(lab: &mut Lab<'_>) -> Result<(Buffer<f32>, Buffer<f32>)> {
    let (stream, timed) = (lab.stream, lab.has_gpu());
    let len = if timed { 50_000_000 } else { 1000 };
    let (numbers, bytes) = (random::<f32>(1, len), len * size_of::<f32>());
    KERNELS.function(stream.device(), kernels::square())?;

    let (mut rows, mut start) = (Vec::new(), Instant::now());
    let mut done = |step: &str, call: &str, bytes: usize| {
        let mut row =
            vec![("step", Figure::label(step)), ("call", Figure::label(call)), ("bytes", Number(bytes as f64))];
        row.extend(timed.then(|| ("time", Seconds(start.elapsed().as_secs_f64()))));
        rows.push(row);
        start = Instant::now();
    };
    let (mut x, mut y) = (stream.alloc(len)?, stream.alloc(len)?);
    done("allocate", "stream.alloc", 2 * bytes);
    stream.upload_into(&numbers, &mut x)?;
    done("copy in", "stream.upload_into", bytes);
    square(stream, &x, &mut y, BLOCK)?;
    stream.synchronize()?;
    done("launch and wait", "KERNELS.launch", 2 * bytes);
    let squares = stream.download(&y)?;
    done("copy back", "stream.download", bytes);
    let right = lab.check("square", &squares, |i| numbers[i] * numbers[i]);
    done("check", "on the CPU", 2 * bytes);

    let (blocks, verdict) = (len.div_ceil(BLOCK as usize), if right { "all right" } else { "WRONG" });
    lab.say(format!(
        "The GPU has its own memory, so real work takes five steps. Here {len} numbers are squared by {blocks} blocks \
         of {BLOCK} threads, of which {} find themselves past the end and do nothing. The squares are {verdict}.",
        blocks * BLOCK as usize - len
    ));
    lab.table(rows);
    Ok((x, y))
}

fn timers(lab: &mut Lab<'_>, x: &Buffer<f32>, y: &mut Buffer<f32>) -> Result<()> {
    const MORAL: &str = "A launch only queues the kernel, so a CPU timer that does not wait measures the queueing. \
        Events are stamped by the GPU itself, on each side of the work.";
    let stream = lab.stream;
    if !lab.has_gpu() {
        let counted = stream.count(None, || square(stream, x, y, BLOCK))?;
        let instructions: u64 = counted.iter().map(|(_, counts)| counts.total.warp_instructions).sum();
        lab.say(format!("{MORAL} The simulator has no times to compare; its warps ran {instructions} instructions."));
        return Ok(());
    }
    let start = Instant::now();
    square(stream, x, y, BLOCK)?;
    let queued = start.elapsed();
    stream.synchronize()?;
    let waited = start.elapsed();
    // The run queued first keeps the GPU busy, so that it does not idle between the first event and the launch.
    square(stream, x, y, BLOCK)?;
    let events = stream.time(|| square(stream, x, y, BLOCK))?;

    lab.say(format!(
        "{MORAL} Here the timer that does not wait sees {:.0}% of the kernel's time.",
        100.0 * queued.div_duration_f64(events)
    ));
    let timers = [("CPU, with no synchronize", queued), ("CPU, after synchronize", waited), ("events", events)];
    lab.table(timers.map(|(timer, time)| vec![("timer", Figure::label(timer)), ("time", Seconds(time.as_secs_f64()))]));
    Ok(())
}
