//! An array as a file holds it, in the host's memory. Column-major is NumPy's Fortran order.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use super::{DType, Order, Scalar, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    dtype: DType,
    shape: Vec<usize>,
    order: Order,
    /// The values' bytes, in words so that they are aligned for every type. Spare bytes at the end are zero.
    words: Vec<u64>,
}

impl Array {
    pub fn zeros(dtype: DType, shape: &[usize]) -> Self {
        let bytes = shape.iter().product::<usize>() * dtype.bytes();
        Self { dtype, shape: shape.to_vec(), order: Order::RowMajor, words: vec![0; bytes.div_ceil(8)] }
    }

    /// As `zeros`, for a length that came from a user: `None` if there is no memory for it.
    pub fn try_zeros(dtype: DType, len: usize) -> Option<Self> {
        let words = bytemuck::try_zeroed_vec(len.checked_mul(dtype.bytes())?.div_ceil(8)).ok()?;
        Some(Self { dtype, shape: vec![len], order: Order::RowMajor, words })
    }

    /// A vector.
    pub fn from_slice<T: Scalar>(values: &[T]) -> Self {
        let mut array = Self::zeros(T::DTYPE, &[values.len()]);
        array.values_mut().copy_from_slice(values);
        array
    }

    /// A vector of a type of 64 bits.
    pub fn from_words(dtype: DType, mut words: Vec<u64>) -> Self {
        assert_eq!(dtype.bytes(), size_of::<u64>());
        words.shrink_to_fit();
        Self { dtype, shape: vec![words.len()], order: Order::RowMajor, words }
    }

    /// An array of no dimensions.
    pub fn scalar(dtype: DType, value: Value) -> Self {
        let mut array = Self::zeros(dtype, &[]);
        dtype.write(value, array.bytes_mut());
        array
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len() * self.dtype.bytes()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let length = self.len() * self.dtype.bytes();
        &mut bytemuck::cast_slice_mut(&mut self.words)[..length]
    }

    /// The values in storage order. Panics unless `T` is the array's type.
    pub fn values<T: Scalar>(&self) -> &[T] {
        assert_eq!(T::DTYPE, self.dtype);
        bytemuck::cast_slice(self.bytes())
    }

    pub fn values_mut<T: Scalar>(&mut self) -> &mut [T] {
        assert_eq!(T::DTYPE, self.dtype);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    /// The value at `index` in storage order.
    pub fn get(&self, index: usize) -> Value {
        self.dtype.read(&self.bytes()[index * self.dtype.bytes()..])
    }

    /// The same storage under another shape of the same length.
    pub fn reshaped(self, shape: &[usize], order: Order) -> Self {
        assert_eq!(self.len(), shape.iter().product::<usize>());
        Self { shape: shape.to_vec(), order: simplest(shape, order), ..self }
    }

    /// Makes a vector of a matrix that has one row or one column.
    pub(super) fn squeezed(self) -> Self {
        let len = self.len();
        if self.shape.iter().any(|&size| size <= 1) { self.reshaped(&[len], Order::RowMajor) } else { self }
    }

    /// The same array, stored in `order`.
    pub fn in_order(&self, order: Order) -> Cow<'_, Self> {
        if simplest(&self.shape, order) == self.order {
            return Cow::Borrowed(self);
        }
        let mut result = Self::zeros(self.dtype, &self.shape).reshaped(&self.shape, order);
        let mut slowest_first = self.shape.clone();
        if self.order == Order::ColumnMajor {
            slowest_first.reverse();
        }
        let (from, to) = (self.bytes(), result.bytes_mut());
        match self.dtype.bytes() {
            1 => reverse_axes::<1>(from, to, &slowest_first),
            2 => reverse_axes::<2>(from, to, &slowest_first),
            4 => reverse_axes::<4>(from, to, &slowest_first),
            _ => reverse_axes::<8>(from, to, &slowest_first),
        }
        Cow::Owned(result)
    }

    pub fn into_order(self, order: Order) -> Self {
        match self.in_order(order) {
            Cow::Owned(reordered) => reordered,
            Cow::Borrowed(_) => self,
        }
    }

    /// Converts as NumPy's `astype` does: integers wrap, floats round, and fractions are dropped.
    pub fn cast(self, dtype: DType) -> Self {
        if dtype == self.dtype { self } else { self.converted(dtype).0 }
    }

    /// As `cast`, but gives back the first value that is out of the new type's range.
    pub fn try_cast(self, dtype: DType) -> Result<Self, Value> {
        if dtype == self.dtype {
            return Ok(self);
        }
        match self.converted(dtype) {
            (_, Some(misfit)) => Err(misfit),
            (converted, _) => Ok(converted),
        }
    }

    fn converted(&self, dtype: DType) -> (Self, Option<Value>) {
        let mut result = Self::zeros(dtype, &self.shape).reshaped(&self.shape, self.order);
        let misfit = self.dtype.cast(self.bytes(), dtype, result.bytes_mut());
        (result, misfit)
    }
}

impl AsRef<[u8]> for Array {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

/// Copies `from`, whose axes from slowest to fastest have `sizes`, so that they run from fastest to slowest.
fn reverse_axes<const BYTES: usize>(from: &[u8], to: &mut [u8], sizes: &[usize]) {
    let (from, to) = (from.as_chunks::<BYTES>().0, to.as_chunks_mut::<BYTES>().0);
    let stride = from.len() / sizes[0];
    for (run, values) in to.chunks_exact_mut(sizes[0]).enumerate() {
        let start = reverse_index(run, &sizes[1..]);
        values.iter_mut().zip(from[start..].iter().step_by(stride)).for_each(|(to, from)| *to = *from);
    }
}

/// Turns a flat index in which the first axis is fastest into one in which the last is.
fn reverse_index(mut index: usize, sizes: &[usize]) -> usize {
    sizes.iter().fold(0, |reversed, size| {
        let along = index % size;
        index /= size;
        reversed * size + along
    })
}

/// Row-major, wherever the two orders lay the values out alike.
pub(super) fn simplest(shape: &[usize], order: Order) -> Order {
    let alike = shape.contains(&0) || shape.iter().filter(|&&size| size > 1).count() <= 1;
    if alike { Order::RowMajor } else { order }
}
