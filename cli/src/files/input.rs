//! Opens an input by what it holds, whatever its name.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use image::ImageFormat;

use super::format::Format;
use super::text::DecimalMark;
use super::{Array, DType, Order, Picture, Shape, market, npy, text};
use crate::error::{Error, Result};
use crate::{console, units};

/// Text and pictures are parsed from memory, so their files have a limit. A `.npy` has none.
const MAX_PARSED_BYTES: u64 = 2 << 30;

/// The most elements in a piece of a file, for an op that can go piece by piece. It bounds the memory used.
const CHUNK: usize = 1 << 23;

/// The flags of a command that reads arrays.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct InputOptions {
    /// The decimal mark in text files, for when 1,234 could be read two ways
    #[arg(long, global = true, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

impl InputOptions {
    /// Reads a `.npy`, a picture or text. One row or one column of text is a vector, as in NumPy's `loadtxt`.
    pub fn read_array(&self, path: &Path) -> Result<Array> {
        self.open(path)?.read_all()
    }

    /// As `read_array`, but the values of a `.npy` stay on disk until they are asked for.
    pub fn open(&self, path: &Path) -> Result<ArrayReader> {
        self.open_with(path, Array::squeezed)
    }

    /// As `open`, but text keeps both its dimensions, so a row and a column differ.
    pub fn open_matrix(&self, path: &Path) -> Result<ArrayReader> {
        self.open_with(path, |table| table)
    }

    /// As `open_matrix`, but a Matrix Market file stays a list of entries.
    pub fn open_sparse(&self, path: &Path) -> Result<Matrix> {
        self.open_as(path, |table| table)
    }

    fn open_with(&self, path: &Path, shape_text: fn(Array) -> Array) -> Result<ArrayReader> {
        match self.open_as(path, shape_text)? {
            Matrix::Dense(array) => Ok(array),
            Matrix::Sparse(entries) => {
                let dense = entries.into_dense().map_err(|cause| Error::reading(path, cause))?;
                Ok(ArrayReader::in_memory(path, shape_text(dense)))
            }
        }
    }

    fn open_as(&self, path: &Path, shape_text: fn(Array) -> Array) -> Result<Matrix> {
        let open = || -> io::Result<Matrix> {
            let mut source = Source::open(path)?;
            let array = match source.format(path)? {
                Format::Npy => return ArrayReader::stream(path, source).map(Matrix::Dense),
                Format::Picture(format) => Picture::decode(&source.into_bytes()?, format)?.into_samples(),
                Format::Text { .. } if market::is_market(source.bytes.fill_buf()?) => {
                    return market::parse(&source.into_bytes()?).map(Matrix::Sparse).map_err(io::Error::other);
                }
                Format::Text { .. } if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("mtx")) => {
                    return Err(io::Error::other(
                        "it does not start with %%MatrixMarket; if it is a plain table, name it .txt",
                    ));
                }
                Format::Text { .. } => {
                    let table = text::parse(&source.into_bytes()?, self.decimal).map_err(io::Error::other)?;
                    table.notes.iter().for_each(|note| console::note(format!("{}: {note}", path.display())));
                    shape_text(table.array)
                }
            };
            Ok(Matrix::Dense(ArrayReader::in_memory(path, array)))
        };
        open().map_err(|cause| Error::reading(path, cause))
    }
}

pub enum Matrix {
    Dense(ArrayReader),
    Sparse(market::Entries),
}

/// An array whose type and shape are known, and whose values can be taken whole or a piece at a time.
pub struct ArrayReader {
    path: PathBuf,
    header: npy::Header,
    values: Box<dyn Read>,
    unread: usize,
    /// The type in which values are handed out.
    dtype: DType,
}

impl ArrayReader {
    fn stream(path: &Path, mut source: Source) -> io::Result<Self> {
        let header = npy::Header::read(&mut source.bytes, source.length)?;
        Ok(Self { path: path.to_owned(), unread: header.len(), dtype: header.dtype, header, values: source.bytes })
    }

