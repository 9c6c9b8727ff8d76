//! The extension of an output picks its format.

use std::path::Path;

use image::ImageFormat;

use super::{Array, DType, OutputFile, Picture, npy, text};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Npy,
    Text { delimiter: char },
    Picture(ImageFormat),
}

impl Format {
    pub(super) fn from_extension(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npy" => Self::Npy,
            "csv" => Self::Text { delimiter: ',' },
            "tsv" => Self::Text { delimiter: '\t' },
            "txt" | "dat" => Self::Text { delimiter: ' ' },
            "png" => Self::Picture(ImageFormat::Png),
            "jpg" | "jpeg" => Self::Picture(ImageFormat::Jpeg),
            _ => return None,
        })
    }
}

/// A checked place for an array, in any format.
#[derive(Debug)]
pub struct ArrayOutput {
    file: OutputFile,
    format: Format,
    /// The ICC profile to save with a picture.
    pub profile: Option<Vec<u8>>,
}

impl ArrayOutput {
    pub fn new(path: &Path) -> Result<Self> {
        let format = Format::from_extension(path).ok_or_else(|| {
            Error::writing(path, "its extension must pick a format: .npy, .csv, .tsv, .txt, .dat, .png or .jpg")
        })?;
        Ok(Self { file: OutputFile::new(path)?, format, profile: None })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Refuses, before the work, a result that this format cannot hold.
    pub fn accepts(&self, dtype: DType, shape: &[usize]) -> Result<()> {
        let fits = match self.format {
            Format::Npy => Ok(()),
            Format::Text { .. } => text::can_hold(shape),
            Format::Picture(format) => Picture::can_hold(dtype, shape, format),
        };
        fits.map_err(|cause| Error::writing(self.path(), format!("{cause}; save it as .npy")))
    }

    pub fn write(&self, array: &Array) -> Result<()> {
        self.accepts(array.dtype(), array.shape())?;
        self.file.write(|out| match self.format {
            Format::Npy => npy::write(out, array),
            Format::Text { delimiter } => text::write(out, array, delimiter),
            Format::Picture(format) => {
                Picture::from_array(array).with_profile(self.profile.clone()).encode(out, format)
            }
        })
    }
}

/// A checked place for a PNG or a JPEG.
#[derive(Debug)]
pub struct PictureOutput(ArrayOutput);

impl PictureOutput {
    pub fn new(path: &Path) -> Result<Self> {
        match Format::from_extension(path) {
            Some(Format::Picture(_)) => ArrayOutput::new(path).map(Self),
            _ => Err(Error::writing(path, "the result is a picture, so its extension must be .png or .jpg")),
        }
    }

    /// Whether the extension of `path` is a picture's.
    pub fn suits(path: &Path) -> bool {
        matches!(Format::from_extension(path), Some(Format::Picture(_)))
    }

    pub fn write(&self, picture: &Picture) -> Result<()> {
        self.0.write(picture.samples())
    }
}
