//! What `warpsmith-python` needs in order to work inside a framework. It is no part of the released interface.

use super::{Any, Array, Item, Owned, Place, Strided};
use crate::op::DType;
pub use crate::runtime::guest::{Allocator, Keeper, Visit, handle, with_allocator};
use crate::{Result, Stream};
use std::any::TypeId;
use std::ops::Range;

/// A framework's array. Dropping it waits for nothing.
///
/// # Safety
/// Its memory must be such as [`with_allocator`] asks for, but for the alignment. Unless it `is_output`, it must only be
/// read.
pub unsafe fn array(
    stream: &Stream,
    (keeper, address): (Keeper, u64),
    dtype: DType,
    layout: (&[usize], &[isize]),
    is_output: bool,
) -> Result<Array<Any>> {
    let (place, start, len) = Place::foreign(address, dtype, layout, is_output)?;
    Ok(Strided::new(Owned(stream.kept::<u8>(keeper, start, len).into()), place))
}

/// What keeps the memory of `array` alive, and the addresses that its elements span.
pub fn memory(array: &Array<Any>) -> (&dyn std::any::Any, Range<u64>) {
    (array.memory.0.keeper(), array.place.span())
}

/// `None` for [`Any`].
pub fn dtype_of<T: Item>() -> Option<DType> {
    DType::of(TypeId::of::<T>())
}

/// Panics unless `T` is [`Any`] or the array's type.
pub fn typed<M, T: Item>(array: Strided<M, Any>) -> Strided<M, T> {
    assert!(dtype_of::<T>().is_none_or(|dtype| dtype == array.dtype()));
    array.retyped()
}

/// What NumPy calls `dtype`.
pub fn numpy_name(dtype: DType) -> &'static str {
    dtype.numpy_name()
}
