//! An op's time on the GPU, and beside it on the CPU.

use std::time::Instant;

use serde::Serialize;
use warpsmith::Stream;
use warpsmith::op::{Case, Op, Problem};

use crate::error::{Error, Result};

/// Runs are timed in batches about this long, which hides the cost of the events around them.
const BATCH_SECONDS: f64 = 0.005;
const BATCHES: usize = 7;
/// About a second of one CPU thread. An op with more arithmetic is timed on the CPU at a smaller size.
const CPU_FLOPS: f64 = 5e9;

#[derive(Serialize)]
pub struct Speed {
    /// On the GPU, with the data already there.
    pub seconds: f64,
    pub bytes_per_second: f64,
    pub flops_per_second: f64,
    /// Absent for an op that has no CPU form.
    pub cpu: Option<CpuTimes>,
}

#[derive(Serialize)]
pub struct CpuTimes {
    pub one_thread_seconds: f64,
    pub all_threads_seconds: f64,
    /// The smaller size at which these were measured, before they were scaled up by its share of the arithmetic.
    pub scaled_from: Option<String>,
}

impl Speed {
    pub fn measure(op: &Op, problem: Problem, case: &mut Case, stream: &Stream) -> Result<Self> {
        let (seconds, work) = (gpu_seconds(case, stream)?, case.work());
        let cpu = if work.flops <= CPU_FLOPS {
            CpuTimes::measure(case, 1.0)?
        } else {
            let (size, mut smaller) = shrink(op, problem, work.flops, stream)?;
            let scale = work.flops / smaller.work().flops;
            CpuTimes::measure(&mut smaller, scale)?.map(|times| CpuTimes { scaled_from: Some(size), ..times })
        };
        Ok(Self { seconds, bytes_per_second: work.bytes / seconds, flops_per_second: work.flops / seconds, cpu })
    }
}

/// The median over the batches.
fn gpu_seconds(case: &mut Case, stream: &Stream) -> Result<f64> {
    let mut batch = |runs: u32| -> Result<f64> {
        let time = stream.time(|| (0..runs).try_for_each(|_| case.run(stream)))?;
        Ok(time.as_secs_f64() / f64::from(runs))
    };
    let runs = (BATCH_SECONDS / batch(1)?).clamp(1.0, 200.0) as u32;
    let mut times = (0..BATCHES).map(|_| batch(runs)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[BATCHES / 2])
}

/// Halves every extent until the arithmetic is within `CPU_FLOPS`, or stops falling.
fn shrink(op: &Op, mut problem: Problem, mut flops: f64, stream: &Stream) -> Result<(String, Case)> {
    loop {
        let halves: Vec<_> = problem.size.as_slice().iter().map(|extent| extent.div_ceil(2).to_string()).collect();
        problem.size = halves.join("x").parse()?;
        let case = op.case(stream, problem)?;
        if !(CPU_FLOPS..flops).contains(&case.work().flops) {
            return Ok((problem.size.to_string(), case));
        }
        flops = case.work().flops;
    }
}

impl CpuTimes {
    fn measure(case: &mut Case, scale: f64) -> Result<Option<Self>> {
        // The first run allocates, so it is not timed.
        if !case.run_on_cpu() {
            return Ok(None);
        }
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::failure)?;
        Ok(Some(Self {
            all_threads_seconds: scale * cpu_seconds(case),
            one_thread_seconds: scale * one_thread.install(|| cpu_seconds(case)),
            scaled_from: None,
        }))
    }
}

/// The best of three runs, or of fewer if they are slow.
fn cpu_seconds(case: &mut Case) -> f64 {
    const ENOUGH_SECONDS: f64 = 0.15;
    let start = Instant::now();
    let runs = (0..3).take_while(|&run| run == 0 || start.elapsed().as_secs_f64() < ENOUGH_SECONDS);
    let times = runs.map(|_| {
        let start = Instant::now();
        case.run_on_cpu();
        start.elapsed().as_secs_f64()
    });
    times.fold(f64::INFINITY, f64::min)
}
