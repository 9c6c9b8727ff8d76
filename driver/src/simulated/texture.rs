//! CUDA arrays, mipmaps, and texture and surface objects.

use std::ffi::c_uint;
use std::ptr::without_provenance_mut;

use cust_raw::{
    CUDA_ARRAY3D_DESCRIPTOR, CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, CUaddress_mode, CUarray,
    CUarray_format, CUdeviceptr, CUfilter_mode, CUmipmappedArray, CUresourcetype, CUsurfObject, CUtexObject,
};
use warpsmith_sim::{AddressMode, ChannelFormat, Filter, Texture};

use super::device::Device;
use super::generation as limits;
use super::handle::{give, invalid, require, take};
use crate::code::Code;
use crate::failure::{Outcome, Refusal};

const ARRAY_SURFACE: c_uint = 2;
const ARRAY_GATHER: c_uint = 8;
const READ_AS_INTEGER: c_uint = 1;
const NORMALIZED_COORDINATES: c_uint = 2;
const EVEN_LEVEL_BLEND: c_uint = 0x20;

/// An allocation with packed rows.
pub(super) struct Array {
    pub(super) address: CUdeviceptr,
    format: ChannelFormat,
    channels: usize,
    size: [usize; 3],
}

impl Array {
    pub(super) fn size_in_bytes_rows_planes(&self) -> [usize; 3] {
        [self.size[0] * self.channels * self.format.bytes(), self.size[1], self.size[2]]
    }
}

fn not_modelled(what: &str) -> Refusal {
    Code::NOT_SUPPORTED.because(format!("the simulator does not model {what}"))
}

fn texel(format: CUarray_format, channels: c_uint) -> Outcome<(ChannelFormat, usize)> {
    require!([1, 2, 4].contains(&channels), "a texel has 1, 2 or 4 channels, not {channels}");
    let format = match format {
        CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8 => ChannelFormat::U8,
        CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16 => ChannelFormat::U16,
        CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32 => ChannelFormat::U32,
        CUarray_format::CU_AD_FORMAT_SIGNED_INT8 => ChannelFormat::I8,
        CUarray_format::CU_AD_FORMAT_SIGNED_INT16 => ChannelFormat::I16,
        CUarray_format::CU_AD_FORMAT_SIGNED_INT32 => ChannelFormat::I32,
        CUarray_format::CU_AD_FORMAT_HALF => ChannelFormat::F16,
        CUarray_format::CU_AD_FORMAT_FLOAT => ChannelFormat::F32,
        CUarray_format::CU_AD_FORMAT_NV12 => return Err(not_modelled("planar formats")),
    };
    Ok((format, channels as usize))
}

fn check_size(size: &[usize], limit: &[u32]) -> Outcome {
    let fits = size.iter().zip(limit).all(|(&size, &limit)| (1..=limit as usize).contains(&size));
    require!(fits, "the size {size:?} is not between 1 and {limit:?} texels");
    Ok(())
}

fn check_multiple(what: &str, value: u64, unit: u32) -> Outcome {
    require!(value.is_multiple_of(unit.into()), "the texture's {what}, {value:#x}, is not a multiple of {unit}");
    Ok(())
}

