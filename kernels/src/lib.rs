//! Warpsmith's built-in GPU kernels, one module and one cargo feature for each family.
//!
//! Each op has a textbook form, to read and to compare with, and a tuned one. The `warpsmith` crate launches them.

#![no_std]

// `cuda_std::println!` formats on the heap.
#[cfg(feature = "lessons")]
extern crate alloc;

#[cfg(feature = "array")]
#[doc(hidden)]
pub mod array;
#[cfg(feature = "attention")]
#[doc(hidden)]
pub mod attention;
pub mod float;
#[cfg(feature = "lessons")]
pub mod lessons;
pub mod matrix;
#[cfg(feature = "nbody")]
pub mod nbody;
#[cfg(feature = "random")]
#[doc(hidden)]
pub mod random;
#[cfg(feature = "raytrace")]
pub mod raytrace;
#[cfg(feature = "reduction")]
pub mod reduction;
#[cfg(feature = "select")]
#[doc(hidden)]
pub mod select;
#[cfg(feature = "sort")]
#[doc(hidden)]
pub mod sort;
#[cfg(feature = "sparse")]
#[doc(hidden)]
pub mod sparse;
#[cfg(feature = "texture")]
pub mod texture;
#[cfg(feature = "vector")]
pub mod vector;
