//! Ops on matrices. A Fortran-order file goes to the device as it lies, as a column-major matrix.

use std::path::Path;

use warpsmith::{Buffer, MatrixView, matrix, reduction};

use super::job::Job;
use super::reduce::sum_type;
use super::working::{widen, with_working, zeros_that_fit};
use crate::error::{Error, Result};
use crate::files::Order;

pub fn transpose(job: &Job, path: &Path) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open_matrix(path)?;
    let [rows, columns] = match *input.shape() {
        [rows, columns] => [rows, columns],
        // As in NumPy, a vector is its own transpose.
        [] | [_] => [input.len(), 1],
        _ => return Err(Error::input(format!("cannot transpose {input}: a matrix has two dimensions"))),
    };
    let (dtype, shape) = (job.dtype_of([&input]), input.shape().iter().rev().copied().collect::<Vec<_>>());
    destination.accepts(dtype, &shape)?;

    let mut array = widen(input.converted(dtype).read_all()?);
    let stream = job.stream(array.len())?;
    with_working!(array.dtype(), T => {
        let (from, mut to) = (stream.upload(array.values::<T>())?, stream.alloc::<T>(array.len())?);
        matrix::transpose(&stream, view(&from, [rows, columns], array.order())?, to.matrix_mut(columns, rows)?)?;
        stream.download_into(&to, array.values_mut())?;
    });
    destination.deliver(&array.reshaped(&shape, Order::RowMajor).cast(dtype))
}

/// The sum down each column for axis 0, and along each row for axis 1.
pub fn sum_along(job: &Job, path: &Path, axis: i8) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open_matrix(path)?;
    let (matrix, down, shape) = match (input.shape(), axis) {
        (&[len], 0 | -1) => ([1, len], false, vec![]),
        (&[rows, columns], 0 | -2) => ([rows, columns], true, vec![columns]),
        (&[rows, columns], 1 | -1) => ([rows, columns], false, vec![rows]),
        _ => {
            let axes = "--axis is 0 or 1 for a matrix, and 0 for a vector";
            return Err(Error::input(format!("cannot sum {input} along axis {axis}: {axes}")));
        }
    };
    let dtype = job.dtype_of([&input]);
    destination.accepts(sum_type(dtype), &shape)?;

    let array = widen(input.converted(dtype).read_all()?);
    let stream = job.stream(array.len())?;
    let mut sums = zeros_that_fit(&stream, sum_type(array.dtype()), &shape)?;
    with_working!(array.dtype(), T => {
        let (values, mut on_device) = (stream.upload(array.values::<T>())?, stream.alloc(sums.len())?);
        let sum = if down { reduction::column_sums } else { reduction::row_sums };
        sum(&stream, view(&values, matrix, array.order())?, &mut on_device)?;
        stream.download_into(&on_device, sums.values_mut())?;
    });
    destination.deliver(&sums.cast(sum_type(dtype)))
}

pub fn view<T: bytemuck::Pod>(
    buffer: &Buffer<T>,
    [rows, columns]: [usize; 2],
    order: Order,
) -> Result<MatrixView<'_, T>> {
    Ok(match order {
        Order::RowMajor => buffer.matrix(rows, columns)?,
        Order::ColumnMajor => buffer.matrix(columns, rows)?.transposed(),
    })
}
