//! Matrices. Every kernel sees them as row-major; the host passes a column-major one as its transpose.

pub mod add;
pub mod matmul;
pub mod tensor;
pub mod transpose;
