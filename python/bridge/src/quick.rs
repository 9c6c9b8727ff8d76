//! The way to PyTorch's tensors that runs no Python code, so that a small op costs the host about what PyTorch's own do.

use std::ptr::{NonNull, null_mut};

use dlpark::TensorRef;
use dlpark::ffi::{DLDeviceType, DLPACK_MAJOR_VERSION, DLPackExchangeAPI, DLTensor};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use warpsmith::array::guest;
use warpsmith::op::DType;

use crate::private::Object;

/// From a framework's `quick` in `frameworks.py`.
pub struct Quick {
    /// dlpark's wrapper of this table asks for the current stream with every tensor, which doubles the cost.
    table: NonNull<DLPackExchangeAPI>,
    empty: Py<PyAny>,
    types: Vec<(&'static str, Py<PyAny>)>,
}

// SAFETY: DLPack's table never changes, and lasts as long as the process.
unsafe impl Send for Quick {}
// SAFETY: as above.
unsafe impl Sync for Quick {}

impl Quick {
    /// `None` if the framework lacks any of it.
    pub fn of(methods: &Object<'_>) -> Option<Self> {
        let (table, empty, types): (Bound<PyCapsule>, _, Object) =
            methods.call_method0("quick").ok()?.extract().ok()?;
        let table = table.pointer_checked(Some(c"dlpack_exchange_api")).ok()?.cast::<DLPackExchangeAPI>();
        let types = DType::all().map(guest::numpy_name).map(|name| Some((name, types.get_item(name).ok()?.unbind())));
        // SAFETY: every version of the table begins with this header.
        let is_known = unsafe { table.cast::<dlpark::ffi::DLPackExchangeAPIHeader>().as_ref() }.version.major
            == DLPACK_MAJOR_VERSION;
        is_known.then_some(Self { table, empty, types: types.collect::<Option<_>>()? })
    }

    /// Shows `read` a tensor that is on a GPU. It must not run Python, which might change the tensor.
    pub fn describe<R>(&self, array: &Object<'_>, read: impl FnOnce(&TensorRef<'_>) -> R) -> Option<R> {
        let mut tensor = DLTensor::default();
        // SAFETY: the table is that of the array's class, and the GIL keeps what the description points to as it is.
        unsafe {
            if self.table.as_ref().dltensor_from_py_object_no_sync?(array.as_ptr().cast(), &mut tensor) != 0 {
                drop(PyErr::take(array.py()));
                return None;
            }
            (tensor.device.device_type == DLDeviceType::CUDA).then_some(())?;
            TensorRef::from_raw(&tensor).ok().as_ref().map(read)
        }
    }

    /// The handle of the current stream.
    pub fn stream(&self, py: Python<'_>, gpu: u32) -> Option<usize> {
        let mut stream = null_mut();
        // SAFETY: the result is writable.
        if unsafe { self.table.as_ref().current_work_stream?(DLDeviceType::CUDA, gpu.cast_signed(), &mut stream) } != 0
        {
            drop(PyErr::take(py));
            return None;
        }
        Some(stream.expose_provenance())
    }

    /// A row-major tensor on the current GPU.
    pub fn empty<'py>(&self, py: Python<'py>, dtype: &str, shape: &[usize]) -> PyResult<Object<'py>> {
        let (_, dtype) = self.types.iter().find(|(name, _)| *name == dtype).expect("it has every type");
        let strides = (0..shape.len()).map(|axis| shape[axis + 1..].iter().map(|&size| size.max(1)).product::<usize>());
        self.empty.bind(py).call1((PyTuple::new(py, shape)?, PyTuple::new(py, strides)?, dtype))
    }
}

/// Whether `check` has nothing to find in an input. A tensor is negated lazily only as a part of a complex one, with gaps.
pub fn is_plain(tensor: &TensorRef<'_>) -> bool {
    tensor.num_elements() > 1
        && tensor.strides().is_none_or(|strides| strides.iter().zip(tensor.shape()).any(|it| *it.0 == 1 && *it.1 > 1))
}

pub fn requires_gradient(array: &Object<'_>) -> PyResult<bool> {
    array.getattr(pyo3::intern!(array.py(), "requires_grad"))?.is_truthy()
}
