//! `run nbody`

use std::path::PathBuf;

use serde::Serialize;
use warpsmith::nbody::{Body, Gravity, System};
use warpsmith::{Float, Stream};

use super::job::Job;
use super::numbers::finite;
use super::stepping::Stepping;
use crate::console;
use crate::error::{Error, Result};
use crate::files::{self, Array, ArrayOutput, ArrayReader, DType, Order};

/// The default step, as a share of the time that a body takes to cross the system.
const USUAL_STEP: f64 = 0.002;

/// A drift beyond this means that the steps are too long to trust.
const LARGE_DRIFT: f64 = 0.01;

/// The share of a ball of the system's radius that the drawn spheres would fill.
const FILLED: f64 = 0.005;

#[derive(clap::Args)]
pub struct Args {
    /// One N×7 array of x y z vx vy vz mass, or three: N×3 positions, N×3 velocities and N masses
    #[arg(required = true, num_args = 1..=3, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The number of leapfrog steps
    #[arg(long, value_name = "N", default_value_t = 100)]
    steps: u32,
    /// The time of one step [default: 1/500 of the time to cross the system]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = finite)]
    dt: Option<f64>,
    /// The distance within which the pull fades; it may be 0 [default: 1/100 of the system's radius]
    #[arg(long, value_name = "LENGTH", allow_negative_numbers = true, value_parser = finite)]
    softening: Option<f64>,
    /// The constant of gravity: 6.674e-11 for metres, kilograms and seconds
    #[arg(long, short = 'G', value_name = "G", default_value_t = 1.0, allow_negative_numbers = true, value_parser = finite)]
    gravity: f64,
    /// Also save the last state here, as an N×7 input to go on from. -o gets x y z radius, for `run render`
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    bodies: usize,
    steps: u32,
    dt: f64,
    energy_before: f64,
    energy_after: f64,
    /// The change in energy, over the first energy.
    energy_drift: f64,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    if args.state.is_some() && args.state == job.output {
        return Err(Error::input("-o and --state hold different columns, so they must be different files"));
    }
    let [picture_file, state_file] =
        [&job.output, &args.state].map(|path| path.as_deref().map(ArrayOutput::new).transpose());
    let (picture_file, state_file) = (picture_file?, state_file?);
    let inputs = args.inputs.iter().map(|path| job.input.open_matrix(path)).collect::<Result<Vec<_>>>()?;
    let count = count_bodies(&inputs)?;
    let dtype = job.dtype.unwrap_or_else(|| inputs.iter().map(ArrayReader::dtype).fold(DType::F32, DType::promote));
    let simulate = match dtype {
        DType::F32 => simulate::<f32>,
        DType::F64 => simulate::<f64>,
        _ => return Err(Error::input(format!("bodies cannot move in {dtype}; choose --dtype f32 or f64"))),
    };
    [&picture_file, &state_file].into_iter().flatten().try_for_each(|file| file.accepts(dtype, &[count, 4]))?;

    let bodies = read_bodies(inputs, count)?;
    let stream = job.stream(count.saturating_mul(count).saturating_mul(args.steps as usize + 3))?;
    let (bodies, radius, report) = simulate(&stream, args, &bodies)?;
    let table = |values: Vec<f64>| {
        // The bodies move in units of their own, so a galaxy's kilograms may be beyond the type that it moved in.
        let wide = Array::from_slice(&values).reshaped(&[count, values.len() / count], Order::RowMajor);
        let fits = |x: &f64| *x == 0.0 || (*x as f32).is_normal();
        if values.iter().all(fits) { wide.cast(dtype) } else { wide }
    };
    let spheres = table(spheres(&bodies, radius));
    if let Some(file) = &state_file {
        file.write(&table(
            bodies.iter().flat_map(|body| [&body.position[..], &body.velocity, &[body.mass]].concat()).collect(),
        ))?;
    }
    if let Some(file) = &picture_file {
        file.write(&spheres)?;
    }
    tell(job, &report, (picture_file.is_none() && state_file.is_none()).then_some(&spheres))
}

