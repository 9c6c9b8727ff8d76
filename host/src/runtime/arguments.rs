//! A launch's arguments, and which host values may stand for which kernel parameters.

use super::resource::{Access, Resource};
use super::snapshot::{Notes, Region};
use super::{Buffer, Texel, Texture, View, ViewMut};
use crate::{Error, Result};
use bytemuck::Pod;
use smallvec::SmallVec;
use std::any::TypeId;
use std::sync::Arc;
use warpsmith_device::Output;

/// Arguments for a kernel that has no typed handle. Their number and sizes are checked against its PTX at launch.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    pub(super) bytes: SmallVec<[u8; 512]>,
    pub(super) sizes: SmallVec<[usize; 16]>,
    pub(super) uses: SmallVec<[(&'a Arc<Resource>, Access); 8]>,
    /// Whether a wire is open, whose pieces take whole words and make one parameter.
    is_nested: bool,
    /// Why the launch must fail. Adding an argument gives no result of its own.
    pub(super) refusal: Option<Box<Error>>,
    /// Kept only for a copy of the arguments.
    pub(super) notes: Option<Box<Notes<'a>>>,
}

impl<'a> Arguments<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a scalar or a struct. One of no size adds nothing, as the PTX has no parameter for it.
    pub fn value<T: Pod>(&mut self, value: T) -> &mut Self {
        self.bytes(bytemuck::bytes_of(&value))
    }

    /// Adds a `[T; N]`.
    pub(crate) fn array<T: Pod>(&mut self, values: &[T]) -> &mut Self {
        self.bytes(bytemuck::cast_slice(values))
    }

    #[inline(never)]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        if self.is_nested {
            self.bytes.extend(std::iter::repeat_n(0, bytes.len().wrapping_neg() % size_of::<u64>()));
        } else if !bytes.is_empty() {
            self.sizes.push(bytes.len());
        }
        self
    }

    /// Starts a parameter of several pieces, or such a piece. It must be closed with what this gives.
    pub(crate) fn open(&mut self) -> (usize, bool) {
        (self.bytes.len(), std::mem::replace(&mut self.is_nested, true))
    }

    /// Fills it up to `size` with zeros.
    pub(crate) fn close(&mut self, (start, was_nested): (usize, bool), size: usize) {
        assert!(self.bytes.len() <= start + size, "a wire holds its pieces");
        self.bytes.resize(start + size, 0);
        self.is_nested = was_nested;
        self.sizes.extend((!was_nested && size > 0).then_some(size));
    }

    /// Where the next argument will start.
    pub(crate) fn end(&self) -> usize {
        self.bytes.len()
    }

    /// Replaces what was added from `start` on.
    pub(crate) fn overwrite(&mut self, start: usize, bytes: &[u8]) {
        self.bytes[start..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Gives what is there, or else has the launch fail with the first such error.
    pub(crate) fn or_refuse<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.refusal.get_or_insert(error.into())).ok()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.refusal.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Orders the launch as one that reads or writes `memory`, into which the next argument starts by pointing.
    pub(crate) fn lead_to(&mut self, memory: View<'a, u8>, element: TypeId, writes: bool) {
        self.touch(memory, writes);
        if let Some(notes) = &mut self.notes {
            notes.regions.push((memory, Region { pointer: Some(self.bytes.len()), element, writes }));
        }
    }

    /// Orders the launch as one that reads or writes `memory`, whose address it gets in some other way.
    pub(crate) fn touch(&mut self, memory: View<'a, u8>, writes: bool) {
        self.uses.push((memory.resource, if writes { Access::Write } else { Access::Read }));
    }

    /// The same arguments, for one launch that needs some more.
    pub(crate) fn duplicate<'b>(&self) -> Arguments<'b>
    where
        'a: 'b,
    {
        Arguments {
            bytes: SmallVec::from_slice(&self.bytes),
            sizes: SmallVec::from_slice(&self.sizes),
            uses: self.uses.iter().copied().collect(),
            refusal: self.refusal.clone(),
            ..Arguments::default()
        }
    }

    /// Adds a `&[T]`, which is a pointer and a length.
    pub fn slice<T: Pod>(&mut self, view: impl Into<View<'a, T>>) -> &mut Self {
        let view = view.into();
        self.pointer(view).value(view.len())
    }

    /// Adds an `Output<T>`, which is a pointer and a length.
    pub fn output<T: Pod>(&mut self, view: impl Into<ViewMut<'a, T>>) -> &mut Self {
        let view = view.into();
        let len = view.len();
        self.pointer_mut(view).value(len)
    }

    /// Adds a `*const T`.
    #[inline(never)]
    pub fn pointer<T: Pod>(&mut self, view: impl Into<View<'a, T>>) -> &mut Self {
        let view = view.into();
        self.lead_to(view.as_bytes(), TypeId::of::<T>(), false);
        self.value(view.address)
    }

    /// Adds a `*mut T`.
    #[inline(never)]
    pub fn pointer_mut<T: Pod>(&mut self, view: impl Into<ViewMut<'a, T>>) -> &mut Self {
        let view = view.into();
        self.lead_to(view.0.as_bytes(), TypeId::of::<T>(), true);
        self.value(view.0.address)
    }

    /// Adds a texture's handle.
    pub fn texture<T: Texel, const D: usize>(&mut self, texture: &'a Texture<T, D>) -> &mut Self {
        self.touch_texture(&texture.resource);
        self.value(texture.handle)
    }

    pub(super) fn touch_texture(&mut self, resource: &'a Arc<Resource>) {
        self.uses.push((resource, Access::Read));
        self.notes.iter_mut().for_each(|notes| notes.textures.push(resource.clone()));
    }
}

