//! The built-in reductions, on host data.

use super::{fold_chunks, partials};
use crate::{Element, Result, Stream, reduction};
use warpsmith_device::Number;
use warpsmith_kernels::reduction::fold::{ArgMax, Fold};

/// [`reduction::sum`] of host data.
///
/// ```
/// # let stream = warpsmith::Device::simulated()?.stream()?;
/// assert_eq!(warpsmith::streamed::sum(&stream, &[1.0f32, 2.0, 3.0])?, 6.0);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn sum<T: Element>(stream: &Stream, input: &[T]) -> Result<T::Sum> {
    partials(stream, [input], |stream, [input]| reduction::sum(stream, input)).map(|sums| total(&sums))
}

/// [`reduction::dot`] of host data.
pub fn dot<T: Element>(stream: &Stream, a: &[T], b: &[T]) -> Result<T::Sum> {
    partials(stream, [a, b], |stream, [a, b]| reduction::dot(stream, a, b)).map(|sums| total(&sums))
}

/// [`reduction::min`] of host data.
pub fn min<T: Element>(stream: &Stream, input: &[T]) -> Result<T> {
    let least = partials(stream, [input], |stream, [input]| reduction::min(stream, input))?;
    Ok(least.into_iter().fold(T::HIGHEST, T::lesser))
}

/// [`reduction::max`] of host data.
pub fn max<T: Element>(stream: &Stream, input: &[T]) -> Result<T> {
    let greatest = partials(stream, [input], |stream, [input]| reduction::max(stream, input))?;
    Ok(greatest.into_iter().fold(T::LOWEST, T::greater))
}

/// [`reduction::argmax`] of host data.
pub fn argmax<T: Element>(stream: &Stream, input: &[T]) -> Result<usize> {
    let winners =
        fold_chunks(stream, [input], &|stream, [chunk], start| Ok(start + reduction::argmax(stream, chunk)?))?;
    let terms = winners.into_iter().map(|index| ArgMax::term(index, input[index]));
    Ok(ArgMax::finish(terms.fold(ArgMax::IDENTITY, ArgMax::combine)) as usize)
}

/// Adds in pairs, so that rounding error grows only with the logarithm of the number of chunks.
fn total<S: Number>(sums: &[S]) -> S {
    match sums {
        [] => S::ZERO,
        [only] => *only,
        _ => {
            let (first, second) = sums.split_at(sums.len() / 2);
            total(first).plus(total(second))
        }
    }
}
