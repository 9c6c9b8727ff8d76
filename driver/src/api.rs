//! The entry points. cust reaches them through the linker; call them from here for what cust lacks.
//!
//! The signatures are those of `cuda.h`, with enums as plain numbers so that newer values can be passed.
//! [`take_failure`](crate::take_failure) has the details of any result but success.

use std::ffi::{c_char, c_int, c_uint, c_void};

use cust_raw::{
    CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY2D, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC,
    CUDA_TEXTURE_DESC, CUarray, CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUgraph, CUgraphExec, CUhostFn,
    CUmipmappedArray, CUmodule, CUoccupancyB2DSize, CUstream, CUsurfObject, CUtexObject,
};

use crate::code::Code;
use crate::entry_point::{entry_point, routed};
#[doc(hidden)]
pub use crate::gpu_only::{cuLibraryGetModule, cuLibraryLoadData, cuLibraryUnload, cuThreadExchangeStreamCaptureMode};
use crate::libcuda::{self, forward};
use crate::simulated::route::{self, current, on_device, releasing};
use crate::simulated::{
    attributes, capture, context, copy, event, function, launch, memory, module, occupancy, stream, strided,
    tensor_map, texture,
};

/// `CUlaunchConfig`, which is newer than cust.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LaunchConfig {
    /// In blocks.
    pub grid: [c_uint; 3],
    /// In threads.
    pub block: [c_uint; 3],
    /// Bytes of dynamic shared memory.
    pub shared: c_uint,
    /// The stream to queue on.
    pub stream: CUstream,
    /// The first of the attributes.
    pub attributes: *const LaunchAttribute,
    /// How many there are.
    pub count: c_uint,
}

/// `CUlaunchAttribute`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub(crate) id: c_uint,
    padding: c_uint,
    pub(crate) value: [c_uint; 16],
}

impl LaunchAttribute {
    /// `CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION`.
    pub const CLUSTER: c_uint = 4;
    /// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`.
    pub const EARLY_START: c_uint = 6;

    /// The attribute whose value starts with these words.
    pub fn new(id: c_uint, words: [c_uint; 3]) -> Self {
        Self { id, padding: 0, value: std::array::from_fn(|index| words.get(index).copied().unwrap_or(0)) }
    }
}

entry_point! { cuInit(flags: c_uint) { forward!(cuInit(flags: c_uint)) } }
entry_point! { cuDeviceGetCount(count: *mut c_int) { forward!(cuDeviceGetCount(count: *mut c_int)) } }

entry_point! {
    cuGetErrorString(code: c_uint, text: *mut *const c_char) {
        let description = libcuda::describe(Code(code)).map(|(_, description)| description.as_ptr());
        text.write(description.unwrap_or(std::ptr::null()));
        description.map(drop).ok_or(Code::INVALID_VALUE.into())
    }
}

entry_point! {
    cuCtxSetCurrent(context: CUcontext) {
        route::bind(context);
        if route::is_simulated(context) || (context.is_null() && !libcuda::is_loaded()) {
            Ok(())
        } else {
            forward!(cuCtxSetCurrent(context: CUcontext))
        }
    }
}

