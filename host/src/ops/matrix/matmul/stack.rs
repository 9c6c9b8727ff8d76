//! Two arrays as the factors of a batch of products: where they lie if the kernels can read them, and otherwise copied.

use super::operand::packed_stride;
use super::task::Machine;
use crate::array::{Any, ArrayView, Layout};
use crate::op::DType;
use crate::ops::KERNELS;
use crate::ops::arrays::{Converted, copy};
use crate::pattern::Call;
use crate::{Capability, Result, Stream, TensorMap, View};
use std::any::TypeId;
use warpsmith_device::pattern::Pattern;
use warpsmith_device::product::Side;
use warpsmith_device::real::e4m3;
use warpsmith_kernels::matrix::product::epilogues::widen_e4m3;

/// The planner takes two neighbours along K of an 8-bit type as one element, under these names.
pub(super) const E4M3_PAIRS: DType = DType::U16;
pub(super) const I8_PAIRS: DType = DType::I16;

pub(super) struct Stacks<'a> {
    arrays: [Converted<'a>; 2],
    pub sides: [Side; 2],
    /// At least 1: a product with nothing to sum is one of zeros.
    pub k: usize,
    /// Whether the device lacks their 8-bit type, so that they are copies in a wider one.
    pub is_widened: bool,
    size: usize,
}

impl<'a> Stacks<'a> {
    /// The type that the kernels see, for factors of this one.
    pub fn dtype(factor: TypeId, machine: Machine) -> DType {
        match DType::of(factor) {
            None if machine.capability == Capability::SM_90 => E4M3_PAIRS,
            None => DType::F16,
            Some(DType::I8) if machine.capability >= Capability::SM_80 => I8_PAIRS,
            Some(DType::I8) => DType::I32,
            Some(dtype) => dtype,
        }
    }

    /// For a product with these `outer` axes. If it has one batch but several matrices, those of `a` make a tall one.
    pub fn new(
        stream: &Stream,
        [a, b]: [ArrayView<'a, Any>; 2],
        (factor, machine): (TypeId, Machine),
        (outer, batches): (&[usize], usize),
    ) -> Result<Self> {
        let (dtype, k) = (Self::dtype(factor, machine), a.shape()[a.shape().len() - 1]);
        let in_unit = if matches!(dtype, E4M3_PAIRS | I8_PAIRS) { 2 } else { 1 };
        let (is_widened, depth) = (in_unit * a.place.size < dtype.bytes(), k.max(1).next_multiple_of(in_unit));
        let stack = |mut given: ArrayView<'a, Any>, outer: &[usize], is_right: bool| -> Result<_> {
            given.place.dtype.get_or_insert(DType::U8);
            let Layout { rank, sizes, strides } = &mut given.place.layout;
            if is_right {
                sizes.swap(*rank - 2, *rank - 1);
                strides.swap(*rank - 2, *rank - 1);
            }
            let own = [outer, &given.shape()[given.shape().len() - 2..]].concat();
            let (given, lines) = (given.broadcast(&own)?, own[..own.len() - 1].iter().product::<usize>() / batches);
            let lying = given.reshape(&[batches, lines, k]).ok().filter(|_| !is_widened && depth == k);
            if let Some((view, side)) = lying.and_then(|view| Some((view, side(view, in_unit)?))) {
                return Ok((Converted::Same(view), side));
            }
            let element = if is_widened { dtype } else { given.dtype() };
            let stride = packed_stride(depth * element.bytes()) / element.bytes();
            let mut whole = stream.array_of(element, &[&own[..own.len() - 1], &[stride]].concat())?;
            if depth > k {
                stream.fill_bytes(whole.view_mut().into_bytes()?, 0)?;
            }
            let to = whole.view_mut().slice(-1, ..k)?;
            if is_widened && factor == TypeId::of::<e4m3>() {
                Call::of(&[given], to).run_as(&KERNELS, stream, &widen_e4m3::kernels(), ("cast", element))?;
            } else {
                copy::assign(stream, given, to)?;
            }
            Ok((
                Converted::Cast(whole),
                Side { lines, batch: lines * stride / in_unit, stride: stride / in_unit, k_major: 1 },
            ))
        };
        let right_outer = if batches == 1 { &b.shape()[..b.shape().len() - 2] } else { outer };
        let (left, right) = (stack(a, outer, false)?, stack(b, right_outer, true)?);
        Ok(Self {
            arrays: [left.0, right.0],
            sides: [left.1, right.1],
            k: depth / in_unit,
            is_widened,
            size: dtype.bytes(),
        })
    }

    pub fn views(&self) -> Result<[View<'_, u8>; 2]> {
        Ok([self.arrays[0].view().span()?, self.arrays[1].view().span()?])
    }

    /// Whether each one's rows all start at a multiple of 16 bytes.
    pub fn aligned(&self) -> Result<[bool; 2]> {
        let views = self.views()?;
        let bits = |index: usize| views[index].address() as usize | (self.sides[index].stride * self.size);
        Ok([0, 1].map(|index| bits(index).is_multiple_of(TensorMap::ALIGNMENT)))
    }
}

/// How an array of matrices × lines × K lies, in units of so many elements, if each matrix follows the last at once.
fn side(array: ArrayView<'_, Any>, in_unit: usize) -> Option<Side> {
    let Layout { sizes: [batches, lines, k, ..], strides: [between, across, along, ..], .. } = *array.layout();
    [(1, [lines, k], [across, along]), (0, [k, lines], [along, across])].into_iter().find_map(|lying| {
        let (k_major, [rows, len], [stride, step]) = lying;
        // A lone row's stride may as well be an aligned one.
        let lone = if batches > 1 { between } else { len.next_multiple_of(TensorMap::ALIGNMENT) as isize };
        let stride = usize::try_from(if rows > 1 { stride } else { lone }).ok()?;
        let fits = (len == 1 || step == 1) && stride >= len && (batches == 1 || between == (rows * stride) as isize);
        let is_whole = in_unit == 1 || k_major == 1 && (stride | array.place.address as usize).is_multiple_of(in_unit);
        (fits && is_whole).then_some(Side { lines, batch: rows * stride / in_unit, stride: stride / in_unit, k_major })
    })
}
