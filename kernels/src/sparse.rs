//! A sparse matrix times a vector.

use warpsmith_device::prelude::*;

reduce! {
    /// Over the rows as segments. The columns have been checked; a panic here would keep the loads from going together.
    #[kernel(T in [f32, f64])]
    pub fn row_product<T: Real>(value: T, column: u32, x: &[T]) -> T {
        value * x.get(column as usize).copied().unwrap_or(T::ZERO)
    }
    fold(T::ZERO, |a, b| a + b)
}
