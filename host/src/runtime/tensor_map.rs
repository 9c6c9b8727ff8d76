//! Descriptions of matrices for Hopper's copy engine.

use super::resource::{Access, Resource};
use super::{Argument, Arguments, Capability, Device, MatrixView, MatrixViewMut, View, raw};
use crate::error::{require, supported};
use crate::{Error, Result};
use bytemuck::Zeroable;
use std::ptr::without_provenance_mut;
use std::sync::Arc;
use warpsmith_device::matrix::Layout;
use warpsmith_device::tensor::format::Kind;
use warpsmith_device::tensor::{self, Format};
use warpsmith_driver::api;

/// The argument for a kernel's `#[grid_constant] map: &TensorMap`. It borrows the matrix that it describes.
///
/// A column-major matrix is described as it is stored, which is as its transpose.
#[derive(Debug)]
pub struct TensorMap<'a> {
    pub(crate) encoded: tensor::TensorMap,
    usage: (&'a Arc<Resource>, Access),
}

impl<'a> TensorMap<'a> {
    /// What the matrix's address and the bytes from row to row must be multiples of.
    pub const ALIGNMENT: usize = 16;

    /// For loads of boxes that are one line wide and `box_rows` high, from `count` matrices one below the other.
    pub fn for_loads<F: Format>(
        device: &Device,
        stack: MatrixView<'a, F::Element>,
        count: usize,
        box_rows: u32,
    ) -> Result<Self> {
        let (view, layout) = stack.into_parts();
        Ok(Self { encoded: encode_stack::<F>(device, view, layout, count, box_rows)?, usage: view.read() })
    }

    /// The same as [`for_loads`](Self::for_loads), for stores too.
    pub fn for_stores<F: Format>(
        device: &Device,
        stack: MatrixViewMut<'a, F::Element>,
        count: usize,
        box_rows: u32,
    ) -> Result<Self> {
        let (view, layout) = stack.into_parts();
        Ok(Self { encoded: encode_stack::<F>(device, view.0, layout, count, box_rows)?, usage: view.write() })
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Argument<'a, tensor::TensorMap> for TensorMap<'a> {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.uses.push(self.usage);
        arguments.value(self.encoded);
    }
}

/// A map of `count` matrices, one below the other.
fn encode_stack<F: Format>(
    device: &Device,
    view: View<'_, F::Element>,
    Layout { rows, columns, stride }: Layout,
    count: usize,
    box_rows: u32,
) -> Result<tensor::TensorMap> {
    let (capability, pitch) = (device.capability(), stride * size_of::<F::Element>());
    supported!(capability >= Capability::SM_90, "a tensor map needs sm_90, and this device is {capability}");
    require!(rows > 0 && columns > 0, "a tensor map cannot describe an empty matrix");
    require!(count > 0 && rows.is_multiple_of(count), "{rows} rows do not divide into {count} matrices");
    require!(
        view.is_aligned_to(TensorMap::ALIGNMENT) && pitch.is_multiple_of(TensorMap::ALIGNMENT),
        "a tensor map needs every row to start at a multiple of 16 bytes: copy the matrix to one with such a stride"
    );
    let sizes = [columns, rows / count, count].map(|size| size as u64);
    let strides = [pitch, if count > 1 { pitch * (rows / count) } else { pitch }].map(|bytes| bytes as u64);
    encode((F::KIND, [F::LINE, box_rows]), (view.as_bytes(), view.address), &sizes, &strides)
}

/// A map of the array at an `address` in some `memory`. Its axes go from the last, which has no stride, to the first.
pub(crate) fn encode(
    (kind, [box_columns, box_rows]): (Kind, [u32; 2]),
    (memory, address): (View<'_, u8>, u64),
    sizes: &[u64],
    strides: &[u64],
) -> Result<tensor::TensorMap> {
    const NO_INTERLEAVE: u32 = 0;
    const SWIZZLE_128_BYTES: u32 = 3;
    const PROMOTE_128_BYTES: u32 = 2;
    const FILL_WITH_ZEROS: u32 = 0;
    let element = match kind {
        Kind::E4m3 | Kind::I8 => 0,
        Kind::F16 => 6,
        Kind::F64 => 8,
        Kind::Bf16 => 9,
        // With this type the copy engine rounds, where the tensor core would truncate.
        Kind::Tf32 => 11,
        other => return Err(Error::Unsupported(format!("a tensor map cannot hold {other:?}"))),
    };
    require!((1..=256).contains(&box_rows), "a tensor map's box has 1 to 256 rows, not {box_rows}");
    require!(sizes.len() <= 5 && sizes.len() == strides.len() + 1, "a tensor map has 1 to 5 axes");
    let mut map = tensor::TensorMap::zeroed();
    // SAFETY: `map` is writable and aligned, and each array has an entry for every axis that the driver reads.
    memory.resource.context.call(|| unsafe {
        raw::check(api::cuTensorMapEncodeTiled(
            (&raw mut map).cast(),
            element,
            sizes.len() as u32,
            without_provenance_mut(address as usize),
            sizes.as_ptr(),
            strides.as_ptr(),
            [box_columns, box_rows, 1, 1, 1].as_ptr(),
            [1; 5].as_ptr(),
            NO_INTERLEAVE,
            SWIZZLE_128_BYTES,
            PROMOTE_128_BYTES,
            FILL_WITH_ZEROS,
        ))
    })?;
    Ok(map)
}
