//! `attention`.

use std::path::PathBuf;

use warpsmith::attention::Attention;

use super::job::Job;
use crate::error::{Error, Result};
use crate::files::{DType, Shape};

#[derive(clap::Args)]
pub struct Args {
    /// The queries: batch × heads × length × head size, which is 64 or 128
    q: PathBuf,
    /// The keys, of any length. They may have fewer heads, each shared by as many heads of queries
    k: PathBuf,
    /// The values, of the keys' shape
    v: PathBuf,
    /// Let query i see only the keys up to i
    #[arg(long)]
    causal: bool,
    /// What multiplies the scores [default: 1 / √(head size)]
    #[arg(long, allow_negative_numbers = true)]
    scale: Option<f32>,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let destination = job.destination()?;
    let inputs = [job.input.open(&args.q)?, job.input.open(&args.k)?, job.input.open(&args.v)?];
    let ([q, k, v], dtype) = (&inputs, job.dtype_of(inputs.each_ref()));
    let refusal = |why: &dyn std::fmt::Display| Error::input(format!("cannot attend with {q}, {k} and {v}: {why}"));
    Shape(q.shape()).attends_to(Shape(k.shape()), Shape(v.shape())).map_err(|why| refusal(&why))?;
    if !matches!(dtype, DType::Bf16 | DType::F16) {
        return Err(refusal(&format_args!("it works in 16 bits, not {dtype}; add --dtype bf16 or --dtype f16")));
    }
    let (shape, steps, attention) =
        (q.shape().to_vec(), k.shape()[2].div_ceil(16), Attention::new().causal(args.causal));
    let attention = args.scale.map_or(attention, |scale| attention.scale(scale));
    destination.accepts(dtype, &shape)?;
    let inputs = inputs.map(|input| input.converted(dtype));
    destination
        .deliver(&job.compute(inputs, (dtype, &shape, steps), |stream, [q, k, v]| attention.run(stream, q, k, v))?)
}
