//! The tuples that `map!` and `reduce!` functions are called with.

use crate::{Arguments, Result, View};
use bytemuck::Pod;
use smallvec::{SmallVec, smallvec};
use warpsmith_device::pack;

/// A tuple of up to six `Pod` values.
pub trait Values: sealed::Tuple {}

/// A tuple with a `&Buffer<T>` or a `View<T>` for each `T` in `Elements`.
#[diagnostic::on_unimplemented(
    message = "the function takes the elements `{Elements}`, but was given `{Self}`",
    note = "pass a tuple with a `&Buffer<T>` or a `View<T>` for each; a single input is written `(&x,)`"
)]
pub trait Views<'a, Elements>: sealed::Slices<'a, Elements> {}

/// A safe call trusts these, so nobody else may implement them.
pub(super) mod sealed {
    use super::*;

    pub trait Tuple: Copy + Send + Sync + 'static {
        const SIZES: &[usize];
        const ALIGNMENTS: &[usize];
        /// The most elements that every member can move in one access.
        const LANES: usize;

        fn add_to(self, arguments: &mut Arguments<'_>);
        /// Takes each member from the bytes that `member` gives for its place.
        fn read<'b>(member: impl Fn(usize) -> &'b [u8]) -> Self;
    }

    pub trait Slices<'a, Elements> {
        fn into_bytes(self) -> Result<SmallVec<[View<'a, u8>; 6]>>;
    }
}

macro_rules! tuples {
    ($(($($element:ident $view:ident $place:tt),*))*) => {$(
        impl<$($element: Pod + Send + Sync),*> Values for ($($element,)*) {}

        #[allow(unused_variables, unused_mut, clippy::unused_unit, reason = "the empty tuple has no members")]
        impl<$($element: Pod + Send + Sync),*> sealed::Tuple for ($($element,)*) {
            const SIZES: &[usize] = &[$(size_of::<$element>()),*];
            const ALIGNMENTS: &[usize] = &[$(align_of::<$element>()),*];
            const LANES: usize = {
                let mut lanes = pack::BYTES;
                $(if pack::lanes::<$element>() < lanes {
                    lanes = pack::lanes::<$element>();
                })*
                lanes
            };

            fn add_to(self, arguments: &mut Arguments<'_>) {
                $(arguments.value(self.$place);)*
            }

            fn read<'b>(member: impl Fn(usize) -> &'b [u8]) -> Self {
                ($(bytemuck::pod_read_unaligned::<$element>(member($place)),)*)
            }
        }

        impl<'a, $($element: Pod, $view: Into<View<'a, $element>>),*> Views<'a, ($($element,)*)> for ($($view,)*) {}

        impl<'a, $($element: Pod, $view: Into<View<'a, $element>>),*> sealed::Slices<'a, ($($element,)*)>
            for ($($view,)*)
        {
            fn into_bytes(self) -> Result<SmallVec<[View<'a, u8>; 6]>> {
                Ok(smallvec![$(self.$place.into().cast()?),*])
            }
        }
    )*};
}

tuples! {
    ()
    (A U 0)
    (A U 0, B V 1)
    (A U 0, B V 1, C W 2)
    (A U 0, B V 1, C W 2, D X 3)
    (A U 0, B V 1, C W 2, D X 3, E Y 4)
    (A U 0, B V 1, C W 2, D X 3, E Y 4, F Z 5)
}
