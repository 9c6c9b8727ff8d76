//! The rest of the entry points that cust can call, so that any program that uses cust links, and those for libraries.
//!
//! On a GPU they work as ever. A simulated device answers `CUDA_ERROR_NOT_SUPPORTED`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use cust_raw::{
    CUDA_ARRAY3D_DESCRIPTOR, CUDA_EXTERNAL_MEMORY_BUFFER_DESC, CUDA_EXTERNAL_MEMORY_HANDLE_DESC, CUarray, CUcontext,
    CUdevice, CUdeviceptr, CUexternalMemory, CUfunction, CUlinkState, CUmodule, CUstream,
};

use crate::code::Code;
use crate::entry_point::entry_point;
use crate::libcuda::forward;
use crate::simulated::route::{current, is_simulated, on_device};

/// Defines entry points from lines of the form `signature;`, or `signature => also simulated if;` for a call that
/// names a device or a context besides the current one.
macro_rules! gpu_only {
    ($($name:ident($($argument:ident: $type:ty),* $(,)?) $(=> $names_simulated:expr)?;)*) => {$(
        entry_point! {
            $name($($argument: $type),*) {
                if current().is_some() $(|| $names_simulated)? {
                    Err(Code::NOT_SUPPORTED.because("the simulator does not model this call"))
                } else {
                    forward!($name($($argument: $type),*))
                }
            }
        }
    )*};
}

gpu_only! {
    cuDevicePrimaryCtxReset_v2(device: CUdevice) => on_device(device).is_some();
    cuCtxCreate_v2(context: *mut CUcontext, flags: c_uint, device: CUdevice) => on_device(device).is_some();
    cuCtxDestroy_v2(context: CUcontext) => is_simulated(context);
    cuCtxPushCurrent_v2(context: CUcontext) => is_simulated(context);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuCtxGetApiVersion(context: CUcontext, version: *mut c_uint) => is_simulated(context);
    cuCtxGetFlags(flags: *mut c_uint);
    cuCtxGetCacheConfig(config: *mut c_uint);
    cuCtxSetCacheConfig(config: c_uint);
    cuCtxGetSharedMemConfig(config: *mut c_uint);
    cuCtxSetSharedMemConfig(config: c_uint);
    cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int);
    cuStreamGetPriority(stream: CUstream, priority: *mut c_int);

    cuLibraryLoadData(
        library: *mut *mut c_void, code: *const c_void, jit_options: *mut c_uint, jit_values: *mut *mut c_void,
        jit_count: c_uint, options: *mut c_uint, values: *mut *mut c_void, count: c_uint,
    );
    cuLibraryGetModule(module: *mut CUmodule, library: *mut c_void);
    cuLibraryUnload(library: *mut c_void);
    cuModuleLoad(module: *mut CUmodule, path: *const c_char);
    cuLinkCreate_v2(count: c_uint, options: *mut c_uint, values: *mut *mut c_void, state: *mut CUlinkState);
    cuLinkAddData_v2(
        state: CUlinkState, kind: c_uint, data: *mut c_void, bytes: usize, name: *const c_char, count: c_uint,
        options: *mut c_uint, values: *mut *mut c_void,
    );
    cuLinkComplete(state: CUlinkState, cubin: *mut *mut c_void, bytes: *mut usize);
    cuLinkDestroy(state: CUlinkState);
    cuThreadExchangeStreamCaptureMode(mode: *mut c_uint);
    cuFuncSetCacheConfig(function: CUfunction, config: c_uint);
    cuFuncSetSharedMemConfig(function: CUfunction, config: c_uint);
    cuOccupancyAvailableDynamicSMemPerBlock(bytes: *mut usize, function: CUfunction, blocks: c_int, threads: c_int);

    cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint);
    cuMemAdvise(address: CUdeviceptr, bytes: usize, advice: c_uint, device: CUdevice);
    cuMemPrefetchAsync(address: CUdeviceptr, bytes: usize, device: CUdevice, stream: CUstream);
    cuArray3DGetDescriptor_v2(descriptor: *mut CUDA_ARRAY3D_DESCRIPTOR, array: CUarray);
    cuMemcpyHtoA_v2(to: CUarray, offset: usize, from: *const c_void, bytes: usize);
    cuMemcpyAtoH_v2(to: *mut c_void, from: CUarray, offset: usize, bytes: usize);
    cuImportExternalMemory(memory: *mut CUexternalMemory, handle: *const CUDA_EXTERNAL_MEMORY_HANDLE_DESC);
    cuExternalMemoryGetMappedBuffer(
        address: *mut CUdeviceptr, memory: CUexternalMemory, buffer: *const CUDA_EXTERNAL_MEMORY_BUFFER_DESC,
    );
    cuDestroyExternalMemory(memory: CUexternalMemory);
}
