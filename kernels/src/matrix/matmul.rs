//! C = alpha · A · B + beta · C, for a batch of M×K by K×N products. C is row-major; A and B may be either way.

pub mod registers;
pub mod textbook;

use bytemuck::{Pod, Zeroable, cast};
use core::convert::identity;
use half::{bf16, f16};
use warpsmith_device::Number;
use warpsmith_device::tensor::Format;
use warpsmith_device::tensor::format::{Bf16, F16};

/// A type that matrices can be multiplied in.
pub trait Factor: Pod {
    /// The type of the running totals, and of alpha and beta: `f32` for the halves, and otherwise the type itself.
    type Total: Number;
    /// The same value as a total.
    fn widen(self) -> Self::Total;
    /// The nearest value to a total.
    fn narrow(total: Self::Total) -> Self;
}

macro_rules! factors {
    ($($($type:ty),* => $total:ty, $widen:expr, $narrow:expr;)*) => {$($(
        impl Factor for $type {
            type Total = $total;
            #[inline(always)]
            fn widen(self) -> $total {
                if cfg!(target_os = "cuda") { $widen(self) } else { self.into() }
            }
            #[inline(always)]
            fn narrow(total: $total) -> Self {
                $narrow(total)
            }
        }
    )*)*};
}
factors! {
    f32, f64, i32, u32, i64 => Self, identity, identity;
    bf16 => f32, |value| Bf16::widen(cast(value)), Self::from_f32;
    f16 => f32, |value| F16::widen(cast(value)),
        |total| if cfg!(target_os = "cuda") { cast(F16::narrow(total)) } else { Self::from_f32(total) };
}

/// The elements from one entry of an operand to the next, along each axis. One of `row` and `column` is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Steps {
    /// To the next matrix of the batch.
    pub batch: usize,
    /// To the next row.
    pub row: usize,
    /// To the next column.
    pub column: usize,
}

impl Steps {
    /// The index of an element in the operand's slice.
    #[inline(always)]
    pub fn offset(self, batch: usize, row: usize, column: usize) -> usize {
        batch * self.batch + row * self.row + column * self.column
    }
}

/// The sizes of a batch of products, and where the operands' elements lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// The number of products.
    pub batches: usize,
    /// The rows of A and of C.
    pub m: usize,
    /// The columns of B and of C.
    pub n: usize,
    /// The columns of A, and the rows of B.
    pub k: usize,
    /// The layout of A.
    pub a: Steps,
    /// The layout of B.
    pub b: Steps,
    /// The layout of C, whose `column` is 1.
    pub c: Steps,
}

/// One element's new value. With beta 0 the old one is not read, so it may be anything, NaN included.
#[inline(always)]
pub fn blend<T: Factor>([alpha, beta]: [T::Total; 2], product: T::Total, old: impl FnOnce() -> T) -> T {
    let scaled = alpha.times(product);
    T::narrow(if beta == Number::ZERO { scaled } else { beta.times_plus(old().widen(), scaled) })
}
