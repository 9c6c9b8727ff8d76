//! Folding a vector to one value: sum, dot, min, max and argmax. Its modules have the reductions that give many.

#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod axis;
pub mod fold;
pub mod histogram;
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod scan;
pub mod tree;

use fold::{ArgMax, Fold, Max, Min, Sum};
use warpsmith_device::skeleton::{self, Partials};
use warpsmith_device::{Element, Number, Output, kernel};

/// Folds `input` with `F` in a single launch: the last block to finish folds the others' results.
///
/// # Safety
/// As for [`Partials::new`].
#[cfg_attr(all(target_os = "cuda", feature = "planned-only"), kernel(T in [f32, f64, i32, u32, i64], F in [Sum, Min, Max, ArgMax], ITEMS in [4]))]
#[cfg_attr(not(all(target_os = "cuda", feature = "planned-only")), kernel(T in [f32, f64, i32, u32, i64], F in [Sum, Min, Max, ArgMax], ITEMS in [2, 4]))]
pub unsafe fn reduce<T: Element, F: Fold<T>, const ITEMS: usize>(
    input: &[T],
    partials: Output<F::Partial>,
    finished: *mut u32,
    result: Output<F::Result>,
) {
    // SAFETY: the caller vouches for both.
    let partials = unsafe { Partials::new(partials, finished) };
    if let Some(total) = skeleton::reduce::<ITEMS, _, _>(input, partials, F::IDENTITY, F::term, F::combine) {
        result.set(0, F::finish(total));
    }
}

/// The dot product in a single launch.
///
/// # Safety
/// As for [`Partials::new`].
#[cfg_attr(all(target_os = "cuda", feature = "planned-only"), kernel(T in [f32, f64, i32, u32, i64], ITEMS in [4]))]
#[cfg_attr(not(all(target_os = "cuda", feature = "planned-only")), kernel(T in [f32, f64, i32, u32, i64], ITEMS in [2, 4]))]
pub unsafe fn dot<T: Element, const ITEMS: usize>(
    a: &[T],
    b: &[T],
    partials: Output<T::Sum>,
    finished: *mut u32,
    result: Output<T::Sum>,
) {
    // SAFETY: the caller vouches for both.
    let partials = unsafe { Partials::new(partials, finished) };
    let product = |_, (a, b): (T, T)| a.widen().times(b.widen());
    if let Some(total) = skeleton::reduce::<ITEMS, _, _>((a, b), partials, Number::ZERO, product, Number::plus) {
        result.set(0, total);
    }
}