/// The number of bodies, if the inputs' shapes agree on one.
fn count_bodies(inputs: &[ArrayReader]) -> Result<usize> {
    match inputs.iter().map(ArrayReader::shape).collect::<Vec<_>>()[..] {
        [&[count, 7]] => Ok(count),
        [&[count, 3], velocities, masses]
            if velocities == [count, 3] && [&[count][..], &[count, 1], &[1, count]].contains(&masses) =>
        {
            Ok(count)
        }
        _ => Err(Error::input(format!(
            "cannot make bodies of {}: give one N×7 array of x y z vx vy vz mass, or N×3 positions, N×3 velocities and \
             N masses",
            inputs.iter().map(ArrayReader::to_string).collect::<Vec<_>>().join(", ")
        ))),
    }
}

/// Sets the inputs' columns side by side.
fn read_bodies(inputs: Vec<ArrayReader>, count: usize) -> Result<Vec<Body>> {
    let read = |input: ArrayReader| input.converted(DType::F64).row_by_row()?.read_all();
    let arrays = inputs.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    let body = |index: usize| {
        let parts = arrays.iter().flat_map(|array| array.values::<f64>().chunks(array.len() / count).nth(index));
        let mut numbers = parts.flatten().copied();
        let [x, y, z, vx, vy, vz, mass] = std::array::from_fn(|_| numbers.next().expect("the shapes were checked"));
        Body { position: [x, y, z], velocity: [vx, vy, vz], mass }
    };
    Ok((0..count).map(body).collect())
}

/// The last state, the system's first radius, and how well the energy was kept.
fn simulate<T: Float>(stream: &Stream, args: &Args, bodies: &[Body]) -> Result<(Vec<Body>, f64, Report)> {
    let gravity = Gravity::default().constant(args.gravity);
    let mut system =
        System::<T>::new(stream, bodies, args.softening.map_or(gravity, |length| gravity.softening(length)))?;
    let (steps, dt) = (args.steps, args.dt.unwrap_or(USUAL_STEP * system.crossing_time()));
    let energy_before = system.energy(stream)?.total();
    let stepping = Stepping::new(stream, steps as usize, bodies.len().saturating_mul(bodies.len()), 1);
    stepping.take(stream, steps as usize, |steps| system.advance(stream, steps, dt))?;
    let energy_after = system.energy(stream)?.total();
    if !energy_after.is_finite() {
        return Err(Error::input(
            "the bodies flew beyond the range of a float; give a smaller --dt or a larger --softening",
        ));
    }
    let energy_drift =
        if energy_after == energy_before { 0.0 } else { (energy_after - energy_before) / energy_before.abs() };
    let report = Report { bodies: bodies.len(), steps, dt, energy_before, energy_after, energy_drift };
    Ok((system.bodies(stream)?, system.radius(), report))
}

/// Each body's x, y, z and radius. Volume goes with mass, but a light body is kept large enough to see.
fn spheres(bodies: &[Body], system_radius: f64) -> Vec<f64> {
    let (total, count) = (bodies.iter().map(|body| body.mass).sum::<f64>(), bodies.len() as f64);
    let radius = |body: &Body| system_radius * (FILLED * (body.mass / total).max(0.05 / count)).cbrt();
    bodies.iter().flat_map(|body| body.position.into_iter().chain([radius(body)])).collect()
}

/// Prints the report. If the spheres were not saved they take stdout, and the report becomes a note.
fn tell(job: &Job, report: &Report, unsaved: Option<&Array>) -> Result<()> {
    let Report { bodies, steps, dt, energy_before, energy_after, energy_drift } = report;
    if energy_drift.abs() > LARGE_DRIFT {
        console::warn("the energy drifted by over 1%; give a smaller --dt or a larger --softening");
    }
    let line = format!(
        "energy drift {energy_drift:.2e} ({energy_before:.6e} to {energy_after:.6e}), for {bodies} bodies in {steps} steps \
         of {dt:.3e}"
    );
    match unsaved {
        _ if job.globals.json => console::print_json(report),
        None => console::print(line),
        Some(spheres) => {
            console::note(line);
            console::write(|out| files::write_text(out, spheres, ' '))
        }
    }
}
