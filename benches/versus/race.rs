//! Timing two sides against each other.

use crate::bench::Bench;
use anyhow::Result;
use serde::Serialize;
use std::fmt;
use warpsmith::Stream;
use warpsmith::op::Case;

/// Timed turns for each side.
const SAMPLES: usize = 21;

/// What a figure is given in.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    /// So many of these for each 1 in the race's `amount`, a second: `Rate("GB/s", 1e-9)`.
    Rate(&'static str, f64),
    /// The time of one run, so many to the second: `Time("ms", 1e3)`.
    Time(&'static str, f64),
}

pub const GIGABYTES: Unit = Unit::Rate("GB/s", 1e-9);
pub const TERAFLOPS: Unit = Unit::Rate("TFLOP/s", 1e-12);
pub const MICROSECONDS: Unit = Unit::Time("µs", 1e6);

enum Side {
    /// Queues a run on the bench's stream, where events time it.
    Queued(Box<dyn FnMut() -> Result<()>>),
    /// Gives the seconds of a run, by a clock of its own.
    SelfTimed(Box<dyn FnMut() -> Result<f64>>),
}

impl Side {
    /// The seconds of one of so many `runs`.
    fn sample(&mut self, stream: &Stream, runs: u32) -> Result<f64> {
        let queue = match self {
            Self::Queued(queue) => queue,
            Self::SelfTimed(sample) => return sample(),
        };
        // An untimed run keeps the GPU busy while the timed ones are queued.
        queue()?;
        let start = stream.record()?;
        (0..runs).try_for_each(|_| queue())?;
        Ok(stream.record()?.since(&start)?.as_secs_f64() / f64::from(runs))
    }
}

type Prepare = dyn Fn(&Bench) -> Result<Race>;

/// Queues some work on the stream that it is given.
pub type Work = Box<dyn FnMut(&Stream) -> Result<()>>;

/// Work as it is timed. Short work is many runs in a graph, so that its cost on the host does not count.
pub struct Timed {
    pub work: Work,
    pub runs: u32,
}

impl Timed {
    /// How many runs of `work` to time together.
    pub fn runs_for(stream: &Stream, work: Work) -> Result<u32> {
        Ok(if (Self { work, runs: 1 }).seconds(stream)? < 110e-6 { 20 } else { 1 })
    }

    pub fn new(stream: &Stream, runs: u32, mut work: Work) -> Result<Self> {
        work(stream)?;
        if runs == 1 {
            return Ok(Self { work, runs });
        }
        let mut outcome = Ok(());
        let graph = stream.capture(|stream| {
            outcome = (0..runs).try_for_each(|_| work(stream));
            Ok(())
        });
        let graph = outcome.and(graph.map_err(Into::into))?;
        Ok(Self { work: Box::new(move |stream| Ok(stream.replay(&graph)?)), runs })
    }

    /// A quick figure for one run: the median of three, behind an untimed one.
    pub fn seconds(&mut self, stream: &Stream) -> Result<f64> {
        let marks =
            (0..4).map(|_| (self.work)(stream).and_then(|()| Ok(stream.record()?))).collect::<Result<Vec<_>>>()?;
        let mut times = marks.windows(2).map(|pair| pair[1].since(&pair[0])).collect::<Result<Vec<_>, _>>()?;
        times.sort();
        Ok(times[1].as_secs_f64() / f64::from(self.runs))
    }
}

/// Two ways to do the same work.
pub struct Race {
    /// The bytes, operations or pairs in one run.
    amount: f64,
    sides: [Side; 2],
    runs: u32,
    /// The runs in one call of a side, which may replay a graph.
    repeats: u32,
    /// The peer's name, where it is known only once the peers have been tried.
    peer: Option<&'static str>,
}

impl Race {
    pub fn new(
        amount: f64,
        ours: impl FnMut() -> Result<()> + 'static,
        peer: impl FnMut() -> Result<()> + 'static,
    ) -> Self {
        Self {
            amount,
            sides: [Side::Queued(Box::new(ours)), Side::Queued(Box::new(peer))],
            runs: 1,
            repeats: 1,
            peer: None,
        }
    }

    /// Races two sides that each give the seconds of a run.
    pub fn self_timed(
        amount: f64,
        ours: impl FnMut() -> Result<f64> + 'static,
        peer: impl FnMut() -> Result<f64> + 'static,
    ) -> Self {
        Self {
            amount,
            sides: [Side::SelfTimed(Box::new(ours)), Side::SelfTimed(Box::new(peer))],
            runs: 1,
            repeats: 1,
            peer: None,
        }
    }

    /// Races ours and a named peer's, which have as many runs. `memory` is kept until the race is over.
    pub fn of_timed<M: 'static>(
        bench: &Bench,
        amount: f64,
        sides: [Timed; 2],
        (peer, memory): (&'static str, M),
    ) -> Self {
        let (runs, memory) = (sides[0].runs, std::rc::Rc::new(memory));
        let [ours, theirs] = sides.map(|mut side| {
            let (stream, memory) = (bench.stream.clone(), memory.clone());
            move || {
                let _kept = &memory;
                (side.work)(&stream)
            }
        });
        Self { peer: Some(peer), repeats: runs, ..Self::new(amount, ours, theirs) }
    }

    /// Races a checked case. `memory` is whatever the peer's pointers lead into, kept until the race is over.
    pub fn of_case<M: 'static>(
        bench: &Bench,
        (amount, mut ours): (f64, Case),
        memory: M,
        mut peer: impl FnMut() -> Result<()> + 'static,
    ) -> Self {
        let stream = bench.stream.clone();
        let peer = move || {
            let _kept = &memory;
            peer()
        };
        Self::new(amount, move || Ok(ours.run(&stream)?), peer)
    }

    /// Times so many runs together, for work too short to time alone.
    pub fn queued(self, runs: u32) -> Self {
        Self { runs, ..self }
    }

    /// The seconds of one run, for each side's samples in rising order.
    fn samples(&mut self, bench: &Bench) -> Result<[Vec<f64>; 2]> {
        let mut seconds = [Vec::new(), Vec::new()];
        self.sides.iter_mut().try_for_each(|side| side.sample(&bench.stream, 1).map(drop))?;
        for sample in 0..SAMPLES {
            // The sides take turns to go first, so that neither always meets the hotter card.
            for which in [sample % 2, 1 - sample % 2] {
                seconds[which].push(self.sides[which].sample(&bench.stream, self.runs)? / f64::from(self.repeats));
            }
        }
        seconds.iter_mut().for_each(|seconds| seconds.sort_by(f64::total_cmp));
        Ok(seconds)
    }
}

