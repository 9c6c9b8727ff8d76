//! `run heat`

use std::path::PathBuf;

use serde_json::json;
use warpsmith::texture::{self, Diffusion};
use warpsmith::{Buffer, Float, Stream};

use super::animation::Animation;
use super::colors::{self, Coloring, Colors};
use super::plate::Plate;
use crate::commands::run::job::{Destination, Job};
use crate::commands::run::stepping::Stepping;
use crate::console;
use crate::error::{Error, Result};
use crate::files::{Array, DType, Order, Scalar};

/// Batches of a multiple of this many steps leave none over, however many are fused.
const FUSED_STEPS: usize = 24;

#[derive(clap::Args)]
pub struct Args {
    /// The first temperatures: an array, or a picture's brightness
    input: PathBuf,
    /// The number of steps
    #[arg(long, value_name = "N", default_value_t = 100)]
    steps: u32,
    /// The rate of each step, from 0 to 0.25
    #[arg(long, value_name = "A", allow_negative_numbers = true, default_value_t = Diffusion::<f32>::MAX_ALPHA)]
    alpha: f64,
    /// Temperatures to hold fixed. A cell is free where this is NaN or transparent, or else where it is 0
    #[arg(long, value_name = "FILE")]
    sources: Option<PathBuf>,
    /// The most frames in a .gif, from the first state to the last
    #[arg(long, value_name = "N", default_value_t = 41, value_parser = clap::value_parser!(u32).range(2..))]
    frames: u32,
    #[command(flatten)]
    coloring: Coloring,
}

enum Output {
    Still(Destination),
    Moving(Animation),
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    Diffusion::<f32>::new(0).alpha(args.alpha)?;
    let output = match job.output.as_deref().map(Animation::at).transpose()?.flatten() {
        Some(animation) => Output::Moving(animation),
        None => Output::Still(job.destination()?),
    };
    let plate = Plate::open(job, &args.input)?;
    let sources = args.sources.as_deref().map(|path| Plate::open(job, path)).transpose()?;
    if let Some(sources) = sources.as_ref().filter(|sources| sources.shape != plate.shape) {
        return Err(Error::input(format!(
            "the sources {} must have the rows and columns of {}",
            sources.file, plate.file
        )));
    }
    let given = job.dtype_of([&plate.file]);
    if job.dtype.is_some() && !given.is_float() {
        return Err(Error::input(format!("heat cannot spread in {given}; choose --dtype f32 or f64")));
    }
    let working = given.promote(DType::F32);
    let dtype = if given.is_float() { given } else { working };
    match &output {
        Output::Still(destination) => colors::accepts(job, destination, dtype, plate.shape)?,
        Output::Moving(animation) => drop(animation.accepts(plate.shape)?),
    }

    let sources = sources.map(|sources| sources.read_as_sources(working)).transpose()?;
    let plate = plate.read(dtype)?.cast(working);
    let spread = if working == DType::F32 { spread::<f32> } else { spread::<f64> };
    spread(job, args, (plate, sources), (&output, dtype))
}

fn spread<T: Float + Scalar>(
    job: &Job,
    args: &Args,
    (mut plate, sources): (Array, Option<Array>),
    (output, dtype): (&Output, DType),
) -> Result<()> {
    // The library holds the sources after each step. They also hold before the first.
    let held = plate.values_mut::<T>().iter_mut().zip(sources.iter().flat_map(Array::values::<T>));
    held.filter(|(_, source)| !source.is_nan()).for_each(|(cell, source)| *cell = *source);
    if plate.values::<T>().iter().any(|cell| !cell.to_f64().is_finite()) {
        console::warn(format!("{} has cells that are NaN or infinite, and they spread", args.input.display()));
    }

    let steps = args.steps as usize;
    let stream = job.stream(plate.len().saturating_mul(steps))?;
    let mut simulation = Simulation::<T>::new(&stream, args, &plate, sources.as_ref())?;
    match output {
        Output::Still(destination) => {
            let last = simulation.advance(steps)?.cast(dtype);
            drop(simulation);
            args.coloring.deliver(job, &stream, destination, &last, Colors::Fire)
        }
        Output::Moving(animation) => {
            let (shape, gaps) = (simulation.shape, steps.min(args.frames as usize - 1));
            // No cell ever leaves the first state's range, so that one suits every frame.
            let coloring = (args.coloring.colors(Colors::Fire), args.coloring.range(&plate));
            let later = (0..gaps).map(move |gap| simulation.advance((gap + 1) * steps / gaps - gap * steps / gaps));
            animation.write(&stream, shape, coloring, std::iter::once(Ok(plate)).chain(later))?;
            let report = json!({"shape": shape, "frames": gaps + 1, "output": animation.path().display().to_string()});
            if job.globals.json { console::print_json(&report) } else { Ok(()) }
        }
    }
}

struct Simulation<'a, T> {
    stream: &'a Stream,
    shape: [usize; 2],
    alpha: f64,
    /// What the temperatures are divided by on the device, so that four of them can be added.
    unit: T,
    /// The latest state, and room for the next.
    plates: [Buffer<T>; 2],
    sources: Option<Buffer<T>>,
    stepping: Stepping,
}

impl<'a, T: Float + Scalar> Simulation<'a, T> {
    fn new(stream: &'a Stream, args: &Args, plate: &Array, sources: Option<&Array>) -> Result<Self> {
        let is_huge = |cell: &T| cell.to_f64().is_finite() && !(*cell * T::from(8.0)).to_f64().is_finite();
        let unit = T::from(if plate.values().iter().any(is_huge) { 8.0 } else { 1.0 });
        let upload =
            |cells: &Array| stream.upload(&Vec::from_iter(cells.values::<T>().iter().map(|&cell| cell / unit)));
        Ok(Self {
            unit,
            stream,
            shape: [plate.shape()[0], plate.shape()[1]],
            alpha: args.alpha,
            plates: [upload(plate)?, stream.alloc(plate.len())?],
            sources: sources.map(upload).transpose()?,
            stepping: Stepping::new(stream, args.steps as usize, plate.len(), FUSED_STEPS),
        })
    }

    /// The state so many steps later.
    fn advance(&mut self, steps: usize) -> Result<Array> {
        let [rows, columns] = self.shape;
        let sources = self.sources.as_ref().map(|sources| sources.matrix(rows, columns)).transpose()?;
        self.stepping.take(self.stream, steps, |steps| {
            let free = Diffusion::new(steps).alpha(self.alpha)?;
            self.plates.reverse();
            let [next, latest] = &mut self.plates;
            let diffusion = sources.map_or(free, |sources| free.sources(sources));
            texture::heat(self.stream, latest.matrix(rows, columns)?, next.matrix_mut(rows, columns)?, diffusion)
        })?;
        let cells = Vec::from_iter(self.stream.download(&self.plates[0])?.into_iter().map(|cell| cell * self.unit));
        Ok(Array::from_slice(&cells).reshaped(&self.shape, Order::RowMajor))
    }
}
