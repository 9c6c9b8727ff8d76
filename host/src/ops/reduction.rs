//! Folds of vectors and matrices: sums, extremes, scans and histograms.
//!
//! An op that gives one value comes in two forms. The plain one waits and gives the value. The `_into` one only queues the work, and leaves
//! the value in a buffer of one element. A float result is the same on every run with the same device, launch shape and
//! alignment.

pub(super) mod axis;
pub(super) mod describe;
pub(super) mod histogram;
mod meeting;
pub(super) mod scan;

pub use axis::{column_sums, row_sums};
pub use histogram::{histogram, histogram_even};
pub use scan::{exclusive_scan, inclusive_scan};

use super::{Element, KERNELS};
use crate::error::require;
use crate::{Config, Launch, Result, Stream, View, ViewMut};
use meeting::{Meeting, reduce_config};
use warpsmith_device::pack;
use warpsmith_kernels::reduction::fold::{ArgMax, Fold, Max, Min, Sum};
use warpsmith_kernels::reduction::{self as kernels, tree};

/// The sum, which is 0 for no elements. Integers accumulate in 64 bits.
///
/// ```
/// # let stream = warpsmith::Device::simulated()?.stream()?;
/// let numbers = stream.upload(&[i32::MAX, i32::MAX, 2])?;
/// assert_eq!(warpsmith::reduction::sum(&stream, &numbers)?, 1i64 << 32);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn sum<'a, T: Element>(stream: &Stream, input: impl Into<View<'a, T>>) -> Result<T::Sum> {
    stream.fetch(|result| sum_into(stream, input, result))
}

/// Queues [`sum`].
pub fn sum_into<'a, 'b, T: Element>(
    stream: &Stream,
    input: impl Into<View<'a, T>>,
    result: impl Into<ViewMut<'b, T::Sum>>,
) -> Result<()> {
    reduce::<T, Sum>(stream, "sum", input.into(), result.into())
}

/// The least element, or NaN if there is one. No elements is an error.
pub fn min<'a, T: Element>(stream: &Stream, input: impl Into<View<'a, T>>) -> Result<T> {
    stream.fetch(|result| min_into(stream, input, result))
}

/// Queues [`min`].
pub fn min_into<'a, 'b, T: Element>(
    stream: &Stream,
    input: impl Into<View<'a, T>>,
    result: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    select::<T, Min>(stream, "min", input.into(), result.into())
}

/// The greatest element, or NaN if there is one. No elements is an error.
pub fn max<'a, T: Element>(stream: &Stream, input: impl Into<View<'a, T>>) -> Result<T> {
    stream.fetch(|result| max_into(stream, input, result))
}

/// Queues [`max`].
pub fn max_into<'a, 'b, T: Element>(
    stream: &Stream,
    input: impl Into<View<'a, T>>,
    result: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    select::<T, Max>(stream, "max", input.into(), result.into())
}

/// The index of the first NaN, or else of the first greatest element. No elements is an error.
pub fn argmax<'a, T: Element>(stream: &Stream, input: impl Into<View<'a, T>>) -> Result<usize> {
    stream.fetch(|result| argmax_into(stream, input, result)).map(|index| index as usize)
}

/// Queues [`argmax`].
pub fn argmax_into<'a, 'b, T: Element>(
    stream: &Stream,
    input: impl Into<View<'a, T>>,
    result: impl Into<ViewMut<'b, u64>>,
) -> Result<()> {
    select::<T, ArgMax>(stream, "argmax", input.into(), result.into())
}

/// The dot product. Integers multiply and accumulate in 64 bits.
pub fn dot<'a, T: Element>(stream: &Stream, a: impl Into<View<'a, T>>, b: impl Into<View<'a, T>>) -> Result<T::Sum> {
    stream.fetch(|result| dot_into(stream, a, b, result))
}

