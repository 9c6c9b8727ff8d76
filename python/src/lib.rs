//! The built-in ops, for Python. The doc comments are their docstrings, and `_native.pyi` has their types.

mod arithmetic;
mod order;
mod pictures;
mod reductions;

use warpsmith::array::{self, Any, Array, ArrayViewMut};
use warpsmith::{Result, Stream};

warpsmith_python::module!(_native);

/// Calls an op's form that makes its result, or else the one that writes `out`.
macro_rules! made {
    ($out:ident, $make:ident | $write:ident($($argument:expr),*)) => {
        match $out {
            None => array::$make($($argument),*).map(|result| Some(result.into_any())),
            Some(out) => array::$write($($argument,)* out).map(|()| None),
        }
    };
}
use made;

/// For an op that has no form that writes.
fn copied(stream: &Stream, result: Array<Any>, out: Option<ArrayViewMut<Any>>) -> Result<Option<Array<Any>>> {
    let Some(out) = out else { return Ok(Some(result)) };
    if (out.shape(), out.dtype()) != (result.shape(), result.dtype()) {
        let (shape, dtype) = (array::Shape(result.shape()), result.dtype());
        return Err(warpsmith::Error::Invalid(format!("`out` must be {shape} of {dtype}")));
    }
    array::copy(stream, &result, out).map(|()| None)
}
