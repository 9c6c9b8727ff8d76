//! Ordinary Rust as a kernel's parameters.
//!
//! | The kernel takes | The host passes |
//! |---|---|
//! | A number or any other `Pod` type, a `bool`, a unit struct that is `Copy` | The value |
//! | `&[T]` | A buffer, a view or a packed array |
//! | `&T` | The same, with one element |
//! | A tuple, an `Option` | A tuple or an `Option` of what stands for its members |
//! | An enum or a struct that derives [`Parameter`](macro@crate::Parameter) | The value |
//! | Such a struct `S` that holds slices or views | A reference to an `SOnHost`, whose fields own or borrow the memory |
//!
//! The members of a tuple, an `Option` or a derived type must be `Parameter`s, so a `Pod` struct among them derives that
//! too. Each crosses in a form of our own, since the two compilers need not lay out such types alike.

#[allow(missing_docs, reason = "all of it is hidden")]
mod needs;

#[doc(hidden)]
pub use needs::{Access, Division, Form, Needs};

use crate::{Sample, Surface, Texture};
use bytemuck::Pod;
use core::marker::PhantomData;

/// A type that a kernel can take, whatever values safe code gives it. Derive it.
///
/// # Safety
/// The host must write a `Wire` for each `OnHost`, and `NEEDS` must tell apart any two types that read one differently.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a kernel's parameter",
    note = "add `#[derive(Parameter)]` to a struct or an enum of your own"
)]
pub unsafe trait Parameter: Sized {
    /// What the launch carries.
    #[doc(hidden)]
    type Wire: Copy;
    /// What stands for it where the host's arguments are matched with parameters.
    #[doc(hidden)]
    type OnHost;
    #[doc(hidden)]
    const NEEDS: Needs;

    /// # Safety
    /// Each thread may call it once, with what the host wrote for a launch of this `form`.
    #[doc(hidden)]
    unsafe fn receive(wire: Self::Wire, form: Form) -> Self;
}

/// Stands for a `P` that is not passed as its own bytes. Without it, `bool` could not be told from a `Pod` type.
#[doc(hidden)]
pub struct Wired<P>(PhantomData<P>);
/// Stands for a type of no size.
#[doc(hidden)]
pub struct Unit<T>(PhantomData<T>);
/// Stands for a derived `S` that is passed by value, and crosses as `Fields`.
#[doc(hidden)]
pub struct Derived<S, Fields>(PhantomData<(S, Fields)>);
/// The same for one that holds views, and so has a twin on the host.
#[doc(hidden)]
pub struct Twinned<S, Fields>(PhantomData<(S, Fields)>);

/// Takes a derived `S`, or a reference to its twin, apart.
#[doc(hidden)]
pub trait IntoFields<S> {
    type Fields;
    fn into_fields(self) -> Self::Fields;
}

/// Two wires in a row. Each takes whole words, so the host need know no offsets.
#[doc(hidden)]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A: Copy, B: Copy>(Words<A>, Words<B>);

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Words<T: Copy>(Loose<T>);

#[derive(Clone, Copy)]
#[repr(C, packed(8))]
struct Loose<T: Copy>(T);

/// A pointer that the compiler knows to lead to global memory.
#[doc(hidden)]
#[inline(always)]
pub fn global<T>(address: usize) -> *mut T {
    #[cfg(target_os = "cuda")]
    {
        unsafe extern "C" {
            safe fn __warpsmith_global(address: usize) -> *mut u8;
        }
        __warpsmith_global(address).cast()
    }
    #[cfg(not(target_os = "cuda"))]
    core::ptr::without_provenance_mut(address)
}

macro_rules! parameters {
    ($([$($generics:tt)*] $type:ty: $wire:ty, $on_host:ty, $needs:expr, |$from:pat_param, $form:pat_param| $value:expr;)*) => {$(
        // SAFETY: the host's impls for `OnHost` write this wire.
        unsafe impl<$($generics)*> $crate::Parameter for $type {
            type Wire = $wire;
            type OnHost = $on_host;
            const NEEDS: $crate::parameter::Needs = $needs;

            #[inline(always)]
            #[allow(unused_unsafe, clippy::unused_unit)]
            unsafe fn receive($from: Self::Wire, $form: $crate::parameter::Form) -> Self {
                // SAFETY: the host has checked what it wrote, and keeps the memory for the launch.
                unsafe { $value }
            }
        }
    )*};
}
pub(crate) use parameters;

macro_rules! numbers {
    ($($type:ty),*) => {
        parameters! { $([] $type: Self, Self, Needs::VALUE.named(stringify!($type)), |value, _| value;)* }
    };
}
numbers!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, half::f16, half::bf16, f32, f64);

parameters! {
    [T: Pod, const N: usize] [T; N]: Self, Self, Needs::VALUE.holding::<Self>(), |values, _| values;
    [T: Sample, const D: usize] Texture<T, D>: Self, Self, Needs::VALUE.named("texture").holding::<[T; D]>(), |it, _| it;
    [T: Pod, const D: usize] Surface<T, D>: Self, Self, Needs::VALUE.named("surface").holding::<[T; D]>(), |it, _| it;
    [T: Pod] &T: usize, &'static T, Needs::VALUE.named("&").holding::<T>(), |address, _| &*global(address);
    [T: Pod] &[T]: [usize; 2], &'static [T], Needs::VALUE.named("&[]").holding::<T>(),
        |[address, len], _| core::slice::from_raw_parts(global(address), len);
    [] bool: u8, Wired<Self>, Needs::of("bool"), |byte, _| byte != 0;
    [] (): (), Self, Needs::VALUE, |(), _| ();
    [P: Parameter] Option<P>: Pair<u8, P::Wire>, Wired<Self>, Needs::of("option").and(P::NEEDS),
        |wire, form| (wire.0.0.0 != 0).then(|| P::receive(wire.1.0.0, form));
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        parameters! {
            [$first: Parameter, $($rest: Parameter),*] ($first, $($rest,)*):
                Pair<$first::Wire, <($($rest,)*) as Parameter>::Wire>,
                Wired<Self>,
                Needs::of("pair").and($first::NEEDS).and(<($($rest,)*)>::NEEDS),
                |wire, form| {
                    #[allow(non_snake_case)]
                    let ($($rest,)*) = Parameter::receive(wire.1.0.0, form);
                    ($first::receive(wire.0.0.0, form), $($rest,)*)
                };
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H);
