//! The one door through which calls reach the driver.

use crate::{Error, Result};
use cust::context::CurrentContext;
use cust::error::{CudaError, CudaResult};
use std::sync::OnceLock;

/// A device's primary context. Everything made on the device holds it, and so keeps the device alive.
#[derive(Debug)]
pub(crate) struct Context {
    inner: cust::context::Context,
    first_fault: OnceLock<Error>,
}

impl Context {
    pub(super) fn new(device: cust::device::Device) -> Result<Self> {
        Ok(Self { inner: cust::context::Context::new(device).map_err(explain)?, first_fault: OnceLock::new() })
    }

    /// Makes driver calls with this context current. After a kernel's fault, any failure names that fault.
    pub(crate) fn call<T>(&self, calls: impl FnOnce() -> CudaResult<T>) -> Result<T> {
        CurrentContext::set_current(&self.inner).and_then(|()| calls()).map_err(|error| match explain(error) {
            fault @ Error::Fault(_) => self.first_fault.get_or_init(|| fault).clone(),
            error => self.first_fault.get().cloned().unwrap_or(error),
        })
    }

    /// Makes this context current before something of cust's is dropped, when a failure has nowhere to go.
    pub(super) fn bind(&self) {
        let _ = CurrentContext::set_current(&self.inner);
    }

    /// Whether both are the same device, even if it was opened twice.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.inner.as_raw() == other.inner.as_raw()
    }
}

/// Recovers what cust's error leaves out: the call, the real code and the log.
pub(super) fn explain(error: CudaError) -> Error {
    // cust refuses a few arguments by itself, and then no call has failed.
    warpsmith_driver::take_failure().map_or_else(|| Error::Invalid(format!("cust refused: {error:?}")), Error::from)
}
