//! `transpose`.

use std::path::PathBuf;

use warpsmith::array::{self, Axes};

use super::job::Job;
use crate::error::{Error, Result};
use crate::files::Shape;

#[derive(clap::Args)]
pub struct Args {
    /// The array
    input: PathBuf,
    /// The input's axes in their new order, such as 2,0,1 [default: reversed]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', allow_hyphen_values = true)]
    axes: Option<Vec<isize>>,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open_matrix(&args.input)?;
    let destination = destination.with_colors_of(&input);
    let reversed: Vec<_> = (0..input.shape().len() as isize).rev().collect();
    let axes = Axes::from(args.axes.as_deref().unwrap_or(&reversed));
    let shape = Shape(input.shape()).permuted(&axes);
    let (dtype, shape) =
        (job.dtype_of([&input]), shape.map_err(|why| Error::input(format!("cannot transpose {input}: {why}")))?);
    destination.accepts(dtype, &shape)?;

    let permute = |stream: &_, [x]: [array::ArrayView<_>; 1]| array::packed(stream, x.permute(axes)?);
    destination.deliver(&job.compute([input.converted(dtype)], (dtype, &shape, 1), permute)?)
}
