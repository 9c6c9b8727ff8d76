//! Arrays of the `ndarray` crate, in and out.

use super::{Buffer, MatrixView, Order, Stream, View};
use crate::{Error, Result};
use bytemuck::Pod;
use ndarray::{Array, Array2, ArrayRef, Dimension, IntoDimension, ShapeBuilder};

impl Stream {
    /// A new buffer with the elements of `array` in row-major order, whatever its own strides.
    pub fn upload_array<T: Pod, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Buffer<T>> {
        self.upload(array.as_standard_layout().as_slice().expect("the standard layout is contiguous"))
    }

    /// Waits for the work that writes `from`, and gives its elements as a row-major array of this shape.
    pub fn download_array<'a, T: Pod, S: IntoDimension>(
        &self,
        from: impl Into<View<'a, T>>,
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        let (from, shape) = (from.into(), shape.into_dimension());
        let misfit = || Error::Invalid(format!("{} elements do not make an array of {:?}", from.len(), shape.slice()));
        if shape.size_checked() != Some(from.len()) {
            return Err(misfit());
        }
        Array::from_shape_vec(shape.clone(), self.download(from)?).map_err(|_| misfit())
    }

    /// Waits for the work that writes `from`, and gives it as a contiguous array in the same order.
    pub fn download_matrix<T: Pod>(&self, from: MatrixView<'_, T>) -> Result<Array2<T>> {
        let shape = from.shape().set_f(from.order() == Order::ColumnMajor);
        let (elements, layout) = from.into_parts();
        let mut elements = self.download(elements)?;
        if layout.stride != layout.columns && !elements.is_empty() {
            elements = elements.chunks(layout.stride).flat_map(|line| &line[..layout.columns]).copied().collect();
        }
        Array2::from_shape_vec(shape, elements)
            .map_err(|cause| Error::Invalid(format!("the matrix is no array: {cause}")))
    }
}
