//! PNG and JPEG pictures, as arrays of samples.

use std::io::{self, Cursor, Write};

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat, ImageReader};

use super::{Array, DType, Order, Shape};

const JPEG_QUALITY: u8 = 92;

/// Rows from the top, each pixel's channels together: grey, grey and alpha, RGB or RGBA, in u8 or u16.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// Row-major: height × width if grey, else height × width × channels.
    samples: Array,
    /// The ICC profile, which says what colours the samples stand for.
    profile: Option<Vec<u8>>,
}

impl Picture {
    /// 16,384 × 16,384. A file that claims more is refused before it is decoded.
    pub const MAX_PIXELS: usize = 1 << 28;

    /// Panics unless `samples` holds width × height pixels of 1 to 4 channels, in u8 or u16.
    pub fn new(width: usize, height: usize, samples: Array) -> Self {
        let shape = [height, width, samples.len() / (width * height)];
        assert!(matches!((samples.dtype(), shape[2]), (DType::U8 | DType::U16, 1..=4)));
        Self {
            samples: samples.reshaped(if shape[2] == 1 { &shape[..2] } else { &shape }, Order::RowMajor),
            profile: None,
        }
    }

    pub fn width(&self) -> usize {
        self.samples.shape()[1]
    }

    pub fn height(&self) -> usize {
        self.samples.shape()[0]
    }

    pub fn channels(&self) -> usize {
        self.samples.shape().get(2).copied().unwrap_or(1)
    }

    pub fn samples(&self) -> &Array {
        &self.samples
    }

    pub fn into_parts(self) -> (Array, Option<Vec<u8>>) {
        (self.samples, self.profile)
    }

    /// With `profile`, if that is of its colour space. A CMYK file's is not, once the file is decoded to RGB.
    pub(super) fn with_profile(self, profile: Option<Vec<u8>>) -> Self {
        let space: &[u8] = if self.channels() <= 2 { b"GRAY" } else { b"RGB " };
        Self { profile: profile.filter(|profile| profile.get(16..20) == Some(space)), ..self }
    }

    /// Why a file of `format` could not hold such an array.
    pub(super) fn can_hold(dtype: DType, shape: &[usize], format: ImageFormat) -> Result<(), String> {
        let side_limit = if format == ImageFormat::Jpeg { u16::MAX as usize } else { i32::MAX as usize };
        match (dtype, shape) {
            (DType::U8 | DType::U16, &[height, width] | &[height, width, 1..=4]) => {
                let fits = [width, height].iter().all(|side| (1..=side_limit).contains(side));
                let refusal = || format!("its sides must be 1 to {side_limit} pixels, not {width}×{height}");
                fits.then_some(()).ok_or_else(refusal)
            }
            _ => Err(format!("a picture is rows of u8 or u16 pixels, and the result is {} of {dtype}", Shape(shape))),
        }
    }

    /// `array` must have passed `can_hold`.
    pub(super) fn from_array(array: &Array) -> Self {
        Self::new(array.shape()[1], array.shape()[0], array.in_order(Order::RowMajor).into_owned())
    }

    pub(super) fn decode(file: &[u8], format: ImageFormat) -> io::Result<Self> {
        let damaged = |cause: ImageError| io::Error::other(format!("the picture is truncated or damaged ({cause})"));
        let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder().map_err(damaged)?;
        let (width, height) = decoder.dimensions();
        if !(1..=Self::MAX_PIXELS).contains(&(width as usize * height as usize)) {
            let limit = Self::MAX_PIXELS;
            return Err(io::Error::other(format!(
                "it claims {width}×{height} pixels, and the limit is {limit} in all"
            )));
        }
        // The decoders would set aside memory for every pixel, and the JPEG one would fill what is missing with grey.
        let pixels = width as usize * height as usize;
        if !(if format == ImageFormat::Jpeg { jpeg_is_complete(file, pixels) } else { png_could_hold(file, pixels) }) {
            return Err(io::Error::other("the picture is truncated: its data ends before its last pixel"));
        }
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let profile = decoder.icc_profile().ok().flatten();
        let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
        image.apply_orientation(orientation);

        let color = image.color();
        let dtype = if color.bytes_per_pixel() == color.channel_count() { DType::U8 } else { DType::U16 };
        let mut samples = Array::zeros(dtype, &[image.as_bytes().len() / dtype.bytes()]);
        samples.bytes_mut().copy_from_slice(image.as_bytes());
        Ok(Self::new(image.width() as usize, image.height() as usize, samples).with_profile(profile))
    }

