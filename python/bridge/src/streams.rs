//! The process's devices and streams. Each is opened when it is first needed, and kept.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use warpsmith::array::guest;
use warpsmith::{Device, Result, Stream};

use crate::failure::Outcome;

/// The handle that means another stream on each thread.
const PER_THREAD: usize = 2;
/// A program that makes a stream for each task would otherwise never be rid of them.
const MOST_KEPT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Simulator,
    Own { gpu: u32 },
    Borrowed { gpu: u32, handle: usize, thread: Option<ThreadId> },
}

/// A stream, and what keeps a borrowed one alive.
type Entry = (Stream, Option<Py<PyAny>>);

static STREAMS: LazyLock<Mutex<HashMap<Key, Entry>>> = LazyLock::new(Mutex::default);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Key {
    pub fn borrowed(gpu: u32, handle: usize) -> Self {
        Self::Borrowed { gpu, handle, thread: (handle == PER_THREAD).then(|| thread::current().id()) }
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
    pub unsafe fn stream(self, py: Python<'_>, keeper: Option<Py<PyAny>>) -> Result<Stream> {
        if let Some((stream, _)) = lock(&STREAMS).get(&self) {
            return Ok(stream.clone());
        }
        py.detach(|| {
            let mut streams = lock(&STREAMS);
            let is_full = streams.len() > MOST_KEPT;
            let evicted: Vec<_> =
                streams.extract_if(|key, _| is_full && matches!(key, Self::Borrowed { .. })).collect();
            // SAFETY: as the caller promises.
            let stream = unsafe { self.open(&mut streams, keeper) };
            // Dropping a stream may need the GIL, whose holder may be waiting for the lock.
            drop((streams, evicted));
            stream
        })
    }

    unsafe fn open(self, streams: &mut HashMap<Key, Entry>, keeper: Option<Py<PyAny>>) -> Result<Stream> {
        if let Some((stream, _)) = streams.get(&self) {
            return Ok(stream.clone());
        }
        let stream = match self {
            Self::Simulator => Device::simulated()?.stream()?,
            Self::Own { gpu } => Device::open(gpu)?.stream()?,
            // SAFETY: the entry holds the keeper for as long as the stream.
            Self::Borrowed { gpu, handle, .. } => unsafe {
                Self::Own { gpu }
                    .open(streams, None)?
                    .device()
                    .borrow_stream(std::ptr::with_exposed_provenance_mut(handle))?
            },
        };
        streams.insert(self, (stream.clone(), keeper));
        Ok(stream)
    }

    /// After a fault. A simulated device can be replaced, which a GPU cannot.
    pub fn forget(self) {
        let faulted = (self == Self::Simulator).then(|| lock(&STREAMS).remove(&self));
        drop(faulted);
    }
}

/// Holds the later work of `follower` until the present work of `leader` is done.
pub fn order(leader: &Stream, follower: &Stream) -> Result<()> {
    if guest::handle(leader) == guest::handle(follower) { Ok(()) } else { follower.wait(&leader.record()?) }
}
