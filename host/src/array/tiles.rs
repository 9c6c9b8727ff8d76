//! An array as the argument for a kernel's `TileMap`.

use super::{Any, Array, ArrayView, Layout, Shape};
use crate::runtime::encode_tensor_map;
use crate::{Argument, Arguments, Error, TensorMap};
use bytemuck::Zeroable;
use smallvec::SmallVec;
use warpsmith_device::tensor::Format;
use warpsmith_device::tensor::typed::{Half, TileMap};

impl TensorMap<'_> {
    /// Why the copy engine cannot read an array where it lies.
    pub(crate) fn misfit(array: ArrayView<'_, Any>) -> Option<&'static str> {
        let (Layout { rank, sizes, strides }, size) = (*array.layout(), array.place.size as isize);
        let is_aligned = |bytes: isize| bytes > 0 && bytes < 1 << 40 && bytes % Self::ALIGNMENT as isize == 0;
        if array.is_empty() || rank < 2 || sizes[..rank].iter().any(|&len| len >= 1 << 31) {
            Some("it must have two axes or more, each of 1 to 2³¹ indices")
        } else if sizes[rank - 1] > 1 && strides[rank - 1] != 1 {
            Some("its last axis must have no gaps")
        } else if !array.place.address.is_multiple_of(Self::ALIGNMENT as u64)
            || (0..rank - 1).any(|axis| sizes[axis] > 1 && !is_aligned(strides[axis] * size))
        {
            Some("its address and its other strides must be positive multiples of 16 bytes")
        } else {
            None
        }
    }

    /// Adds a map of an array of so many `axes`, for tiles of so many `rows`.
    pub(crate) fn add_tiles<'a, F: Format>(
        arguments: &mut Arguments<'a>,
        array: ArrayView<'a, Any>,
        rows: u32,
        axes: usize,
    ) {
        let Layout { rank, sizes, strides } = *array.layout();
        let map = match Self::misfit(array).or((rank != axes).then_some("the kernel takes another number of axes")) {
            Some(why) => {
                Err(Error::Invalid(format!("cannot load tiles from this array of {}: {why}", Shape(array.shape()))))
            }
            None => {
                let bytes = |axis: usize| {
                    if sizes[axis] > 1 { strides[axis] as usize * array.place.size } else { Self::ALIGNMENT }
                };
                let strides: SmallVec<[u64; 4]> = (0..rank - 1).rev().map(|axis| bytes(axis) as u64).collect();
                let sizes: SmallVec<[u64; 5]> = sizes[..rank].iter().rev().map(|&size| size as u64).collect();
                encode_tensor_map((F::KIND, [F::LINE, rows]), (array.memory(), array.place.address), &sizes, &strides)
            }
        };
        let map = arguments.or_refuse(map).unwrap_or(Zeroable::zeroed());
        arguments.value(map).touch(array.memory(), false);
    }
}

macro_rules! maps {
    ($($array:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T: Half, const ROWS: usize, const AXES: usize> Argument<'a, TileMap<T, ROWS, AXES>> for $array {
            fn add_to(self, arguments: &mut Arguments<'a>) {
                TensorMap::add_tiles::<T::Format>(arguments, ArrayView::from(self).retyped(), 16 * ROWS as u32, AXES);
            }
        }
    )*};
}
maps!(&'a Array<T>, ArrayView<'a, T>);
