//! `add`, `mul` and `axpy`.

use std::path::{Path, PathBuf};

use warpsmith::{Stream, streamed};

use super::Two;
use super::job::Job;
use super::working::{widen, with_working};
use crate::error::{Error, Result};
use crate::files::{Array, Dtype, Element, Number, Order};

#[derive(clap::Args)]
pub struct Axpy {
    /// The array to scale
    x: PathBuf,
    /// The array to add
    y: PathBuf,
    /// The factor. One with a decimal point makes integer arrays f64, as in NumPy
    #[arg(long, value_name = "A", allow_hyphen_values = true)]
    alpha: Number,
}

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Mul,
    Axpy(Number),
}

pub fn add(job: &Job, files: &Two) -> Result<()> {
    combine(job, [&files.a, &files.b], Operation::Add)
}

pub fn mul(job: &Job, files: &Two) -> Result<()> {
    combine(job, [&files.a, &files.b], Operation::Mul)
}

pub fn axpy(job: &Job, args: &Axpy) -> Result<()> {
    combine(job, [&args.x, &args.y], Operation::Axpy(args.alpha))
}

fn combine(job: &Job, [a, b]: [&Path; 2], mut operation: Operation) -> Result<()> {
    let destination = job.destination()?;
    let (a, b) = (job.input.open(a)?, job.input.open(b)?);
    if a.shape() != b.shape() {
        let verb = if matches!(operation, Operation::Mul) { "multiply" } else { "add" };
        return Err(Error::input(format!("cannot {verb} {a} and {b} element by element: their shapes differ")));
    }
    let mut dtype = job.dtype_of([&a, &b]);
    if let Operation::Axpy(alpha) = &mut operation {
        dtype = job.dtype.unwrap_or(with_factor(dtype, *alpha));
        *alpha = factor_as(dtype, *alpha)?;
    }
    destination.accepts(dtype, a.shape())?;

    let order = if a.order() == b.order() { a.order() } else { Order::RowMajor };
    let a = widen(a.converted(dtype).read_all()?.into_order(order));
    let b = widen(b.converted(dtype).read_all()?.into_order(order));
    let stream = job.stream(a.len())?;
    let result = with_working!(a.dtype(), T => operation.apply::<T>(&stream, a, b))?;
    destination.deliver(&result.cast(dtype))
}

/// The type of a Python number times an array.
fn with_factor(dtype: Dtype, alpha: Number) -> Dtype {
    match alpha {
        Number::Float(_) if !dtype.is_float() => Dtype::F64,
        Number::Int(_) if dtype == Dtype::Bool => Dtype::I64,
        _ => dtype,
    }
}

fn factor_as(dtype: Dtype, alpha: Number) -> Result<Number> {
    let converted = Array::scalar(dtype, alpha).get(0);
    if alpha.survives_as(converted) && (dtype.is_float() || alpha.to_f64().fract() == 0.0) {
        return Ok(converted);
    }
    Err(Error::input(format!("--alpha {} is not a value of {dtype}; pass --dtype f64", alpha.spelt(Dtype::F64))))
}

impl Operation {
    fn apply<T: warpsmith::Element + Element>(self, stream: &Stream, a: Array, mut b: Array) -> Result<Array> {
        let binary = match self {
            Self::Add => streamed::add::<T>,
            Self::Mul => streamed::mul::<T>,
            Self::Axpy(alpha) => {
                streamed::axpy(stream, T::from_number(alpha), a.values(), b.values_mut())?;
                return Ok(b);
            }
        };
        let mut result = Array::zeros(a.dtype(), a.shape()).reshaped(a.shape(), a.order());
        binary(stream, a.values(), b.values(), result.values_mut())?;
        Ok(result)
    }
}
