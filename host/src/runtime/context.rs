//! The one door through which calls reach the driver.

use super::lock;
use super::panic::PanicRecord;
use super::stack::StackLimit;
use crate::{Error, Result};
use cust::context::CurrentContext;
use cust::error::{CudaError, CudaResult};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

/// A device's primary context. Everything made on the device holds it, and so keeps the device alive.
#[derive(Debug)]
pub(crate) struct Context {
    /// First, so that it is freed while the context still lives.
    pub(super) panics: Option<PanicRecord>,
    inner: cust::context::Context,
    pub(super) stack: StackLimit,
    first_fault: OnceLock<Error>,
    /// Work is first ordered against other uses of its buffers, and then queued. Borrows keep conflicting work from
    /// slipping in between, but a replay and a write to a static borrow nothing, so they take this lock for themselves.
    queueing: RwLock<()>,
}

impl Context {
    /// A device that is already open gives the same context again.
    pub(super) fn open(device: cust::device::Device, simulated: bool) -> Result<Arc<Self>> {
        static OPEN: Mutex<BTreeMap<i32, Weak<Context>>> = Mutex::new(BTreeMap::new());
        let mut open = lock(&OPEN);
        if let Some(known) = open.get(&device.as_raw()).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let inner = cust::context::Context::new(device).map_err(explain)?;
        let panics = (!simulated).then(PanicRecord::new).transpose().map_err(explain)?;
        let context = Arc::new(Self {
            panics,
            inner,
            stack: StackLimit::default(),
            first_fault: OnceLock::new(),
            queueing: RwLock::default(),
        });
        open.retain(|_, context| context.strong_count() > 0);
        open.insert(device.as_raw(), Arc::downgrade(&context));
        Ok(context)
    }

    /// Makes driver calls with this context current. After a kernel's fault, any failure names that fault.
    pub(crate) fn call<T>(&self, calls: impl FnOnce() -> CudaResult<T>) -> Result<T> {
        CurrentContext::set_current(&self.inner).and_then(|()| calls()).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: CudaError) -> Error {
        match explain(error) {
            Error::Fault(mut fault) => {
                let log = fault.log.take().or_else(|| self.panics.as_ref()?.report());
                fault.log = log.or_else(|| self.stack.suspicion(&fault));
                self.first_fault.get_or_init(|| Error::Fault(fault)).clone()
            }
            error => self.first_fault.get().cloned().unwrap_or(error),
        }
    }

    /// Makes this context current before something of cust's is dropped, when a failure has nowhere to go.
    pub(super) fn bind(&self) {
        let _ = CurrentContext::set_current(&self.inner);
    }

    /// Whether both are the same device, even if it was opened twice.
    pub(super) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    pub(super) fn as_raw(&self) -> cust::sys::CUcontext {
        self.inner.as_raw()
    }

    /// Hold this from acquiring borrowed resources until their work is queued.
    pub(super) fn queue_among_others(&self) -> RwLockReadGuard<'_, ()> {
        self.queueing.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same, for resources that are not borrowed.
    pub(super) fn queue_alone(&self) -> RwLockWriteGuard<'_, ()> {
        self.queueing.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.bind();
    }
}

/// Recovers what cust's error leaves out: the call, the real code and the log.
pub(super) fn explain(error: CudaError) -> Error {
    // cust refuses a few arguments by itself, and then no call has failed.
    warpsmith_driver::take_failure().map_or_else(|| Error::Invalid(format!("cust refused: {error:?}")), Error::from)
}
