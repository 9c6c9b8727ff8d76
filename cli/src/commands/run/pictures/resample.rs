//! `run resize` and `run rotate`

use std::path::PathBuf;

use warpsmith::Stream;
use warpsmith::texture::{self, Interpolation, Resampling, Sample};

use super::{narrowed, result_array};
use crate::commands::run::job::Job;
use crate::commands::run::size::NewSize;
use crate::error::{Error, Result};
use crate::files::{Array, DType};

#[derive(clap::Args)]
pub struct Resize {
    #[command(flatten)]
    source: Source,
    /// The new width and height; 800x or x600 keeps the proportions
    #[arg(long, value_name = "WxH")]
    size: NewSize,
}

#[derive(clap::Args)]
pub struct Rotate {
    #[command(flatten)]
    source: Source,
    /// The angle, anticlockwise
    #[arg(long, value_name = "D", allow_negative_numbers = true, value_parser = crate::commands::run::numbers::finite)]
    degrees: f64,
    /// Make the result large enough to hold all of the picture
    #[arg(long)]
    expand: bool,
}

#[derive(clap::Args)]
struct Source {
    /// A PNG or JPEG, or an array of height × width, or of height × width × 1 to 4 channels
    input: PathBuf,
    /// How to find values between pixels
    #[arg(long, value_enum, default_value_t)]
    filter: Filter,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Filter {
    /// The nearest pixel, unchanged: for labels and pixel art
    Nearest,
    /// A smooth blend
    #[default]
    Bilinear,
    /// A sharper blend
    Bicubic,
}

pub fn resize(job: &Job, args: &Resize) -> Result<()> {
    resample(job, &args.source, None, |now| args.size.of(now))
}

pub fn rotate(job: &Job, &Rotate { ref source, degrees, expand }: &Rotate) -> Result<()> {
    resample(job, source, Some(degrees), |[width, height]| {
        let (rows, columns) = if expand { texture::rotated_shape((height, width), degrees) } else { (height, width) };
        [columns, rows]
    })
}

/// Rotates if there is an angle, and otherwise resizes. `new_size` takes and gives a width and a height.
fn resample(
    job: &Job,
    source: &Source,
    degrees: Option<f64>,
    new_size: impl Fn([usize; 2]) -> [usize; 2],
) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open_matrix(&source.input)?;
    let destination = destination.with_colors_of(&input);
    let (&[height @ (1..), width @ (1..)] | &[height @ (1..), width @ (1..), 1..=4]) = input.shape() else {
        let wanted = "height × width, or height × width × 1 to 4 channels, with at least one pixel";
        return Err(Error::input(format!("{input} is not a picture, which is {wanted}")));
    };
    let (dtype, [new_width, new_height]) = (job.dtype_of([&input]), new_size([width, height]));
    let shape = [&[new_height, new_width], &input.shape()[2..]].concat();
    destination.accepts(dtype, &shape)?;

    let filter = source.filter;
    let resampling = Resampling::new(shape.get(2).copied().unwrap_or(1)).interpolation(match filter {
        Filter::Nearest => Interpolation::Nearest,
        Filter::Bilinear => Interpolation::Bilinear,
        Filter::Bicubic => Interpolation::Bicubic,
    });
    let picture = input.converted(dtype).row_by_row()?.read_all()?;
    // A pixel costs the simulator about as much as sixteen elements of a sum.
    let stream = job.stream(new_width.saturating_mul(new_height).max(width * height).saturating_mul(16))?;
    let (working, transform): (_, Transform) = match dtype {
        DType::U8 => (dtype, transform::<u8>),
        DType::U16 => (dtype, transform::<u16>),
        _ if dtype.promote(DType::F32) == DType::F32 => (DType::F32, transform::<f32>),
        _ => (DType::F64, transform::<f64>),
    };
    let mut result = result_array(&stream, working, &shape)?;
    let only_moves = |degrees: f64| {
        let (rows, columns) = texture::rotated_shape((height, width), degrees);
        degrees % 90.0 == 0.0 && (rows + new_height) % 2 == 0 && (columns + new_width) % 2 == 0
    };
    if matches!(dtype, DType::I64 | DType::U64)
        && (matches!(filter, Filter::Nearest) || degrees.is_some_and(only_moves))
    {
        // They are copied bit for bit, so they can go as floats, which could not hold their values.
        transform(&stream, &retyped(&picture, working), degrees, &mut result, resampling)?;
        return destination.deliver(&retyped(&result, dtype));
    }
    transform(&stream, &picture.cast(working), degrees, &mut result, resampling)?;
    destination.deliver(&narrowed(result, dtype))
}

fn retyped(array: &Array, dtype: DType) -> Array {
    let mut same = Array::zeros(dtype, array.shape());
    same.bytes_mut().copy_from_slice(array.bytes());
    same
}

type Transform = fn(&Stream, &Array, Option<f64>, &mut Array, Resampling) -> warpsmith::Result<()>;

fn transform<T: Sample + crate::files::Scalar>(
    stream: &Stream,
    picture: &Array,
    degrees: Option<f64>,
    result: &mut Array,
    resampling: Resampling,
) -> warpsmith::Result<()> {
    let (samples, mut new_samples) = (stream.upload(picture.values::<T>())?, stream.alloc::<T>(result.len())?);
    let [(rows, columns), (new_rows, new_columns)] =
        [picture, result].map(|array| (array.shape()[0], array.len() / array.shape()[0]));
    let (from, to) = (samples.matrix(rows, columns)?, new_samples.matrix_mut(new_rows, new_columns)?);
    match degrees {
        Some(degrees) => texture::rotate(stream, from, degrees, to, resampling)?,
        None => texture::resize(stream, from, to, resampling)?,
    }
    stream.download_into(&new_samples, result.values_mut())
}
