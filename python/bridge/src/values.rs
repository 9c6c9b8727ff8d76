//! The types that an exported function takes and gives.

use pyo3::IntoPyObjectExt;
use pyo3::types::PyTuple;
use warpsmith::array::{Any, Array, ArrayView, ArrayViewMut, Item, guest};
use warpsmith::op::DType;

use crate::call::Call;
use crate::failure::Outcome;
use crate::private::Object;

/// Where a call keeps an array argument while the function borrows it.
pub enum Slot<'a> {
    Missing,
    Lent(ArrayViewMut<'a, Any>),
    Copied(Array<Any>),
}

impl Slot<'_> {
    pub(crate) fn view(&self) -> Option<ArrayView<'_, Any>> {
        match self {
            Self::Missing => None,
            Self::Lent(view) => Some(view.view()),
            Self::Copied(array) => Some(array.view()),
        }
    }
}

const MISSING: &str = "only an optional array may be missing";

/// An array that a function takes.
#[diagnostic::on_unimplemented(
    message = "an exported function takes `ArrayView` and `ArrayViewMut` of numbers, not `{Self}`"
)]
pub trait Parameter<'a> {
    /// Its elements.
    type Item: Item;
    /// Whether the function may write it.
    const IS_OUTPUT: bool;

    /// Borrows an array whose type has been checked.
    fn lend(slot: &'a mut Slot<'_>) -> Self;
}

impl<'a, T: Item> Parameter<'a> for ArrayView<'a, T> {
    type Item = T;
    const IS_OUTPUT: bool = false;

    fn lend(slot: &'a mut Slot<'_>) -> Self {
        guest::typed(slot.view().expect(MISSING))
    }
}

impl<'a, T: Item> Parameter<'a> for ArrayViewMut<'a, T> {
    type Item = T;
    const IS_OUTPUT: bool = true;

    fn lend(slot: &'a mut Slot<'_>) -> Self {
        guest::typed(match slot {
            Slot::Missing => panic!("{MISSING}"),
            Slot::Lent(view) => view.view_mut(),
            Slot::Copied(array) => array.view_mut(),
        })
    }
}

impl<'a, P: Parameter<'a>> Parameter<'a> for Option<P> {
    type Item = P::Item;
    const IS_OUTPUT: bool = P::IS_OUTPUT;

    fn lend(slot: &'a mut Slot<'_>) -> Self {
        slot.view().is_some().then(|| P::lend(slot))
    }
}

/// What Python gave for such a parameter.
pub struct Argument<'a, 'py> {
    pub(crate) name: &'static str,
    pub(crate) object: Option<&'a Object<'py>>,
    pub(crate) dtype: Option<DType>,
    pub(crate) is_output: bool,
}

impl<'a, 'py> Argument<'a, 'py> {
    /// For a parameter of type `P`.
    pub fn new<P: Parameter<'a>>(name: &'static str, object: impl Into<Option<&'a Object<'py>>>) -> Self {
        Self { name, object: object.into(), dtype: guest::dtype_of::<P::Item>(), is_output: P::IS_OUTPUT }
    }
}

/// What a function gives.
#[diagnostic::on_unimplemented(message = "an exported function gives arrays, numbers and tuples of them, not `{Self}`")]
pub trait Results: Send {
    fn deliver<'py>(self, call: &Call<'_, 'py>) -> Outcome<Object<'py>>;
}

impl<T: Item + Send> Results for Array<T> {
    fn deliver<'py>(self, call: &Call<'_, 'py>) -> Outcome<Object<'py>> {
        call.deliver(self.into_any())
    }
}

impl<T: Item + Send> Results for Option<Array<T>> {
    fn deliver<'py>(self, call: &Call<'_, 'py>) -> Outcome<Object<'py>> {
        match self {
            Some(array) => array.deliver(call),
            None => Ok(call.output().into_bound_py_any(call.py)?),
        }
    }
}

impl Results for () {
    fn deliver<'py>(self, call: &Call<'_, 'py>) -> Outcome<Object<'py>> {
        Ok(call.py.None().into_bound(call.py))
    }
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Results for $type {
            fn deliver<'py>(self, call: &Call<'_, 'py>) -> Outcome<Object<'py>> {
                Ok(self.into_bound_py_any(call.py)?)
            }
        }
    )*};
}
numbers!(bool i32 i64 u32 u64 usize f32 f64);

macro_rules! tuples {
    ($(($($type:ident $field:tt),*))*) => {$(
        impl<$($type: Results),*> Results for ($($type,)*) {
            fn deliver<'py>(self, call: &Call<'_, 'py>) -> Outcome<Object<'py>> {
                Ok(PyTuple::new(call.py, [$(self.$field.deliver(call)?),*])?.into_any())
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
