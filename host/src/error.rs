//! What can go wrong.

use std::fmt;

/// The result of anything that reaches the device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no driver, or no such GPU.
    #[error("{0}")]
    NoDevice(String),
    /// The caller's arguments cannot be right on any device: lengths that differ, or a range out of bounds.
    #[error("{0}")]
    Invalid(String),
    /// This device or this kernel cannot run the request as configured. Nothing was launched.
    #[error("{0}")]
    Unsupported(String),
    /// The driver refused a call. The device is still usable.
    #[error(transparent)]
    Driver(Box<DriverError>),
    /// A kernel faulted. CUDA cannot recover within the process, so every later call reports this same fault.
    #[error(transparent)]
    Fault(Box<DriverError>),
}

/// A failed driver call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DriverError {
    /// The entry point, such as `cuMemAlloc_v2`.
    pub call: &'static str,
    /// The driver's code.
    pub code: u32,
    /// The code's name, such as `CUDA_ERROR_OUT_OF_MEMORY`.
    pub name: String,
    /// What the code means.
    pub description: String,
    /// The JIT compiler's log, or the simulator's report.
    pub log: Option<String>,
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with {} ({}): {}", self.call, self.name, self.code, self.description)?;
        self.log.iter().try_for_each(|log| write!(f, "\n{log}"))
    }
}

impl std::error::Error for DriverError {}

impl From<warpsmith_driver::Failure> for Error {
    fn from(failure: warpsmith_driver::Failure) -> Self {
        let warpsmith_driver::Failure { call, code, name, description, detail, .. } = failure;
        let error = Box::new(DriverError { call, code, name, description, log: detail });
        if warpsmith_driver::is_fatal(code) { Self::Fault(error) } else { Self::Driver(error) }
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)*)));
        }
    };
}

/// Returns [`Error::Unsupported`] with a formatted message unless the condition holds.
macro_rules! supported {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Unsupported(format!($($message)*)));
        }
    };
}

pub(crate) use {require, supported};
