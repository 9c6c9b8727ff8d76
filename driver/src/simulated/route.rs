//! Which calls go to which simulated device.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cust_raw::CUcontext;

use super::Options;
use super::device::Device;
use crate::code::Code;
use crate::failure::Outcome;

/// Far above the number of any GPU. Ordinals are never reused, so a stale one cannot reach a newer device.
const FIRST_ORDINAL: u32 = 1 << 24;

static DEVICES: Mutex<BTreeMap<u32, Arc<Mutex<Device>>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The simulated device whose context is current. Where there is none, libcuda knows the current context.
    static CURRENT: Cell<Option<u32>> = const { Cell::new(None) };
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn register(options: Options) -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(FIRST_ORDINAL);
    let ordinal = NEXT.fetch_add(1, Ordering::Relaxed);
    lock(&DEVICES).insert(ordinal, Arc::new(Mutex::new(Device::new(ordinal, options))));
    ordinal
}

pub(super) fn unregister(ordinal: u32) {
    lock(&DEVICES).remove(&ordinal);
}

/// Runs `action` on a simulated device, if there is one with this ordinal.
pub(super) fn with_device<R>(ordinal: u32, action: impl FnOnce(&mut Device) -> R) -> Option<R> {
    let device = lock(&DEVICES).get(&ordinal).cloned()?;
    Some(action(&mut lock(&device)))
}

/// A simulated context is odd, which no pointer from libcuda is.
pub(super) fn context_of(ordinal: u32) -> CUcontext {
    std::ptr::without_provenance_mut((ordinal as usize) << 1 | 1)
}

#[inline]
pub(crate) fn is_simulated(context: CUcontext) -> bool {
    context.addr() & 1 == 1
}

/// Makes `context` current as far as routing goes.
#[inline]
pub(crate) fn bind(context: CUcontext) {
    CURRENT.set(is_simulated(context).then_some((context.addr() >> 1) as u32));
}

/// The way from an entry point to a simulated device.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    ordinal: u32,
    in_context: bool,
    on_failure: OnFailure,
}

/// What a call does on a device that has faulted, or that was told to fail this call.
#[derive(Clone, Copy)]
enum OnFailure {
    Refuse,
    ActAndReport,
    Ignore,
}

/// The route of a call that names its device.
#[inline]
pub(crate) fn on_device(ordinal: c_int) -> Option<Route> {
    let ordinal = u32::try_from(ordinal).ok().filter(|&ordinal| ordinal >= FIRST_ORDINAL)?;
    Some(Route { ordinal, in_context: false, on_failure: OnFailure::Refuse })
}

/// The route of a call that acts on the thread's current context.
#[inline]
pub(crate) fn current() -> Option<Route> {
    CURRENT.get().map(|ordinal| Route { ordinal, in_context: true, on_failure: OnFailure::Refuse })
}

/// Marks a call that gives a resource back. It does so even as it reports a failure, since a destructor can do no
/// better than to make the call: whatever is still alive afterwards is the caller's leak.
pub(crate) fn releasing(route: Route) -> Route {
    Route { on_failure: OnFailure::ActAndReport, ..route }
}

/// Marks a call that asks the driver and not the device.
pub(crate) fn infallible(route: Route) -> Route {
    Route { on_failure: OnFailure::Ignore, ..route }
}

impl Route {
    /// Out of line, so that the route to libcuda stays a few instructions long.
    #[inline(never)]
    pub(crate) fn call(self, simulate: impl FnOnce(&mut Device) -> Outcome) -> Outcome {
        let mut simulate = Some(simulate);
        self.call_erased(&mut |device| simulate.take().map_or(Ok(()), |simulate| simulate(device)))
    }

    fn call_erased(self, simulate: &mut dyn FnMut(&mut Device) -> Outcome) -> Outcome {
        let mut call = |device: &mut Device| match self.on_failure {
            OnFailure::Refuse => device.admit_call(self.in_context).and_then(|()| simulate(device)),
            OnFailure::ActAndReport => device.admit_call(self.in_context).and(simulate(device)),
            OnFailure::Ignore => simulate(device),
        };
        // A panic must not cross the C ABI, where it would abort the process.
        let outcome = with_device(self.ordinal, |device| {
            let panicked = || Code::LAUNCH_FAILED.because("the simulator panicked, which is a bug in it");
            catch_unwind(AssertUnwindSafe(|| call(device))).unwrap_or_else(|_| Err(device.fail(panicked())))
        });
        let gone = if self.in_context { Code::CONTEXT_IS_DESTROYED } else { Code::INVALID_DEVICE };
        outcome.unwrap_or_else(|| Err(gone.into()))
    }
}
