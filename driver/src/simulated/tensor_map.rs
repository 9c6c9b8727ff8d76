//! Tensor maps, which describe a tensor to Hopper's copy engine.

use std::ffi::{c_uint, c_void};
use std::slice;

use warpsmith_sim::{TensorElement, TensorMap};

use super::device::Device;
use super::handle::{invalid, require};
use crate::code::Code;
use crate::failure::Outcome;

/// Each `CUtensorMapDataType`, by its number.
const ELEMENTS: [TensorElement; 13] = {
    use TensorElement::{Bits8, Bits16, Bits32, Bits64, Tf32};
    [Bits8, Bits16, Bits32, Bits32, Bits64, Bits64, Bits16, Bits32, Bits64, Bits16, Bits32, Tf32, Tf32]
};
/// The span of each `CUtensorMapSwizzle`, by its number.
const SWIZZLE_BYTES: [u32; 4] = [0, 32, 64, 128];

#[expect(clippy::too_many_arguments, reason = "the signature is NVIDIA's")]
pub(crate) unsafe fn encode_tiled(
    _device: &mut Device,
    map: *mut c_void,
    element: c_uint,
    rank: u32,
    address: *mut c_void,
    sizes: *const u64,
    strides: *const u64,
    box_sizes: *const u32,
    element_strides: *const u32,
    interleave: c_uint,
    swizzle: c_uint,
    _promotion: c_uint,
    fill: c_uint,
) -> Outcome {
    let rank = rank as usize;
    require!((1..=5).contains(&rank), "a tensor has 1 to 5 dimensions, not {rank}");
    require!(!map.is_null() && map.addr().is_multiple_of(64), "a tensor map must be aligned to 64 bytes");
    let is_given =
        !(sizes.is_null() || box_sizes.is_null() || element_strides.is_null()) && (rank == 1 || !strides.is_null());
    require!(is_given, "a tensor map needs its sizes, strides, box sizes and element strides");
    // SAFETY: the entry point's contract.
    let (sizes, box_sizes, steps) = unsafe {
        (
            slice::from_raw_parts(sizes, rank),
            slice::from_raw_parts(box_sizes, rank),
            slice::from_raw_parts(element_strides, rank),
        )
    };
    if interleave != 0 || fill != 0 || steps.iter().any(|&step| step != 1) {
        let what = "the simulator does not model tensor maps with interleaving, NaN fill or element strides";
        return Err(Code::NOT_SUPPORTED.because(what));
    }
    let (Some(&element), Some(&swizzle)) = (ELEMENTS.get(element as usize), SWIZZLE_BYTES.get(swizzle as usize)) else {
        return Err(invalid("the tensor map's element type or swizzle is not one that Hopper has"));
    };
    let innermost = TensorMap::new(address.addr() as u64, element, sizes[0], box_sizes[0]).swizzle(swizzle);
    // SAFETY: the entry point's contract, by which every dimension but the innermost has a stride.
    let stride = |axis: usize| unsafe { *strides.add(axis - 1) };
    let tensor = (1..rank).fold(innermost, |tensor, axis| tensor.dimension(sizes[axis], stride(axis), box_sizes[axis]));
    let encoded = tensor.encode().map_err(|error| invalid(error.to_string()))?;
    // SAFETY: the entry point's contract.
    unsafe { map.cast::<[u8; 128]>().write(encoded) };
    Ok(())
}
