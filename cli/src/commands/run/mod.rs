//! `warpsmith run`: one op on the user's files.
//!
//! Every op goes in one order, so that a mistake costs no time: check the output's place, read the inputs' headers
//! and check their shapes, and only then open the device.

mod attention;
mod axes;
mod cast;
mod elementwise;
mod histogram;
mod job;
mod json;
mod matmul;
mod matvec;
mod nbody;
mod numbers;
mod pictures;
mod reduce;
mod render;
mod rows;
mod scan;
mod size;
mod sort;
mod stepping;
mod transfer;
mod transpose;

use std::path::PathBuf;

use crate::error::Result;
use crate::files::{DType, InputOptions};
use crate::globals::Globals;
use axes::{Along, Fold};
use job::Job;

/// Run one op on your files
///
/// Arrays are .npy, delimited text or Matrix Market, and pictures are PNG or JPEG. Results follow NumPy's rules.
#[derive(clap::Args)]
#[command(subcommand_value_name = "OP", subcommand_help_heading = "Ops", disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    op: Op,
    /// Where to write the result; the extension picks the format. Without it, an array is printed
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Convert the inputs to this type first, such as f32, f64, i32, u32 or i64
    #[arg(long, global = true, value_name = "TYPE")]
    dtype: Option<DType>,
    #[command(flatten)]
    input: InputOptions,
}

#[derive(clap::Subcommand)]
enum Op {
    /// A + B, element by element, broadcast as in NumPy
    Add(Two),
    /// A · B, likewise
    Mul(Two),
    /// alpha · X + Y
    Axpy(elementwise::Axpy),
    /// The matrix product of A and B
    Matmul(matmul::Args),
    /// A sparse or a dense matrix times a vector
    Matvec(matvec::Args),
    /// An array with its axes reversed, or in any order
    Transpose(transpose::Args),
    /// The sum of all the elements, or over some axes
    Sum(Along),
    /// Their mean
    Mean(Along),
    /// Their variance: the mean square distance from the mean
    Var(Along),
    /// The dot product of two vectors
    Dot(Two),
    /// The least element
    Min(Along),
    /// The greatest element
    Max(Along),
    /// The index of the first least element, counted row by row from 0
    Argmin(Along),
    /// The index of the first greatest element, counted row by row from 0
    Argmax(Along),
    /// exp(X) / Σ exp(X), along the last axis
    Softmax(rows::Softmax),
    /// X / √(mean(X²) + epsilon) · W, along the last axis
    RmsNorm(rows::Rms),
    /// (X − mean(X)) / √(var(X) + epsilon) · W + B, along the last axis
    LayerNorm(rows::Layer),
    /// softmax(Q · Kᵀ / √(head size)) · V, for each head
    Attention(attention::Args),
    /// Each row in order, the least first and NaN last
    Sort(sort::Sort),
    /// The K greatest of each row, the greatest first
    TopK(sort::Top),
    /// The different elements, in order
    Unique(sort::Unique),
    /// A ray-traced picture of a scene, a mesh, a molecule or particles
    Render(render::Args),
    /// How far each ray goes before it meets a mesh or a scene; inf if it never does
    Cast(cast::Args),
    /// Heat spreading over a plate, as an array, a coloured picture or an animated .gif
    Heat(pictures::heat::Args),
    /// A picture or an array at another size
    Resize(pictures::resample::Resize),
    /// A picture or an array turned about its centre
    Rotate(pictures::resample::Rotate),
    /// A maximum-intensity projection or an oblique slice of a 3D array
    Volume(pictures::volume::Args),
    /// Bodies moving under their own gravity
    Nbody(nbody::Args),
    /// The running totals
    Scan(scan::Args),
    /// How many values fall in each bin
    Histogram(histogram::Args),
}

#[derive(clap::Args)]
struct Two {
    /// The first array
    a: PathBuf,
    /// The second array
    b: PathBuf,
}

pub fn run(Args { op, output, dtype, input }: Args, globals: &Globals) -> Result<()> {
    let job = &Job { globals, output, dtype, input };
    match op {
        Op::Add(files) => elementwise::add(job, &files),
        Op::Mul(files) => elementwise::mul(job, &files),
        Op::Axpy(args) => elementwise::axpy(job, &args),
        Op::Matmul(args) => matmul::run(job, &args),
        Op::Matvec(args) => matvec::run(job, &args),
        Op::Transpose(args) => transpose::run(job, &args),
        Op::Sum(Along { input, axis: None }) => reduce::sum(job, &input),
        Op::Dot(files) => reduce::dot(job, &files),
        Op::Min(Along { input, axis: None }) => reduce::select(job, &input, Fold::Min),
        Op::Max(Along { input, axis: None }) => reduce::select(job, &input, Fold::Max),
        Op::Argmin(Along { input, axis: None }) => reduce::select(job, &input, Fold::Argmin),
        Op::Argmax(Along { input, axis: None }) => reduce::select(job, &input, Fold::Argmax),
        Op::Sum(args) => args.run(job, Fold::Sum),
        Op::Mean(args) => args.run(job, Fold::Mean),
        Op::Var(args) => args.run(job, Fold::Var),
        Op::Min(args) => args.run(job, Fold::Min),
        Op::Max(args) => args.run(job, Fold::Max),
        Op::Argmin(args) => args.run(job, Fold::Argmin),
        Op::Argmax(args) => args.run(job, Fold::Argmax),
        Op::Softmax(args) => args.run(job),
        Op::RmsNorm(args) => args.run(job),
        Op::LayerNorm(args) => args.run(job),
        Op::Attention(args) => attention::run(job, &args),
        Op::Sort(args) => args.run(job),
        Op::TopK(args) => args.run(job),
        Op::Unique(args) => args.run(job),
        Op::Render(args) => render::run(job, &args),
        Op::Cast(args) => cast::run(job, &args),
        Op::Heat(args) => pictures::heat::run(job, &args),
        Op::Resize(args) => pictures::resample::resize(job, &args),
        Op::Rotate(args) => pictures::resample::rotate(job, &args),
        Op::Volume(args) => pictures::volume::run(job, &args),
        Op::Nbody(args) => nbody::run(job, &args),
        Op::Scan(args) => scan::run(job, &args),
        Op::Histogram(args) => histogram::run(job, &args),
    }
}
