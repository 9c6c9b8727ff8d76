//! Reading one slice, or several in step.

use super::elements_to_alignment;
use crate::{Output, pack};
use bytemuck::Pod;

/// What a skeleton reads: a slice, an [`Output`] that it updates in place, or a tuple of up to six of those.
#[allow(clippy::len_without_is_empty)]
pub trait Inputs: Copy {
    /// One element of each input.
    type Item: Copy;
    /// The most elements that every input can move in one access.
    const LANES: usize;

    /// The length of the shortest input.
    fn len(self) -> usize;

    /// The number of elements before the first input's first pack of `N`.
    fn head<const N: usize>(self) -> usize;

    /// Whether every input can move a pack of `N` at `index`.
    fn is_aligned<const N: usize>(self, index: usize) -> bool;

    /// Reads `N` neighbours from `index`.
    ///
    /// # Safety
    /// They must be in bounds, and [`is_aligned`](Self::is_aligned) must hold there.
    unsafe fn load<const N: usize>(self, index: usize) -> [Self::Item; N];
}

macro_rules! single {
    ($($type:ty: $len:expr),*) => {$(
        impl<T: Pod> Inputs for $type {
            type Item = T;
            const LANES: usize = pack::lanes::<T>();

            #[inline(always)]
            fn len(self) -> usize {
                $len(self)
            }
            #[inline(always)]
            fn head<const N: usize>(self) -> usize {
                elements_to_alignment::<T, N>(self.as_ptr())
            }
            #[inline(always)]
            fn is_aligned<const N: usize>(self, index: usize) -> bool {
                pack::is_aligned::<T, N>(self.as_ptr().wrapping_add(index))
            }
            #[inline(always)]
            unsafe fn load<const N: usize>(self, index: usize) -> [T; N] {
                // SAFETY: the caller vouches for the bounds and the alignment.
                unsafe { pack::load(self.as_ptr().add(index)) }
            }
        }
    )*};
}
single!(&[T]: <[T]>::len, Output<T>: Output::len);

macro_rules! tuples {
    ($(($($name:ident $field:tt),*))*) => {$(
        impl<$($name: Inputs),*> Inputs for ($($name,)*) {
            type Item = ($($name::Item,)*);
            const LANES: usize = {
                let mut lanes = pack::BYTES;
                $(if $name::LANES < lanes {
                    lanes = $name::LANES;
                })*
                lanes
            };

            #[inline(always)]
            fn len(self) -> usize {
                usize::MAX$(.min(self.$field.len()))*
            }
            #[inline(always)]
            fn head<const N: usize>(self) -> usize {
                self.0.head::<N>()
            }
            #[inline(always)]
            fn is_aligned<const N: usize>(self, index: usize) -> bool {
                $(self.$field.is_aligned::<N>(index))&*
            }
            #[inline(always)]
            unsafe fn load<const N: usize>(self, index: usize) -> [Self::Item; N] {
                // SAFETY: what the caller promises of the tuple holds for each member.
                let packs = unsafe { ($(self.$field.load::<N>(index),)*) };
                core::array::from_fn(|lane| ($(packs.$field[lane],)*))
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
