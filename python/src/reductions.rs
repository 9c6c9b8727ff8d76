//! Reductions, running totals and histograms.

use std::convert::identity;

use pyo3::FromPyObject;
use warpsmith::array::{self, Along, Any, Array, ArrayView, ArrayViewMut, Axes, Bins, Exclusive, Shape};
use warpsmith::op::DType;
use warpsmith::{Result, Stream};
use warpsmith_python::export;

#[derive(FromPyObject)]
enum Axis {
    #[pyo3(annotation = "int")]
    One(isize),
    #[pyo3(annotation = "tuple[int, ...]")]
    Some(Vec<isize>),
}

macro_rules! reductions {
    ($($(#[doc = $about:literal])* $name:ident $into:ident -> $dtype:expr;)*) => {$(
        $(#[doc = $about])*
        #[export]
        fn $name(stream: &Stream, a: ArrayView<Any>, axis: Option<Axis>, out: Option<ArrayViewMut<Any>>, #[default(false)] keepdims: bool) -> Result<Option<Array<Any>>> {
            let axes = axes(axis);
            match out {
                Some(out) => array::$into(stream, a, axes, out).map(|()| None),
                None if keepdims => {
                    let mut result = stream.array_of($dtype(a.dtype()), &kept(a.shape(), &axes)?)?;
                    array::$into(stream, a, axes, &mut result).map(|()| Some(result))
                }
                None => array::$name(stream, a, axes).map(Some),
            }
        }
    )*};
}

reductions! {
    /// The sum over an axis, several, or all. Integers are summed in 64 bits, and 16-bit floats in float32.
    sum sum_into -> DType::of_sum;
    /// The mean over an axis, several, or all.
    mean mean_into -> DType::of_mean;
    /// The mean square distance from the mean, over an axis, several, or all.
    var var_into -> DType::of_mean;
    /// The least element over an axis, several, or all. NaN wins.
    min min_into -> identity;
    /// The greatest element over an axis, several, or all. NaN wins.
    max max_into -> identity;
    /// The index of the first NaN, or else of the first least element, along an axis or row by row through all.
    argmin argmin_into -> index;
    /// The index of the first NaN, or else of the first greatest element, along an axis or row by row through all.
    argmax argmax_into -> index;
}

fn index(_: DType) -> DType {
    DType::I64
}

fn axes(axis: Option<Axis>) -> Axes {
    match axis {
        None => (..).into(),
        Some(Axis::One(axis)) => axis.into(),
        Some(Axis::Some(axes)) => axes[..].into(),
    }
}

fn kept(shape: &[usize], axes: &Axes) -> Result<Vec<usize>> {
    let reduced = Shape(shape).axes(axes)?;
    Ok((0..).zip(shape).map(|(axis, &size)| if reduced.contains(&axis) { 1 } else { size }).collect())
}

/// The running totals, as numpy.cumsum gives them. If `exclusive`, each leaves its own element out.
#[export]
fn scan(
    stream: &Stream,
    a: ArrayView<Any>,
    axis: Option<isize>,
    #[default(false)] exclusive: bool,
    out: Option<ArrayViewMut<Any>>,
) -> Result<Option<Array<Any>>> {
    let along = axis.map_or(Along::from(..), Along::from);
    let along = if exclusive { Exclusive(along).into() } else { along };
    let Some(out) = out else {
        let mut totals = stream.array_of(a.dtype().of_sum(), &axis.map_or(vec![a.len()], |_| a.shape().into()))?;
        return array::cumsum_into(stream, a, along, totals.view_mut().reshape(a.shape())?).map(|()| Some(totals));
    };
    array::cumsum_into(stream, a, along, if axis.is_none() { out.reshape(a.shape())? } else { out }).map(|()| None)
}

/// The counts that numpy.histogram gives. With no `range`, it waits for the least and the greatest value.
#[export]
fn histogram(
    stream: &Stream,
    a: ArrayView<Any>,
    #[default(10)] bins: usize,
    range: Option<[f64; 2]>,
) -> Result<Array<i64>> {
    let fetch = |end: Result<Array<Any>>| Ok(array::cast::<f64, _>(stream, &end?)?.to_vec(stream)?[0]);
    let bins = match range {
        Some([low, high]) => Bins::over(bins, low..=high),
        None if a.is_empty() => Bins::over(bins, 0.0..=1.0),
        None => {
            let [low, high]: [Result<f64>; 2] = [array::min(stream, a, ..), array::max(stream, a, ..)].map(fetch);
            Bins::spanning(bins, low?..=high?, a.dtype())
        }
    };
    array::histogram(stream, a, bins)
}
