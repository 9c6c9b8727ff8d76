//! The [patterns](crate::pattern) that run on plain slices: not generic, with no table or index, and with one result.
//!
//! ```
//! use warpsmith_device::{expression::Reduce, map, reduce};
//!
//! map! { pub fn blend(a: f32, b: f32; weight: f32) -> f32 { a + weight * (b - a) } }
//! map! { pub fn axpy(x: f32, y: &mut f32; alpha: f32) { *y += alpha * x } }
//! reduce! { pub fn sum_of_squares(x: f32) -> f32 { x * x } fold(0.0, |a, b| a + b) }
//!
//! assert_eq!(blend(2.0, 4.0, 0.5), 3.0);
//! let terms = [3.0, 4.0].map(sum_of_squares);
//! assert_eq!(terms.into_iter().fold(sum_of_squares::IDENTITY, sum_of_squares::combine), 25.0);
//! ```

use bytemuck::Pod;

/// What a map and a reduction have in common.
///
/// # Safety
/// Only the macros implement it: the host trusts the entries to have the signatures that the types imply.
pub unsafe trait Expression: 'static {
    /// A tuple with one element of each slice that is only read.
    type Inputs: Copy;
    /// A tuple of the parameters after the `;`.
    type Scalars: Copy;
    /// The type of a result.
    type Output: Pod;
    /// The function's name.
    const NAME: &'static str;
    #[doc(hidden)]
    type Pattern: crate::pattern::Pattern<Uniform = Self::Scalars> + crate::handle::Compiled;
}

/// A function from [`map!`](crate::map).
///
/// # Safety
/// As for [`Expression`].
pub unsafe trait Map: Expression {
    /// Whether it reads the output's old value.
    const IN_PLACE: bool;
    /// Computes one element.
    fn apply(inputs: Self::Inputs, scalars: Self::Scalars, output: &mut Self::Output);
}

/// A function from [`reduce!`](crate::reduce).
///
/// # Safety
/// As for [`Expression`].
pub unsafe trait Reduce: Expression {
    /// The result for no elements.
    const IDENTITY: Self::Output;
    /// One element's part of the result.
    fn term(inputs: Self::Inputs, scalars: Self::Scalars) -> Self::Output;
    /// Joins two parts.
    fn combine(left: Self::Output, right: Self::Output) -> Self::Output;
}
