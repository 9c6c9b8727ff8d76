//! Timing one run on a GPU, and measuring what that GPU can do at best.

use super::Unit;
use super::race::quantile;
use crate::instruments::{PACK, Probes};
use crate::op::Work;
use crate::{Buffer, Error, Event, Result, Stream};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// The cache does not evict strictly the oldest line, so emptying it takes several times its size.
const FLUSH_SIZES: usize = 4;
/// Enough that a launch's fixed cost is under 1% of the time to read it.
const BANDWIDTH_BYTES: usize = 2 << 30;
/// The GPU waits this long, and longer for each launch, so that the host has queued a whole run before it starts.
const HOLD_MICROSECONDS: u64 = 100;
const HOLD_MICROSECONDS_PER_LAUNCH: u64 = 10;
/// Long enough for an idle GPU to raise its clocks.
const WARM_UP: Duration = Duration::from_millis(100);
/// Short enough that the GPU has no time to throttle.
const PEAK_SECONDS: f64 = 0.002;

/// The best rates measured on a device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ceilings {
    /// The faster of reading and of copying global memory.
    pub bytes_per_second: f64,
    /// Back-to-back multiply-adds, each counted as two.
    pub flops_per_second: f64,
    /// What did them: the fastest unit that any candidate uses.
    pub unit: Unit,
    /// The time measured for a kernel that does nothing, which every timing includes.
    pub empty_launch_seconds: f64,
}

impl Ceilings {
    /// Whether moving `work`'s bytes takes longer than its arithmetic.
    pub fn is_memory_bound(&self, work: Work) -> bool {
        work.bytes / self.bytes_per_second >= work.flops / self.flops_per_second
    }

    /// The share of the nearer ceiling that doing `work` in `seconds` reaches. Caches can take it above 1.
    pub fn share(&self, work: Work, seconds: f64) -> f64 {
        (work.bytes / self.bytes_per_second).max(work.flops / self.flops_per_second) / seconds
    }
}

/// The multiprocessors' clock, read just before each sample. The top and bottom twentieths are left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Clocks {
    /// The highest, or the clock after the warm-up if that is higher.
    pub highest_megahertz: f64,
    /// The lowest.
    pub lowest_megahertz: f64,
}

impl Clocks {
    /// Whether it fell by more than 5%, as it does at the GPU's power or heat limit.
    pub fn dropped(&self) -> bool {
        self.lowest_megahertz < 0.95 * self.highest_megahertz
    }

    fn of(mut readings: Vec<f64>, at_first: Option<f64>) -> Option<Self> {
        readings.sort_by(f64::total_cmp);
        (!readings.is_empty()).then(|| Self {
            highest_megahertz: quantile(&readings, 0.95).max(at_first.unwrap_or(0.0)),
            lowest_megahertz: quantile(&readings, 0.05),
        })
    }
}

/// Why a run gave no result.
pub(super) enum Stop {
    Error(Error),
    /// It is still running, so nothing that it uses may be dropped: that would wait for it.
    Hang,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Waits for `event`, but no longer than `timeout`.
pub(super) fn wait(event: &Event, timeout: Duration) -> Result<(), Stop> {
    let start = Instant::now();
    while !event.is_done()? {
        match start.elapsed() {
            waited if waited > timeout => return Err(Stop::Hang),
            waited if waited > Duration::from_millis(5) => std::thread::sleep(Duration::from_micros(200)),
            _ => std::thread::yield_now(),
        }
    }
    Ok(())
}

pub(super) struct Stopwatch {
    stream: Stream,
    probes: Probes,
    /// Zeros, to read and to copy.
    ballast: Buffer<u8>,
    flush_bytes: usize,
    first_clock: Option<f64>,
    clocks: Vec<f64>,
}

impl Stopwatch {
    pub(super) fn new(stream: &Stream) -> Result<Self> {
        let flush_bytes = FLUSH_SIZES * stream.device().properties().l2_cache;
        let bytes = BANDWIDTH_BYTES.min(stream.device().free_memory()? / 4).max(flush_bytes);
        let (probes, ballast) = (Probes::new(stream.clone())?, stream.zeros(bytes)?);
        Ok(Self { stream: stream.clone(), probes, ballast, flush_bytes, first_clock: None, clocks: Vec::new() })
    }

    /// The seconds that one `run` of so many launches takes.
    pub(super) fn sample(
        &mut self,
        (warm, launches, timeout): (bool, usize, Duration),
        mut run: impl FnMut() -> Result<()>,
    ) -> Result<f64, Stop> {
        // Reading leaves the cache clean. Writing would leave lines that the run must pay to write back.
        if warm { run() } else { self.read(self.flush_bytes) }?;
        self.hold(launches)?;
        let start = self.stream.record()?;
        run()?;
        let end = self.stream.record()?;
        wait(&end, timeout.saturating_mul(1 + u32::from(warm)))?;
        self.clocks.extend(self.probes.megahertz()?);
        Ok(end.since(&start)?.as_secs_f64())
    }

    pub(super) fn clocks(&self) -> Option<Clocks> {
        Clocks::of(self.clocks.clone(), self.first_clock)
    }

    /// Warms the GPU up, and measures it.
    pub(super) fn ceilings(&mut self, unit: Unit) -> Result<Ceilings> {
        let (stream, bytes, start) = (self.stream.clone(), self.ballast.len(), Instant::now());
        while start.elapsed() < WARM_UP {
            self.read(bytes)?;
            stream.synchronize()?;
        }
        let empty_launch_seconds = self.best(|this| this.read(0))?;
        self.first_clock = self.probes.megahertz()?;

        let reading = self.best(|this| this.read(bytes))?;
        let (mut copy, half) = (stream.alloc::<u8>(bytes / 2)?, bytes / 2);
        let copying = self.best(|this| stream.copy(this.ballast.slice(..half)?, &mut copy))?;

        let mut peak = unit.load(&stream)?;
        let rounds = (PEAK_SECONDS / self.best(|_| peak.run(&stream, 1))?).ceil() as u32;
        let computing = self.best(|_| peak.run(&stream, rounds))?;
        Ok(Ceilings {
            bytes_per_second: bytes as f64 / reading.min(copying),
            flops_per_second: peak.flops_per_round * f64::from(rounds) / computing,
            unit,
            empty_launch_seconds,
        })
    }

    fn best(&mut self, mut work: impl FnMut(&mut Self) -> Result<()>) -> Result<f64> {
        let stream = self.stream.clone();
        (0..5).try_fold(f64::INFINITY, |best, _| {
            self.hold(1)?;
            Ok(best.min(stream.time(|| work(self))?.as_secs_f64().max(1e-9)))
        })
    }

    fn hold(&mut self, launches: usize) -> Result<()> {
        let microseconds = HOLD_MICROSECONDS + HOLD_MICROSECONDS_PER_LAUNCH * launches as u64;
        self.probes.hold(microseconds * u64::from(self.stream.device().properties().clock_khz) / 1000)
    }

    fn read(&mut self, bytes: usize) -> Result<()> {
        let half = bytes / 2 / PACK * PACK;
        self.probes.read(self.ballast.slice(..half)?, self.ballast.slice(half..2 * half)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_fall_in_the_clock_counts_as_a_drop_and_one_odd_reading_does_not() {
        let dropped = |slow: usize| {
            let readings = (0..100).map(|reading| if reading < slow { 1400.0 } else { 1980.0 }).collect();
            Clocks::of(readings, Some(1980.0)).unwrap().dropped()
        };
        assert_eq!([0, 1, 20, 100].map(dropped), [false, false, true, true]);
    }
}
