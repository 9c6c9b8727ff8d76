//! What each reduction computes, apart from how. One kernel body serves them all.

use bytemuck::{Pod, Zeroable};
use warpsmith_device::{Element, Number};

/// A reduction of `T`s whose result does not depend on the order of the fold, rounding aside.
pub trait Fold<T>: 'static {
    /// The result for some of the elements.
    type Partial: Pod;
    /// The result for them all.
    type Result: Pod;
    /// The partial result of no elements.
    const IDENTITY: Self::Partial;

    /// The partial result of one element.
    fn term(index: usize, value: T) -> Self::Partial;
    /// Joins two partial results.
    fn combine(a: Self::Partial, b: Self::Partial) -> Self::Partial;
    /// Turns the last partial result into the answer.
    fn finish(total: Self::Partial) -> Self::Result;
}

macro_rules! folds {
    ($($(#[$doc:meta])* $name:ident: $total:ty = $identity:expr, $term:expr, $combine:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name;

        impl<T: Element> Fold<T> for $name {
            type Partial = $total;
            type Result = $total;
            const IDENTITY: $total = $identity;

            #[inline(always)]
            fn term(_: usize, value: T) -> $total {
                $term(value)
            }
            #[inline(always)]
            fn combine(a: $total, b: $total) -> $total {
                $combine(a, b)
            }
            #[inline(always)]
            fn finish(total: $total) -> $total {
                total
            }
        }
    )*};
}

folds! {
    /// The sum. Integers accumulate in 64 bits.
    Sum: T::Sum = Number::ZERO, T::widen, Number::plus;
    /// The least element, or NaN if there is one.
    Min: T = T::HIGHEST, core::convert::identity, T::lesser;
    /// The greatest element, or NaN if there is one.
    Max: T = T::LOWEST, core::convert::identity, T::greater;
}

/// The index of the first NaN, or else of the first greatest element.
#[derive(Debug)]
pub struct ArgMax;

/// An element and its index. It is packed so that a 4-byte element leaves no padding.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Indexed<T> {
    index: u64,
    value: T,
}

// SAFETY: both fields are `Pod`, and an element's size is a multiple of 4, so there is no padding.
unsafe impl<T: Element> Pod for Indexed<T> {}
// SAFETY: as above.
unsafe impl<T: Element> Zeroable for Indexed<T> {}

impl<T: Element> Fold<T> for ArgMax {
    type Partial = Indexed<T>;
    type Result = u64;
    const IDENTITY: Indexed<T> = Indexed { index: u64::MAX, value: T::LOWEST };

    #[inline(always)]
    fn term(index: usize, value: T) -> Indexed<T> {
        Indexed { index: index as u64, value }
    }

    #[inline(always)]
    fn combine(a: Indexed<T>, b: Indexed<T>) -> Indexed<T> {
        let beats = |x: T, y: T| (x > y) | (x.is_nan() & !y.is_nan());
        let first = beats(a.value, b.value) | (!beats(b.value, a.value) & (a.index < b.index));
        Indexed { index: if first { a.index } else { b.index }, value: if first { a.value } else { b.value } }
    }

    #[inline(always)]
    fn finish(total: Indexed<T>) -> u64 {
        total.index
    }
}