/// An argument that leads to more memory, with a function that has the launch touch that.
#[cfg(any(feature = "raytrace", feature = "texture"))]
pub(crate) struct Also<A, F>(A, F);

#[cfg(any(feature = "raytrace", feature = "texture"))]
impl<'a, A, F: FnOnce(&mut Arguments<'a>)> Also<A, F> {
    pub(crate) fn new(argument: A, touch: F) -> Self {
        Self(argument, touch)
    }
}

#[cfg(any(feature = "raytrace", feature = "texture"))]
#[diagnostic::do_not_recommend]
impl<'a, P, A: Argument<'a, P>, F: FnOnce(&mut Arguments<'a>)> Argument<'a, P> for Also<A, F> {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        self.0.add_to(arguments);
        self.1(arguments);
    }
}

/// A host value that may be passed for a kernel parameter of type `Parameter`.
///
/// | Parameter | Argument |
/// |---|---|
/// | a `Pod` scalar or struct | the same type |
/// | `&[T]`, `*const T` | `&Buffer<T>`, `View<T>` |
/// | `Output<T>`, `*mut T` | `&mut Buffer<T>`, `ViewMut<T>` |
/// | the device's `Texture` | `&Texture` or `&Mipmap` whose texels read as that type |
/// | `Surface` | a mipmap's `Level` |
/// | the device's `Scene` | `&raytrace::Scene` |
/// | `bool`, `&T`, a tuple, an `Option`, a derived type | as [`warpsmith_device::parameter`] lists |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a kernel parameter of type `{Parameter}`",
    note = "`&[T]` takes a `&Buffer<T>` or a `View<T>`, `Output<T>` takes a `&mut Buffer<T>` or a `ViewMut<T>`, and a \
            scalar or struct takes its own type, which must be `Pod`"
)]
pub trait Argument<'a, Parameter> {
    /// Adds itself to the list.
    fn add_to(self, arguments: &mut Arguments<'a>);
}

#[diagnostic::do_not_recommend]
impl<'a, T: Pod> Argument<'a, T> for T {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.value(self);
    }
}

macro_rules! arguments {
    ($($method:ident: $parameter:ty = $($argument:ty)|*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<'a, T: Pod> Argument<'a, $parameter> for $argument {
            fn add_to(self, arguments: &mut Arguments<'a>) {
                arguments.$method(self);
            }
        }
    )*)*};
}

arguments! {
    slice: &'static [T] = &'a Buffer<T> | View<'a, T>;
    pointer: *const T = &'a Buffer<T> | View<'a, T>;
    output: Output<T> = &'a mut Buffer<T> | ViewMut<'a, T>;
    pointer_mut: *mut T = &'a mut Buffer<T> | ViewMut<'a, T>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: Texel, const D: usize> Argument<'a, warpsmith_device::Texture<T::Sample, D>> for &'a Texture<T, D> {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.texture(self);
    }
}

/// A tuple with an [`Argument`] for each of a kernel's `Parameters`.
#[diagnostic::on_unimplemented(
    message = "the kernel takes `{Parameters}`, but was given `{Self}`",
    note = "pass a tuple with one argument for each parameter; a single argument is written `(x,)`"
)]
pub trait ArgumentList<'a, Parameters> {
    /// Adds each member to the list, in order.
    fn add_all_to(self, arguments: &mut Arguments<'a>);
}

macro_rules! lists {
    () => {
        impl<'a> ArgumentList<'a, ()> for () {
            fn add_all_to(self, _: &mut Arguments<'a>) {}
        }
    };
    ($argument:ident $parameter:ident $($arguments:ident $parameters:ident)*) => {
        impl<'a, $parameter, $argument: Argument<'a, $parameter>, $($parameters, $arguments: Argument<'a, $parameters>),*>
            ArgumentList<'a, ($parameter, $($parameters),*)> for ($argument, $($arguments),*)
        {
            #[allow(non_snake_case)]
            fn add_all_to(self, arguments: &mut Arguments<'a>) {
                let ($argument, $($arguments),*) = self;
                $argument.add_to(arguments);
                $($arguments.add_to(arguments);)*
            }
        }
        lists!($($arguments $parameters)*);
    };
}
lists!(A1 P1 A2 P2 A3 P3 A4 P4 A5 P5 A6 P6 A7 P7 A8 P8 A9 P9 A10 P10 A11 P11 A12 P12);