    /// An array that came from `path`.
    pub fn in_memory(path: &Path, array: Array) -> Self {
        let (header, unread) = (npy::Header::of(&array), array.len());
        Self { path: path.to_owned(), dtype: header.dtype, header, values: Box::new(Cursor::new(array)), unread }
    }

    /// Hands the values out as `dtype`. Fractions are dropped or rounded, but a value out of its range is an error.
    pub fn converted(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// Hands the values out in row-major order, which for a Fortran-order file means reading it whole.
    pub fn row_by_row(self) -> Result<Self> {
        if self.order() == Order::RowMajor {
            return Ok(self);
        }
        let path = self.path.clone();
        Ok(Self::in_memory(&path, self.read_all()?.into_order(Order::RowMajor)))
    }

    /// The same values, in the order in which they are stored, under another shape of the same length.
    pub fn reshaped(mut self, shape: Vec<usize>) -> Self {
        self.header.shape = shape;
        self
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    pub fn order(&self) -> Order {
        self.header.order
    }

    pub fn len(&self) -> usize {
        self.header.len()
    }

    /// The next piece in storage order, as a vector.
    pub fn next_chunk(&mut self) -> Result<Option<Array>> {
        (self.unread > 0).then(|| self.take(CHUNK.min(self.unread))).transpose()
    }

    pub fn read_all(mut self) -> Result<Array> {
        Ok(self.take(self.len())?.reshaped(&self.header.shape, self.header.order))
    }

    fn take(&mut self, count: usize) -> Result<Array> {
        self.unread -= count;
        let values = self.header.read_values(&mut self.values, count);
        values.map_err(|cause| Error::reading(&self.path, cause))?.try_cast(self.dtype).map_err(|misfit| {
            let (path, value) = (self.path.display(), text::spelt(misfit, self.header.dtype));
            Error::input(format!("{path} holds {value}, which {} cannot; choose another --dtype", self.dtype))
        })
    }
}

/// `a.npy (3×4)`
impl Display for ArrayReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path.display(), Shape(self.shape()))
    }
}

pub(super) struct Source {
    bytes: Box<dyn BufRead>,
    /// Unknown for a pipe.
    length: Option<u64>,
}

impl Source {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::other("it is a folder; name a file in it"));
        }
        Ok(Self { bytes: Box::new(BufReader::new(file)), length: metadata.is_file().then_some(metadata.len()) })
    }

    fn format(&mut self, path: &Path) -> io::Result<Format> {
        let start = self.bytes.fill_buf()?;
        let refusal = match (start, Format::from_extension(path)) {
            _ if start.starts_with(npy::MAGIC) => return Ok(Format::Npy),
            ([0x89, b'P', b'N', b'G', ..], _) => return Ok(Format::Picture(ImageFormat::Png)),
            ([0xff, 0xd8, 0xff, ..], _) => return Ok(Format::Picture(ImageFormat::Jpeg)),
            ([b'P', b'K', 3, 4, ..], _) => "it is a zip archive, such as .npz or .xlsx; save one array as .npy or .csv",
            ([0x1f, 0x8b, ..], _) => "it is compressed; gunzip it first",
            ([], Some(Format::Npy | Format::Picture(_))) => "the file is empty",
            (_, Some(Format::Npy)) => "it does not start as a .npy file does; write it with numpy.save",
            (_, Some(Format::Picture(_))) => "it is not a PNG or JPEG picture, whatever its name",
            _ if text::is_text(start) => return Ok(Format::Text { delimiter: ',' }),
            _ => "it is not .npy, delimited text, PNG or JPEG",
        };
        Err(io::Error::other(refusal))
    }

    pub(super) fn into_bytes(self) -> io::Result<Vec<u8>> {
        let too_long = || {
            let limit = units::bytes(MAX_PARSED_BYTES);
            io::Error::other(format!("text and picture files are limited to {limit}; save it as .npy"))
        };
        if self.length.is_some_and(|length| length > MAX_PARSED_BYTES) {
            return Err(too_long());
        }
        let mut bytes = Vec::with_capacity(self.length.unwrap_or(0) as usize);
        self.bytes.take(MAX_PARSED_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_PARSED_BYTES { Err(too_long()) } else { Ok(bytes) }
    }
}
