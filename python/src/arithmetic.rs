//! Element-wise ops, products and rows.

use pyo3::FromPyObject;
use warpsmith::array::{self, Any, Array, ArrayView, ArrayViewMut, Shape};
use warpsmith::attention::Attention;
use warpsmith::op::Value;
use warpsmith::{Error, Result, Stream};
use warpsmith_python::export;

use crate::{copied, made};

#[derive(FromPyObject)]
enum Number {
    #[pyo3(annotation = "int")]
    Int(i128),
    #[pyo3(annotation = "float")]
    Float(f64),
}

/// a + b, broadcast and promoted as in NumPy.
#[export]
fn add(
    stream: &Stream,
    a: ArrayView<Any>,
    b: ArrayView<Any>,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    made!(out, add | add_into(stream, a, b))
}

/// a * b, broadcast and promoted as in NumPy.
#[export]
fn mul(
    stream: &Stream,
    a: ArrayView<Any>,
    b: ArrayView<Any>,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    made!(out, mul | mul_into(stream, a, b))
}

/// alpha * x + y, rounded once.
#[export]
fn axpy(
    stream: &Stream,
    x: ArrayView<Any>,
    y: ArrayView<Any>,
    alpha: Number,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    let alpha = match alpha {
        Number::Int(alpha) => Value::Int(alpha),
        Number::Float(alpha) => Value::Float(alpha),
    };
    let (shape, dtype) = (Shape(x.shape()).broadcast(Shape(y.shape()))?, x.dtype().promote(y.dtype()));
    let mut result = array::cast_to(stream, y.broadcast(&shape)?, dtype.promote_value(alpha))?;
    array::axpy(stream, alpha, x, &mut result)?;
    copied(stream, result, out)
}

/// a @ b. For float32, `precision` may be "f32-split", which is as accurate on the tensor cores, or "tf32".
#[export]
fn matmul(
    stream: &Stream,
    a: ArrayView<Any>,
    b: ArrayView<Any>,
    out: Option<ArrayViewMut<Any>>,
    precision: Option<&str>,
) -> Result<Option<Array<Any>>> {
    match precision {
        None => made!(out, matmul | matmul_into(stream, a, b)),
        Some(precision) => copied(stream, array::matmul_as(stream, a, b, precision.parse()?)?, out),
    }
}

/// A dense matrix times a vector.
#[export]
fn matvec(
    stream: &Stream,
    a: ArrayView<Any>,
    x: ArrayView<Any>,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    if x.shape().len() != 1 {
        return Err(Error::Invalid("`x` must be a vector; for a matrix, use matmul".into()));
    }
    made!(out, matmul | matmul_into(stream, a, x))
}

/// The dot product of two vectors.
#[export]
fn dot(stream: &Stream, a: ArrayView<Any>, b: ArrayView<Any>) -> Result<Array<Any>> {
    if a.shape().len() != 1 || a.shape() != b.shape() {
        return Err(Error::Invalid("it takes two vectors of one length; for matrices, use matmul".into()));
    }
    if a.dtype().promote(b.dtype()).is_float() { array::vecdot(stream, a, b, 0) } else { array::matmul(stream, a, b) }
}

/// A row-major copy, with the axes in that order or else reversed.
#[export]
fn transpose(stream: &Stream, a: ArrayView<Any>, axes: Option<Vec<isize>>) -> Result<Array<Any>> {
    array::packed(stream, axes.map_or(Ok(a.transposed()), |axes| a.permute(&axes[..]))?)
}

/// exp(x) / sum(exp(x)), along the last axis.
#[export]
fn softmax(stream: &Stream, x: ArrayView<Any>, out: Option<ArrayViewMut<Any>>) -> Result<Option<Array<Any>>> {
    made!(out, softmax | softmax_into(stream, x))
}

/// x / sqrt(mean(x**2) + epsilon) * weight, along the last axis.
#[export]
fn rms_norm(
    stream: &Stream,
    x: ArrayView<Any>,
    weight: ArrayView<Any>,
    #[default(1e-5)] epsilon: f64,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    made!(out, rms_norm | rms_norm_into(stream, x, weight, epsilon))
}

/// (x - mean(x)) / sqrt(var(x) + epsilon) * weight + bias, along the last axis.
#[export]
fn layer_norm(
    stream: &Stream,
    x: ArrayView<Any>,
    weight: ArrayView<Any>,
    bias: ArrayView<Any>,
    #[default(1e-5)] epsilon: f64,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    made!(out, layer_norm | layer_norm_into(stream, x, weight, bias, epsilon))
}

/// softmax(scale * q @ k.mT) @ v, in bfloat16 or float16.
///
/// Each is batch × heads × length × head size, which is 64 or 128. k and v may have fewer heads than q. The scale is
/// 1 / sqrt(head size) by default. If `causal`, query i sees only the keys up to i.
#[export]
fn attention(
    stream: &Stream,
    q: ArrayView<Any>,
    k: ArrayView<Any>,
    v: ArrayView<Any>,
    #[default(false)] causal: bool,
    scale: Option<f32>,
) -> Result<Array<Any>> {
    let attention = Attention::new().causal(causal);
    scale.map_or(attention, |scale| attention.scale(scale)).run(stream, q, k, v)
}
