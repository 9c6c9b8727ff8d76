//! Calls of plain functions on slices of one length.

use super::Call;
use crate::array::{ArrayView, ArrayViewMut};
use crate::error::require;
use crate::op::{Op, Scalar};
use crate::{Program, Result, Stream, View, ViewMut};
use bytemuck::Pod;
use warpsmith_device::expression::{Expression, Map, Reduce};
use warpsmith_device::pattern::Pattern;

impl Program {
    /// [`run`](Self::run) for a plain `map!` function, whose `inputs` are a tuple of buffers or views as long as `output`.
    pub fn map<'a, M: Map<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: impl Views<'a, M::Inputs>,
        scalars: M::Scalars,
        output: impl Into<ViewMut<'a, M::Output>>,
    ) -> Result<()> {
        let (mut call, output) = (call::<M>(inputs, scalars)?, output.into());
        let len = call.arrays.first().map_or(output.len(), ArrayView::len);
        require!(len == output.len(), "{} of {len} elements cannot go in an output of {}", M::NAME, output.len());
        call.arrays.push(ArrayViewMut::from(output).into_operand());
        call.run(self, stream, &M::Pattern::kernels())
    }

    /// Folds the plain `reduce!` function `R` over `inputs`, a tuple of buffers or views of one length, and waits for the
    /// result.
    ///
    /// ```text
    /// let total = KERNELS.reduce::<sum_of_squares>(&stream, (&x,), ())?;
    /// ```
    pub fn reduce<'a, R: Reduce<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: impl Views<'a, R::Inputs>,
        scalars: R::Scalars,
    ) -> Result<R::Output> {
        stream.fetch(|result| self.reduce_into::<R>(stream, inputs, scalars, result))
    }

    /// Queues [`reduce`](Self::reduce), and leaves its value in a buffer of one element.
    pub fn reduce_into<'a, 'b, R: Reduce<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: impl Views<'a, R::Inputs>,
        scalars: R::Scalars,
        result: impl Into<ViewMut<'b, R::Output>>,
    ) -> Result<()> {
        let (Call { uniform, arrays, .. }, result) = (call::<R>(inputs, scalars)?, result.into());
        require!(result.len() == 1, "{} gives one value, so its output cannot have {} elements", R::NAME, result.len());
        let mut call = Call {
            uniform: uniform.duplicate(),
            arrays: arrays.iter().copied().collect(),
            axes: Some((..).into()),
            ..Call::default()
        };
        call.arrays.push(ArrayViewMut::from(result).into_operand());
        call.run(self, stream, &R::Pattern::kernels())
    }

    /// [`describe`](Self::describe) for a plain `map!` function.
    pub fn describe_map<M: Map<Inputs: Values, Scalars: Values>, S: Scalar>(
        &'static self,
        scalars: M::Scalars,
        tolerance: f64,
    ) -> Op {
        self.describe::<M::Pattern, S>(scalars, tolerance)
    }

    /// [`describe`](Self::describe) for a plain `reduce!` function.
    pub fn describe_reduce<R: Reduce<Inputs: Values, Scalars: Values>, S: Scalar>(
        &'static self,
        scalars: R::Scalars,
        tolerance: f64,
    ) -> Op {
        self.describe::<R::Pattern, S>(scalars, tolerance)
    }
}

/// A call with all but its output.
fn call<'a, E: Expression>(inputs: impl Views<'a, E::Inputs>, scalars: E::Scalars) -> Result<Call<'a>> {
    let mut call = Call::default();
    E::Pattern::each_uniform(scalars, &mut |bytes, _| _ = call.uniform.array(bytes));
    inputs.add_to(&mut call);
    let lens = || call.arrays.iter().map(ArrayView::len);
    require!(lens().min() == lens().max(), "{} needs inputs of one length, not {:?}", E::NAME, Vec::from_iter(lens()));
    Ok(call)
}

/// A tuple of up to six `Pod` values.
pub trait Values: sealed::Tuple {}

/// A tuple with a `&Buffer<T>` or a `View<T>` for each `T` in `Elements`.
#[diagnostic::on_unimplemented(
    message = "the function takes the elements `{Elements}`, but was given `{Self}`",
    note = "pass a tuple with a `&Buffer<T>` or a `View<T>` for each; a single input is written `(&x,)`"
)]
pub trait Views<'a, Elements>: sealed::Slices<'a, Elements> {}

/// A safe call trusts these, so nobody else may implement them.
mod sealed {
    pub trait Tuple: Copy + Send + Sync + 'static {}

    pub trait Slices<'a, Elements> {
        fn add_to(self, call: &mut super::Call<'a>);
    }
}

macro_rules! tuples {
    ($(($($element:ident $view:ident $place:tt),*))*) => {$(
        impl<$($element: Pod + Send + Sync),*> Values for ($($element,)*) {}

        impl<$($element: Pod + Send + Sync),*> sealed::Tuple for ($($element,)*) {}

        impl<'a, $($element: Pod, $view: Into<View<'a, $element>>),*> Views<'a, ($($element,)*)> for ($($view,)*) {}

        impl<'a, $($element: Pod, $view: Into<View<'a, $element>>),*> sealed::Slices<'a, ($($element,)*)>
            for ($($view,)*)
        {
            fn add_to(self, call: &mut Call<'a>) {
                call.arrays.extend([$(ArrayView::from(self.$place.into()).retyped()),*]);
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
