//! The bytes of a file, of a pipe, or of what gzip or `numpy.savez` has packed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use image::ImageFormat;

use super::format::Format;
use super::{archive, npy, text};
use crate::units;

/// Text, pictures and archives are read from memory, so their files have a limit. A `.npy` has it only if it is packed.
const MAX_PARSED_BYTES: u64 = 2 << 30;

/// What a compressed text or picture may expand to.
const MAX_EXPANDED_BYTES: u64 = 512 << 20;

/// So many of the first bytes can be looked at before any is taken.
const START: u64 = 1 << 14;

pub struct Source {
    pub bytes: Box<dyn BufRead>,
    /// Unknown for a pipe, or if it is compressed.
    pub length: Option<u64>,
    limit: u64,
}

impl Source {
    /// `-` is the standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path })?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::other("it is a folder; name a file in it"));
        }
        let mut source = Self::of(file, metadata.is_file().then_some(metadata.len()), MAX_PARSED_BYTES)?;
        if source.bytes.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            let expanded = Self::of(flate2::bufread::MultiGzDecoder::new(source.bytes), None, MAX_EXPANDED_BYTES);
            return expanded
                .map_err(|cause| io::Error::other(format!("its gzip data is truncated or damaged ({cause})")));
        }
        if source.bytes.fill_buf()?.starts_with(b"PK\x03\x04") {
            let array = archive::only_array(&source.into_bytes()?, MAX_PARSED_BYTES)?;
            let length = Some(array.len() as u64);
            return Self::of(Cursor::new(array), length, MAX_PARSED_BYTES);
        }
        Ok(source)
    }

    fn of(mut bytes: impl Read + 'static, length: Option<u64>, limit: u64) -> io::Result<Self> {
        let mut start = Vec::new();
        bytes.by_ref().take(START).read_to_end(&mut start)?;
        Ok(Self { bytes: Box::new(Cursor::new(start).chain(BufReader::new(bytes))), length, limit })
    }

    pub fn format(&mut self, path: &Path) -> io::Result<Format> {
        let start = self.bytes.fill_buf()?;
        let refusal = match (start, Format::from_extension(path)) {
            _ if start.starts_with(npy::MAGIC) => return Ok(Format::Npy),
            ([0x89, b'P', b'N', b'G', ..], _) => return Ok(Format::Picture(ImageFormat::Png)),
            ([0xff, 0xd8, 0xff, ..], _) => return Ok(Format::Picture(ImageFormat::Jpeg)),
            ([], Some(Format::Npy | Format::Picture(_))) => "the file is empty",
            (_, Some(Format::Npy)) => "it does not start as a .npy file does; write it with numpy.save",
            (_, Some(Format::Picture(_))) => "it is not a PNG or JPEG picture, whatever its name",
            _ if text::is_text(start) => return Ok(Format::Text { delimiter: ',' }),
            _ => "it is not .npy, delimited text, PNG or JPEG",
        };
        Err(io::Error::other(refusal))
    }

    /// Refuses so many bytes of a `.npy` if they come out of gzip.
    pub fn check_array(&self, bytes: u64) -> io::Result<()> {
        if self.limit == MAX_EXPANDED_BYTES && bytes > MAX_PARSED_BYTES {
            let [bytes, limit] = [bytes, MAX_PARSED_BYTES].map(units::bytes);
            return Err(io::Error::other(format!("it expands to {bytes}, and the limit is {limit}; unzip it first")));
        }
        Ok(())
    }

    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        let too_long = || {
            let [plain, expanded] = [MAX_PARSED_BYTES, MAX_EXPANDED_BYTES].map(units::bytes);
            io::Error::other(format!(
                "text, picture and .npz files are limited to {plain}, or {expanded} out of gzip; save it as .npy"
            ))
        };
        if self.length.is_some_and(|length| length > self.limit) {
            return Err(too_long());
        }
        let mut bytes = Vec::with_capacity(self.length.unwrap_or(0) as usize);
        self.bytes.take(self.limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > self.limit { Err(too_long()) } else { Ok(bytes) }
    }
}

/// The name that says what is in a file: `a.pdb` for `a.pdb.gz`.
pub fn inner_name(path: &Path) -> PathBuf {
    if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz")) { path.with_extension("") } else { path.into() }
}
