//! Opens an input by what it holds, whatever its name.

use std::fmt::{self, Display};
use std::io::{self, BufRead, Cursor};
use std::path::{Path, PathBuf};

use super::format::Format;
use super::source::Source;
use super::{Array, DType, Order, Picture, Shape, market, npy, text};
use crate::console;
use crate::error::{Error, Result};

/// The most elements in a piece of a file, for an op that can go piece by piece. It bounds the memory used.
const CHUNK: usize = 1 << 19;

/// The flags of a command that reads arrays.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct InputOptions {
    #[command(flatten)]
    layout: text::Layout,
}

impl InputOptions {
    /// Reads a `.npy`, a picture or text. One row or one column of text is a vector, as in NumPy's `loadtxt`.
    pub fn read_array(&self, path: &Path) -> Result<Array> {
        self.open(path)?.read_all()
    }

    /// As `read_array`, but the values of a `.npy` stay on disk until they are asked for.
    pub fn open(&self, path: &Path) -> Result<ArrayReader> {
        self.open_with(Source::open(path), path, Array::squeezed)
    }

    /// As `open`, but text keeps both its dimensions, so a row and a column differ.
    pub fn open_matrix(&self, path: &Path) -> Result<ArrayReader> {
        self.open_with(Source::open(path), path, |table| table)
    }

    /// As `open_matrix`, but a Matrix Market file stays a list of entries.
    pub fn open_sparse(&self, path: &Path) -> Result<Matrix> {
        self.open_as(Source::open(path), path, |table| table)
    }

    pub(super) fn open_with(
        &self,
        source: io::Result<Source>,
        path: &Path,
        shape_text: fn(Array) -> Array,
    ) -> Result<ArrayReader> {
        match self.open_as(source, path, shape_text)? {
            Matrix::Dense(array) => Ok(array),
            Matrix::Sparse(entries) => {
                let dense = entries.into_dense().map_err(|cause| Error::reading(path, cause))?;
                Ok(ArrayReader::in_memory(path, shape_text(dense)))
            }
        }
    }

    fn open_as(&self, source: io::Result<Source>, path: &Path, shape_text: fn(Array) -> Array) -> Result<Matrix> {
        let open = || -> io::Result<Matrix> {
            let mut source = source?;
            let array = match source.format(path)? {
                Format::Npy => return ArrayReader::stream(path, source).map(Matrix::Dense),
                Format::Picture(format) => {
                    let (samples, profile) = Picture::decode(&source.into_bytes()?, format)?.into_parts();
                    return Ok(Matrix::Dense(ArrayReader { profile, ..ArrayReader::in_memory(path, samples) }));
                }
                Format::Text { .. } if market::is_market(source.bytes.fill_buf()?) => {
                    return market::parse(&source.into_bytes()?).map(Matrix::Sparse).map_err(io::Error::other);
                }
                Format::Text { .. } if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("mtx")) => {
                    return Err(io::Error::other(
                        "it does not start with %%MatrixMarket; if it is a plain table, name it .txt",
                    ));
                }
                Format::Text { .. } => {
                    let table = text::parse(&source.into_bytes()?, self.layout).map_err(io::Error::other)?;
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
    values: Values,
    unread: usize,
    /// The type in which values are handed out.
    dtype: DType,
    /// A picture's ICC profile.
    pub profile: Option<Vec<u8>>,
}

enum Values {
    File(Box<dyn BufRead>),
    Memory(Cursor<Array>),
}

impl ArrayReader {
    fn stream(path: &Path, mut source: Source) -> io::Result<Self> {
        let header = npy::Header::read(&mut source.bytes, source.length)?;
        source.check_array((header.len() * header.dtype.bytes()) as u64)?;
        Ok(Self::of(path, header, Values::File(source.bytes)))
    }

    /// An array that came from `path`.
    pub fn in_memory(path: &Path, array: Array) -> Self {
        Self::of(path, npy::Header::of(&array), Values::Memory(Cursor::new(array)))
    }

    fn of(path: &Path, header: npy::Header, values: Values) -> Self {
        Self { path: path.to_owned(), unread: header.len(), dtype: header.dtype, header, values, profile: None }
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
        let values = match &mut self.values {
            Values::Memory(array) => {
                let whole = std::mem::replace(array.get_mut(), Array::zeros(self.dtype, &[0]));
                self.convert(Ok(whole))
            }
            Values::File(_) => self.take(self.len()),
        };
        Ok(values?.reshaped(&self.header.shape, self.header.order))
    }

    fn take(&mut self, count: usize) -> Result<Array> {
        self.unread -= count;
        let values = match &mut self.values {
            Values::Memory(array) => self.header.read_values(array, count),
            // Only at its end does gzip compare its checksum, or a pipe show its length.
            Values::File(file) => self.header.read_values(file, count).and_then(|values| {
                let has_more = self.unread == 0 && !file.fill_buf()?.is_empty();
                if has_more {
                    Err(io::Error::other("more follows its values: it is damaged, or holds several arrays"))
                } else {
                    Ok(values)
                }
            }),
        };
        self.convert(values)
    }

    fn convert(&self, values: io::Result<Array>) -> Result<Array> {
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
