//! The kernels of the examples. Each has a host program of the same name, one folder up.

#![no_std]
#![forbid(unsafe_code)]

pub mod algorithms;
pub mod arrays;
pub mod conjugate_gradients;
pub mod epilogue;
pub mod k_means;
pub mod lidar;
pub mod mandelbrot;
pub mod monte_carlo;
pub mod one_liners;
pub mod rows;
pub mod softmax;
pub mod stencil;
pub mod tiles;
