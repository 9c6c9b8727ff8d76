//! `sort`, `top-k` and `unique`.

use std::path::{Path, PathBuf};

use warpsmith::array::{self, Direction};

use super::job::Job;
use super::transfer::upload;
use crate::error::{Error, Result};
use crate::files::{Array, DType};

/// What the simulator spends on sorting one element, in elements added.
const STEPS: usize = 20;

#[derive(clap::Args)]
pub struct Sort {
    /// The array
    x: PathBuf,
    /// Give the elements' indices within their rows, counted from 0
    #[arg(long)]
    indices: bool,
    /// Put the greatest first
    #[arg(long)]
    descending: bool,
}

#[derive(clap::Args)]
pub struct Top {
    /// The array
    x: PathBuf,
    /// How many to keep of each row
    #[arg(long)]
    k: usize,
    /// Give their indices within their rows, counted from 0
    #[arg(long)]
    indices: bool,
}

#[derive(clap::Args)]
pub struct Unique {
    /// The array
    x: PathBuf,
}

impl Sort {
    pub fn run(&self, job: &Job) -> Result<()> {
        first(
            job,
            &self.x,
            None,
            if self.descending { Direction::Descending } else { Direction::Ascending },
            self.indices,
        )
    }
}

impl Top {
    pub fn run(&self, job: &Job) -> Result<()> {
        first(job, &self.x, Some(self.k), Direction::Descending, self.indices)
    }
}

/// The first `k` of each row in order, or all.
fn first(job: &Job, path: &Path, k: Option<usize>, direction: Direction, gives_indices: bool) -> Result<()> {
    let destination = job.destination()?;
    let x = job.input.open(path)?;
    let (dtype, mut shape) = (job.dtype_of([&x]), x.shape().to_vec());
    let len = shape.last_mut().ok_or_else(|| Error::input(format!("cannot sort {x}: it has no rows")))?;
    match k {
        Some(k) if k > *len => return Err(Error::input(format!("--k is {k}, but the rows of {x} have only {len}"))),
        _ => *len = k.unwrap_or(*len),
    }
    let result = if gives_indices { DType::I64 } else { dtype };
    destination.accepts(result, &shape)?;
    destination.deliver(&job.compute([x.converted(dtype)], (result, &shape, STEPS), |stream, [x]| {
        match (k, gives_indices) {
            (None, false) => array::sort(stream, x, direction),
            (None, true) => Ok(array::argsort(stream, x, direction)?.into_any()),
            (Some(k), false) => Ok(array::top_k(stream, x, k, direction)?.0),
            (Some(k), true) => Ok(array::top_k(stream, x, k, direction)?.1.into_any()),
        }
    })?)
}

impl Unique {
    pub fn run(&self, job: &Job) -> Result<()> {
        let destination = job.destination()?;
        let x = job.input.open(&self.x)?;
        let (dtype, len) = (job.dtype_of([&x]), x.len());
        destination.accepts(dtype, &[len])?;
        let x = x.converted(dtype).row_by_row()?.reshaped(vec![len]).read_all()?;
        let stream = &job.stream(len.saturating_mul(STEPS))?;
        let unique = array::unique(stream, &upload(stream, &x)?)?;
        let unique = unique.view(stream)?;
        let mut result = Array::zeros(dtype, unique.shape());
        unique.download_bytes(stream, result.bytes_mut())?;
        destination.deliver(&result)
    }
}
