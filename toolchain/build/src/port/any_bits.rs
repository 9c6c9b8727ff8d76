// Added beside each static that the host can write, to tell whether any bytes are a valid value of its type. It names
// only `core`, as that crate may not depend on `cuda_std`.
//
// Reflection cannot walk the type: rustc 1.95 and 1.96 crash on a field such as `[f32; N]`. So an auto trait visits the
// fields. It cannot see enums, but an enum's spare tags show as room for the `None` of an `Option`.

use ::core::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem::{
        MaybeUninit,
        type_info::{Type, TypeKind},
    },
    num::NonZero,
    ptr::NonNull,
    sync::atomic,
};

/// As `warpsmith_device::layout::Layout`.
#[repr(C)]
pub struct Layout(&'static str, &'static str, usize, usize);

pub const fn layout<T>(is_plain: bool) -> Layout {
    let any_bits = is_plain && size_of::<Option<T>>() > size_of::<T>() && is_in_order(Type::of::<T>());
    Layout(
        if any_bits { "any-bits" } else { "restricted" },
        ::core::any::type_name::<T>(),
        size_of::<T>(),
        align_of::<T>(),
    )
}

/// Whether a struct's fields lie as they are written, and so as the host's `Pod` data does.
const fn is_in_order(this: Type) -> bool {
    let mut fields = match this.kind {
        TypeKind::Array(array) => return is_in_order(array.element_ty.info()),
        TypeKind::Struct(record) => record.fields,
        TypeKind::Tuple(tuple) => tuple.fields,
        _ => &[],
    };
    while let [field, next, ..] = fields {
        // A field of no size may lie at the end.
        if next.offset < field.offset && matches!(this.size, Some(size) if field.offset < size) {
            return false;
        }
        fields = fields.split_at(1).1;
    }
    true
}

/// Its own constant applies to a `Plain` type, and `Otherwise`'s to the rest.
pub struct Probe<T>(PhantomData<T>);

impl<T: Plain> Probe<T> {
    pub const IS_PLAIN: bool = true;
}

pub trait Otherwise {
    const IS_PLAIN: bool = false;
}

impl<T> Otherwise for Probe<T> {}

/// Holds nothing that is known to forbid some bits.
pub auto trait Plain {}

impl !Plain for bool {}
impl !Plain for char {}
impl<T: ?Sized> !Plain for &T {}
impl<T: ?Sized> !Plain for &mut T {}
/// A bound that never holds does the work of `!Plain`, which would have to repeat the type's unstable bounds.
impl<T: ?Sized> Plain for NonNull<T> where for<'a> &'a (): Plain {}
impl Plain for atomic::AtomicBool where for<'a> &'a (): Plain {}
impl<T: ?Sized> Plain for PhantomData<T> {}
impl<T> Plain for *const T {}
impl<T> Plain for *mut T {}
impl<T> Plain for MaybeUninit<T> {}
impl<T> Plain for atomic::AtomicPtr<T> {}
/// A cell hides an enum's spare tags.
impl<T: Numbers> Plain for UnsafeCell<T> {}

pub trait Numbers {}

impl Numbers for f32 {}
impl Numbers for f64 {}
impl<T> Numbers for MaybeUninit<T> {}
impl<T: Numbers, const N: usize> Numbers for [T; N] {}

macro_rules! integers {
    ($($integer:ident $atomic:ident)*) => {$(
        impl Numbers for $integer {}
        impl Plain for atomic::$atomic {}
        impl Plain for NonZero<$integer> where for<'a> &'a (): Plain {}
        impl Plain for Option<NonZero<$integer>> {}
    )*};
}
integers!(u8 AtomicU8 u16 AtomicU16 u32 AtomicU32 u64 AtomicU64 usize AtomicUsize);
integers!(i8 AtomicI8 i16 AtomicI16 i32 AtomicI32 i64 AtomicI64 isize AtomicIsize);

/// Each impl rules out every function pointer with that many parameters.
macro_rules! functions {
    () => {};
    ($result:ident $($parameter:ident)*) => {
        impl<$result, $($parameter),*> !Plain for fn($($parameter),*) -> $result {}
        functions!($($parameter)*);
    };
}
functions!(A B C D E F G H I J K L M);
