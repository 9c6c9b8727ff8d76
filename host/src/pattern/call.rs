//! Which host values may stand for which parameters of a safe call.

use super::Call;
use super::kernel::Part;
use crate::array::{self, Array, ArrayView, ArrayViewMut, Exclusive, Runs, Segments};
use crate::{Arguments, Buffer, MatrixView, MatrixViewMut, Mipmap, Texel, Texture, View, ViewMut};
use bytemuck::Pod;
use std::ops::RangeFull;
use warpsmith_device::Parameter;
use warpsmith_device::parameter::{Derived, IntoFields, Twinned, Unit, Wired};
use warpsmith_device::pattern::{Along, Count, In, Kept, Out, Over, Update};
use warpsmith_device::safe::{Atomics, Cells, Elements, Input, Neighbours, Packs, PerRow, Rows, RowsMut, Tiles};

/// A host value that may be passed for one parameter of a safe call.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for `{Parameter}`",
    note = "an input takes an `&Array<T>`, a `&Buffer<T>` or a view, and an output one of their mutable forms; `Over` \
            takes axes; `Left` needs the feature `matmul`; a scalar takes its own type; \
            and `Output<T>` and raw pointers need `unsafe` and `launch`"
)]
pub trait Operand<'a, Parameter>: sealed::One<'a, Parameter> {}

/// A tuple with an [`Operand`] for each of a function's `Parameters`.
#[diagnostic::on_unimplemented(
    message = "the function takes `{Parameters}`, but was given `{Self}`",
    note = "pass a tuple: its parameters but for any index, then a reduction's axes, and then an array for each result"
)]
pub trait Operands<'a, Parameters>: sealed::All<'a, Parameters> {}

/// A safe call trusts these, so nobody else may implement them.
pub(crate) mod sealed {
    pub trait One<'a, Parameter> {
        fn add_to(self, call: &mut super::Call<'a>);
    }

    pub trait All<'a, Parameters> {
        fn add_all_to(self, call: &mut super::Call<'a>);
    }
}

macro_rules! operands {
    ($($generics:tt $parameter:ty = $($argument:ty)|*: |$value:ident, $call:ident| $add:expr;)*) => {
        $($(operands!(@one $generics $parameter, $argument, $value, $call, $add);)*)*
    };
    (@one [$($generics:tt)*] $parameter:ty, $argument:ty, $value:ident, $call:ident, $add:expr $(, $($bounds:tt)*)?) => {
        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*> Operand<'a, $parameter> for $argument where $($($bounds)*)? {}

        impl<'a, $($generics)*> sealed::One<'a, $parameter> for $argument where $($($bounds)*)? {
            fn add_to(self, $call: &mut Call<'a>) {
                let $value = self;
                $add;
            }
        }
    };
}

/// The same, for what an `unsafe` launch takes too.
macro_rules! also_arguments {
    ($($generics:tt $parameter:ty = $($argument:ty)|* $(where $bounds:tt)?: |$value:ident, $call:ident| $add:expr;)*) => {
        $(also_arguments!(@each $generics $parameter, [$($argument),*], {$($bounds)?}, $value, $call, $add);)*
    };
    (@each $generics:tt $parameter:ty, [$($argument:ty),*], $bounds:tt, $value:ident, $call:ident, $add:expr) => {
        $(also_arguments!(@one $generics $parameter, $argument, $bounds, $value, $call, $add);)*
    };
    (@one [$($generics:tt)*] $parameter:ty, $argument:ty, {$([$($bounds:tt)*])?}, $value:ident, $call:ident, $add:expr) => {
        operands!(@one [$($generics)*] $parameter, $argument, $value, $call, $add $(, $($bounds)*)?);

        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*> crate::Argument<'a, $parameter> for $argument where $($($bounds)*)? {
            fn add_to(self, arguments: &mut Arguments<'a>) {
                let mut call = Call { uniform: std::mem::take(arguments), ..Call::default() };
                sealed::One::<$parameter>::add_to(self, &mut call);
                *arguments = call.into_arguments();
            }
        }
    };
}

