//! False colour, through a one-dimensional texture.

use crate::error::require;
use crate::op::{Case, Expected, Op, Problem, Scalar, Variant, Work};
use crate::ops::{CPU_CHUNK, KERNELS, in_chunks};
use crate::{Config, Device, Filter, Result, Sampling, Stream, Texture, View, ViewMut};
use std::array::from_fn;
use std::ops::RangeInclusive;
use warpsmith_kernels::texture::color as kernels;

/// Evenly spaced RGBA colours on the device, between which [`colorize`] blends.
#[derive(Debug)]
pub struct Palette(Texture<[u8; 4], 1>);

impl Palette {
    /// Black through purple, red and yellow to white. It grows lighter all the way, so it also prints well in grey.
    pub const FIRE: &[[u8; 4]] = &[
        [2, 2, 12, 255],
        [34, 14, 78, 255],
        [92, 20, 112, 255],
        [152, 36, 102, 255],
        [208, 62, 68, 255],
        [242, 110, 30, 255],
        [252, 170, 26, 255],
        [250, 222, 96, 255],
        [255, 253, 222, 255],
    ];
    /// Blue through white to red, for values on both sides of a midpoint.
    pub const BLUE_RED: &[[u8; 4]] =
        &[[20, 56, 130, 255], [96, 156, 210, 255], [246, 246, 244, 255], [228, 128, 96, 255], [150, 16, 36, 255]];
    /// Black to white.
    pub const GREY: &[[u8; 4]] = &[[0, 0, 0, 255], [255; 4]];

    /// A palette of these colours, from the lowest value's to the highest's.
    pub fn new(stream: &Stream, colors: &[[u8; 4]]) -> Result<Self> {
        require!(!colors.is_empty(), "a palette needs at least one colour");
        let mut texture = stream.texture([colors.len()], Sampling::default().filter(Filter::Linear))?;
        texture.write(stream, &stream.upload(colors)?)?;
        Ok(Self(texture))
    }
}

/// Queues colouring `values`, with `range` spread over the palette and its ends used beyond. NaN is transparent.
pub fn colorize<'a>(
    stream: &Stream,
    values: impl Into<View<'a, f32>>,
    range: RangeInclusive<f32>,
    palette: &Palette,
    rgba: impl Into<ViewMut<'a, [u8; 4]>>,
) -> Result<()> {
    let (values, mut rgba, (low, high)) = (values.into(), rgba.into(), range.into_inner());
    let len = values.len();
    require!(len == rgba.len(), "the colours of {len} values cannot go in an output of {}", rgba.len());
    require!(low.is_finite() && high.is_finite() && low <= high, "cannot spread colours from {low} to {high}");
    // An empty range leaves a step: the first colour up to its value, and the last above.
    let scale = ((palette.0.size()[0] - 1) as f64 / (f64::from(high) - f64::from(low))).min(f32::MAX.into()) as f32;
    stream.configured(("colorize", f32::DTYPE, len.into()), default_config(), |config| {
        if config.variant != default_config().variant {
            return Err(config.unsupported());
        }
        let arguments = (values, &palette.0, low, scale, rgba.view_mut());
        // SAFETY: in a one-dimensional launch each value has one thread, and the kernel checks its bounds.
        unsafe { KERNELS.launch(stream, kernels::colorize(), config.launch(len)?, arguments) }
    })
}

fn default_config() -> Config {
    Config::new("texture", 256).with_items(4)
}

/// The fire palette's colour for a value from 0 to 1, before rounding.
fn fire(value: f64) -> [f64; 4] {
    let last = Palette::FIRE.len() - 1;
    let place = value.clamp(0.0, 1.0) * last as f64;
    let index = (place as usize).min(last - 1);
    let [below, above] = [index, index + 1].map(|index| Palette::FIRE[index].map(f64::from));
    from_fn(|channel| below[channel] + (place - index as f64) * (above[channel] - below[channel]))
}

fn fire_pixel<T: Scalar>(value: T) -> [u8; 4] {
    fire(value.to_f64()).map(|level| (level + 0.5) as u8)
}

/// A case's values from 0 to 1, as a picture.
pub(super) fn glow<T: Scalar>(values: Vec<T>) -> Vec<u8> {
    let mut rgba = vec![[0; 4]; values.len()];
    paint(&values, &mut rgba);
    rgba.into_flattened()
}

fn paint<T: Scalar>(values: &[T], rgba: &mut [[u8; 4]]) {
    in_chunks(rgba, CPU_CHUNK, &|first, rgba| {
        rgba.iter_mut().zip(&values[first..]).for_each(|(pixel, &value)| *pixel = fire_pixel(value));
    });
}

pub(crate) fn describe() -> Op {
    let variants =
        |_: &Device, _| vec![Variant::new(default_config()).with_blocks([64, 128, 256, 512, 1024], &[1, 4, 16])];
    Op::new("colorize", variants, case)
        .with_family("texture")
        .with_usual_sizes(1 << 12, 1 << 24)
        .with_quick_size(1 << 22)
}

fn case(stream: &Stream, problem: Problem) -> Result<Case> {
    let [len] = problem.size.extents()?;
    let (values, palette) = (problem.vector::<f32>(stream, 1, len)?, Palette::new(stream, Palette::FIRE)?);
    let (on_device, reference) = (values.clone(), values.clone());
    let case = Case::new(
        stream,
        problem,
        (4 * len, Work::new(8 * len, 0)),
        move |stream, rgba: ViewMut<'_, u8>| colorize(stream, on_device.view(), 0.0..=1.0, &palette, rgba.cast()?),
        // Half a level for rounding, and half for 8-bit weights between colours up to 128 levels apart.
        move |i| Expected::Within(fire(reference.values()[i / 4].into())[i % 4], 1.0),
    )?;
    Ok(case.with_cpu(move |rgba: &mut [u8]| paint(values.values(), rgba.as_chunks_mut().0)))
}
