//! `histogram`: a bin for each value of a byte, or equal bins as in `numpy.histogram`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use warpsmith::array::{self, Bins};
use warpsmith::{Stream, reduction};

use super::job::Job;
use super::transfer::upload;
use crate::console;
use crate::error::{Error, Result};
use crate::files::{Array, ArrayReader, DType};

const BYTE_BINS: usize = 256;
const NUMPYS_BINS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The array or picture
    input: PathBuf,
    /// The number of equal bins [default: one for each value of a u8; 10 for other types]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    bins: Option<u32>,
    /// The outer edges of the bins [default: the least and the greatest value]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = edges)]
    range: Option<[f64; 2]>,
}

fn edges(text: &str) -> Result<[f64; 2], &'static str> {
    let edge = |text: &str| text.trim().parse().ok().filter(|edge: &f64| edge.is_finite());
    let edges = text.split_once(',').and_then(|(low, high)| Some([edge(low)?, edge(high)?]));
    edges.filter(|[low, high]| low < high).ok_or("give two numbers, the lower first, such as 0,1")
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open(&args.input)?;
    let dtype = job.dtype_of([&input]);
    let (len, mut input) = (input.len(), input.converted(dtype));
    let by_byte = dtype == DType::U8 && args.bins.is_none() && args.range.is_none();
    let bins = args.bins.map_or(if by_byte { BYTE_BINS } else { NUMPYS_BINS }, |bins| bins as usize);
    destination.accepts(DType::I64, &[bins])?;

    let mut edges = args.range.map(|[low, high]| Bins::over(bins, low..=high));
    if edges.is_none() && !by_byte {
        let array = input.read_all()?;
        let spanning = extremes(&array).map(|extremes| Bins::spanning(bins, extremes, dtype)).ok_or_else(|| {
            Error::input(format!("{} holds NaN or an infinity, so its bins need --range", args.input.display()))
        })?;
        let (low, high) = spanning.range().into_inner();
        console::note(format!("{bins} bins from {low} to {high}; --bins and --range choose others"));
        (edges, input) = (Some(spanning), ArrayReader::in_memory(&args.input, array));
    }

    let (stream, mut totals) = (job.stream(len)?, vec![0i64; bins]);
    while let Some(chunk) = input.next_chunk()? {
        totals.iter_mut().zip(count(&stream, &chunk, edges)?).for_each(|(total, count)| *total += count);
    }
    destination.deliver(&Array::from_slice(&totals))
}

/// With no `bins`, there is one for each value of a byte.
fn count(stream: &Stream, chunk: &Array, bins: Option<Bins>) -> Result<Vec<i64>> {
    if let Some(bins) = bins {
        return Ok(array::histogram(stream, &upload(stream, chunk)?, bins)?.to_vec(stream)?);
    }
    let mut counts = stream.alloc::<i64>(BYTE_BINS)?;
    reduction::histogram(stream, &stream.upload(chunk.values())?, counts.view_mut().cast()?)?;
    Ok(stream.download(&counts)?)
}

/// `None` if a value is not finite.
fn extremes(array: &Array) -> Option<RangeInclusive<f64>> {
    let mut values = (0..array.len()).map(|index| array.get(index).to_f64());
    let widen = |[low, high]: [f64; 2], value: f64| value.is_finite().then(|| [low.min(value), high.max(value)]);
    values.try_fold([f64::INFINITY, f64::NEG_INFINITY], widen).map(|[low, high]| low..=high)
}
