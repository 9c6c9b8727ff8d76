//! The process's devices and streams. Each is opened when it is first needed, and kept.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use warpsmith::array::guest;
use warpsmith::{Device, Result, Stream};

use crate::failure::Outcome;
use crate::memory;

/// The handle that means another stream on each thread.
const PER_THREAD: usize = 2;
/// A program that makes a stream for each task would otherwise never be rid of them.
const MOST_KEPT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Simulator,
    Own { gpu: u32 },
    Borrowed { gpu: u32, handle: usize, thread: Option<usize> },
}

/// A stream on which calls work.
pub struct Home {
    pub stream: Stream,
    pub key: Key,
    /// What keeps a borrowed one alive.
    _keeper: Option<Py<PyAny>>,
}

type Homes = BTreeMap<Key, Arc<Home>>;

static HOMES: Mutex<Homes> = Mutex::new(BTreeMap::new());
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREAD: usize = THREADS.fetch_add(1, Relaxed);
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Key {
    pub fn borrowed(gpu: u32, handle: usize) -> Self {
        Self::Borrowed { gpu, handle, thread: (handle == PER_THREAD).then(|| THREAD.with(Clone::clone)) }
    }

    /// Where arrays on the host go.
    pub fn for_the_host(py: Python<'_>) -> Outcome<Self> {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        if py.detach(Device::count)? > 0 {
            return Ok(Self::Own { gpu: 0 });
        }
        if !HAS_WARNED.swap(true, Relaxed) {
            let message = c"there is no NVIDIA GPU here, so Warpsmith's kernels run on its simulator, which is slow";
            PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), message, 1)?;
        }
        Ok(Self::Simulator)
    }

    /// # Safety
    /// A borrowed stream must live as long as `keeper` does, or with none as long as the process.
    pub unsafe fn open(self, py: Python<'_>, keeper: Option<Py<PyAny>>) -> Result<Arc<Home>> {
        if let Some(home) = lock(&HOMES).get(&self) {
            return Ok(home.clone());
        }
        py.detach(|| {
            let mut homes = lock(&HOMES);
            let is_full = homes.len() > MOST_KEPT;
            let evicted: Vec<_> =
                homes.extract_if(.., |key, _| is_full && matches!(key, Self::Borrowed { .. })).collect();
            // SAFETY: as the caller promises.
            let home = unsafe { self.add_to(&mut homes, keeper) };
            // Dropping a stream may need the GIL, whose holder may be waiting for the lock.
            drop((homes, evicted));
            home
        })
    }

    unsafe fn add_to(self, homes: &mut Homes, keeper: Option<Py<PyAny>>) -> Result<Arc<Home>> {
        if let Some(home) = homes.get(&self) {
            return Ok(home.clone());
        }
        let stream = match self {
            Self::Simulator => Device::simulated()?.stream()?,
            Self::Own { gpu } => Device::open(gpu)?.stream()?,
            // SAFETY: the home holds the keeper for as long as the stream.
            Self::Borrowed { gpu, handle, .. } => unsafe {
                let handle = std::ptr::with_exposed_provenance_mut(handle);
                Self::Own { gpu }.add_to(homes, None)?.stream.device().borrow_stream(handle)?
            },
        };
        // SAFETY: a framework gives aligned memory that its current stream may use, and reuses it in that stream's order.
        // That of one with no current stream is held until the work is done.
        let stream = unsafe { guest::with_allocator(&stream, memory::allocate) };
        Ok(homes.entry(self).or_insert(Arc::new(Home { stream, key: self, _keeper: keeper })).clone())
    }

    /// After a fault. A simulated device can be replaced, which a GPU cannot.
    pub fn forget(self) {
        let faulted = (self == Self::Simulator).then(|| lock(&HOMES).remove(&self));
        drop(faulted);
    }
}

/// Holds the later work of `follower` until the present work of `leader` is done.
pub fn order(leader: &Stream, follower: &Stream) -> Result<()> {
    if guest::handle(leader) == guest::handle(follower) { Ok(()) } else { follower.wait(&leader.record()?) }
}
