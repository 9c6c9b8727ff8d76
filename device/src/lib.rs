//! Building blocks for GPU kernels in Rust.

#![no_std]

pub mod handle;

pub use cuda_std;
pub use warpsmith_macros::kernel;