routed! {
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int) => on_device(ordinal), attributes::get;
    cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice) => on_device(device), attributes::name;
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) => on_device(device), attributes::total_memory;
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice)
        => on_device(device), attributes::attribute;

    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) => on_device(device), context::retain;
    cuDevicePrimaryCtxRelease_v2(device: CUdevice) => on_device(device).map(releasing), context::release;
    cuDevicePrimaryCtxSetFlags_v2(device: CUdevice, flags: c_uint) => on_device(device), context::set_flags;
    cuCtxGetCurrent(context: *mut CUcontext) => current().map(route::infallible), context::get_current;
    cuCtxGetDevice(device: *mut CUdevice) => current(), context::get_device;
    cuCtxGetLimit(value: *mut usize, limit: c_uint) => current(), context::get_limit;
    cuCtxSetLimit(limit: c_uint, value: usize) => current(), context::set_limit;
    cuCtxSynchronize() => current(), context::synchronize;
    cuDriverGetVersion(version: *mut c_int) => current().map(route::infallible), context::driver_version;

    cuModuleLoadData(module: *mut CUmodule, image: *const c_void) => current(), module::load;
    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, count: c_uint, options: *mut c_uint, values: *mut *mut c_void,
    ) => current(), module::load_with_options;
    cuModuleUnload(module: CUmodule) => current().map(releasing), module::unload;
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char)
        => current(), module::get_function;
    cuModuleGetGlobal_v2(address: *mut CUdeviceptr, bytes: *mut usize, module: CUmodule, name: *const c_char)
        => current(), module::get_global;

    cuFuncGetAttribute(value: *mut c_int, attribute: c_uint, function: CUfunction)
        => current(), function::get_attribute;
    cuFuncSetAttribute(function: CUfunction, attribute: c_uint, value: c_int) => current(), function::set_attribute;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: CUfunction, threads: c_int, shared: usize,
    ) => current(), occupancy::max_active_blocks;
    cuOccupancyMaxPotentialBlockSize(
        blocks: *mut c_int, threads: *mut c_int, function: CUfunction, shared_for: CUoccupancyB2DSize, shared: usize,
        limit: c_int,
    ) => current(), occupancy::best_block_size;
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared: c_uint, stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void,
    ) => current(), launch::kernel;
    cuLaunchKernelEx(
        config: *const LaunchConfig, function: CUfunction, parameters: *mut *mut c_void, extra: *mut *mut c_void,
    ) => current(), launch::configured;
    cuLaunchHostFunc(stream: CUstream, function: CUhostFn, data: *mut c_void) => current(), launch::host_function;

    cuMemGetInfo_v2(free: *mut usize, total: *mut usize) => current(), memory::info;
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize) => current(), memory::allocate;
    cuMemAllocPitch_v2(address: *mut CUdeviceptr, pitch: *mut usize, width: usize, height: usize, element: c_uint)
        => current(), memory::allocate_pitched;
    cuMemAllocAsync(address: *mut CUdeviceptr, bytes: usize, stream: CUstream) => current(), memory::allocate_async;
    cuMemFree_v2(address: CUdeviceptr) => current().map(releasing), memory::free;
    cuMemFreeAsync(address: CUdeviceptr, stream: CUstream) => current().map(releasing), memory::free_async;
    cuMemAllocHost_v2(pointer: *mut *mut c_void, bytes: usize) => current(), memory::allocate_pinned;
    cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint)
        => current(), memory::allocate_pinned_with_flags;
    cuMemFreeHost(pointer: *mut c_void) => current().map(releasing), memory::free_pinned;

    cuMemcpyHtoD_v2(to: CUdeviceptr, from: *const c_void, bytes: usize) => current(), copy::upload;
    cuMemcpyDtoH_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize) => current(), copy::download;
    cuMemcpyDtoD_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize) => current(), copy::within;
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream)
        => current(), copy::upload_async;
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream)
        => current(), copy::download_async;
    cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream)
        => current(), copy::within_async;
    cuMemcpy2D_v2(copy: *const CUDA_MEMCPY2D) => current(), strided::copy_2d;
    cuMemcpy3D_v2(copy: *const CUDA_MEMCPY3D) => current(), strided::copy_3d;
    cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream) => current(), strided::copy_2d_async;
    cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream) => current(), strided::copy_3d_async;
    cuMemsetD8_v2(to: CUdeviceptr, value: u8, count: usize) => current(), memory::fill;
    cuMemsetD16_v2(to: CUdeviceptr, value: u16, count: usize) => current(), memory::fill;
    cuMemsetD32_v2(to: CUdeviceptr, value: u32, count: usize) => current(), memory::fill;
    cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize, stream: CUstream) => current(), memory::fill_async;
    cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize, stream: CUstream) => current(), memory::fill_async;
    cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize, stream: CUstream) => current(), memory::fill_async;

    cuArray3DCreate_v2(array: *mut CUarray, descriptor: *const CUDA_ARRAY3D_DESCRIPTOR)
        => current(), texture::create_array;
    cuArrayDestroy(array: CUarray) => current().map(releasing), texture::destroy_array;
    cuTexObjectCreate(
        texture: *mut CUtexObject, resource: *const CUDA_RESOURCE_DESC, sampling: *const CUDA_TEXTURE_DESC,
        view: *const CUDA_RESOURCE_VIEW_DESC,
    ) => current(), texture::create;
    cuTexObjectDestroy(texture: CUtexObject) => current().map(releasing), texture::destroy;
    cuMipmappedArrayCreate(mipmap: *mut CUmipmappedArray, descriptor: *const CUDA_ARRAY3D_DESCRIPTOR, levels: c_uint)
        => current(), texture::create_mipmap;
    cuMipmappedArrayGetLevel(array: *mut CUarray, mipmap: CUmipmappedArray, level: c_uint)
        => current(), texture::mipmap_level;
    cuMipmappedArrayDestroy(mipmap: CUmipmappedArray) => current().map(releasing), texture::destroy_mipmap;
    cuSurfObjectCreate(surface: *mut CUsurfObject, resource: *const CUDA_RESOURCE_DESC)
        => current(), texture::create_surface;
    cuSurfObjectDestroy(surface: CUsurfObject) => current().map(releasing), texture::destroy;
    cuTensorMapEncodeTiled(
        map: *mut c_void, element: c_uint, rank: u32, address: *mut c_void, sizes: *const u64, strides: *const u64,
        box_sizes: *const u32, element_strides: *const u32, interleave: c_uint, swizzle: c_uint, promotion: c_uint,
        fill: c_uint,
    ) => current(), tensor_map::encode_tiled;

    cuStreamCreate(stream: *mut CUstream, flags: c_uint) => current(), stream::create;
    cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int)
        => current(), stream::create_with_priority;
    cuStreamDestroy_v2(stream: CUstream) => current().map(releasing), stream::destroy;
    cuStreamGetFlags(stream: CUstream, flags: *mut c_uint) => current(), stream::get_flags;
    cuStreamGetCtx(stream: CUstream, context: *mut CUcontext) => current(), stream::get_context;
    cuStreamQuery(stream: CUstream) => current(), stream::query;
    cuStreamSynchronize(stream: CUstream) => current(), stream::synchronize;
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) => current(), event::wait;

    cuEventCreate(event: *mut CUevent, flags: c_uint) => current(), event::create;
    cuEventDestroy_v2(event: CUevent) => current().map(releasing), event::destroy;
    cuEventRecord(event: CUevent, stream: CUstream) => current(), event::record;
    cuEventQuery(event: CUevent) => current(), event::query;
    cuEventSynchronize(event: CUevent) => current(), event::synchronize;
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) => current(), event::elapsed_time;

    cuStreamBeginCapture_v2(stream: CUstream, mode: c_uint) => current(), capture::begin;
    cuStreamIsCapturing(stream: CUstream, status: *mut c_uint) => current(), capture::status;
    cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph) => current().map(releasing), capture::end;
    cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64)
        => current(), capture::instantiate;
    cuGraphLaunch(executable: CUgraphExec, stream: CUstream) => current(), capture::launch;
    cuGraphDestroy(graph: CUgraph) => current().map(releasing), capture::destroy_graph;
    cuGraphExecDestroy(executable: CUgraphExec) => current().map(releasing), capture::destroy_executable;
}
