//! `scan`: running totals, as `numpy.cumsum` gives them but in the elements' own type.

use std::path::PathBuf;

use warpsmith::reduction;

use super::job::Job;
use super::working::{widen, with_working};
use crate::error::Result;
use crate::files::Order;

#[derive(clap::Args)]
pub struct Args {
    /// The array, which is taken row by row
    input: PathBuf,
    /// Leave each element out of its own total, and so start with 0
    #[arg(long)]
    exclusive: bool,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open(&args.input)?;
    let (dtype, len) = (job.dtype_of([&input]), input.len());
    destination.accepts(dtype, &[len])?;

    let mut array = widen(input.converted(dtype).read_all()?.into_order(Order::RowMajor));
    let stream = job.stream(len)?;
    with_working!(array.dtype(), T => {
        let (values, mut totals) = (stream.upload(array.values::<T>())?, stream.alloc(len)?);
        let scan = if args.exclusive { reduction::exclusive_scan } else { reduction::inclusive_scan };
        scan(&stream, &values, &mut totals)?;
        stream.download_into(&totals, array.values_mut())?;
    });
    destination.deliver(&array.reshaped(&[len], Order::RowMajor).cast(dtype))
}
