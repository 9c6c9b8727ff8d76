//! Matrices. Every kernel sees them as row-major; the host passes a column-major one as its transpose.

#[cfg(feature = "matrix")]
pub mod add;
#[cfg(feature = "matmul")]
pub mod matmul;
#[cfg(feature = "matmul")]
#[doc(hidden)]
pub mod product;
#[cfg(feature = "matmul")]
pub mod tensor;
#[cfg(any(feature = "matrix", feature = "texture"))]
pub mod transpose;
