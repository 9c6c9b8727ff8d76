//! Asking a framework about its arrays, through `frameworks.py` and DLPack.

use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};

use dlpark::ffi::{DLDataType, DLDataTypeCode};
use dlpark::{AllocationDeleter, TensorRef};
use pyo3::buffer::PyBuffer;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};
use warpsmith::array::{Any, Array, ArrayView, guest};
use warpsmith::op::{DType, Kind};
use warpsmith::{Error, Stream};

use crate::failure::{Failure, Outcome};
use crate::private::{Module, Object};
use crate::quick::{self, Quick};
use crate::streams::{Home, Key, lock};

static HELPERS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();

/// Runs Python source as a module of its own, under the name of the wheel's.
pub fn embed<'py>(parent: &Module<'py>, name: &str, source: &CStr) -> PyResult<Module<'py>> {
    let name = CString::new(format!("{}._{name}", parent.name()?))?;
    PyModule::from_code(parent.py(), source, &name, &name)
}

pub fn load(parent: &Module<'_>) -> PyResult<()> {
    let source = pyo3::ffi::c_str!(include_str!("frameworks.py"));
    HELPERS.get_or_try_init(parent.py(), || embed(parent, "frameworks", source).map(Bound::unbind)).map(drop)
}

pub fn helpers(py: Python<'_>) -> &Module<'_> {
    HELPERS.get(py).expect("the module loaded them").bind(py)
}

/// How one class of array is handled.
pub struct Framework {
    class: Py<PyType>,
    /// Its object from `frameworks.py`.
    pub methods: Py<PyAny>,
    quick: Option<Quick>,
}

impl Framework {
    pub fn of(array: &Object<'_>) -> PyResult<&'static Self> {
        static KNOWN: Mutex<Vec<&Framework>> = Mutex::new(Vec::new());
        if let Some(known) = lock(&KNOWN).iter().find(|known| known.handles(array)) {
            return Ok(known);
        }
        let methods = helpers(array.py()).call_method1("framework", (array,))?;
        let new = Self { class: array.get_type().unbind(), quick: Quick::of(&methods), methods: methods.unbind() };
        let new = Box::leak(Box::new(new));
        lock(&KNOWN).push(new);
        Ok(new)
    }

    pub fn handles(&self, array: &Object<'_>) -> bool {
        self.class.as_ptr() == array.get_type_ptr().cast()
    }

    /// Checks that `array` may be used so, and gives its GPU, or `None` if it is on the host.
    pub fn locate(&self, array: &Object<'_>, is_output: bool) -> PyResult<Option<u32>> {
        let quick =
            self.quick.as_ref().and_then(|it| it.describe(array, |it| (it.device().device_id, quick::is_plain(it))));
        let (py, methods) = (array.py(), self.methods.bind(array.py()));
        if is_output || quick.is_none_or(|(_, is_plain)| !is_plain) || quick::requires_gradient(array)? {
            methods.call_method1(intern!(py, "check"), (array, is_output))?;
        }
        match quick {
            Some((gpu, _)) => Ok(Some(gpu.cast_unsigned())),
            None => methods.call_method1(intern!(py, "gpu"), (array,))?.extract(),
        }
    }

    /// Its current stream, if it has such a thing.
    pub fn current(&self, py: Python<'_>, gpu: u32) -> Outcome<Option<Arc<Home>>> {
        let found = match self.quick.as_ref().and_then(|quick| quick.stream(py, gpu)) {
            Some(handle) => Some((handle, None)),
            None => self.methods.bind(py).call_method1("stream", (gpu,))?.extract()?,
        };
        // SAFETY: the keeper is the framework's own for that stream.
        Ok(found.map(|(handle, keeper)| unsafe { Key::borrowed(gpu, handle).open(py, keeper) }).transpose()?)
    }

    /// Shows `read` an array on a GPU, and gives DLPack's hold on it if there is one. A framework with no current stream has
    /// `stream` wait until the array is ready.
    pub fn describe<R>(
        &self,
        array: &Object<'_>,
        stream: &Stream,
        mut read: impl FnMut(&TensorRef<'_>) -> Outcome<R>,
    ) -> Outcome<(R, Option<AllocationDeleter>)> {
        if let Some(found) = self.quick.as_ref().and_then(|quick| quick.describe(array, &mut read)) {
            return Ok((found?, None));
        }
        let capsule = self.methods.bind(array.py()).call_method1("capsule", (array, guest::handle(stream)))?;
        let tensor = dlpark::python::from_dlpack(capsule.as_borrowed(), None, None)?;
        Ok((read(&tensor.validate()?)?, Some(tensor.into_deleter())))
    }

    /// A row-major array on the GPU of `like`, which must be the current one.
    pub fn empty<'py>(&self, like: &Object<'py>, dtype: &str, shape: &[usize]) -> PyResult<Object<'py>> {
        let py = like.py();
        match &self.quick {
            Some(quick) => quick.empty(py, dtype, shape),
            None => self.methods.bind(py).call_method1(intern!(py, "empty"), (like, dtype, PyTuple::new(py, shape)?)),
        }
    }

    /// A copy of an array on the host.
    pub fn upload(&self, array: &Object<'_>, stream: &Stream) -> Outcome<Array<Any>> {
        let packed = self.methods.bind(array.py()).call_method1("to_bytes", (array,))?;
        let (data, dtype, shape): (PyBuffer<u8>, String, Vec<usize>) = packed.extract()?;
        let dtype = dtype.parse().map_err(|error: Error| Failure::of_type(error.to_string()))?;
        assert!(data.is_c_contiguous());
        // SAFETY: the buffer is so many bytes, and is held. As with NumPy's own functions, a thread that writes it meanwhile
        // gets a mixture of values.
        let bytes = unsafe { std::slice::from_raw_parts(data.buf_ptr().cast(), data.len_bytes()) };
        Ok(array.py().detach(|| stream.array_from_bytes(dtype, bytes, &shape))?)
    }

    /// A copy on the host, of the same kind as `like`.
    pub fn download<'py>(&self, like: &Object<'py>, array: ArrayView<Any>, stream: &Stream) -> Outcome<Object<'py>> {
        let (py, len) = (like.py(), array.len() * array.dtype().bytes());
        let room = helpers(py).call_method1("room", (len,))?;
        let data = PyBuffer::<u8>::get(&room)?;
        // SAFETY: the buffer is so many bytes, and nothing else knows of it yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(data.buf_ptr().cast(), data.len_bytes()) };
        py.detach(|| array.download_bytes(stream, bytes))?;
        let arguments = (like, room, guest::numpy_name(array.dtype()), PyTuple::new(py, array.shape())?);
        Ok(self.methods.bind(py).call_method1("from_bytes", arguments)?)
    }
}

/// Of the element whose indices are all 0.
pub fn address(tensor: &TensorRef<'_>) -> u64 {
    (tensor.data_ptr().addr() as u64).wrapping_add(tensor.byte_offset())
}

pub fn dtype(tensor: &TensorRef<'_>) -> Outcome<DType> {
    let DLDataType { code, bits, lanes } = tensor.dtype();
    let is_it = |dtype: &DType| {
        let own = match dtype.kind() {
            _ if *dtype == DType::Bf16 => DLDataTypeCode::BFLOAT,
            Kind::Bool => DLDataTypeCode::BOOL,
            Kind::Signed => DLDataTypeCode::INT,
            Kind::Unsigned => DLDataTypeCode::UINT,
            _ => DLDataTypeCode::FLOAT,
        };
        (own, 8 * dtype.bytes(), 1) == (code, bits.into(), lanes)
    };
    let unknown = || Failure::of_type("its elements are not booleans, integers, or floats of 16 to 64 bits".into());
    DType::all().find(is_it).ok_or_else(unknown)
}
