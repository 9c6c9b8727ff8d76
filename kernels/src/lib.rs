//! Warpsmith's built-in GPU kernels, one module for each family.
//!
//! Each op has a textbook form, to read and to compare with, and a tuned one. The `warpsmith` crate launches them.

#![no_std]

pub mod matrix;
pub mod raytrace;
pub mod reduction;
pub mod vector;