/// Queues [`dot`].
pub fn dot_into<'a, 'b, T: Element>(
    stream: &Stream,
    a: impl Into<View<'a, T>>,
    b: impl Into<View<'a, T>>,
    result: impl Into<ViewMut<'b, T::Sum>>,
) -> Result<()> {
    let (a, b, mut result) = (a.into(), b.into(), result.into());
    require!(a.len() == b.len(), "dot needs vectors of one length, not {} and {}", a.len(), b.len());
    one_value("dot", result.len())?;
    stream.configured(("dot", T::DTYPE, a.len().into()), reduce_config(stream.device()), |config| {
        let kernel = match (&*config.variant, config.items) {
            ("tuned", 2 | 4) => kernels::dot::<T, 4>(),
            _ => {
                // SAFETY: the tree's launch has the shared memory and the slots that it needs.
                return textbook::<T, Sum>(stream, config, a.len(), result.view_mut(), |shape, partials| unsafe {
                    KERNELS.launch(stream, tree::dot_tree::<T>(), shape, (a, b, partials))
                });
            }
        };
        let Meeting { shape, mut partials, mut finished } = Meeting::new(stream, config, packs(a))?;
        // SAFETY: a `Meeting` has a slot for each block, and a counter at 0.
        unsafe {
            KERNELS.launch(stream, kernel, shape, (a, b, partials.view_mut(), finished.view_mut(), result.view_mut()))
        }
    })
}

/// A reduction that picks one of the elements, and so needs there to be one.
fn select<T: Element, F: Fold<T>>(
    stream: &Stream,
    op: &str,
    input: View<'_, T>,
    result: ViewMut<'_, F::Result>,
) -> Result<()> {
    require!(!input.is_empty(), "an empty array has no {op}");
    reduce::<T, F>(stream, op, input, result)
}

#[inline(never)]
fn reduce<T: Element, F: Fold<T>>(
    stream: &Stream,
    op: &str,
    input: View<'_, T>,
    mut result: ViewMut<'_, F::Result>,
) -> Result<()> {
    one_value(op, result.len())?;
    stream.configured((op, T::DTYPE, input.len().into()), reduce_config(stream.device()), |config| {
        let kernel = match (&*config.variant, config.items) {
            ("tuned", 2 | 4) => kernels::reduce::<T, F, 4>(),
            _ => {
                // SAFETY: the tree's launch has the shared memory and the slots that it needs.
                return textbook::<T, F>(stream, config, input.len(), result.view_mut(), |shape, partials| unsafe {
                    KERNELS.launch(stream, tree::reduce_tree::<T, F>(), shape, (input, partials))
                });
            }
        };
        let Meeting { shape, mut partials, mut finished } = Meeting::new(stream, config, packs(input))?;
        // SAFETY: a `Meeting` has a slot for each block, and a counter at 0.
        unsafe {
            KERNELS.launch(stream, kernel, shape, (input, partials.view_mut(), finished.view_mut(), result.view_mut()))
        }
    })
}

/// The two launches of the textbook form, of which `first` makes the partial results.
fn textbook<T: Element, F: Fold<T>>(
    stream: &Stream,
    config: &Config,
    len: usize,
    result: ViewMut<'_, F::Result>,
    first: impl FnOnce(Launch, ViewMut<'_, F::Partial>) -> Result<()>,
) -> Result<()> {
    if config.variant != "textbook" || config.items != 1 {
        return Err(config.unsupported());
    }
    let shared = config.block.x as usize * size_of::<F::Partial>();
    let mut partials = stream.scratch(config.blocks(len)?)?;
    first(config.launch(len)?.shared(shared), partials.view_mut())?;
    let shape = Launch::new(1, config.block).shared(shared);
    // SAFETY: there is one block, and it has a shared slot for each thread.
    unsafe { KERNELS.launch(stream, tree::finish_tree::<T, F>(), shape, (partials.view(), result)) }
}

fn packs<T: Element>(input: View<'_, T>) -> usize {
    input.len().div_ceil(pack::lanes::<T>())
}

fn one_value(op: &str, room: usize) -> Result<()> {
    require!(room == 1, "{op} gives one value, so its output cannot have {room} elements");
    Ok(())
}