/// For each parameter, the five kinds of array that it takes.
macro_rules! arrays {
    ($($way:ident $generics:tt $parameter:ty: |$array:ident, $call:ident| $add:expr;)*) => {
        $(arrays!(@$way $generics $parameter: |$array, $call| $add);)*
    };
    (@reads $generics:tt $parameter:ty: |$array:ident, $call:ident| $add:expr) => {
        operands! {
            $generics $parameter = &'a Array<T> | ArrayView<'a, T> | &'a Buffer<T> | View<'a, T> | MatrixView<'a, T>:
                |array, $call| { let $array = ArrayView::from(array).retyped(); $add };
        }
    };
    (@writes $generics:tt $parameter:ty: |$array:ident, $call:ident| $add:expr) => {
        operands! {
            $generics $parameter =
                &'a mut Array<T> | ArrayViewMut<'a, T> | &'a mut Buffer<T> | ViewMut<'a, T> | MatrixViewMut<'a, T>:
                |array, $call| { let $array = ArrayViewMut::from(array).into_operand(); $add };
        }
    };
}

arrays! {
    reads [T: Pod] In<T>: |array, call| call.arrays.push(array);
    writes [T: Pod] Out<T>: |array, call| call.arrays.push(array);
    writes [T: Pod] Update<T>: |array, call| call.arrays.push(array);
    writes [T: Pod] Kept<T>: |array, call| call.arrays.push(array);
    writes [T: Pod] Wired<Atomics<T>>: |array, call| call.claim::<T>(array, Part::Atomics);
    writes [T: Pod] Wired<Elements<T>>: |array, call| call.claim::<T>(array, Part::Elements);
    writes [T: Pod, const N: usize] Wired<Packs<T, N>>: |array, call| call.claim::<T>(array, Part::Elements);
    writes [T: Pod, const R: usize, const C: usize, const THREADS: usize] Wired<Tiles<T, R, C, THREADS>>:
        |array, call| call.claim::<T>(array, Part::Tiles);
    reads [T: Pod] Wired<Rows<T>>: |array, call| call.claim::<T>(array, Part::Rows);
    writes [T: Pod] Wired<RowsMut<T>>: |array, call| call.claim::<T>(array, Part::RowsMut);
    writes [T: Pod] Wired<PerRow<T>>: |array, call| call.claim::<T>(array, Part::PerRow);
    reads [T: Pod, const N: usize] Wired<Neighbours<T, N>>: |array, call| call.claim::<T>(array, Part::Neighbours(N));
    writes [T: Pod, const N: usize] Wired<Cells<T, N>>: |array, call| call.claim::<T>(array, Part::Cells(N));
}

