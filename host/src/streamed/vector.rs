//! The built-in element-wise ops, on host data.

use super::{Start, map, transform};
use crate::{Element, Result, Stream, vector};

/// [`vector::add`] on host data.
pub fn add<T: Element>(stream: &Stream, a: &[T], b: &[T], sum: &mut [T]) -> Result<()> {
    map(stream, [a, b], sum, |stream, [a, b], sum| vector::add(stream, a, b, sum))
}

/// [`vector::mul`] on host data.
pub fn mul<T: Element>(stream: &Stream, a: &[T], b: &[T], product: &mut [T]) -> Result<()> {
    map(stream, [a, b], product, |stream, [a, b], product| vector::mul(stream, a, b, product))
}

/// [`vector::axpy`] on host data.
pub fn axpy<T: Element>(stream: &Stream, alpha: T, x: &[T], y: &mut [T]) -> Result<()> {
    transform(stream, [x], y, Start::Uploaded, &|stream, [x], y| vector::axpy(stream, alpha, x, y))
}