    pub(super) fn encode(&self, out: &mut dyn Write, format: ImageFormat) -> io::Result<()> {
        use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
        let encoded = if format == ImageFormat::Jpeg {
            let color = if self.channels() <= 2 { L8 } else { Rgb8 };
            self.write(JpegEncoder::new_with_quality(out, JPEG_QUALITY), &self.on_white(), color)
        } else {
            let colors = if self.is_deep() { [L16, La16, Rgb16, Rgba16] } else { [L8, La8, Rgb8, Rgba8] };
            self.write(PngEncoder::new(out), self.samples.bytes(), colors[self.channels() - 1])
        };
        encoded.map_err(|cause| match cause {
            ImageError::IoError(cause) => cause,
            _ => io::Error::other(cause),
        })
    }

    fn write(
        &self,
        mut encoder: impl ImageEncoder,
        samples: &[u8],
        color: ExtendedColorType,
    ) -> Result<(), ImageError> {
        if let Some(profile) = &self.profile {
            encoder.set_icc_profile(profile.clone()).map_err(ImageError::Unsupported)?;
        }
        encoder.write_image(samples, self.width() as u32, self.height() as u32, color)
    }

    fn is_deep(&self) -> bool {
        self.samples.dtype() == DType::U16
    }

    /// 8-bit RGBA, laid over white.
    pub fn opaque(&self) -> Vec<[u8; 4]> {
        let colors = if self.channels() <= 2 { 1 } else { 3 };
        self.on_white().chunks(colors).map(|it| [it[0], it[1 % colors], it[2 % colors], u8::MAX]).collect()
    }

    /// 8-bit samples with no alpha, which are all that JPEG holds: the picture laid over white.
    fn on_white(&self) -> Vec<u8> {
        let full = if self.is_deep() { 65535.0 } else { 255.0 };
        let colors = if self.channels() <= 2 { 1 } else { 3 };
        let wide = self.samples.clone().cast(DType::U16);
        let pixels = wide.values::<u16>().chunks_exact(self.channels());
        pixels
            .flat_map(|pixel| {
                let alpha = pixel.get(colors).map_or(1.0, |&alpha| f32::from(alpha) / full);
                let blend = move |&sample| 255.0 * (f32::from(sample) / full * alpha + 1.0 - alpha);
                pixel[..colors].iter().map(blend).map(|sample| sample.round() as u8)
            })
            .collect()
    }
}

/// A pixel takes at least one bit, and deflate shrinks nothing by more than 1,032 times.
fn png_could_hold(file: &[u8], pixels: usize) -> bool {
    pixels / 8 <= 1032 * file.len()
}

/// Whether the picture's scans run to an end marker, and are long enough for its pixels. Segments are stepped over
/// whole, since one may hold a thumbnail with an end marker of its own.
fn jpeg_is_complete(file: &[u8], pixels: usize) -> bool {
    const END_OF_IMAGE: u8 = 0xd9;
    // Each 8×8 block of brightness costs at least one bit.
    let fewest_bytes = pixels / (64 * 8);
    let mut at = 2;
    loop {
        at += match *file.get(at..).unwrap_or_default() {
            [] => return false,
            [0xff, END_OF_IMAGE, ..] => return at >= fewest_bytes,
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests;
