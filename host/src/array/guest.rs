//! What `warpsmith-python` needs in order to work inside a framework. It is no part of the released interface.

use super::{Any, Array, ArrayViewMut, Item, Place, Strided};
use crate::op::DType;
pub use crate::runtime::guest::{Allocator, Keeper, Visit, handle, identity, with_allocator};
use crate::{Result, Stream};
use std::any::TypeId;
use std::ops::Range;

/// A framework's array, which no other stream may use.
///
/// # Safety
/// It must be on the stream's device, and free for the work that is queued there while the view lives. Unless it
/// `is_output`, it must only be read.
pub unsafe fn view<'a>(
    stream: &'a Stream,
    address: u64,
    dtype: DType,
    layout: (&[usize], &[isize]),
    is_output: bool,
) -> Result<ArrayViewMut<'a, Any>> {
    let (place, start, len) = Place::foreign(address, dtype, layout, is_output)?;
    // SAFETY: as the caller promises.
    Ok(Strided::new(unsafe { stream.confined(start, len) }, place))
}

/// What keeps the memory of `array` alive.
pub fn keeper(array: &Array<Any>) -> &dyn std::any::Any {
    array.memory.0.keeper()
}

/// The addresses from its lowest element to its highest.
pub fn span<M>(array: &Strided<M, Any>) -> Range<u64> {
    array.place.span()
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
