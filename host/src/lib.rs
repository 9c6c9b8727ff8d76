//! GPU kernels in plain Rust: devices, buffers, streams, launches and built-in ops.
