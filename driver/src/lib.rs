//! The CUDA driver's entry points, routed to libcuda or to the simulator.
//!
//! `cust` calls functions such as `cuMemAlloc_v2` and expects the linker to find them in NVIDIA's `libcuda`. This
//! crate defines them instead. Each call goes to the real driver, which is loaded on first use, or to a
//! [simulated device](simulated): by ordinal where the call names a device, and otherwise by the thread's current
//! context. So a program starts on a machine with no driver, and runs the same code there.
//!
//! ```
//! use cust::{context::Context, device::Device, memory::DeviceBuffer};
//! use warpsmith_driver::simulated;
//!
//! let ordinal = simulated::register(simulated::Options::default());
//! let _context = Context::new(Device::get_device(ordinal)?)?;
//! let numbers = DeviceBuffer::from_slice(&[1, 2, 3])?;
//! assert_eq!(numbers.as_host_vec()?, [1, 2, 3]);
//! # Ok::<(), cust::error::CudaError>(())
//! ```

pub mod api;
mod availability;
mod code;
mod entry_point;
mod failure;
mod gpu_only;
mod libcuda;
pub mod simulated;

pub use availability::{Availability, availability};
#[doc(hidden)]
pub use code::is_fatal;
pub use failure::{Failure, take_failure};
