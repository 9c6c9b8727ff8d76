//! How a kernel's parameters cross from the host, for the macros' use.
//!
//! Each side's compiler works out a [`Layout`] for each parameter. The GPU's goes into a comment at the top of the PTX,
//! and the host compares its own with that when it loads the kernel.

use crate::parameter::{Form, Needs, Unit};
use crate::{Output, Parameter};
use bytemuck::Pod;
use core::{any::type_name, marker::PhantomData};

/// One parameter, as one side sees it. The back end reads these fields in this order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Layout {
    /// One word for how it is passed, such as `slice`.
    pub form: &'static str,
    /// The type that has the size and the alignment: the parameter's own, or that of what it points to.
    #[cfg(target_os = "cuda")]
    pub type_name: &'static str,
    /// On stable Rust, a type's name is not a constant.
    #[cfg(not(target_os = "cuda"))]
    pub type_name: fn() -> &'static str,
    pub size: usize,
    pub align: usize,
}

/// Each parameter of a kernel: what a message calls it, and its layout.
pub type Parameters = &'static [(&'static str, Layout)];

impl Layout {
    pub const fn of<T>(form: &'static str) -> Self {
        #[cfg(target_os = "cuda")]
        let type_name = type_name::<T>();
        #[cfg(not(target_os = "cuda"))]
        let type_name = type_name::<T>;
        Self { form, type_name, size: size_of::<T>(), align: align_of::<T>() }
    }

    /// The number of the [`Way`] in which it is passed.
    pub const fn way(self) -> u8 {
        match self.form.as_bytes() {
            b"slice" | b"output" => PAIR,
            b"wire" | b"owner" => WIRE,
            b"value" if self.size == 0 => UNIT,
            _ => VALUE,
        }
    }

    /// That of a type's wire, if it has one of its own.
    pub const fn or(self, wire: Option<Self>) -> Self {
        if let Some(wire) = wire { wire } else { self }
    }
}

/// A bit for each PTX parameter that is a grid constant. A value of no size has no PTX parameter.
pub const fn grid_constants(mut layouts: &[Layout]) -> u64 {
    let mut bits = 0;
    while let [earlier @ .., last] = layouts {
        bits = match last.form.as_bytes() {
            _ if last.way() == PAIR => bits << 2,
            b"constant" | b"plan" => bits << 1 | 1,
            b"value" | b"scalar" | b"wire" if last.size == 0 => bits,
            _ => bits << 1,
        };
        layouts = earlier;
    }
    bits
}

/// Tells kinds of type apart, whatever alias they go by: where one of its own constants does not apply to `T`, the
/// compiler falls back on [`Otherwise`]'s.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<&[T]> {
    pub const LAYOUT: Layout = Layout::of::<T>("slice");
}

impl<T> Probe<&T> {
    pub const LAYOUT: Layout = Layout::of::<T>("reference");
}

impl<T> Probe<Output<T>> {
    pub const LAYOUT: Layout = Layout::of::<T>("output");
}

impl<T> Probe<*const T> {
    pub const LAYOUT: Layout = Layout::of::<T>("pointer");
}

impl<T> Probe<*mut T> {
    pub const LAYOUT: Layout = Layout::of::<T>("mutable-pointer");
}

impl<T: Pod> Probe<T> {
    /// A safe call may pass any bits, so its scalars must be `Pod` on the GPU too.
    pub const SCALAR: Layout = Layout::of::<T>("scalar");
    pub const PLAIN: Needs = Needs::VALUE;
}

impl<T: Parameter> Probe<T> {
    pub const NEEDS: Option<Needs> = Some(T::NEEDS);
    /// It has the wire's size, and a fingerprint in place of an alignment. The back end looks for the form `owner`.
    pub const WIRE: Option<Layout> = if T::NEEDS.is_value {
        None
    } else {
        let named = Layout::of::<T>(if T::NEEDS.is_safe_output() { "owner" } else { "wire" });
        Some(Layout { size: size_of::<T::Wire>(), align: T::NEEDS.fingerprint as usize, ..named })
    };
}

pub trait Otherwise {
    const LAYOUT: Layout;
    const SCALAR: Layout = Self::LAYOUT;
    const PLAIN: Needs = if Self::LAYOUT.size == 0 { Needs::VALUE } else { Needs::RAW };
    const NEEDS: Option<Needs> = None;
    const WIRE: Option<Layout> = None;
}

impl<T> Otherwise for Probe<T> {
    const LAYOUT: Layout = Layout::of::<T>("value");
}

/// The way in which a parameter is passed.
pub struct Way<const NUMBER: u8>;

const VALUE: u8 = 0;
/// A pointer and a length.
const PAIR: u8 = 1;
/// As its [`Parameter`] impl says.
const WIRE: u8 = 2;
/// Not at all, as it has no size.
const UNIT: u8 = 3;

/// What stands for a `T` in a kernel's handle.
pub trait OnHost<T> {
    type Type;
}

impl<T> OnHost<T> for Way<VALUE> {
    type Type = T;
}

impl<T> OnHost<T> for Way<PAIR> {
    type Type = T;
}

impl<T: Parameter> OnHost<T> for Way<WIRE> {
    type Type = T::OnHost;
}

impl<T> OnHost<T> for Way<UNIT> {
    type Type = Unit<T>;
}

/// The PTX parameters that stand for a `T`. A slice never crosses whole, as Rust does not promise its layout.
pub trait Pass<T> {
    type First;
    type Second;

    /// # Safety
    /// Both must be what the host passed for one `T`.
    unsafe fn join(first: Self::First, second: Self::Second, form: Form) -> T;
}

macro_rules! by_value {
    ($($way:ident)*) => {$(
        impl<T> Pass<T> for Way<$way> {
            type First = T;
            type Second = ();

            #[inline(always)]
            unsafe fn join(value: T, (): (), _: Form) -> T {
                value
            }
        }
    )*};
}
by_value!(VALUE UNIT);

impl<T: Parameter> Pass<T> for Way<WIRE> {
    type First = T::Wire;
    type Second = ();

    #[inline(always)]
    unsafe fn join(wire: T::Wire, (): (), form: Form) -> T {
        // SAFETY: the caller's promise is the same.
        unsafe { T::receive(wire, form) }
    }
}

impl<'a, T> Pass<&'a [T]> for Way<PAIR> {
    /// A reference lets loads use the read-only cache. One to `T` would let LLVM read an empty slice.
    type First = &'a [T; 0];
    type Second = usize;

    #[inline(always)]
    unsafe fn join(start: &'a [T; 0], len: usize, _: Form) -> &'a [T] {
        // SAFETY: the host passes a view that nothing writes during the launch.
        unsafe { core::slice::from_raw_parts(start.as_ptr(), len) }
    }
}

impl<T> Pass<Output<T>> for Way<PAIR> {
    type First = *mut T;
    type Second = usize;

    #[inline(always)]
    unsafe fn join(start: *mut T, len: usize, _: Form) -> Output<T> {
        // SAFETY: the host passes a view that it has borrowed exclusively.
        unsafe { Output::from_raw_parts(start, len) }
    }
}
