//! Memory from a framework's allocator, and keeping it until the work on it is done.

use std::cell::Cell;

use dlpark::{AllocationDeleter, TensorRef};
use pyo3::prelude::*;
use smallvec::SmallVec;
use warpsmith::array::{Any, Array, MAX_AXES, Shape, guest};
use warpsmith::op::DType;
use warpsmith::{Error, Event, Result, Stream};

use crate::failure::{Failure, Outcome};
use crate::framework::{self, Framework, helpers};
use crate::private::Object;

/// Where the thread's present call gets its memory.
pub struct Source {
    /// The identity of the call's stream. A framework's current one belongs to a thread and a moment, so no other is served.
    pub stream: usize,
    pub gpu: u32,
    pub framework: &'static Framework,
    pub like: Py<PyAny>,
    /// Whether the framework reuses memory in the order of that stream.
    pub is_ordered: bool,
    /// What it raised, if it has refused.
    pub refusal: Option<PyErr>,
}

thread_local! {
    pub static SOURCE: Cell<Option<Source>> = const { Cell::new(None) };
}

/// A framework's array, as it was made.
struct Made {
    array: Py<PyAny>,
    address: u64,
    dtype: DType,
    shape: SmallVec<[usize; MAX_AXES]>,
    _hold: Option<Box<Hold>>,
}

pub fn allocate(stream: &Stream, dtype: &str, shape: &[usize]) -> Option<Result<(guest::Keeper, u64)>> {
    let mut source = SOURCE.take();
    let made = source.as_mut().filter(|source| source.stream == guest::identity(stream)).map(|source| {
        stream.device().make_current()?;
        Python::attach(|py| match source.make(py, stream, dtype, shape) {
            Ok(made) => {
                let address = made.address;
                Ok((made as _, address))
            }
            Err(Failure::Library(error)) => Err(error),
            Err(Failure::Python(error)) => {
                Err(Error::Unsupported(format!("the framework gives no memory: {}", source.refusal.insert(error))))
            }
        })
    });
    SOURCE.set(source);
    made
}

impl Source {
    fn make(&self, py: Python<'_>, stream: &Stream, name: &str, shape: &[usize]) -> Outcome<Box<Made>> {
        let array = self.framework.empty(self.like.bind(py), name, shape)?;
        let read = |tensor: &TensorRef<'_>| {
            let (address, dtype) = (framework::address(tensor), framework::dtype(tensor)?);
            let is_there =
                tensor.device().device_id.cast_unsigned() == self.gpu && address != 0 && tensor.is_compact()?;
            let is_alike = guest::numpy_name(dtype) == name
                && tensor.shape().iter().map(|&it| it as usize).eq(shape.iter().copied());
            let wrong = || Error::Unsupported(format!("the framework gives no memory for {} of {name}", Shape(shape)));
            Ok((is_alike && (is_there || shape.contains(&0))).then_some((address, dtype)).ok_or_else(wrong)?)
        };
        let ((address, dtype), hold) = self.framework.describe(&array, stream, read)?;
        let hold = hold.filter(|_| !self.is_ordered).map(|hold| Box::new(Hold::new(hold, stream)));
        Ok(Box::new(Made { array: array.unbind(), address, dtype, shape: SmallVec::from_slice(shape), _hold: hold }))
    }
}

/// The framework's array of which `array` is all.
pub fn whole<'py>(py: Python<'py>, array: &Array<Any>) -> Option<Object<'py>> {
    let made: &Made = guest::keeper(array).downcast_ref()?;
    let is_there = array.is_packed() && (array.is_empty() || guest::span(array).start == made.address);
    (is_there && (array.dtype(), array.shape()) == (made.dtype, &made.shape)).then(|| made.array.bind(py).clone())
}

/// DLPack's hold on memory. It lasts until the stream has done the work that was queued when this was dropped.
pub struct Hold(Option<AllocationDeleter>, Stream);

impl Hold {
    pub fn new(hold: AllocationDeleter, stream: &Stream) -> Self {
        Self(Some(hold), stream.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let hold = self.0.take();
        match self.1.record() {
            // If Python is ending and takes no more tasks, the release is dropped here, and waits.
            Ok(done) => {
                drop(Python::try_attach(|py| helpers(py).call_method1("later", (Release(done, hold),)).map(drop)))
            }
            // Inside a capture, the graph may read it for ever.
            Err(_) => std::mem::forget(hold),
        }
    }
}

/// Waits when Python's helper thread calls it, and lets go of the memory when that drops it.
#[pyclass(frozen)]
struct Release(Event, #[allow(dead_code, reason = "it is only dropped")] Option<AllocationDeleter>);

#[pymethods]
impl Release {
    fn __call__(&self, py: Python<'_>) {
        py.detach(|| self.wait());
    }

    fn wait(&self) {
        let _visit = guest::Visit::begin();
        // A stream that cannot be waited for has faulted, and runs nothing more.
        let _ = self.0.synchronize();
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        self.wait();
    }
}
