//! Warpsmith's built-in GPU kernels, one module for each family.
//!
//! Each op has a textbook form, to read and to compare with, and a tuned one. The `warpsmith` crate launches them.

#![no_std]

// `cuda_std::println!` formats on the heap.
extern crate alloc;

pub mod float;
pub mod lessons;
pub mod matrix;
pub mod nbody;
pub mod raytrace;
pub mod reduction;
pub mod texture;
pub mod vector;
