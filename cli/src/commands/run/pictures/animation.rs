//! Animated GIFs of a changing field.
//!
//! A false-colour picture has one line of colours, so 256 of them serve every frame with no dithering and no flicker.

use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use warpsmith::Stream;
use warpsmith::texture::Palette;

use super::colors::paint;
use crate::error::{Error, Result};
use crate::files::{Array, OutputFile};

/// The time that a frame shows, in hundredths of a second.
const DELAY: u16 = 5;

/// A checked place for a GIF.
pub struct Animation(OutputFile);

impl Animation {
    /// `None` if `path` does not end in `.gif`.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        let is_gif = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gif"));
        is_gif.then(|| OutputFile::new(path).map(Self)).transpose()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The width and height of frames of this shape, if a GIF can hold them.
    pub fn accepts(&self, [rows, columns]: [usize; 2]) -> Result<[u16; 2]> {
        match [columns, rows].map(u16::try_from) {
            [Ok(width @ 1..), Ok(height @ 1..)] => Ok([width, height]),
            _ => Err(Error::writing(
                self.path(),
                format!("a GIF's sides must be 1 to 65535 pixels, not {columns}×{rows}"),
            )),
        }
    }

    /// Writes each field of that shape as it comes, in a loop that never ends.
    pub fn write(
        &self,
        stream: &Stream,
        shape: [usize; 2],
        (colors, range): (&[[u8; 4]], RangeInclusive<f64>),
        fields: impl Iterator<Item = Result<Array>>,
    ) -> Result<()> {
        let [width, height] = self.accepts(shape)?;
        let levels = Array::from_slice(&(0..=u8::MAX).collect::<Vec<_>>());
        let table = paint(stream, &levels, &(0.0..=255.0), &Palette::new(stream, colors)?)?;
        let table: Vec<u8> = table.iter().flat_map(|color| &color[..3]).copied().collect();
        // A value's grey level is its index in that table.
        let grey = Palette::new(stream, Palette::GREY)?;
        let frames =
            fields.map(|field| Ok(paint(stream, &field?, &range, &grey)?.iter().map(|grey| grey[0]).collect()));

        let mut failure = None;
        let written = self.0.write(|out| {
            let mut encoder = gif::Encoder::new(out, width, height, &table).map_err(io::Error::other)?;
            encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;
            for indices in frames {
                let indices: Vec<u8> =
                    indices.map_err(|error: Error| io::Error::other(failure.insert(error).to_string()))?;
                let frame = gif::Frame { width, height, delay: DELAY, buffer: indices.into(), ..gif::Frame::default() };
                encoder.write_frame(&frame).map_err(io::Error::other)?;
            }
            encoder.into_inner().map(drop).map_err(io::Error::other)
        });
        failure.map_or(written, Err)
    }
}
