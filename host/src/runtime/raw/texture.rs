//! Texture objects and CUDA arrays. cust keeps the first private, and gives `f32` arrays the format of halves.

use super::check;
use crate::runtime::{Address, Filter, Sampling};
use cust::error::CudaResult;
use cust::sys::{self, CUaddress_mode, CUarray_format, CUfilter_mode, CUmemorytype, CUresourcetype};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};
use warpsmith_driver::api;

const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
/// Without this, the hardware blends two levels only near the middle between them.
const EVEN_LEVEL_BLEND: u32 = 0x20;
const SURFACE: u32 = 2;

/// A channel's format, and the number of channels.
type Format = (CUarray_format, u32);

/// Where a texture's texels lie.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Storage {
    Pitched { address: u64, pitch: usize },
    Array { handle: usize },
    Levels { handle: usize, count: u32 },
}

/// Whether fetches give integers. Narrower ones are read as normalised floats.
pub(crate) fn reads_integers(format: CUarray_format) -> bool {
    matches!(format, CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32 | CUarray_format::CU_AD_FORMAT_SIGNED_INT32)
}

/// Memory in the texture units' own layout.
pub(crate) struct Array(usize);

impl Array {
    /// An axis that the array lacks has size 0.
    pub(crate) fn new(format: Format, size: [usize; 3]) -> CudaResult<Self> {
        let descriptor = describe_array(format, size, 0);
        let mut array = null_mut();
        // SAFETY: both point to live values.
        check(unsafe { api::cuArray3DCreate_v2(&mut array, &descriptor) }).map(|()| Self(array.expose_provenance()))
    }

    pub(crate) fn storage(&self) -> Storage {
        Storage::Array { handle: self.0 }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { api::cuArrayDestroy(with_exposed_provenance_mut(self.0)) };
    }
}

fn describe_array(
    (format, channels): Format,
    [width, height, depth]: [usize; 3],
    flags: u32,
) -> sys::CUDA_ARRAY3D_DESCRIPTOR {
    sys::CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: format,
        NumChannels: channels,
        Flags: flags,
    }
}

/// A mipmap's arrays, and their number.
pub(crate) struct Levels(usize, u32);

impl Levels {
    pub(crate) fn new(format: Format, size: [usize; 3], count: u32) -> CudaResult<Self> {
        let mut levels = null_mut();
        // SAFETY: both point to live values.
        check(unsafe { api::cuMipmappedArrayCreate(&mut levels, &describe_array(format, size, SURFACE), count) })?;
        Ok(Self(levels.expose_provenance(), count))
    }

    pub(crate) fn storage(&self) -> Storage {
        Storage::Levels { handle: self.0, count: self.1 }
    }

    pub(crate) fn level(&self, level: u32) -> CudaResult<Storage> {
        let mut array = null_mut();
        // SAFETY: the handle is live.
        check(unsafe { api::cuMipmappedArrayGetLevel(&mut array, with_exposed_provenance_mut(self.0), level) })?;
        Ok(Storage::Array { handle: array.expose_provenance() })
    }
}

impl Drop for Levels {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { api::cuMipmappedArrayDestroy(with_exposed_provenance_mut(self.0)) };
    }
}

/// A surface object, through which kernels write an array.
pub(crate) struct Surface(u64);

impl Surface {
    pub(crate) fn new(array: Storage) -> CudaResult<Self> {
        // An array knows its own format and size.
        let (resource, mut handle) = (describe_storage(array, (CUarray_format::CU_AD_FORMAT_FLOAT, 0), [0; 3]), 0);
        // SAFETY: both point to live values.
        check(unsafe { api::cuSurfObjectCreate(&mut handle, &resource) }).map(|()| Self(handle))
    }

    pub(crate) fn handle(&self) -> u64 {
        self.0
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { api::cuSurfObjectDestroy(self.0) };
    }
}

/// A texture object: storage, and the way to sample it.
pub(crate) struct Object(u64);

