//! GPU kernels in plain Rust: devices, buffers, streams and typed launches, and built-in ops on top of them.
//!
//! ```
//! use warpsmith::{Device, reduction, vector};
//!
//! let device = Device::simulated()?; // Device::open(0) for a GPU
//! let stream = device.stream()?;
//! let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = stream.upload(&[10.0f32, 20.0, 30.0])?;
//! vector::axpy(&stream, 2.0, &x, &mut y)?; // queued, with the best known launch shape
//! assert_eq!(reduction::sum(&stream, &y)?, 72.0);
//! # Ok::<(), warpsmith::Error>(())
//! ```
//!
//! The default feature `ops` gives every built-in op. Without it, a project compiles only its own kernels and the
//! families that it names: `array`, `vector`, `matrix` (or only its `matmul`), `attention`, `reduction`, `select`,
//! `sort`, `sparse`, `random`, `raytrace`, `texture`, `nbody` and `lessons`.

pub mod array;
mod config;
mod error;
mod instruments;
pub mod op;
#[cfg(feature = "any-family")]
mod ops;
mod parallel;
mod pattern;
mod runtime;
pub mod streamed;
pub mod tune;

pub use config::Config;
pub use cust;
pub use error::{DriverError, Error, Result};
#[cfg(feature = "any-family")]
pub use ops::*;
pub use pattern::{Operand, Operands, Values, Views};
pub use runtime::*;
