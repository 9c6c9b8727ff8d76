//! Whether this machine has a GPU to use, and if not, why.

use crate::api::{cuDeviceGetCount, cuInit};
use crate::code::Code;
use crate::failure::{Failure, take_failure};
use crate::libcuda;

/// What starting NVIDIA's driver came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Availability {
    /// The driver works and has this many GPUs, at least one.
    Gpus(u32),
    /// No driver is installed. The text says how that showed.
    NoDriver(String),
    /// The driver works, but sees no GPU.
    NoGpu,
    /// A driver is installed, and does not start.
    Failing(Failure),
}

/// Loads and initialises NVIDIA's driver, and counts its GPUs.
pub fn availability() -> Availability {
    if let Err(why) = libcuda::library() {
        return Availability::NoDriver(why.to_owned());
    }
    let mut count = 0;
    let succeeded = |result| result == Code::SUCCESS.for_cust();
    // SAFETY: `count` is writable.
    let started = unsafe { succeeded(cuInit(0)) && succeeded(cuDeviceGetCount(&mut count)) };
    match (!started).then(take_failure).flatten() {
        None if count > 0 => Availability::Gpus(count.unsigned_abs()),
        None => Availability::NoGpu,
        Some(failure) => match Code(failure.code) {
            Code::NO_DEVICE => Availability::NoGpu,
            Code::STUB_LIBRARY => Availability::NoDriver(failure.description),
            _ => Availability::Failing(failure),
        },
    }
}
