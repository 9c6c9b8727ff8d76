//! Matrices, row- or column-major, whole or in part.

#[cfg(feature = "matrix")]
pub(super) mod add;
#[cfg(feature = "matmul")]
pub(super) mod matmul;
#[cfg(feature = "matrix")]
pub(super) mod matvec;
#[cfg(any(feature = "matrix", feature = "texture"))]
pub(super) mod transpose;

#[cfg(feature = "matrix")]
pub use add::add;
#[cfg(feature = "matmul")]
#[doc(hidden)]
pub use matmul::PlanVisitor;
#[cfg(feature = "matmul")]
pub use matmul::{Activation, Factor, Gemm, Narrow, Precision, linear, matmul, matmul_scaled, matmul_wide};
#[cfg(feature = "matrix")]
pub use matvec::matvec;
#[cfg(feature = "matrix")]
pub use transpose::transpose;

use super::ELEMENTS;
use crate::op::{Op, Storage};

/// The two-dimensional blocks worth trying: every pair of powers of two that makes 32 to 1,024 threads.
pub(super) fn blocks_2d() -> impl Iterator<Item = (u32, u32)> {
    let pairs = (0..=10).flat_map(|x| (0..=5).map(move |y| (1 << x, 1 << y)));
    pairs.filter(|(x, y)| (32..=1024).contains(&(x * y)))
}

/// What the ops on one shape of matrix have in common.
pub(super) fn in_family(op: Op) -> Op {
    op.with_family("matrix")
        .with_dtypes(ELEMENTS)
        .with_storages([Storage::Packed, Storage::Offset, Storage::ColumnMajor])
        .with_awkward_sizes([[0, 3], [3, 0], [1, 1], [5, 7], [1, 130], [33, 17], [67, 70], [68, 72]])
        .with_usual_sizes([256, 256], [8192, 8192])
        .with_quick_size([4096, 4096])
}
