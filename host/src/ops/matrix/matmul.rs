//! Matrix multiplication: the public calls, which bring every layout to one form.

mod cores;
pub(crate) mod describe;
mod precision;
mod tensor;

pub use precision::Precision;

use crate::error::require;
use crate::op::Scalar;
use crate::{Matrix, MatrixView, MatrixViewMut, Order, Result, Stream, View, ViewMut};
use warpsmith_device::Number;
use warpsmith_kernels::matrix::matmul::{self as kernels, Shape, Steps};

/// A type that matrices can be multiplied in: an [`Element`](crate::Element), or `f16` or `bf16`, which are summed in
/// `f32`.
pub trait Factor: kernels::Factor<Total: Scalar + From<u8>> + Scalar {}
impl<T: kernels::Factor<Total: Scalar + From<u8>> + Scalar> Factor for T {}

/// Queues `c = a · b`. Each matrix may have its own order and stride, and [`Gemm`] has more options.
///
/// ```
/// # let stream = warpsmith::Device::simulated()?.stream()?;
/// let (a, mut c) = (stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?, stream.alloc(4)?);
/// let a = a.matrix(2, 3)?;
/// warpsmith::matrix::matmul(&stream, a, a.transposed(), c.matrix_mut(2, 2)?)?;
/// assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn matmul<T: Factor>(
    stream: &Stream,
    a: MatrixView<'_, T>,
    b: MatrixView<'_, T>,
    c: MatrixViewMut<'_, T>,
) -> Result<()> {
    Gemm::new().run(stream, a, b, c)
}

/// The general product, `c = alpha · a · b + beta · c`. For a transposed operand, pass its
/// [`transposed`](Matrix::transposed) view.
#[derive(Clone, Copy, Debug)]
pub struct Gemm<T: Factor> {
    scales: [T::Total; 2],
    batches: usize,
    precision: Precision,
}

impl<T: Factor> Default for Gemm<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Factor> Gemm<T> {
    /// One plain product: alpha is 1 and beta is 0.
    pub fn new() -> Self {
        Self { scales: [1.into(), Number::ZERO], batches: 1, precision: Precision::Full }
    }

    /// Scales the product.
    pub fn alpha(self, alpha: T::Total) -> Self {
        Self { scales: [alpha, self.scales[1]], ..self }
    }

    /// Adds `c` times this. With 0, `c` is not read.
    pub fn beta(self, beta: T::Total) -> Self {
        Self { scales: [self.scales[0], beta], ..self }
    }

    /// Makes `count` products at once. Each operand is then `count` matrices that follow one another in memory: one
    /// below the other if it is row-major, and side by side if it is column-major.
    pub fn batches(self, count: usize) -> Self {
        Self { batches: count, ..self }
    }

    /// Queues the product.
    #[inline(never)]
    pub fn run(
        &self,
        stream: &Stream,
        a: MatrixView<'_, T>,
        b: MatrixView<'_, T>,
        c: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        let flipped = c.order() == Order::ColumnMajor;
        let (a, b, c) = (self.operand("a", a)?, self.operand("b", b)?, self.operand("c", c)?);
        let ((m, k), (inner, n), (rows, columns)) = (a.shape, b.shape, c.shape);
        require!(
            k == inner,
            "cannot multiply a {m}×{k} matrix by a {inner}×{n} one: the inner sizes {k} and {inner} differ"
        );
        require!((rows, columns) == (m, n), "a {m}×{n} product cannot go in a {rows}×{columns} matrix");
        if m == 0 || n == 0 {
            return Ok(());
        }
        // The kernels write C row-major. A column-major C is the row-major Cᵀ = Bᵀ · Aᵀ.
        let (a, b, c) = if flipped { (b.transposed(), a.transposed(), c.transposed()) } else { (a, b, c) };
        let shape = Shape { batches: self.batches, m: c.shape.0, n: c.shape.1, k, a: a.steps, b: b.steps, c: c.steps };
        let mut product = Product { a: a.elements, b: b.elements, c: c.elements, shape, scales: self.scales };

        let on_tensor_cores = tensor::Kernels::of(stream.device(), T::DTYPE, self.precision);
        let default = on_tensor_cores.default_config(shape);
        let default = default.unwrap_or_else(|| cores::default_config::<T>(stream.device(), shape));
        stream.configured((self.precision.op(), T::DTYPE, [m, n, k].into()), default, |config| {
            match on_tensor_cores.find(config) {
                Some(kernel) => kernel.launch(stream, config, &mut product),
                None => cores::launch(stream, config, &mut product),
            }
        })
    }

    fn operand<V>(&self, name: &str, stack: Matrix<V>) -> Result<Operand<V>> {
        let (order, count, (elements, layout)) = (stack.order(), self.batches, stack.into_parts());
        let lines = if order == Order::RowMajor { "rows" } else { "columns" };
        let divides = count > 0 && layout.rows.is_multiple_of(count);
        require!(divides, "the {} {lines} of {name} do not divide into {count} matrices", layout.rows);
        let rows = layout.rows / count;
        let steps = Steps { batch: rows.saturating_mul(layout.stride), row: layout.stride, column: 1 };
        let as_stored = Operand { elements, shape: (rows, layout.columns), steps };
        Ok(if order == Order::RowMajor { as_stored } else { as_stored.transposed() })
    }
}

impl Gemm<f32> {
    /// Allows the tensor cores, which have no `f32` arithmetic of their own, to stand in for it.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

/// A batch of matrices of one shape.
struct Operand<V> {
    elements: V,
    shape: (usize, usize),
    steps: Steps,
}

impl<V> Operand<V> {
    fn transposed(self) -> Self {
        let Self { elements, shape: (rows, columns), steps } = self;
        Self { elements, shape: (columns, rows), steps: Steps { row: steps.column, column: steps.row, ..steps } }
    }
}

/// A product as the kernels take it: C is row-major and not empty, and the views hold all that `shape` describes.
struct Product<'a, T: Factor> {
    a: View<'a, T>,
    b: View<'a, T>,
    c: ViewMut<'a, T>,
    shape: Shape,
    /// Alpha and beta.
    scales: [T::Total; 2],
}
