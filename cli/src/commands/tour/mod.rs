//! The tour, which is what `warpsmith` does with no command: every op runs, and is checked and timed.

mod product;
mod report;
mod timing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{iter, panic, thread};

use indicatif::ProgressBar;
use serde::Serialize;
use warpsmith::op::{Case, Op};
use warpsmith::{Dim3, LaunchRecord, Stream};

use crate::console;
use crate::error::{Error, Result};
use crate::files::{Array, Picture, PictureOutput};
use crate::globals::Globals;
use timing::{CpuTimes, Speed};

const PICTURES: &str = "warpsmith-out";

/// What the tour saw of one op.
#[derive(Default, Serialize)]
struct Stop {
    family: &'static str,
    op: &'static str,
    dtype: String,
    size: String,
    /// The shape of the op's largest launch.
    grid: [u32; 3],
    block: [u32; 3],
    launches: usize,
    max_error: f64,
    /// What is wrong with the result, if anything is.
    mismatch: Option<String>,
    /// Why this device cannot run the op, if it cannot.
    skipped: Option<String>,
    /// Only a GPU has one.
    speed: Option<Speed>,
    /// What it took this computer to simulate the op and check it.
    simulation_seconds: Option<f64>,
    picture: Option<PathBuf>,
}

pub fn run(globals: &Globals) -> Result<()> {
    let folder = Path::new(PICTURES);
    std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
    let device = globals.open_device()?;
    let stream = globals.stream(&device)?;

    let ops = warpsmith::built_in();
    let progress = console::progress(2 * ops.len());
    let mut stops = Vec::new();
    for batch in ops.chunks((device.free_memory()? / CASE_BYTES).max(1)) {
        for (mut stop, case) in visit_all(batch, &stream, &progress)? {
            progress.set_message(format!("timing {}", stop.op));
            if let Some(mut case) = case {
                let known = same_product(&stops, &stop, &case);
                stop.speed = Some(Speed::measure(&mut case, &stream, known)?);
            }
            stops.push(stop);
            progress.inc(1);
        }
    }
    drop(progress);

    let printed = if globals.json { report::json(&device, &stops) } else { report::table(&device, &stops) };
    let wrong = stops.iter().filter_map(|stop| Some(format!("{} is wrong: {}", stop.op, stop.mismatch.as_ref()?)));
    let wrong: Vec<_> = wrong.collect();
    if wrong.is_empty() { printed } else { Err(Error::failure(wrong.join("\n"))) }
}

/// More than the device's memory that an op's case takes, with its copy of a right result.
const CASE_BYTES: usize = 512 << 20;

/// The references use every core by themselves, and more transfers at once only get in each other's way.
const CHECKS_AT_ONCE: usize = 4;

/// Part of a check runs on one core: the driver's compiler, some references, writing a picture. So checks overlap. Timing
/// waits until they are all over, as it needs the machine to itself.
fn visit_all(ops: &[Op], stream: &Stream, progress: &ProgressBar) -> Result<Vec<(Stop, Option<Case>)>> {
    progress.set_message("checking");
    let next = AtomicUsize::new(0);
    let work = || {
        let places = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places
            .map_while(|place| Some((place, visit(ops.get(place)?, stream))))
            .inspect(|_| progress.inc(1))
            .collect::<Vec<_>>()
    };
    // A simulated device runs one kernel at a time, and the wait would count in an op's time.
    let threads = if stream.device().is_simulated() { 1 } else { CHECKS_AT_ONCE };
    let visits: BTreeMap<_, _> = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    visits.into_values().collect()
}

/// The products differ only in their precision on the GPU, so their peer is timed once.
fn same_product(earlier: &[Stop], stop: &Stop, case: &Case) -> Option<CpuTimes> {
    let alike = earlier.iter().filter(|other| other.size == stop.size && case.peer() == Some(product::PEER));
    alike.filter_map(|other| other.speed.as_ref()?.cpu.clone()).find(|times| times.peer == product::PEER)
}

/// Checks an op, and gives its case too if that is worth timing.
fn visit(op: &Op, stream: &Stream) -> Result<(Stop, Option<Case>)> {
    let problem = op.quick_problem(stream.device());
    let (dtype, size) = (problem.dtype.to_string(), problem.size.to_string());
    let mut stop = Stop { family: op.family(), op: op.name(), dtype, size, ..Stop::default() };

    let case = match op.case(stream, problem).and_then(|case| stop.check(case, stream)) {
        Err(warpsmith::Error::Unsupported(reason)) => return Ok((Stop { skipped: Some(reason), ..stop }, None)),
        checked => checked?,
    };
    if let Some(picture) = case.picture(stream)? {
        let path = Path::new(PICTURES).join(op.name()).with_extension("png");
        PictureOutput::new(&path)?.write(&Picture::new(
            picture.width,
            picture.height,
            Array::from_slice(&picture.rgba),
        ))?;
        stop.picture = Some(path);
    }
    // The speed of a wrong result would only mislead.
    if stream.device().is_simulated() || stop.mismatch.is_some() {
        return Ok((stop, None));
    }
    let mut case = product::add_peer(op, problem, case);
    // The peer's first run allocates, so it is not one to time.
    if case.peer().is_some() {
        case.run_on_cpu();
    }
    Ok((stop, Some(case)))
}

impl Stop {
    /// Runs `case` once, and notes how it was launched and how right it was.
    fn check(&mut self, mut case: Case, stream: &Stream) -> warpsmith::Result<Case> {
        let start = Instant::now();
        let launches = stream.trace(|stream| {
            let verdict = case.check(stream)?;
            (self.max_error, self.mismatch) = (verdict.max_error, verdict.mismatch);
            Ok(())
        })?;
        self.simulation_seconds = stream.device().is_simulated().then(|| start.elapsed().as_secs_f64());
        self.launches = launches.len();
        // A tensor-core product has fewer threads than the packing before it, but all the shared memory.
        let size = |launch: &&LaunchRecord| (launch.shared, launch.grid.count().saturating_mul(launch.block.count()));
        if let Some(largest) = launches.iter().max_by_key(size) {
            [self.grid, self.block] = [largest.grid, largest.block].map(|Dim3 { x, y, z }| [x, y, z]);
        }
        Ok(case)
    }
}