/// Allocates so many levels, one after the other, and gives their handles.
fn allocate(device: &mut Device, descriptor: CUDA_ARRAY3D_DESCRIPTOR, levels: c_uint) -> Outcome<Vec<usize>> {
    if descriptor.Flags & !(ARRAY_SURFACE | ARRAY_GATHER) != 0 {
        return Err(not_modelled("layered, cubemap or sparse arrays"));
    }
    let (format, channels) = texel(descriptor.Format, descriptor.NumChannels)?;
    let size = [descriptor.Width, descriptor.Height, descriptor.Depth];
    match size {
        [_, 0, 0] => check_size(&size[..1], &[limits::MAX_TEXTURE_1D]),
        [_, _, 0] => check_size(&size[..2], &limits::MAX_TEXTURE_2D),
        _ => check_size(&size, &[limits::MAX_TEXTURE_3D; 3]),
    }?;
    device.captures.forbid_unless_relaxed("allocating an array")?;
    let levels = levels.clamp(1, size.into_iter().fold(1, usize::max).ilog2() + 1);
    let level =
        |level: c_uint| Array { address: 0, format, channels, size: size.map(|extent| (extent >> level).max(1)) };
    let bytes = |array: &Array| array.size_in_bytes_rows_planes().iter().product::<usize>();
    let mut next = device.reserve((0..levels).map(|index| bytes(&level(index))).sum())?;
    let place = |array: Array| {
        let address = next;
        next += bytes(&array) as u64;
        device.arrays.insert(Array { address, ..array }).addr()
    };
    Ok((0..levels).map(level).map(place).collect())
}

pub(crate) unsafe fn create_array(
    device: &mut Device,
    handle: *mut CUarray,
    descriptor: *const CUDA_ARRAY3D_DESCRIPTOR,
) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(handle, || Ok(without_provenance_mut(allocate(device, take(descriptor)?, 1)?[0]))) }
}

pub(crate) unsafe fn create_mipmap(
    device: &mut Device,
    handle: *mut CUmipmappedArray,
    descriptor: *const CUDA_ARRAY3D_DESCRIPTOR,
    levels: c_uint,
) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(handle, || allocate(device, take(descriptor)?, levels).map(|levels| device.mipmaps.insert(levels))) }
}

pub(crate) unsafe fn mipmap_level(
    device: &mut Device,
    handle: *mut CUarray,
    mipmap: CUmipmappedArray,
    level: c_uint,
) -> Outcome {
    let array = device
        .mipmaps
        .get(mipmap)?
        .get(level as usize)
        .ok_or_else(|| invalid(format!("the mipmap has no level {level}")))?;
    // SAFETY: the entry point's contract.
    unsafe { give(handle, || Ok(without_provenance_mut(*array))) }
}

pub(crate) fn destroy_mipmap(device: &mut Device, mipmap: CUmipmappedArray) -> Outcome {
    let levels = device.mipmaps.remove(mipmap)?;
    destroy_array(device, without_provenance_mut(levels[0]))?;
    levels[1..].iter().try_for_each(|&level| device.arrays.remove(without_provenance_mut(level)).map(drop))
}

pub(crate) fn destroy_array(device: &mut Device, array: CUarray) -> Outcome {
    device.free_when_idle(|device| Ok(device.simulator.memory_mut().free(device.arrays.remove(array)?.address)?))
}

/// # Safety
/// The union holds what `resType` says.
unsafe fn texture_over(device: &Device, resource: &CUDA_RESOURCE_DESC) -> Outcome<Texture> {
    require!(resource.flags == 0, "a resource's flags must be 0");
    match resource.resType {
        CUresourcetype::CU_RESOURCE_TYPE_ARRAY => {
            // SAFETY: as the caller promises.
            let array = device.arrays.get(unsafe { resource.res.array.hArray })?;
            Ok(Texture::new(array.address, array.format, array.channels, array.size))
        }
        CUresourcetype::CU_RESOURCE_TYPE_LINEAR => {
            // SAFETY: as the caller promises.
            let linear = unsafe { resource.res.linear };
            let (format, channels) = texel(linear.format, linear.numChannels)?;
            let texels = linear.sizeInBytes / (format.bytes() * channels);
            check_size(&[texels], &[limits::MAX_TEXTURE_LINEAR])?;
            check_multiple("address", linear.devPtr, limits::TEXTURE_ALIGNMENT)?;
            Ok(Texture::buffer(linear.devPtr, format, channels, texels))
        }
        CUresourcetype::CU_RESOURCE_TYPE_PITCH2D => {
            // SAFETY: as the caller promises.
            let pitched = unsafe { resource.res.pitch2D };
            let (format, channels) = texel(pitched.format, pitched.numChannels)?;
            let pitch = pitched.pitchInBytes;
            check_size(&[pitched.width, pitched.height], &limits::MAX_TEXTURE_PITCHED)?;
            check_multiple("address", pitched.devPtr, limits::TEXTURE_ALIGNMENT)?;
            check_multiple("pitch", pitch as u64, limits::TEXTURE_PITCH_ALIGNMENT)?;
            require!(pitch <= limits::MAX_TEXTURE_PITCH as usize, "the pitch {pitch} is too large for a texture");
            Ok(Texture::new(pitched.devPtr, format, channels, [pitched.width, pitched.height, 1]).row_pitch(pitch))
        }
        CUresourcetype::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
            // SAFETY: as the caller promises.
            let levels = device.mipmaps.get(unsafe { resource.res.mipmap.hMipmappedArray })?;
            let array = device.arrays.get(without_provenance_mut(levels[0]))?;
            Ok(Texture::new(array.address, array.format, array.channels, array.size).levels(levels.len() as u32))
        }
    }
}

