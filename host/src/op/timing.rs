//! A quick measure of a case's time.

use super::Case;
use crate::{Result, Stream};
use std::time::{Duration, Instant};

impl Case {
    /// The GPU's time for one run, back to back with others: the median of seven batches of about 2 ms.
    ///
    /// Caches are warm, so data that fits in L2 is flattered. The tuner measures with more care.
    pub fn time(&mut self, stream: &Stream) -> Result<Duration> {
        const BATCH: Duration = Duration::from_millis(2);
        const BATCHES: usize = 7;
        self.run(stream)?;
        let mut batch = |runs: u32| Ok(stream.time(|| (0..runs).try_for_each(|_| self.run(stream)))? / runs);
        let runs = BATCH.div_duration_f64(batch(1)?).clamp(1.0, 200.0) as u32;
        let mut times = (0..BATCHES).map(|_| batch(runs)).collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(times[BATCHES / 2])
    }

    /// The time of the CPU's form on so many threads, if there is one: the best of three runs, or fewer if slow.
    pub fn time_on_cpu(&mut self, threads: usize) -> Option<Duration> {
        const ENOUGH: Duration = Duration::from_millis(25);
        // The first run allocates, so it is not timed.
        (self.cpu_output.is_some() || self.run_on_cpu()).then_some(())?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()?;
        let start = Instant::now();
        let runs = (0..3).take_while(|&run| run == 0 || start.elapsed() < ENOUGH);
        let times = runs.map(|_| {
            let start = Instant::now();
            pool.install(|| self.run_on_cpu());
            start.elapsed()
        });
        times.min()
    }
}
