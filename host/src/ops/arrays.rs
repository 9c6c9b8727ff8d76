//! The built-in ops on arrays. Each picks the instance for the run-time type, and calls it as any pattern is called.

#[cfg(feature = "vector")]
pub(super) mod arithmetic;
pub(super) mod copy;
pub(super) mod describe;
#[cfg(feature = "reduction")]
pub(super) mod folds;
#[cfg(all(feature = "reduction", feature = "sort"))]
mod histogram;
#[cfg(feature = "matrix")]
mod product;
#[cfg(feature = "reduction")]
mod rows;
#[cfg(feature = "reduction")]
pub(super) mod scans;

/// What the module `array` offers.
pub(crate) mod public {
    #[cfg(feature = "vector")]
    pub use super::arithmetic::{add, add_into, axpy, mul, mul_into};
    pub use super::copy::{cast, cast_to, copy, packed};
    #[cfg(feature = "reduction")]
    pub use super::folds::{
        argmax, argmax_into, argmin, argmin_into, max, max_into, mean, mean_into, min, min_into, sum, sum_into, var,
        var_into, vecdot, vecdot_into,
    };
    #[cfg(all(feature = "reduction", feature = "sort"))]
    pub use super::histogram::{Bins, histogram};
    #[cfg(feature = "matrix")]
    pub use super::product::{matmul, matmul_as, matmul_into};
    #[cfg(feature = "reduction")]
    pub use super::rows::{layer_norm, layer_norm_into, rms_norm, rms_norm_into, softmax, softmax_into};
    #[cfg(feature = "reduction")]
    pub use super::scans::{cumsum, cumsum_into, segment_sum, segment_sum_into};
    #[cfg(feature = "select")]
    pub use crate::ops::select::{
        flatnonzero,
        indexed::{scatter_add, take, take_into},
        partition, runs, select,
    };
    #[cfg(feature = "sort")]
    pub use crate::ops::sort::{
        Direction, Side, argsort, argsort_into, searchsorted, sort, sort_by_key, sort_by_key_into, sort_into, top_k,
        top_k_into, unique,
    };
}

use super::KERNELS;
use crate::array::{Any, Array, ArrayView, ArrayViewMut};
use crate::error::require;
use crate::op::{DType, Value};
use crate::pattern::Call;
use crate::{Operands, Result, Stream};
use warpsmith_device::handle::{Callable, Target};

pub(super) type Input<'a> = ArrayView<'a, Any>;
pub(super) type Output<'a> = ArrayViewMut<'a, Any>;

/// The kernels of `$function` for a float of that type, or else for an integer of that size.
macro_rules! instance {
    ($function:ident, $dtype:expr) => {
        instance!(@floats $function, $dtype, instance!(words $function, $dtype))
    };
    (floats $function:ident, $dtype:expr) => {
        instance!(@floats $function, $dtype, unreachable!("only floats come here"))
    };
    (words $function:ident $(<$first:ty>)?, $dtype:expr) => {
        match $dtype.bytes() {
            1 => <$function<$($first,)? u8> as warpsmith_device::pattern::Pattern>::kernels(),
            2 => <$function<$($first,)? u16> as warpsmith_device::pattern::Pattern>::kernels(),
            4 => <$function<$($first,)? u32> as warpsmith_device::pattern::Pattern>::kernels(),
            _ => <$function<$($first,)? u64> as warpsmith_device::pattern::Pattern>::kernels(),
        }
    };
    (@floats $function:ident, $dtype:expr, $otherwise:expr) => {
        match $dtype {
            DType::F16 => <$function<half::f16> as warpsmith_device::pattern::Pattern>::kernels(),
            DType::Bf16 => <$function<half::bf16> as warpsmith_device::pattern::Pattern>::kernels(),
            DType::F32 => <$function<f32> as warpsmith_device::pattern::Pattern>::kernels(),
            DType::F64 => <$function<f64> as warpsmith_device::pattern::Pattern>::kernels(),
            _ => $otherwise,
        }
    };
}
pub(super) use instance;

impl<'a> Call<'a> {
    #[inline(always)]
    pub(crate) fn of(inputs: &[Input<'a>], output: Output<'a>) -> Self {
        let mut call = Self::default();
        call.arrays.extend_from_slice(inputs);
        call.arrays.push(output.into_operand());
        call
    }

    fn add_scalar(&mut self, dtype: DType, value: Value) {
        let mut bytes = [0; 8];
        dtype.write(value, &mut bytes);
        self.uniform.array(&bytes[..dtype.bytes()]);
    }
}

/// An input in the type that an op works in: itself, or a copy.
pub(super) enum Converted<'a> {
    Same(Input<'a>),
    Cast(Array<Any>),
}

impl<'a> Converted<'a> {
    fn new(stream: &Stream, input: Input<'a>, dtype: DType) -> Result<Self> {
        Ok(if input.dtype() == dtype { Self::Same(input) } else { Self::Cast(copy::converted(stream, input, dtype)?) })
    }

    /// Row-major with no gaps, too.
    pub fn packed(stream: &Stream, input: Input<'a>, dtype: DType) -> Result<Self> {
        let is_ready = input.dtype() == dtype && input.is_packed();
        Ok(if is_ready { Self::Same(input) } else { Self::Cast(copy::converted(&stream.untuned(), input, dtype)?) })
    }

    /// Packed, in its own type. An array of a type that is not in the table must be so already.
    pub fn in_rows(stream: &Stream, input: Input<'a>) -> Result<Self> {
        input
            .place
            .dtype
            .map_or_else(|| input.into_bytes().map(|_| Self::Same(input)), |dtype| Self::packed(stream, input, dtype))
    }

    pub fn view(&self) -> Input<'_> {
        match self {
            Self::Same(view) => *view,
            Self::Cast(array) => array.view(),
        }
    }
}

pub(super) fn check_type(op: &str, result: DType, output: &Output<'_>) -> Result<()> {
    require!(result == output.dtype(), "{op} gives {result} here, which cannot go in an array of {}", output.dtype());
    Ok(())
}

/// Has `fill` write `output` if that is packed, and otherwise a packed array that is then copied to it.
pub(super) fn with_packed(
    stream: &Stream,
    mut output: Output<'_>,
    fill: &mut dyn FnMut(Output<'_>) -> Result<()>,
) -> Result<()> {
    if output.is_packed() || output.place.dtype.is_none() {
        return output.view_mut().into_bytes().map(drop).and_then(|()| fill(output));
    }
    let mut packed = stream.array_like(output.view(), output.shape())?;
    fill(packed.view_mut())?;
    copy::assign(&stream.untuned(), packed.view(), output)
}

/// As `Program::run`, but filed for tuning under the name of the `op`.
pub(super) fn call_kernel<'a, K: Callable>(
    stream: &Stream,
    op: &str,
    arguments: impl Operands<'a, K::Parameters>,
) -> Result<()> {
    let (mut call, Target::Kernel(kernel)) = (Call::default(), K::target()) else { unreachable!("it is a kernel") };
    arguments.add_all_to(&mut call);
    call.run_kernel(&KERNELS, stream, kernel, Some(op))
}