fn sampled(texture: Texture, sampling: &CUDA_TEXTURE_DESC) -> Outcome<Texture> {
    if sampling.flags & !(READ_AS_INTEGER | NORMALIZED_COORDINATES | EVEN_LEVEL_BLEND) != 0 {
        return Err(not_modelled(&format!("the texture flags {:#x}", sampling.flags)));
    }
    let address_modes = sampling.addressMode.map(|mode| match mode {
        CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP => AddressMode::Wrap,
        CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP => AddressMode::Clamp,
        CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR => AddressMode::Mirror,
        CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER => AddressMode::Border,
    });
    let filter = |mode| if mode == CUfilter_mode::CU_TR_FILTER_MODE_LINEAR { Filter::Linear } else { Filter::Point };
    Ok(texture
        .address_modes(address_modes)
        .filter(filter(sampling.filterMode))
        .level_filter(filter(sampling.mipmapFilterMode), [sampling.minMipmapLevelClamp, sampling.maxMipmapLevelClamp])
        .border(sampling.borderColor)
        .normalized_coordinates(sampling.flags & NORMALIZED_COORDINATES != 0)
        .normalized_reads(sampling.flags & READ_AS_INTEGER == 0))
}

pub(crate) unsafe fn create(
    device: &mut Device,
    handle: *mut CUtexObject,
    resource: *const CUDA_RESOURCE_DESC,
    sampling: *const CUDA_TEXTURE_DESC,
    view: *const CUDA_RESOURCE_VIEW_DESC,
) -> Outcome {
    if !view.is_null() {
        return Err(not_modelled("resource views"));
    }
    // SAFETY: the entry point's contract.
    unsafe { give(handle, || register(device, sampled(texture_over(device, &take(resource)?)?, &take(sampling)?)?)) }
}

/// To the simulator, a surface is a texture that is never sampled.
pub(crate) unsafe fn create_surface(
    device: &mut Device,
    handle: *mut CUsurfObject,
    resource: *const CUDA_RESOURCE_DESC,
) -> Outcome {
    // SAFETY: the entry point's contract.
    let resource = unsafe { take(resource) }?;
    require!(resource.resType == CUresourcetype::CU_RESOURCE_TYPE_ARRAY, "a surface must be of an array");
    // SAFETY: the entry point's contract.
    unsafe { give(handle, || register(device, texture_over(device, &resource)?)) }
}

fn register(device: &mut Device, texture: Texture) -> Outcome<u64> {
    let created = device.simulator.create_texture(texture).map_err(|error| invalid(error.to_string()))?;
    device.textures.insert(created);
    Ok(created)
}

/// This does not wait, so a queued kernel that uses the texture faults.
pub(crate) fn destroy(device: &mut Device, texture: CUtexObject) -> Outcome {
    device.textures.remove(&texture);
    device.simulator.destroy_texture(texture).map_err(|error| invalid(error.to_string()))
}
