//! What a simulated device says about itself.

use std::ffi::{c_char, c_int, c_uint};

use cust_raw::CUdevice;

use super::device::Device;
use super::generation as limits;
use super::handle::{give, give_text, invalid, require};
use crate::failure::Outcome;

/// The last `CUdevice_attribute` of the driver that is imitated.
const LAST_ATTRIBUTE: c_uint = 147;

pub(crate) unsafe fn get(_: &mut Device, device: *mut CUdevice, ordinal: c_int) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(device, || Ok(ordinal)) }
}

pub(crate) unsafe fn name(device: &mut Device, name: *mut c_char, length: c_int, _: CUdevice) -> Outcome {
    require!(!name.is_null() && length > 0, "there is no room for the name");
    let (major, minor) = device.options.compute_capability;
    // SAFETY: the entry point's contract.
    unsafe { give_text(name, length.unsigned_abs() as usize, &format!("Warpsmith simulator (sm_{major}{minor})")) };
    Ok(())
}

pub(crate) unsafe fn total_memory(device: &mut Device, bytes: *mut usize, _: CUdevice) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(bytes, || Ok(device.options.memory)) }
}

pub(crate) unsafe fn attribute(device: &mut Device, value: *mut c_int, attribute: c_uint, _: CUdevice) -> Outcome {
    let found = value_of(device, attribute).ok_or_else(|| invalid(format!("{attribute} is not a device attribute")))?;
    // SAFETY: the entry point's contract.
    unsafe { give(value, || Ok(found.cast_signed())) }
}

fn value_of(device: &Device, attribute: c_uint) -> Option<u32> {
    let (major, minor) = device.options.compute_capability;
    let generation = device.generation;
    let axis = |first: c_uint| (attribute - first) as usize;
    Some(match attribute {
        1 => limits::MAX_THREADS_PER_BLOCK,
        2..=4 => limits::MAX_BLOCK[axis(2)],
        5..=7 => limits::MAX_GRID[axis(5)],
        8 => limits::DEFAULT_SHARED_PER_BLOCK,
        9 => limits::CONSTANT_MEMORY,
        10 => limits::WARP,
        11 => limits::MAX_PITCH,
        12 | 82 => limits::REGISTERS_PER_MULTIPROCESSOR,
        14 => limits::TEXTURE_ALIGNMENT,
        16 => device.options.multiprocessors,
        21 => limits::MAX_TEXTURE_1D,
        22 | 23 => limits::MAX_TEXTURE_2D[axis(22)],
        24..=26 => limits::MAX_TEXTURE_3D,
        39 => generation.threads_per_multiprocessor,
        51 => limits::TEXTURE_PITCH_ALIGNMENT,
        69 => limits::MAX_TEXTURE_LINEAR,
        70 | 71 => limits::MAX_TEXTURE_PITCHED[axis(70)],
        72 => limits::MAX_TEXTURE_PITCH,
        75 => major,
        76 => minor,
        81 => generation.shared_per_multiprocessor,
        87 => generation.f64_ratio,
        97 => generation.max_shared_per_block(),
        106 => generation.blocks_per_multiprocessor,
        111 => generation.reserved_shared,
        // Copies that overlap kernels, concurrent kernels, a copy engine, unified addressing, stream priorities and
        // stream-ordered allocation.
        15 | 31 | 40 | 41 | 78 | 115 => 1,
        // Clusters and tensor maps.
        120 | 127 => u32::from(major >= 9),
        // Features that are not modelled, and the clocks, caches and buses that a simulator does not have.
        _ if (1..=LAST_ATTRIBUTE).contains(&attribute) => 0,
        _ => return None,
    })
}
