//! Plates, pictures and volumes: the work that texture units were made for.
//!
//! A texture clamps, converts and blends for free, but a multiprocessor gets only four texels a cycle from it, and its
//! weights have 8 bits. So the tuned forms of `heat` and `resize` read global memory, 16 bytes at a time.

#[doc(hidden)]
pub mod batch;
pub mod color;
pub mod enlarge;
pub mod heat;
pub mod pixel;
pub mod resample;
pub mod volume;
#[doc(hidden)]
pub mod warp;
pub mod window;
