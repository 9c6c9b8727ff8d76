//! Asking a framework about its arrays, through `frameworks.py` and DLPack.

use std::ffi::{CStr, CString};
use std::sync::Mutex;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDeviceType};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::{AllocationDeleter, TensorRef};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};
use smallvec::SmallVec;
use warpsmith::array::{Any, Array, ArrayView, MAX_AXES, guest};
use warpsmith::op::{DType, Kind};
use warpsmith::{Error, Stream};

use crate::failure::{Failure, Outcome};
use crate::private::{Module, Object};
use crate::streams::lock;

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
    /// DLPack's table of C functions, which spares a call its capsules.
    exchange: Option<ExchangeApi>,
}

// SAFETY: DLPack's table never changes, and lasts as long as the process.
unsafe impl Send for Framework {}
// SAFETY: as above.
unsafe impl Sync for Framework {}

/// Where an array's elements are, on a GPU.
#[derive(PartialEq)]
pub struct Place {
    pub address: u64,
    pub dtype: DType,
    pub shape: SmallVec<[usize; MAX_AXES]>,
    pub strides: SmallVec<[isize; MAX_AXES]>,
}

impl Framework {
    pub fn of(array: &Object<'_>) -> PyResult<&'static Self> {
        static KNOWN: Mutex<Vec<&Framework>> = Mutex::new(Vec::new());
        if let Some(known) = lock(&KNOWN).iter().find(|known| known.class.as_ptr() == array.get_type_ptr().cast()) {
            return Ok(known);
        }
        let methods = helpers(array.py()).call_method1("framework", (array,))?.unbind();
        let exchange = ExchangeApi::from_object(array.as_borrowed())?;
        let new = Box::leak(Box::new(Self { class: array.get_type().unbind(), methods, exchange }));
        lock(&KNOWN).push(new);
        Ok(new)
    }

    /// Checks that `array` may be used so. Gives its GPU, or `None` for the host, and the current stream if that came free.
    pub fn locate(&self, array: &Object<'_>, is_output: bool) -> PyResult<(Option<u32>, Option<usize>)> {
        let (py, methods) = (array.py(), self.methods.bind(array.py()));
        methods.call_method1(intern!(py, "check"), (array, is_output))?;
        let quick = self.exchange.as_ref().and_then(|exchange| {
            exchange.with_tensor_view_no_sync(array.as_borrowed(), |tensor, stream| (tensor.device, stream.addr())).ok()
        });
        match quick.filter(|(device, _)| device.device_type == DLDeviceType::CUDA) {
            Some((device, stream)) => Ok((Some(device.device_id.cast_unsigned()), Some(stream))),
            None => Ok((methods.call_method1(intern!(py, "gpu"), (array,))?.extract()?, None)),
        }
    }

    /// The handle of its current stream, and what keeps that alive.
    pub fn stream(&self, py: Python<'_>, gpu: u32) -> PyResult<Option<(usize, Py<PyAny>)>> {
        self.methods.bind(py).call_method1(intern!(py, "stream"), (gpu,))?.extract()
    }

    /// Of an array on a GPU. A framework with no current stream has `stream` wait until the array is ready.
    pub fn place(&self, array: &Object<'_>, stream: &Stream) -> Outcome<(Place, Option<AllocationDeleter>)> {
        let unreadable = |error| Failure::from(PyBufferError::new_err(format!("{error}")));
        if let Some(exchange) = &self.exchange {
            // SAFETY: the framework keeps the description readable during the closure.
            let read = |tensor: &_, _| Place::of(unsafe { TensorRef::from_raw(tensor) }.map_err(unreadable)?);
            return Ok((exchange.with_tensor_view_no_sync(array.as_borrowed(), read)??, None));
        }
        let capsule = self.methods.bind(array.py()).call_method1("capsule", (array, guest::handle(stream)))?;
        let tensor = dlpark::python::from_dlpack(capsule.as_borrowed(), None, None)?;
        Ok((Place::of(tensor.validate().map_err(unreadable)?)?, Some(tensor.into_deleter())))
    }

    pub fn empty<'py>(&self, like: &Object<'py>, dtype: &str, shape: &[usize]) -> PyResult<Object<'py>> {
        let py = like.py();
        self.methods.bind(py).call_method1(intern!(py, "empty"), (like, dtype, PyTuple::new(py, shape)?))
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

impl Place {
    fn of(tensor: TensorRef<'_>) -> Outcome<Self> {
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
        let strides = tensor.strides_or_compact().map_err(|error| PyBufferError::new_err(error.to_string()))?;
        Ok(Self {
            address: (tensor.data_ptr().addr() as u64).wrapping_add(tensor.byte_offset()),
            dtype: DType::all().find(is_it).ok_or_else(unknown)?,
            shape: tensor.shape().iter().map(|&size| size as usize).collect(),
            strides: strides.iter().map(|&stride| stride as isize).collect(),
        })
    }
}
