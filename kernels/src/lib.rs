//! Warpsmith's built-in GPU kernels.
