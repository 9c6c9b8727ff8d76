//! An op's time on the GPU, and beside it its peer's on the CPU.

use serde::Serialize;
use warpsmith::Stream;
use warpsmith::op::Case;

use crate::error::Result;

#[derive(Serialize)]
pub struct Speed {
    /// On the GPU, with the data already there.
    pub seconds: f64,
    pub bytes_per_second: f64,
    pub flops_per_second: f64,
    /// Absent for an op that has no peer.
    pub cpu: Option<CpuTimes>,
}

#[derive(Clone, Serialize)]
pub struct CpuTimes {
    pub peer: &'static str,
    pub one_thread_seconds: f64,
    pub all_threads_seconds: f64,
    /// Always null, as no time is scaled. Scripts may read the key.
    pub scaled_from: (),
}

impl Speed {
    /// Times the peer too, unless its times are `known`.
    pub fn measure(case: &mut Case, stream: &Stream, known: Option<CpuTimes>) -> Result<Self> {
        let (seconds, work) = (case.time(stream)?.as_secs_f64(), case.work());
        let cpu = known.or_else(|| CpuTimes::measure(case));
        Ok(Self { seconds, bytes_per_second: work.bytes / seconds, flops_per_second: work.flops / seconds, cpu })
    }
}

impl CpuTimes {
    fn measure(case: &mut Case) -> Option<Self> {
        let peer = case.peer()?;
        let mut seconds = |threads| Some(case.time_on_cpu(threads)?.as_secs_f64());
        let all_threads_seconds = seconds(rayon::current_num_threads())?;
        Some(Self { peer, one_thread_seconds: seconds(1)?, all_threads_seconds, scaled_from: () })
    }
}

#[test]
fn only_a_peer_is_timed_and_never_a_reference() {
    let stream = warpsmith::Device::simulated().unwrap().stream().unwrap();
    let times = |name| {
        let op = warpsmith::built_in().into_iter().find(|op| op.name() == name).unwrap();
        let problem = op.usual_problem(stream.device());
        let mut case = super::product::add_peer(&op, problem, op.case(&stream, problem).unwrap());
        serde_json::json!(CpuTimes::measure(&mut case))
    };
    for (op, peer) in [("sum", "iterators"), ("matmul", "matrixmultiply"), ("matmul-tf32", "matrixmultiply")] {
        let times = times(op);
        assert!(times["peer"] == peer && times.get("scaled_from") == Some(&().into()), "{times}");
        assert!(times["one_thread_seconds"].as_f64() > Some(0.0) && times["all_threads_seconds"].as_f64() > Some(0.0));
    }
    assert!(["trace", "volume", "resize", "nbody"].map(times).iter().all(serde_json::Value::is_null));
}
