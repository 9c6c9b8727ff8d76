//! Criterion benches, and a comparison with NVIDIA's libraries.
