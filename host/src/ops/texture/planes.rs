//! A batch of pictures, made ready for a network.

pub(crate) mod describe;

use crate::array::{ArrayView, ArrayViewMut, Item, Shape};
use crate::error::{require, supported};
use crate::op::DType;
use crate::ops::KERNELS;
use crate::runtime::Also;
use crate::{Arguments, Config, Error, Launch, Result, Stream};
use half::{bf16, f16};
use warpsmith_kernels::texture::batch::{Planes, Source, THREADS, pictures_to_planes};

const MOST_SIDE: usize = 1 << 23;

/// Queues resizing and normalising `pictures` into `planes`, in one launch.
///
/// A picture is height × width × channels, each of its own size. Slice it to crop it, and step an axis by −1 to mirror it.
/// The planes are pictures × channels × height × width, packed, of `f32`, `f16` or `bf16`. Each holds
/// `(level / 255 − mean) / deviation`, with a mean and a deviation for each of its 1 to 4 channels.
///
/// The filter is Pillow's bilinear one, which widens in shrinking. It treats alpha as any other channel.
///
/// ```
/// # let stream = &warpsmith::Device::simulated()?.stream()?;
/// let (wide, tall) = (stream.array_from(&[0, 255, 255, 255], &[1, 4, 1])?, stream.array_from(&[255; 9], &[9, 1, 1])?);
/// let mut planes = stream.array::<f32>(&[2, 1, 1, 1])?;
/// warpsmith::texture::to_planes(stream, &[wide.view().slice(1, ..2)?, tall.view()], &[0.5], &[0.25], &mut planes)?;
/// assert!(planes.to_vec(stream)?.iter().zip([0.0, 2.0]).all(|(found, exact)| (found - exact).abs() < 1e-5));
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn to_planes<'a, T: Item>(
    stream: &Stream,
    pictures: &[ArrayView<'_, u8>],
    mean: &[f32],
    deviation: &[f32],
    planes: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    let planes = planes.into().into_any();
    let (dtype, &[count, channels @ 1..=4, height, width]) = (planes.dtype(), planes.shape()) else {
        let shape = Shape(planes.shape());
        return Err(Error::Invalid(format!("planes are pictures × 1 to 4 channels × height × width, not {shape}")));
    };
    supported!(matches!(dtype, DType::F32 | DType::F16 | DType::Bf16), "planes are of f32, f16 or bf16, not {dtype}");
    require!(count == pictures.len(), "there are {} pictures, and planes for {count}", pictures.len());
    require!([mean.len(), deviation.len()] == [channels; 2], "{channels} channels take as many means and deviations");
    require!(planes.is_packed(), "the planes must be packed");
    supported!(
        width.max(height) <= MOST_SIDE && count * height < 1 << 31,
        "{count} planes of {height}×{width} are too many or too large"
    );
    let mut normalisation = [[0.0; 2]; 4];
    for (pair, (mean, deviation)) in normalisation.iter_mut().zip(mean.iter().zip(deviation)) {
        *pair = [1.0 / (255.0 * deviation), -mean / deviation];
        require!(
            pair.iter().all(|it| it.is_finite()),
            "cannot normalise by a mean of {mean} and a deviation of {deviation}"
        );
    }
    let sources =
        pictures.iter().enumerate().map(|(index, &it)| source(index, it, channels)).collect::<Result<Vec<_>>>()?;
    if planes.is_empty() {
        return Ok(());
    }
    let mut table = stream.scratch::<Source>(count)?;
    stream.upload_into(&sources, &mut *table)?;
    let layout = Planes { size: [width as u32, height as u32], channels: channels as u32, normalisation };
    let (launch, mut planes) =
        (Launch::new(((count * height) as u32, (width as u32).div_ceil(THREADS)), THREADS), planes.span()?);
    stream.configured(("to-planes", dtype, [count, height, width].into()), config(), |chosen| {
        if *chosen != config() {
            return Err(chosen.unsupported());
        }
        macro_rules! launch {
            ($type:ty) => {{
                let sources = Also::new(&*table, |to: &mut Arguments<'_>| {
                    pictures.iter().for_each(|it| to.touch(it.memory(), false))
                });
                // SAFETY: the sources are the views', which the launch reads, and the planes have that shape.
                unsafe {
                    KERNELS.launch(
                        stream,
                        pictures_to_planes::<$type>(),
                        launch,
                        (sources, layout, planes.view_mut().cast::<$type>()?),
                    )
                }
            }};
        }
        match dtype {
            DType::F16 => launch!(f16),
            DType::Bf16 => launch!(bf16),
            _ => launch!(f32),
        }
    })
}

fn config() -> Config {
    Config::new("tuned", THREADS)
}

fn source(index: usize, picture: ArrayView<'_, u8>, channels: usize) -> Result<Source> {
    let (shape, [down, across, apart, ..]) = (picture.shape(), picture.layout().strides);
    let &[height @ 1..=MOST_SIDE, width @ 1..=MOST_SIDE, found] = shape else {
        return Err(Error::Invalid(format!(
            "picture {index} is {}, not height × width × channels with sides of 1 to {MOST_SIDE}",
            Shape(shape)
        )));
    };
    require!(found == channels, "picture {index} has {found} channels, and the planes have {channels}");
    require!(
        (channels == 1 || apart == 1) && (width == 1 || across.unsigned_abs() == channels),
        "the bytes of each row of picture {index} must lie together; copy it first"
    );
    let start = (picture.place.address as usize).wrapping_add_signed(across.min(0) * (width as isize - 1));
    Ok(Source { start, stride: down, size: [width as u32, height as u32], mirrored: usize::from(across < 0) })
}