/// A named comparison.
pub struct Entry {
    pub name: String,
    peer: &'static str,
    unit: Unit,
    prepare: Box<Prepare>,
}

impl Entry {
    pub fn new(
        name: impl Into<String>,
        peer: &'static str,
        unit: Unit,
        prepare: impl Fn(&Bench) -> Result<Race> + 'static,
    ) -> Self {
        Self { name: name.into(), peer, unit, prepare: Box::new(prepare) }
    }

    pub fn measure(&self, bench: &Bench) -> Result<Row> {
        let mut race = (self.prepare)(bench)?;
        let [(ours, spread), (theirs, peer_spread)] = race.samples(bench)?.map(|seconds| {
            let median = seconds[SAMPLES / 2];
            (median, (seconds[3 * SAMPLES / 4] - seconds[SAMPLES / 4]) / median)
        });
        let (unit, [rate, peer_rate]) = match self.unit {
            Unit::Rate(unit, scale) => (unit, [ours, theirs].map(|seconds| race.amount * scale / seconds)),
            Unit::Time(unit, scale) => (unit, [ours, theirs].map(|seconds| seconds * scale)),
        };
        Ok(Row {
            name: self.name.clone(),
            unit,
            rate,
            peer: race.peer.unwrap_or(self.peer),
            peer_rate,
            ratio: theirs / ours,
            spread,
            peer_spread,
        })
    }
}

/// One comparison's medians. A spread is the interquartile range over the median.
#[derive(Serialize)]
pub struct Row {
    pub name: String,
    unit: &'static str,
    rate: f64,
    peer: &'static str,
    peer_rate: f64,
    pub ratio: f64,
    spread: f64,
    peer_spread: f64,
}

impl Row {
    pub fn heading() -> String {
        format!(
            "{:42} {:>7} {:>9} {:>6} {:>9} {:>6} {:10} peer",
            "case", "ratio", "ours", "spread", "theirs", "spread", "unit"
        )
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:42} {:7.3}", self.name, self.ratio)?;
        for (figure, spread) in [(self.rate, self.spread), (self.peer_rate, self.peer_spread)] {
            let decimals = (3.0 - figure.log10().floor()).clamp(0.0, 4.0) as usize;
            write!(f, " {figure:9.decimals$} {:5.1}%", 100.0 * spread)?;
        }
        write!(f, " {:10} {}", self.unit, self.peer)
    }
}
