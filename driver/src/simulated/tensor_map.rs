//! Tensor maps, which describe a tensor to Hopper's copy engine.

use std::ffi::{c_uint, c_void};

use super::device::Device;
use crate::code::Code;
use crate::failure::Outcome;

#[expect(clippy::too_many_arguments, reason = "the signature is NVIDIA's")]
pub(crate) unsafe fn encode_tiled(
    _device: &mut Device,
    _map: *mut c_void,
    _element: c_uint,
    _rank: u32,
    _address: *mut c_void,
    _sizes: *const u64,
    _strides: *const u64,
    _box_sizes: *const u32,
    _element_strides: *const u32,
    _interleave: c_uint,
    _swizzle: c_uint,
    _promotion: c_uint,
    _fill: c_uint,
) -> Outcome {
    Err(Code::NOT_SUPPORTED.because("the simulator does not model tensor maps"))
}
