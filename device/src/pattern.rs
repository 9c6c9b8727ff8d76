//! What [`map!`](crate::map), [`reduce!`](crate::reduce), [`scan!`](crate::scan), [`select!`](crate::select) and
//! [`epilogue!`](crate::epilogue) make of a function of single elements.
//!
//! Each leaves the function as it is, for the CPU to call, and adds a type of the same name that stands for its
//! kernels. The host's `Program::run` takes that type. Elements and scalars may be any `Pod` type.
//!
//! | In the function | In the call |
//! |---|---|
//! | `x: T` | An array of any layout, broadcast against the others. One of no axes is a scalar on the device |
//! | `y: &mut T`, in a map | An array to update |
//! | `table: &[T]` | A buffer or a view, whole |
//! | `#[index] i: usize` | Nothing. It counts the elements in row-major order: in a reduction, those of the reduced axes |
//! | `#[index] at: [usize; N]` | Nothing. These are the indices along the last `N` axes |
//! | `#[previous] before: Option<T>`, in a selection | Nothing. It is the first array's element before this one |
//! | `#[sum(bf16)] sum: f32`, first in an epilogue | The two matrices of `bf16` whose product has this element |
//! | `scale: f32`, after a `;` | A value |
//! | `-> T` or `-> (T, U)` | In a reduction or a scan, its axes or segments; and then an array for each result |
//! | `-> bool` or `-> Option<T>`, in a selection | A vector for each result, and then an array for the count |
//!
//! ```
//! use warpsmith_device::real::Real;
//! use warpsmith_device::{map, reduce};
//!
//! map! { pub fn gated<T: Real>(x: T, bias: T, gate: T) -> T { (x + bias) * gate } }
//! map! { pub fn look_up(key: u32, table: &[f32]; scale: f32) -> f32 { scale * table[key as usize] } }
//! reduce! {
//!     #[kernel(T in [f32, f64])]
//!     pub fn mean<T: Real>(x: T) -> (T, u32) { (x, 1) }
//!     fold((T::ZERO, 0), |a, b| (a.0 + b.0, a.1 + b.1))
//!     finish(|(sum, count)| -> T { sum / T::of(count.into()) })
//! }
//!
//! assert_eq!(gated(1.0, 2.0, 4.0), 12.0);
//! ```
//!
//! A generic function lists its instances as a `#[kernel]` does, but `T: Real` alone stands for all four floats. Each
//! thread runs the function alone, so the build refuses one that reaches shared memory, a barrier, a shuffle or a vote.
//! It may be called twice for one element, so it should have no side effect.

mod bounds;
mod chain;
mod columns;
mod heads;
mod map;
#[allow(missing_docs, reason = "what lacks them is hidden")]
mod operands;
#[doc(hidden)]
pub mod plan;
mod reduce;
mod scan;
mod segments;
mod select;
pub(crate) mod strip;
pub(crate) mod tile;

pub use crate::product::fused::Left;
pub use operands::{In, Out, Update};
#[doc(hidden)]
pub use {
    bytemuck::{bytes_of, cast_slice},
    chain::{MAX_TILES, RELAYS, post_words},
    columns::scan_direct,
    map::{map_direct, map_tiles},
    operands::{Coordinate, Index, Operands, Role, Slot, table},
    reduce::{reduce_direct, reduce_tiles},
    scan::scan_strips,
    segments::reduce_strips,
    select::{Select, parked_bytes, select_strips},
    strip::{MAX_TOTAL, strip_items},
};

use crate::Kernel;

/// A function from one of the macros.
///
/// # Safety
/// Only the macros implement it: the host trusts the kernels to have the signatures that the types imply.
pub unsafe trait Pattern: crate::handle::Callable {
    /// A tuple of its tables and scalars, which are the same for every element.
    type Uniform: Copy;
    /// Its arrays, in the order of a call, and then its indices.
    #[doc(hidden)]
    type Operands: Operands;
    /// What a reduction accumulates; `()` for a map.
    #[doc(hidden)]
    type Total: Copy;

    #[doc(hidden)]
    #[cfg(not(target_os = "cuda"))]
    fn kernels() -> Kernels;
    /// Shows the bytes of each table, with its length, and of each scalar.
    #[doc(hidden)]
    #[cfg(not(target_os = "cuda"))]
    fn each_uniform(uniform: Self::Uniform, visit: &mut dyn FnMut(&[u8], Option<usize>));
    /// Calls the function. A map leaves its results in `values`, and a reduction gives its term.
    #[doc(hidden)]
    fn apply(values: &mut Values<Self>, uniform: Self::Uniform) -> Self::Total;
    #[doc(hidden)]
    fn identity() -> Self::Total;
    #[doc(hidden)]
    fn combine(left: Self::Total, right: Self::Total) -> Self::Total;
    /// Leaves a reduction's results in `values`.
    #[doc(hidden)]
    fn finish(total: Self::Total, values: &mut Values<Self>, uniform: Self::Uniform);
}

/// A tuple with one element of each of a function's operands.
#[doc(hidden)]
pub type Values<P> = <<P as Pattern>::Operands as Operands>::Values;

/// Stands for a reduction's axes or segments among its parameters.
#[derive(Debug)]
pub enum Over {}
/// Stands for a scan's axis or segments.
#[derive(Debug)]
pub enum Along {}
/// Stands for the array that takes the elements for which a predicate holds, or for that and one that takes the rest.
#[derive(Debug)]
pub struct Kept<T>(core::marker::PhantomData<T>);
/// Stands for the array of one `i64` that takes a selection's count.
#[derive(Debug)]
pub enum Count {}

/// The macro that a function is in.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Map,
    Reduce,
    Scan,
    Select,
    Epilogue,
}

/// A function's kernels, and what the host must know to plan their launches.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    pub name: &'static str,
    pub slots: &'static [Slot],
    /// The elements in a pack.
    pub lanes: usize,
    pub form: Form,
    /// The kernel that takes its elements straight from global memory. Each form has only some of the three.
    pub direct: Kernel<()>,
    pub tiles: Kernel<()>,
    pub strips: Kernel<()>,
    pub total: core::alloc::Layout,
    /// Whether a reduction's result is made from its total.
    pub finishes: bool,
    /// An epilogue has these in place of the three.
    pub fused: Option<fn() -> crate::product::fused::Kernels>,
}

impl Kernels {
    #[inline]
    pub fn folds(&self) -> bool {
        self.form == Form::Reduce
    }
}
