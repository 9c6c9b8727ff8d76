//! The kernels have five element types, and files have thirteen. The others are widened on the way in and narrowed on
//! the way out, which wraps and rounds just as NumPy's arithmetic in the narrow type does.

use warpsmith::Stream;

use crate::error::{Error, Result};
use crate::files::{Array, Dtype, Order, Shape};

/// The most elements read from a file at once, for an op that can go piece by piece. It bounds the memory used.
pub const CHUNK: usize = 1 << 23;

pub fn working_type(dtype: Dtype) -> Dtype {
    match dtype {
        Dtype::Bool | Dtype::U8 | Dtype::U16 | Dtype::U32 => Dtype::U32,
        Dtype::I8 | Dtype::I16 | Dtype::I32 => Dtype::I32,
        // Wrapping sums and products have the same bits whether signed or not.
        Dtype::U64 | Dtype::I64 => Dtype::I64,
        Dtype::F16 | Dtype::Bf16 | Dtype::F32 => Dtype::F32,
        Dtype::F64 => Dtype::F64,
    }
}

/// `array` in a type that the kernels have.
pub fn widen(array: Array) -> Array {
    let dtype = working_type(array.dtype());
    array.cast(dtype)
}

/// Room for a result that may be far larger than its inputs: two small files can have a product that no machine holds.
pub fn zeros_that_fit(stream: &Stream, dtype: Dtype, shape: &[usize]) -> Result<Array> {
    let len = shape.iter().fold(1, |len: usize, &size| len.saturating_mul(size));
    let fits = len <= stream.device().properties().memory / dtype.size();
    let zeros = fits.then(|| Array::try_zeros(dtype, len)).flatten();
    let too_large = || Error::input(format!("the result, {} of {dtype}, does not fit in memory", Shape(shape)));
    Ok(zeros.ok_or_else(too_large)?.reshaped(shape, Order::RowMajor))
}

/// Evaluates `$body` with `$T` naming the Rust type of `$dtype`, which must be a working type.
macro_rules! with_working {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_working!(@arms $dtype, $T, $body, U32: u32, I32: i32, I64: i64, F32: f32, F64: f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident: $type:ty),*) => {
        match $dtype {
            $($crate::files::Dtype::$variant => {
                type $T = $type;
                $body
            })*
            other => unreachable!("{other} is not a working type"),
        }
    };
}
pub(super) use with_working;
