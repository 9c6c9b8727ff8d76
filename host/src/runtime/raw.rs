//! The driver calls that cust lacks or gets wrong. Each needs its context to be current.

pub(super) mod code;
pub(super) mod graph;
pub(super) mod texture;

use super::{Dim3, Launch};
use cust::error::{CudaError, CudaResult};
use cust::sys::{CUcontext, CUevent, CUmodule, CUresult, CUstream};
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{null_mut, without_provenance_mut};
use warpsmith_driver::api;

pub(super) const MAX_SHARED_PER_BLOCK_OPTIN: u32 = 97;
pub(super) const MAX_BLOCKS_PER_MULTIPROCESSOR: u32 = 106;

/// Which error does not matter: `Context::call` asks the driver crate for the real one.
pub(super) fn check(result: CUresult) -> CudaResult<()> {
    if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(CudaError::UnknownError) }
}

/// The driver's handle inside one of cust's wrappers that keep it private.
///
/// # Safety
/// The wrapper's only field must be a `Handle`.
unsafe fn handle<Wrapper, Handle: Copy>(wrapper: &Wrapper) -> Handle {
    const { assert!(size_of::<Wrapper>() == size_of::<Handle>()) };
    // SAFETY: a field as large as its struct starts where the struct does.
    unsafe { std::mem::transmute_copy(wrapper) }
}

pub(super) fn driver_version() -> CudaResult<u32> {
    let mut version = 0;
    // SAFETY: `version` is writable.
    check(unsafe { api::cuDriverGetVersion(&mut version) }).map(|()| version.unsigned_abs())
}

/// An attribute newer than cust's list.
pub(super) fn device_attribute(device: cust::device::Device, attribute: u32) -> CudaResult<u32> {
    let mut value = 0;
    // SAFETY: `value` is writable.
    check(unsafe { api::cuDeviceGetAttribute(&mut value, attribute, device.as_raw()) }).map(|()| value.unsigned_abs())
}

/// What the JIT compiler says against `ptx`, which has just failed to load.
pub(super) fn compiler_log(ptx: &CStr) -> Option<String> {
    const ERROR_LOG_BUFFER: u32 = 5;
    const ERROR_LOG_BUFFER_SIZE: u32 = 6;
    let (mut log, mut module) = (vec![0u8; 1 << 14], null_mut());
    let mut options = [ERROR_LOG_BUFFER, ERROR_LOG_BUFFER_SIZE];
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), without_provenance_mut(log.len() - 1)];
    // SAFETY: the text ends in a NUL, and the log is as long as the option says.
    unsafe {
        if check(api::cuModuleLoadDataEx(
            &mut module,
            ptx.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        ))
        .is_ok()
        {
            api::cuModuleUnload(module);
        }
    }
    warpsmith_driver::take_failure();
    let log = CStr::from_bytes_until_nul(&log).ok()?.to_string_lossy();
    Some(log.trim().to_owned()).filter(|log| !log.is_empty())
}

/// The address and size of a module's static. cust's own look-up panics unless the caller knows the size.
pub(super) fn global(module: &cust::module::Module, name: &CStr) -> CudaResult<(u64, usize)> {
    let (mut address, mut bytes) = (0, 0);
    // SAFETY: cust's module is one handle, and both results are writable.
    check(unsafe {
        api::cuModuleGetGlobal_v2(&mut address, &mut bytes, handle::<_, CUmodule>(module), name.as_ptr())
    })?;
    Ok((address, bytes))
}

pub(super) fn allow_dynamic_shared(function: &cust::function::Function<'_>, bytes: usize) -> CudaResult<()> {
    const MAX_DYNAMIC_SHARED_SIZE: u32 = 8;
    let bytes = bytes.try_into().unwrap_or(i32::MAX);
    // SAFETY: the function is loaded.
    check(unsafe { api::cuFuncSetAttribute(function.to_raw(), MAX_DYNAMIC_SHARED_SIZE, bytes) })
}