impl Object {
    pub(crate) fn new(storage: Storage, format: Format, size: [usize; 3], sampling: Sampling) -> CudaResult<Self> {
        let (resource, mut sampling) =
            (describe_storage(storage, format, size), describe_sampling(format, size, sampling));
        if let Storage::Levels { count, .. } = storage {
            (sampling.mipmapFilterMode, sampling.maxMipmapLevelClamp) = (sampling.filterMode, (count - 1) as f32);
            sampling.flags |= EVEN_LEVEL_BLEND;
        }
        let mut handle = 0;
        // SAFETY: all three point to live values, and the view is optional.
        check(unsafe { api::cuTexObjectCreate(&mut handle, &resource, &sampling, null()) }).map(|()| Self(handle))
    }

    pub(crate) fn handle(&self) -> u64 {
        self.0
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { api::cuTexObjectDestroy(self.0) };
    }
}

fn describe_storage(storage: Storage, format: Format, [width, height, _]: [usize; 3]) -> sys::CUDA_RESOURCE_DESC {
    // SAFETY: the driver wants the unused bytes zero, and zero is valid for every field.
    let mut resource: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
    match storage {
        Storage::Array { handle } => {
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_ARRAY;
            resource.res.array.hArray = with_exposed_provenance_mut(handle);
        }
        Storage::Levels { handle, .. } => {
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
            resource.res.mipmap.hMipmappedArray = with_exposed_provenance_mut(handle);
        }
        Storage::Pitched { address, pitch } => {
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
            resource.res.pitch2D = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 {
                devPtr: address,
                format: format.0,
                numChannels: format.1,
                width,
                height,
                pitchInBytes: pitch,
            };
        }
    }
    resource
}

fn describe_sampling((format, _): Format, size: [usize; 3], sampling: Sampling) -> sys::CUDA_TEXTURE_DESC {
    let flag = |set: bool, flag: u32| if set { flag } else { 0 };
    let address = match sampling.address {
        Address::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        Address::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
        Address::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        Address::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
    };
    sys::CUDA_TEXTURE_DESC {
        // A border along an axis that the texture lacks would be blended into every filtered read.
        addressMode: size.map(|side| if side == 0 { CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP } else { address }),
        filterMode: match sampling.filter {
            Filter::Nearest => CUfilter_mode::CU_TR_FILTER_MODE_POINT,
            Filter::Linear => CUfilter_mode::CU_TR_FILTER_MODE_LINEAR,
        },
        flags: flag(reads_integers(format), READ_AS_INTEGER) | flag(sampling.normalized, NORMALIZED_COORDINATES),
        // SAFETY: zero is valid for every field, and means no mipmaps and a border of zeros.
        ..unsafe { std::mem::zeroed() }
    }
}

/// Queues a copy of `[bytes in a row, rows, layers]` from gapless device memory.
///
/// # Safety
/// Both sides must be that large, and stay alive until the copy is done.
pub(crate) unsafe fn copy(stream: &cust::stream::Stream, from: u64, to: Storage, extent: [usize; 3]) -> CudaResult<()> {
    let mut copy = MaybeUninit::<sys::CUDA_MEMCPY3D>::zeroed();
    // SAFETY: zero is valid for every field but the two memory types, which are set first.
    let copy = unsafe {
        (*copy.as_mut_ptr()).srcMemoryType = CUmemorytype::CU_MEMORYTYPE_DEVICE;
        (*copy.as_mut_ptr()).dstMemoryType = CUmemorytype::CU_MEMORYTYPE_DEVICE;
        copy.assume_init_mut()
    };
    [copy.WidthInBytes, copy.Height, copy.Depth] = extent;
    (copy.srcDevice, copy.srcPitch, copy.srcHeight) = (from, extent[0], extent[1]);
    match to {
        Storage::Pitched { address, pitch } => {
            (copy.dstDevice, copy.dstPitch, copy.dstHeight) = (address, pitch, extent[1])
        }
        Storage::Array { handle } => {
            (copy.dstMemoryType, copy.dstArray) =
                (CUmemorytype::CU_MEMORYTYPE_ARRAY, with_exposed_provenance_mut(handle));
        }
        Storage::Levels { .. } => unreachable!("a mipmap is written a level at a time"),
    }
    // SAFETY: the caller vouches for both sides.
    check(unsafe { api::cuMemcpy3DAsync_v2(copy, stream.as_inner()) })
}
