//! Sparse matrices.
//!
//! ```
//! use warpsmith::sparse::Csr;
//! # let stream = warpsmith::Device::simulated()?.stream()?;
//! let a = Csr::from_entries(&stream, [2, 3], [([0, 0], 2.0), ([1, 2], -1.0), ([0, 1], 0.5)])?;
//! assert_eq!(a.matvec(&stream, &stream.upload(&[1.0, 2.0, 3.0])?)?.to_vec(&stream)?, [3.0, -3.0]);
//! # Ok::<(), warpsmith::Error>(())
//! ```

pub(super) mod describe;

use super::arrays::{Converted, Input, Output, copy};
use super::{Float, KERNELS};
use crate::array::{Any, Array, ArrayView, ArrayViewMut, Item, Segments, Shape};
use crate::error::require;
use crate::op::{DType, Kind};
use crate::pattern::Call;
use crate::{Result, Stream};
use warpsmith_device::pattern::Pattern;
use warpsmith_kernels::sparse::row_product;

/// A matrix of `f32` or `f64` in compressed sparse rows, whose offsets and columns have been checked.
///
/// A row's entries may be in any order, and those that share a column add up.
#[derive(Debug)]
pub struct Csr<T> {
    shape: [usize; 2],
    offsets: Array<Any>,
    columns: Array<Any>,
    values: Array<T>,
}

impl<T: Float> Csr<T> {
    /// A copy of the matrix whose row `r` has the entries `offsets[r]..offsets[r + 1]` of `columns` and `values`: SciPy's
    /// `indptr`, `indices` and `data`. It waits to check them.
    pub fn new<'a, O: Item, C: Item>(
        stream: &Stream,
        shape: [usize; 2],
        offsets: impl Into<ArrayView<'a, O>>,
        columns: impl Into<ArrayView<'a, C>>,
        values: impl Into<ArrayView<'a, T>>,
    ) -> Result<Self> {
        let [offsets, columns, values] =
            checked(stream, shape, [offsets.into().into_any(), columns.into().into_any(), values.into().retyped()])?;
        Ok(Self { shape, offsets, columns, values: values.retyped() })
    }

    /// The matrix that has each value at its `[row, column]`.
    pub fn from_entries(
        stream: &Stream,
        shape: [usize; 2],
        entries: impl IntoIterator<Item = ([usize; 2], T)>,
    ) -> Result<Self> {
        let entries = Vec::from_iter(entries);
        let (offsets, places) = by_rows(shape, &mut entries.iter().map(|entry| entry.0))?;
        let (mut columns, mut values) = (vec![0; entries.len()], vec![T::zeroed(); entries.len()]);
        for (([_, column], value), place) in entries.into_iter().zip(places) {
            (columns[place], values[place]) = (column as u32, value);
        }
        let offsets = stream.array_from(&offsets, &[offsets.len()])?.into_any();
        Ok(Self {
            shape,
            offsets: copy::converted(&stream.untuned(), offsets.view(), offset_type(values.len()))?,
            columns: stream.array_from(&columns, &[columns.len()])?.into_any(),
            values: stream.array_from(&values, &[values.len()])?,
        })
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The entries' values, row by row, to change in place.
    pub fn values_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.values.view_mut()
    }

    /// Queues its product with a vector. The result has the same bits on every run.
    pub fn matvec<'a>(&self, stream: &Stream, x: impl Into<ArrayView<'a, T>>) -> Result<Array<T>> {
        let mut y = stream.array(&self.shape[..1])?;
        self.matvec_into(stream, x.into(), &mut y).map(|()| y)
    }

    /// [`matvec`](Self::matvec), into a vector.
    pub fn matvec_into<'a, 'b>(
        &self,
        stream: &Stream,
        x: impl Into<ArrayView<'a, T>>,
        y: impl Into<ArrayViewMut<'b, T>>,
    ) -> Result<()> {
        let parts = [self.offsets.view(), self.columns.view(), self.values.view().retyped()];
        multiply(stream, (self.shape, parts), x.into().retyped(), y.into().retyped())
    }
}

fn offset_type(entries: usize) -> DType {
    if entries <= u32::MAX as usize { DType::U32 } else { DType::U64 }
}

fn check_width(shape: [usize; 2]) -> Result<()> {
    require!(shape[1] <= 1 << 32, "a sparse matrix has at most 2³² columns, and this is {}", Shape(&shape));
    Ok(())
}

