//! `scan`: running totals, as `numpy.cumsum` gives them but in the elements' own type.

use std::path::{Path, PathBuf};

use warpsmith::array::{self, Along, Exclusive};

use super::job::Job;
use crate::console;
use crate::error::{Error, Result};
use crate::files::{ArrayReader, DType, Kind, Shape};

#[derive(clap::Args)]
pub struct Args {
    /// The array
    input: PathBuf,
    /// The axis to run along: 0 goes down each column of a matrix, and -1 along each row [default: all, row by row]
    #[arg(long, value_name = "A", allow_negative_numbers = true)]
    axis: Option<isize>,
    /// Leave each element out of its own total, and so start with 0
    #[arg(long)]
    exclusive: bool,
}

pub fn run(job: &Job, &Args { input: ref path, axis, exclusive }: &Args) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open_matrix(path)?;
    let (dtype, len) = (job.dtype_of([&input]), input.len());
    let input = match axis {
        Some(axis) => {
            Shape(input.shape())
                .axis(axis)
                .map_err(|why| Error::input(format!("cannot scan {input} along axis {axis}: {why}")))?;
            input.converted(dtype)
        }
        None => input.converted(dtype).row_by_row()?.reshaped(vec![len]),
    };
    // Truth values are counted.
    let (dtype, shape) = (if dtype == DType::Bool { dtype.of_sum() } else { dtype }, input.shape().to_vec());
    destination.accepts(dtype, &shape)?;
    let input = if matches!(dtype.kind(), Kind::Signed | Kind::Unsigned) && dtype.bytes() < 8 {
        note_wrapping(input, path, dtype)?
    } else {
        input
    };
    let along = axis.unwrap_or(0);
    let along = if exclusive { Exclusive(along).into() } else { Along::from(along) };
    destination.deliver(&job.compute([input], (dtype, &shape, 1), |stream, [x]| {
        let mut totals = stream.array_of(dtype, &shape)?;
        array::cumsum_into(stream, x, along, &mut totals).map(|()| totals)
    })?)
}

/// No total can wrap if those of the positive and of the negative elements fit.
fn note_wrapping(input: ArrayReader, path: &Path, dtype: DType) -> Result<ArrayReader> {
    let (array, bits) = (input.read_all()?, 8 * dtype.bytes() as i32 - i32::from(dtype.kind() == Kind::Signed));
    let values = (0..array.len()).map(|index| array.get(index).to_f64());
    let (least, most) = values.fold((0.0, 0.0), |(least, most), x| (least + x.min(0.0), most + x.max(0.0)));
    if most >= 2f64.powi(bits) || least < -(2f64.powi(bits)) {
        console::note(format!("the totals may wrap around in {dtype}; --dtype i64 holds them"));
    }
    Ok(ArrayReader::in_memory(path, array))
}
