//! Building blocks for GPU kernels in Rust: what `cuda_std` lacks.
//!
//! ```
//! use warpsmith_device::prelude::*;
//!
//! /// `y = scale · x`, for any length.
//! #[kernel]
//! pub fn scale(x: &[f32], scale: f32, y: Elements<f32>) {
//!     for (i, y) in y {
//!         *y = scale * x[i];
//!     }
//! }
//! ```
//!
//! Safe code calls the functions of [`pattern`] and the kernels of [`safe`]. Under those, the layers follow the hardware:
//! [`pack`] for one thread's accesses, [`warp`], [`block`] and [`grid`]. The crate also compiles for the host, where a
//! kernel becomes a typed [`Kernel`] handle and the GPU-only functions panic.

#![no_std]

/// Evaluates `$body` with the two `$orders` as the constants `$a` and `$b`, for instructions that want them so.
macro_rules! for_orders {
    ($orders:expr, |$a:ident, $b:ident| $body:expr) => {
        for_orders!($orders, $a, $b, $body, (true, true) (true, false) (false, true) (false, false))
    };
    ($orders:expr, $a:ident, $b:ident, $body:expr, $(($left:literal, $right:literal))*) => {
        match $orders {
            $([$left, $right] => {
                const $a: bool = $left;
                const $b: bool = $right;
                $body
            })*
        }
    };
}

pub mod array;
pub mod atomic;
pub mod block;
mod element;
pub mod expression;
pub mod fast;
pub mod float;
mod float8;
pub mod grid;
pub mod handle;
#[doc(hidden)]
pub mod layout;
pub mod matrix;
mod output;
pub mod pack;
pub mod parameter;
pub mod pattern;
mod prefetch;
pub mod prelude;
#[doc(hidden)]
pub mod product;
pub mod random;
pub mod real;
pub mod safe;
pub mod scene;
mod shared;
pub mod skeleton;
#[doc(hidden)]
pub mod sort;
pub mod tensor;
mod texture;
pub mod warp;

pub use cuda_std;
pub use element::{Element, Number};
pub use handle::Kernel;
pub use output::Output;
pub use parameter::Parameter;
#[doc(hidden)]
pub use shared::__warpsmith_shared;
pub use shared::Shared;
pub use texture::{Sample, Surface, Texture};
pub use warpsmith_macros::{Parameter, epilogue, kernel, map, reduce, scan, select};

/// Says how to unroll the loop whose body starts with this call: 0 for fully, 1 for never, or that many times.
///
/// `times` must be a constant. On the host the call does nothing.
#[inline(always)]
pub fn unroll(times: u32) {
    #[cfg(target_os = "cuda")]
    {
        unsafe extern "C" {
            safe fn __warpsmith_unroll(times: u32);
        }
        __warpsmith_unroll(times);
    }
    let _ = times;
}
