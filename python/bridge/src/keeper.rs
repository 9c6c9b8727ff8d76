//! Keeping a framework's array alive until the work on it is done.

use dlpark::AllocationDeleter;
use pyo3::prelude::*;
use warpsmith::{Event, Stream};

use crate::framework::{Place, helpers};

/// A framework's array. One whose framework frees memory in the order of our stream needs nothing but its reference.
pub struct Keeper {
    pub array: Py<PyAny>,
    pub place: Place,
    /// For any other, DLPack's hold on the memory, which must outlast this stream's work.
    pub hold: Option<(AllocationDeleter, Stream)>,
}

/// Waits when Python's helper thread calls it, and lets go of the memory when that drops it.
#[pyclass(frozen)]
struct Release {
    done: Event,
    _hold: AllocationDeleter,
}

#[pymethods]
impl Release {
    fn __call__(&self, py: Python<'_>) {
        // A stream that cannot be waited for has faulted, and runs nothing more.
        let _ = py.detach(|| self.done.synchronize());
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        let _ = self.done.synchronize();
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let Some((hold, stream)) = self.hold.take() else { return };
        match stream.record() {
            // If Python is ending and takes no more tasks, the drop waits here.
            Ok(done) => drop(Python::try_attach(|py| {
                helpers(py).call_method1("later", (Release { done, _hold: hold },)).map(drop)
            })),
            // Inside a capture, the graph may read it for ever.
            Err(_) => std::mem::forget(hold),
        }
    }
}
