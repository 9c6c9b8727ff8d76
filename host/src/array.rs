//! Arrays of up to eight axes with any strides, and the ops that take them. NumPy is the model.
//!
//! ```
//! use warpsmith::array;
//!
//! let stream = warpsmith::Device::simulated()?.stream()?;
//! let x = stream.array_from(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?;
//! let centred = array::add(&stream, &x, array::mean(&stream, &x, 0)?.view().step(0, -1)?)?;
//! let sums = array::sum(&stream, centred.view().transposed(), -1)?;
//! assert_eq!(sums.to_vec(&stream)?, [14.0, 14.0, 14.0]);
//! # Ok::<(), warpsmith::Error>(())
//! ```

#[doc(hidden)]
pub mod guest;
mod item;
mod memory;
mod ragged;
mod shape;
mod tiles;
mod views;

#[cfg(feature = "array")]
pub use crate::ops::arrays::public::*;
pub use item::{Any, Item};
pub use ragged::{Along, Counted, Exclusive, Runs, Segments};
pub use shape::{Axes, Shape};
pub use warpsmith_device::array::{Layout, MAX_AXES};

use crate::op::{DType, Scalar};
use crate::runtime::Loan;
use crate::{Buffer, Error, MatrixView, MatrixViewMut, Order, Result, View, ViewMut};
use bytemuck::Pod;
use std::any::TypeId;
use std::marker::PhantomData;

/// Device memory seen as an array of `T`. Use it through [`Array`], [`ArrayView`] and [`ArrayViewMut`].
#[derive(Debug)]
pub struct Strided<M, T> {
    memory: M,
    pub(crate) place: Place,
    element: PhantomData<T>,
}

/// An array that owns its memory. That comes from the device's pool, so making and dropping one waits for nothing.
pub type Array<T> = Strided<Owned, T>;
/// An array to read. Whatever takes one also takes an `&Array`, a `&Buffer`, a `View` or a `MatrixView`.
pub type ArrayView<'a, T> = Strided<View<'a, u8>, T>;
/// An array to write, of which no two elements overlap. Whatever takes one also takes the others' mutable forms.
pub type ArrayViewMut<'a, T> = Strided<ViewMut<'a, u8>, T>;

/// The memory of an [`Array`].
#[derive(Debug)]
pub struct Owned(Loan<u8>);

/// Where an array's elements are, whatever its memory and its type. They all lie within that memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// Of the element whose indices are all 0.
    pub address: u64,
    pub layout: Layout,
    /// The bytes in an element.
    pub size: usize,
    /// `None` for a type that is not in the table.
    pub dtype: Option<DType>,
}

impl Place {
    fn new<T: Pod>(address: u64, layout: Layout) -> Self {
        Self { address, layout, size: size_of::<T>(), dtype: DType::of(TypeId::of::<T>()) }
    }
}

impl<T> Clone for ArrayView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for ArrayView<'_, T> {}

impl<M, T> Strided<M, T> {
    fn new(memory: M, place: Place) -> Self {
        Self { memory, place, element: PhantomData }
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.place.layout.shape()
    }

    /// Its sizes and strides.
    pub fn layout(&self) -> &Layout {
        &self.place.layout
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.place.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.place.layout.is_empty()
    }

    /// The same array under another marker. Its own record of its type is unchanged.
    pub(crate) fn retyped<U>(self) -> Strided<M, U> {
        Strided::new(self.memory, self.place)
    }
}

impl<M, T: Item> Strided<M, T> {
    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.place.dtype.expect("every item is in the table")
    }

    /// The same array, with its type known only at run time.
    pub fn into_any(self) -> Strided<M, Any> {
        self.retyped()
    }
}

impl<M> Strided<M, Any> {
    /// The same array, if its elements are `T`s.
    pub fn into_typed<T: Scalar>(self) -> Result<Strided<M, T>> {
        let dtype = self.dtype();
        if dtype == T::DTYPE {
            Ok(self.retyped())
        } else {
            Err(Error::Invalid(format!("the array is of {dtype}, not {}", T::DTYPE)))
        }
    }

    /// The same bits as another type of the same size.
    #[cfg(feature = "matrix")]
    pub(crate) fn reinterpreted(mut self, dtype: DType) -> Self {
        assert_eq!(dtype.bytes(), self.place.size);
        self.place.dtype = Some(dtype);
        self
    }
}

impl<T> Array<T> {
    /// All of it, to read.
    pub fn view(&self) -> ArrayView<'_, T> {
        Strided::new(self.memory.0.view(), self.place)
    }

    /// All of it, to write.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        Strided::new(self.memory.0.view_mut(), self.place)
    }
}

impl<'a, T> ArrayViewMut<'a, T> {
    /// Lends it for reading.
    pub fn view(&self) -> ArrayView<'_, T> {
        Strided::new(self.memory.view(), self.place)
    }

    /// Lends it for writing, and keeps it for later.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        Strided::new(self.memory.view_mut(), self.place)
    }

    /// As a pattern takes it, whose function says which arrays it writes.
    pub(crate) fn into_operand(self) -> ArrayView<'a, Any> {
        Strided::new(self.memory.into_view(), self.place)
    }
}

impl<'a, T> ArrayView<'a, T> {
    /// An array that lies within `memory`, at an address that counts from its start.
    pub(crate) fn within(memory: View<'a, u8>, place: Place) -> Self {
        Self::new(memory, Place { address: memory.address() + place.address, ..place })
    }

    pub(crate) fn memory(&self) -> View<'a, u8> {
        self.memory
    }
}

fn vector(len: usize) -> Layout {
    shape::layout(&[len], &[1])
}

fn matrix(order: Order, shape: (usize, usize), stride: usize) -> Layout {
    let stride = stride as isize;
    shape::layout(&[shape.0, shape.1], &if order == Order::RowMajor { [stride, 1] } else { [1, stride] })
}

impl<T: Pod> From<Buffer<T>> for Array<T> {
    fn from(buffer: Buffer<T>) -> Self {
        let place = ArrayView::from(&buffer).place;
        Self::new(Owned(buffer.into()), place)
    }
}

macro_rules! conversions {
    ($($strided:ident: $view:ident $matrix:ident $lend:ident $(&$mutability:tt)?;)*) => {$(
        impl<'a, T: Pod> From<$view<'a, T>> for $strided<'a, T> {
            fn from(view: $view<'a, T>) -> Self {
                let place = Place::new::<T>(view.address(), vector(view.len()));
                Self::new(view.cast().expect("anything is made of bytes"), place)
            }
        }

        impl<'a, T: Pod> From<$matrix<'a, T>> for $strided<'a, T> {
            fn from(view: $matrix<'a, T>) -> Self {
                let (order, shape, (elements, lines)) = (view.order(), view.shape(), view.into_parts());
                let mut array = Self::from(elements);
                array.place.layout = matrix(order, shape, lines.stride);
                array
            }
        }

        impl<'a, T: Pod> From<&'a $($mutability)? Buffer<T>> for $strided<'a, T> {
            fn from(buffer: &'a $($mutability)? Buffer<T>) -> Self {
                buffer.$lend().into()
            }
        }

        impl<'a, T> From<&'a $($mutability)? Array<T>> for $strided<'a, T> {
            fn from(array: &'a $($mutability)? Array<T>) -> Self {
                array.$lend()
            }
        }
    )*};
}

conversions! {
    ArrayView: View MatrixView view;
    ArrayViewMut: ViewMut MatrixViewMut view_mut &mut;
}
