//! Ops on matrices. A Fortran-order file goes to the device as it lies, as a column-major matrix.

use std::path::Path;

use warpsmith::{Buffer, MatrixView, matrix};

use super::job::Job;
use super::working::{widen, with_working};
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
