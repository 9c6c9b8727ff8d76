//! The tour, which is what `warpsmith` does with no command: every op runs, and is checked and timed.

mod report;
mod timing;

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;
use warpsmith::op::{Case, Op};
use warpsmith::{Dim3, LaunchRecord, Stream};

use crate::console;
use crate::error::{Error, Result};
use crate::files::{Array, Picture, PictureOutput};
use crate::globals::Globals;
use timing::Speed;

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
    let progress = console::progress(ops.len());
    let visits = progress.wrap_iter(ops.iter()).map(|op| {
        progress.set_message(op.name());
        visit(op, &stream)
    });
    let stops = visits.collect::<Result<Vec<_>>>()?;
    drop(progress);

    let printed = if globals.json { report::json(&device, &stops) } else { report::table(&device, &stops) };
    let wrong = stops.iter().filter_map(|stop| Some(format!("{} is wrong: {}", stop.op, stop.mismatch.as_ref()?)));
    let wrong: Vec<_> = wrong.collect();
    if wrong.is_empty() { printed } else { Err(Error::failure(wrong.join("\n"))) }
}

fn visit(op: &Op, stream: &Stream) -> Result<Stop> {
    let problem = op.usual_problem(stream.device());
    let (dtype, size) = (problem.dtype.to_string(), problem.size.to_string());
    let mut stop = Stop { family: op.family(), op: op.name(), dtype, size, ..Stop::default() };

    let mut case = match op.case(stream, problem).and_then(|case| stop.check(case, stream)) {
        Err(warpsmith::Error::Unsupported(reason)) => return Ok(Stop { skipped: Some(reason), ..stop }),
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
    if !stream.device().is_simulated() && stop.mismatch.is_none() {
        stop.speed = Some(Speed::measure(op, problem, &mut case, stream)?);
    }
    Ok(stop)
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
