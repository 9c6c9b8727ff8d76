//! CUDA arrays and texture objects.

use std::ffi::c_uint;

use cust_raw::{
    CUDA_ARRAY3D_DESCRIPTOR, CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, CUaddress_mode, CUarray,
    CUarray_format, CUdeviceptr, CUfilter_mode, CUresourcetype, CUtexObject,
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

pub(crate) unsafe fn create_array(
    device: &mut Device,
    handle: *mut CUarray,
    descriptor: *const CUDA_ARRAY3D_DESCRIPTOR,
) -> Outcome {
    // SAFETY: the entry point's contract.
    let descriptor = unsafe { take(descriptor) }?;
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
    let mut array = Array { address: 0, format, channels, size: size.map(|extent| extent.max(1)) };
    let create = || {
        array.address = device.reserve(array.size_in_bytes_rows_planes().iter().product())?;
        Ok(device.arrays.insert(array))
    };
    // SAFETY: the entry point's contract.
    unsafe { give(handle, create) }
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
        CUresourcetype::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => Err(not_modelled("mipmaps")),
    }
}

fn sampled(texture: Texture, sampling: &CUDA_TEXTURE_DESC) -> Outcome<Texture> {
    if sampling.flags & !(READ_AS_INTEGER | NORMALIZED_COORDINATES) != 0 {
        return Err(not_modelled(&format!("the texture flags {:#x}", sampling.flags)));
    }
    let address_modes = sampling.addressMode.map(|mode| match mode {
        CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP => AddressMode::Wrap,
        CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP => AddressMode::Clamp,
        CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR => AddressMode::Mirror,
        CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER => AddressMode::Border,
    });
    let linear = sampling.filterMode == CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
    Ok(texture
        .address_modes(address_modes)
        .filter(if linear { Filter::Linear } else { Filter::Point })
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
    unsafe {
        let texture = sampled(texture_over(device, &take(resource)?)?, &take(sampling)?)?;
        give(handle, || {
            let created = device.simulator.create_texture(texture).map_err(|error| invalid(error.to_string()))?;
            device.textures.insert(created);
            Ok(created)
        })
    }
}

/// This does not wait, so a queued kernel that uses the texture faults.
pub(crate) fn destroy(device: &mut Device, texture: CUtexObject) -> Outcome {
    device.textures.remove(&texture);
    device.simulator.destroy_texture(texture).map_err(|error| invalid(error.to_string()))
}