operands! {
    [T: Pod] T = T: |value, call| call.uniform.value(value);
    [T: Pod] &'static [T] = &'a Buffer<T> | View<'a, T>: |table, call| call.add_slice(ArrayView::from(table));
    [T: Texel, const D: usize] warpsmith_device::Texture<T::Sample, D> = &'a Texture<T, D>:
        |texture, call| call.uniform.texture(texture);
    [] Over = isize | &[isize] | RangeFull: |axes, call| call.axes = Some(axes.into());
    [const N: usize] Over = [isize; N]: |axes, call| call.axes = Some(axes.into());
    [] Over = Segments<'a>: |segments, call| call.set_segments(segments);
    [T] Over = &'a Runs<T>: |runs, call| call.set_segments(runs.into());
    [] Along = isize | RangeFull | Segments<'a>: |along, call| call.set_along(along.into());
    [] Along = array::Along<'a>: |along, call| call.set_along(along);
    [T] Along = &'a Runs<T>: |runs, call| call.set_along(runs.into());
    [A: Into<array::Along<'a>>] Along = Exclusive<A>: |along, call| call.set_along(along.into());
    [] Count = &'a mut Array<i64> | ArrayViewMut<'a, i64> | &'a mut Buffer<i64> | ViewMut<'a, i64>:
        |count, call| call.count = Some(ArrayViewMut::from(count).into_operand());
    [T: Pod, A: Into<ArrayViewMut<'a, T>>, B: Into<ArrayViewMut<'a, T>>] Kept<T> = (A, B):
        |both, call| (call.arrays.push(both.0.into().into_operand()), call.list = Some(both.1.into().into_operand()));
}

also_arguments! {
    [T: Pod] &'static [T] = &'a Array<T> | ArrayView<'a, T>: |array, call| call.add_slice(ArrayView::from(array));
    [T: Pod] &'static [T] = &View<'a, T> | &ArrayView<'a, T>: |array, call| call.add_slice(ArrayView::from(*array));
    [T: Pod] &'static T = &'a Array<T> | ArrayView<'a, T> | &'a Buffer<T> | View<'a, T>:
        |array, call| call.add_reference(ArrayView::from(array));
    [T: Pod, const N: usize] Wired<Input<T, N>> =
        &'a Array<T> | ArrayView<'a, T> | &'a Buffer<T> | View<'a, T> | MatrixView<'a, T>:
        |array, call| call.add_input(ArrayView::from(array), N);
    [T: Pod, const N: usize] Wired<Input<T, N>> = &ArrayView<'a, T>: |array, call| call.add_input(*array, N);
    [T: Texel, const D: usize] warpsmith_device::Texture<T::Sample, D> = &'a Mipmap<T, D>: |mipmap, call| {
        mipmap.lend_to(&mut call.uniform);
        call.uniform.value(mipmap.handle())
    };
    [] Wired<bool> = bool: |flag, call| call.uniform.value(u8::from(flag));
    [T: Copy] Unit<T> = T: |_unit, _call| {};
    [P: Parameter, A: Operand<'a, P::OnHost>] Wired<Option<P>> = Option<A>: |option, call| {
        let wire = call.uniform.open();
        call.uniform.value(u8::from(option.is_some()));
        option.into_iter().for_each(|value| value.add_to(call));
        call.uniform.close(wire, size_of::<<Option<P> as Parameter>::Wire>())
    };
    [P: Parameter, A] Wired<Option<P>> = &'a Option<A> where [&'a A: Operand<'a, P::OnHost>]:
        |option, call| sealed::One::<Wired<Option<P>>>::add_to(option.as_ref(), call);
    [S: IntoFields<S, Fields: Operand<'a, F>>, F] Derived<S, F> = S:
        |value, call| sealed::One::add_to(value.into_fields(), call);
    [S, F, A] Twinned<S, F> = &'a A where [&'a A: IntoFields<S, Fields: Operand<'a, F>>]:
        |twin, call| sealed::One::add_to(twin.into_fields(), call);
}

#[cfg(feature = "raytrace")]
also_arguments! {
    [] Wired<warpsmith_device::scene::Scene> = &'a crate::raytrace::Scene: |scene, call| scene.lend_to(&mut call.uniform);
}

macro_rules! tuples {
    () => {};
    ($argument:ident $parameter:ident $($arguments:ident $parameters:ident)*) => {
        tuples!(@one $argument $parameter $($arguments $parameters)*);
        tuples!($($arguments $parameters)*);
    };
    (@one $($argument:ident $parameter:ident)*) => {
        also_arguments! {
            [$($parameter: Parameter, $argument: Operand<'a, $parameter::OnHost>),*]
            Wired<($($parameter,)*)> = ($($argument,)*): |tuple, call| {
                #[allow(non_snake_case)]
                let (($($argument,)*), wire) = (tuple, call.uniform.open());
                $($argument.add_to(call);)*
                call.uniform.close(wire, size_of::<<($($parameter,)*) as Parameter>::Wire>())
            };
        }
    };
}
tuples!(A1 P1 A2 P2 A3 P3 A4 P4 A5 P5 A6 P6 A7 P7 A8 P8);

macro_rules! lists {
    () => {};
    ($argument:ident $parameter:ident $($arguments:ident $parameters:ident)*) => {
        lists!(@one $argument $parameter $($arguments $parameters)*);
        lists!($($arguments $parameters)*);
    };
    (@one $($argument:ident $parameter:ident)*) => {
        impl<'a, $($parameter, $argument: Operand<'a, $parameter>),*> Operands<'a, ($($parameter,)*)> for ($($argument,)*) {}

        impl<'a, $($parameter, $argument: Operand<'a, $parameter>),*> sealed::All<'a, ($($parameter,)*)> for ($($argument,)*) {
            #[allow(non_snake_case)]
            fn add_all_to(self, call: &mut Call<'a>) {
                let ($($argument,)*) = self;
                $($argument.add_to(call);)*
            }
        }
    };
}
lists!(A1 P1 A2 P2 A3 P3 A4 P4 A5 P5 A6 P6 A7 P7 A8 P8 A9 P9 A10 P10 A11 P11 A12 P12 A13 P13 A14 P14 A15 P15 A16 P16);
