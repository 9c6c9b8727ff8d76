//! Functions of each row, along the last axis. Integers are `f64` to them.

use super::{Converted, Input, Output, call_kernel, check_type};
use crate::array::{Any, Array, ArrayView, ArrayViewMut, Item, Shape};
use crate::error::require;
use crate::op::{DType, Scalar};
use crate::{Result, Stream};
use warpsmith_device::real::Real;
use warpsmith_kernels::array::rows as kernels;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Norm {
    Softmax,
    Rms,
    Layer,
}

macro_rules! norms {
    ($($(#[$about:meta])* $name:ident $into:ident($($vector:ident),* $(; $epsilon:ident)?): $norm:ident;)*) => {$(
        $(#[$about])*
        pub fn $name<'a, T: Item>(
            stream: &Stream,
            x: impl Into<ArrayView<'a, T>>,
            $($vector: impl Into<ArrayView<'a, T>>,)*
            $($epsilon: f64,)?
        ) -> Result<Array<T::Mean>> {
            let inputs = [x.into().into_any(), $($vector.into().into_any()),*];
            Norm::$norm.make(stream, &inputs, 0.0 $(+ $epsilon)?).map(Array::retyped)
        }

        #[doc = concat!("[`", stringify!($name), "`], into an array of the same shape.")]
        pub fn $into<'a, T: Item>(
            stream: &Stream,
            x: impl Into<ArrayView<'a, T>>,
            $($vector: impl Into<ArrayView<'a, T>>,)*
            $($epsilon: f64,)?
            result: impl Into<ArrayViewMut<'a, T::Mean>>,
        ) -> Result<()> {
            let inputs = [x.into().into_any(), $($vector.into().into_any()),*];
            Norm::$norm.run(stream, &inputs, 0.0 $(+ $epsilon)?, result.into().into_any())
        }
    )*};
}

norms! {
    /// Queues `exp(x) / Σ exp(x)` along the last axis. −∞ gives 0, unless the whole row is that.
    softmax softmax_into(): Softmax;
    /// Queues `x / √(mean(x²) + epsilon) · weight` along the last axis.
    rms_norm rms_norm_into(weight; epsilon): Rms;
    /// Queues `(x − mean(x)) / √(var(x) + epsilon) · weight + bias` along the last axis.
    layer_norm layer_norm_into(weight, bias; epsilon): Layer;
}

impl Norm {
    pub(crate) fn name(self) -> &'static str {
        ["softmax", "rms-norm", "layer-norm"][self as usize]
    }

    fn result(self, inputs: &[Input<'_>], epsilon: f64) -> Result<DType> {
        let (name, shape) = (self.name(), Shape(inputs[0].shape()));
        require!(epsilon >= 0.0, "the epsilon of {name} must be 0 or more, not {epsilon}");
        shape.rows_take(inputs[1..].iter().map(|vector| Shape(vector.shape())))?;
        Ok(inputs.iter().map(|input| input.dtype()).fold(DType::Bool, DType::promote).of_mean())
    }

    fn make(self, stream: &Stream, inputs: &[Input<'_>], epsilon: f64) -> Result<Array<Any>> {
        let mut result = stream.array_of(self.result(inputs, epsilon)?, inputs[0].shape())?;
        self.run(stream, inputs, epsilon, result.view_mut()).map(|()| result)
    }

    pub(super) fn run(self, stream: &Stream, inputs: &[Input<'_>], epsilon: f64, mut y: Output<'_>) -> Result<()> {
        let (dtype, shape, room) = (self.result(inputs, epsilon)?, Shape(inputs[0].shape()), Shape(y.shape()));
        check_type(self.name(), dtype, &y)?;
        require!(shape == room, "{} gives {shape}, which cannot go in {room}", self.name());
        // A kernel takes vectors as slices, and rows along up to three uneven axes.
        let is_even = |array: Input<'_>| array.is_packed() || (2..=4).contains(&array.shape().len());
        if !is_even(y.view()) {
            return super::copy::assign(stream, self.make(stream, inputs, epsilon)?.view(), y);
        }
        let convert = |&input| match is_even(input) {
            true => Converted::new(stream, input, dtype),
            false => super::copy::converted(stream, input, dtype).map(Converted::Cast),
        };
        let inputs = inputs.iter().map(convert).collect::<Result<smallvec::SmallVec<[_; 3]>>>()?;
        let queue = match dtype {
            DType::F16 => Self::queue::<half::f16>,
            DType::Bf16 => Self::queue::<half::bf16>,
            DType::F32 => Self::queue::<f32>,
            _ => Self::queue::<f64>,
        };
        queue(self, stream, &inputs, epsilon, y.view_mut())
    }

    fn queue<T: Real + Scalar>(
        self,
        stream: &Stream,
        inputs: &[Converted<'_>],
        epsilon: f64,
        y: Output<'_>,
    ) -> Result<()> {
        let (input, epsilon, y) =
            (|k: usize| inputs[k].view().retyped::<T>(), <T::Wide as Real>::of(epsilon), y.retyped::<T>());
        match self {
            Self::Softmax => call_kernel::<kernels::softmax<T>>(stream, self.name(), (input(0), y)),
            Self::Rms => call_kernel::<kernels::rms_norm<T>>(stream, self.name(), (input(0), input(1), epsilon, y)),
            Self::Layer => {
                call_kernel::<kernels::layer_norm<T>>(stream, self.name(), (input(0), input(1), input(2), epsilon, y))
            }
        }
    }
}
