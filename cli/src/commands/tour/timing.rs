//! An op's time on the GPU, and beside it on the CPU.

use serde::Serialize;
use warpsmith::Stream;
use warpsmith::op::{Case, Op, Problem};

use crate::error::Result;

/// A fraction of a second of one CPU thread. An op with more arithmetic is timed on the CPU at a smaller size.
const CPU_FLOPS: f64 = 1e9;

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
        let (seconds, work) = (case.time(stream)?.as_secs_f64(), case.work());
        let cpu = if work.flops <= CPU_FLOPS {
            CpuTimes::measure(case, 1.0)
        } else {
            let (size, mut smaller) = shrink(op, problem, work.flops, stream)?;
            let scale = work.flops / smaller.work().flops;
            CpuTimes::measure(&mut smaller, scale).map(|times| CpuTimes { scaled_from: Some(size), ..times })
        };
        Ok(Self { seconds, bytes_per_second: work.bytes / seconds, flops_per_second: work.flops / seconds, cpu })
    }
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
    fn measure(case: &mut Case, scale: f64) -> Option<Self> {
        let mut seconds = |threads| Some(scale * case.time_on_cpu(threads)?.as_secs_f64());
        let all_threads_seconds = seconds(rayon::current_num_threads())?;
        Some(Self { one_thread_seconds: seconds(1)?, all_threads_seconds, scaled_from: None })
    }
}