/// The offsets of the rows, and where each entry goes.
fn by_rows(shape: [usize; 2], entries: &mut dyn Iterator<Item = [usize; 2]>) -> Result<(Vec<u64>, Vec<usize>)> {
    check_width(shape)?;
    let no_room = |()| crate::Error::Unsupported(format!("the host has no room for the offsets of {} rows", shape[0]));
    let (mut offsets, mut places) =
        (bytemuck::try_zeroed_vec::<u64>(shape[0].saturating_add(1)).map_err(no_room)?, Vec::new());
    for [row, column] in entries {
        require!(
            row < shape[0] && column < shape[1],
            "the entry at [{row}, {column}] is outside a matrix of {}",
            Shape(&shape)
        );
        places.push((row, offsets[row + 1]));
        offsets[row + 1] += 1;
    }
    (0..shape[0]).for_each(|row| offsets[row + 1] += offsets[row]);
    let places = places.into_iter().map(|(row, rank)| (offsets[row] + rank) as usize).collect();
    Ok((offsets, places))
}

/// Copies of the offsets, the columns and the values.
fn checked(stream: &Stream, shape: [usize; 2], [offsets, columns, values]: [Input<'_>; 3]) -> Result<[Array<Any>; 3]> {
    let (stream, entries) = (&stream.untuned(), values.len());
    check_width(shape)?;
    let numbers = |what: &str, array: Input<'_>, len: usize| {
        let (dtype, found) = (array.dtype(), Shape(array.shape()));
        require!(matches!(dtype.kind(), Kind::Signed | Kind::Unsigned), "the {what} must be integers, not {dtype}");
        require!(
            found.0 == [len],
            "a matrix of {} with {entries} entries needs {len} {what}, not {found}",
            Shape(&shape)
        );
        copy::converted(stream, array, DType::I64)?.retyped::<i64>().to_vec(stream)
    };
    let (bounds, indices) =
        (numbers("offsets", offsets, shape[0].saturating_add(1))?, numbers("columns", columns, entries)?);
    require!(values.shape().len() == 1, "the values must be a vector, not {}", Shape(values.shape()));
    let (first, last) = (bounds[0], bounds[shape[0]]);
    require!(
        first == 0 && last == entries as i64,
        "the offsets must run from 0 to {entries}, not from {first} to {last}"
    );
    if let Some(row) = bounds.windows(2).position(|pair| pair[0] > pair[1]) {
        return Err(crate::Error::Invalid(format!(
            "row {row} ends at {}, before its start at {}",
            bounds[row + 1],
            bounds[row]
        )));
    }
    if let Some(entry) = indices.iter().position(|&column| column as u64 >= shape[1] as u64) {
        let (row, column) = (bounds.partition_point(|&bound| bound <= entry as i64) - 1, indices[entry]);
        return Err(crate::Error::Invalid(format!(
            "the entry at [{row}, {column}] is outside a matrix of {}",
            Shape(&shape)
        )));
    }
    let copy = |array, dtype| copy::converted(stream, array, dtype);
    Ok([copy(offsets, offset_type(entries))?, copy(columns, DType::U32)?, copy(values, values.dtype())?])
}

fn multiply(
    stream: &Stream,
    (shape, [offsets, columns, values]): ([usize; 2], [Input<'_>; 3]),
    x: Input<'_>,
    mut y: Output<'_>,
) -> Result<()> {
    let (dtype, matrix) = (values.dtype(), Shape(&shape));
    require!(
        x.shape() == [shape[1]],
        "cannot multiply {matrix} by {}: it takes a vector of {}",
        Shape(x.shape()),
        shape[1]
    );
    require!(y.shape() == [shape[0]], "the product has {} elements, which cannot go in {}", shape[0], Shape(y.shape()));
    let x = Converted::in_rows(stream, x)?;
    let mut call = Call::of(&[values, columns], y.view_mut());
    call.uniform.pointer(x.view().into_bytes()?).value(shape[1]);
    call.set_segments(Segments::offsets(offsets));
    let kernels = if dtype == DType::F32 { row_product::<f32>::kernels() } else { row_product::<f64>::kernels() };
    call.run_as(&KERNELS, stream, &kernels, ("spmv", dtype))
}
