//! What the program, its tests and its examples share.

/// The PTX that `build.rs` compiled from `kernels/src/lib.rs`.
pub static KERNELS: warpsmith::Program = warpsmith::include_kernels!();