/// A launch in clusters, or one that may start `early`.
///
/// # Safety
/// As for cust's `Stream::launch`.
pub(super) unsafe fn launch(
    stream: &cust::stream::Stream,
    function: &cust::function::Function<'_>,
    (extents, shape): ([Dim3; 2], Launch),
    early: bool,
    arguments: &[*mut c_void],
) -> CudaResult<()> {
    let attributes = [
        api::LaunchAttribute::new(api::LaunchAttribute::EARLY_START, [early.into(), 0, 0]),
        api::LaunchAttribute::new(api::LaunchAttribute::CLUSTER, [shape.cluster, 1, 1]),
    ];
    let [grid, block] = extents.map(|Dim3 { x, y, z }| [x, y, z]);
    let (shared, stream, count) = (shape.shared as u32, stream.as_inner(), 1 + u32::from(shape.cluster != 1));
    let config = api::LaunchConfig { grid, block, shared, stream, attributes: attributes.as_ptr(), count };
    // SAFETY: the config has as many attributes as it says, and the caller vouches for the rest.
    check(unsafe { api::cuLaunchKernelEx(&config, function.to_raw(), arguments.as_ptr().cast_mut(), null_mut()) })
}

/// A raw stream as cust's, which has no such constructor.
///
/// # Safety
/// `stream` must be alive whenever the result is used.
pub(super) unsafe fn wrap_stream(stream: CUstream) -> ManuallyDrop<cust::stream::Stream> {
    // SAFETY: cust's stream is one handle.
    ManuallyDrop::new(unsafe { std::mem::transmute::<CUstream, cust::stream::Stream>(stream) })
}

/// cust's own constructor drops this flag.
pub(super) fn non_blocking_stream() -> CudaResult<ManuallyDrop<cust::stream::Stream>> {
    const NON_BLOCKING: u32 = 1;
    let mut stream = null_mut();
    // SAFETY: `stream` is writable, and alive if the call succeeds.
    unsafe { check(api::cuStreamCreate(&mut stream, NON_BLOCKING)).map(|()| wrap_stream(stream)) }
}

/// # Safety
/// `stream` must be null or alive.
pub(super) unsafe fn context_of(stream: CUstream) -> CudaResult<CUcontext> {
    let mut context = null_mut();
    // SAFETY: as the caller promises, and `context` is writable.
    check(unsafe { api::cuStreamGetCtx(stream, &mut context) }).map(|()| context)
}

/// cust's own wait consumes the event.
pub(super) fn wait_event(stream: &cust::stream::Stream, event: &cust::event::Event) -> CudaResult<()> {
    // SAFETY: cust's event is one handle, and both are alive.
    check(unsafe { api::cuStreamWaitEvent(stream.as_inner(), handle::<_, CUevent>(event), 0) })
}

pub(super) fn is_capturing(stream: &cust::stream::Stream) -> CudaResult<bool> {
    let mut status = 0;
    // SAFETY: the stream is alive, and `status` is writable.
    check(unsafe { api::cuStreamIsCapturing(stream.as_inner(), &mut status) }).map(|()| status != 0)
}

/// A thread's current context and its mode of capture, which a drop puts back. Where the driver has not started, it has
/// neither.
#[derive(Debug)]
pub(super) struct ThreadState(Option<(CUcontext, u32)>);

impl ThreadState {
    pub(super) fn relax() -> Self {
        let (mut context, mut mode) = (null_mut(), graph::CAPTURE_RELAXED);
        // SAFETY: both results are writable.
        let taken = unsafe {
            check(api::cuCtxGetCurrent(&mut context))
                .and_then(|()| check(api::cuThreadExchangeStreamCaptureMode(&mut mode)))
        };
        Self(taken.map_err(|_| warpsmith_driver::take_failure()).ok().map(|()| (context, mode)))
    }
}

impl Drop for ThreadState {
    fn drop(&mut self) {
        if let Some((context, mode)) = &mut self.0 {
            // SAFETY: the context is null or was current on this thread, and the mode is writable.
            unsafe { (api::cuCtxSetCurrent(*context), api::cuThreadExchangeStreamCaptureMode(mode)) };
        }
    }
}
