//! An output that every thread may update.

use crate::Output;
use crate::atomic::Atomic;
use crate::parameter::{Division, Needs, Wired, global, parameters};
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::Relaxed};

/// A packed array whose elements change only atomically. Each call gives the old value, and panics out of bounds.
///
/// A kernel with no other output gets enough threads to fill the GPU, and loops over
/// [`grid::indices`](crate::grid::indices) of its input.
#[derive(Clone, Copy, Debug)]
pub struct Atomics<T>(Output<T>);

parameters! {
    [T: Atomic] Atomics<T>: [usize; 2], Wired<Self>, Needs::divided::<T>("atomics", Division::Atomics),
        |[address, len], _| Self(Output::from_raw_parts(global(address), len));
}

impl<T: Atomic + crate::Number> Atomics<T> {
    /// The number of elements.
    #[inline(always)]
    pub fn total(self) -> usize {
        self.0.len()
    }

    /// Adds `value` to an element.
    #[inline(always)]
    #[track_caller]
    pub fn add(self, index: usize, value: T) -> T {
        self.0.atomic_add(index, value)
    }
}

impl<T: Ordered> Atomics<T> {
    /// Lowers an element to `value`. As with `f32::min`, a NaN gives way to a number.
    #[inline(always)]
    #[track_caller]
    pub fn min(self, index: usize, value: T) -> T {
        // SAFETY: the element exists, and all its accesses are atomic.
        unsafe { T::keep(self.element(index), value, false) }
    }

    /// Raises an element to `value`, likewise.
    #[inline(always)]
    #[track_caller]
    pub fn max(self, index: usize, value: T) -> T {
        // SAFETY: as above.
        unsafe { T::keep(self.element(index), value, true) }
    }

    #[inline(always)]
    #[track_caller]
    fn element(self, index: usize) -> *mut T {
        assert!(index < self.0.len(), "index out of bounds of Atomics");
        self.0.as_ptr().wrapping_add(index)
    }
}

/// A number of 32 or 64 bits, which has an atomic minimum and maximum.
pub trait Ordered: Atomic + crate::Number {
    /// # Safety
    /// `at` must be valid for atomic access.
    #[doc(hidden)]
    unsafe fn keep(at: *mut Self, value: Self, greater: bool) -> Self;
}

macro_rules! ordered {
    ($($($type:ty: $atomic:ty),* => |$cell:ident, $value:ident, $greater:ident| $keep:expr;)*) => {$($(
        impl Ordered for $type {
            #[inline(always)]
            unsafe fn keep(at: *mut Self, $value: Self, $greater: bool) -> Self {
                // SAFETY: the caller vouches for it.
                let $cell = unsafe { <$atomic>::from_ptr(at.cast()) };
                $keep
            }
        }
    )*)*};
}

ordered! {
    u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64 => |cell, value, greater| {
        if greater { cell.fetch_max(value, Relaxed) } else { cell.fetch_min(value, Relaxed) }
    };
    // The hardware has none for floats. A value that changes nothing costs only a load.
    f32: AtomicU32, f64: AtomicU64 => |cell, value, greater| {
        let wins = |old: Self| !value.is_nan() && (old.is_nan() || if greater { value > old } else { value < old });
        let swapped = cell.try_update(Relaxed, Relaxed, |old| wins(Self::from_bits(old)).then_some(value.to_bits()));
        Self::from_bits(swapped.unwrap_or_else(|kept| kept))
    };
}
