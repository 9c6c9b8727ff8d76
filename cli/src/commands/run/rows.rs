//! `softmax`, `rms-norm` and `layer-norm`.

use std::path::{Path, PathBuf};

use warpsmith::Stream;
use warpsmith::array::{self, Any, Array, ArrayView};

use super::job::Job;
use crate::error::{Error, Result};
use crate::files::{DType, Shape};

#[derive(clap::Args)]
pub struct Softmax {
    /// The array
    x: PathBuf,
}

#[derive(clap::Args)]
pub struct Rms {
    /// The array
    x: PathBuf,
    /// A weight for each column
    w: PathBuf,
    /// What keeps the divisor from zero
    #[arg(long, default_value = "1e-5", allow_negative_numbers = true)]
    epsilon: f64,
}

#[derive(clap::Args)]
pub struct Layer {
    #[command(flatten)]
    scaled: Rms,
    /// A bias for each column
    b: PathBuf,
}

impl Softmax {
    pub fn run(&self, job: &Job) -> Result<()> {
        run(job, [&self.x], |stream, [x]| array::softmax(stream, x))
    }
}

impl Rms {
    pub fn run(&self, job: &Job) -> Result<()> {
        run(job, [&self.x, &self.w], |stream, [x, w]| array::rms_norm(stream, x, w, self.epsilon))
    }
}

impl Layer {
    pub fn run(&self, job: &Job) -> Result<()> {
        let Rms { x, w, epsilon } = &self.scaled;
        run(job, [x, w, &self.b], |stream, [x, w, b]| array::layer_norm(stream, x, w, b, *epsilon))
    }
}

fn run<const N: usize>(
    job: &Job,
    files: [&Path; N],
    op: impl FnOnce(&Stream, [ArrayView<'_, Any>; N]) -> warpsmith::Result<Array<Any>>,
) -> Result<()> {
    let destination = job.destination()?;
    let inputs = files.iter().map(|file| job.input.open(file)).collect::<Result<Vec<_>>>()?;
    let inputs: [_; N] = inputs.try_into().ok().expect("there is one for each file");
    let (dtype, shape): (DType, _) = (job.dtype_of(inputs.each_ref()), inputs[0].shape().to_vec());
    for (place, input) in inputs.iter().enumerate() {
        let (vector, with) = (
            (place > 0).then_some(Shape(input.shape())),
            if place > 0 { format!(" with {input}") } else { String::new() },
        );
        Shape(&shape)
            .rows_take(vector)
            .map_err(|why| Error::input(format!("cannot normalise {}{with}: {why}", inputs[0])))?;
    }
    destination.accepts(dtype.of_mean(), &shape)?;
    destination.deliver(&job.compute(inputs.map(|input| input.converted(dtype)), (dtype.of_mean(), &shape, 4), op)?)
}
