//! Matrix multiplication: the public calls, which bring every layout to one form.

mod built_in;
mod catalogue;
mod cost;
pub(crate) mod describe;
mod fused;
mod launch;
mod operand;
mod plan;
mod precision;
mod stack;
mod task;
mod textbook;
mod thin;
mod traffic;

pub use built_in::{Activation, Narrow, linear, matmul_scaled, matmul_wide};
pub use precision::Precision;

use crate::error::require;
use crate::op::Scalar;
use crate::{Config, Error, Matrix, MatrixView, MatrixViewMut, Order, Result, Stream, TensorMap, View};
use launch::{Finish, Operands};
use plan::Plan;
use task::{Machine, Task};
use warpsmith_device::Number;
use warpsmith_device::matrix::Layout;
use warpsmith_device::product::Side;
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
        let Some((task, mut operands)) = self.task(stream, a, b, c)? else { return Ok(()) };
        let textbook = |config: &Config, operands: &mut Operands<'_>| {
            textbook::launch::<T>(stream, config, (shape(&task), self.scales), operands)
        };
        run(stream, &task, &mut operands, &textbook)
    }

    /// Visits every plan that the planner weighs for the product: its description, its estimate in cycles, and a way to
    /// queue it. This is for testing every path, and for fitting the estimates to a GPU's times.
    #[doc(hidden)]
    pub fn each_plan(
        &self,
        stream: &Stream,
        (a, b, c): (MatrixView<'_, T>, MatrixView<'_, T>, MatrixViewMut<'_, T>),
        visit: &mut PlanVisitor<'_>,
    ) -> Result<()> {
        if let Some((task, mut operands)) = self.task(stream, a, b, c)?.filter(|(task, _)| task.k > 0) {
            Plan::each(&task, None, &mut |plan| {
                let mut queue = |stream: &Stream| launch::launch(stream, &task, &plan, None, &mut operands);
                visit(&plan, cost::cycles(&task, &plan), &mut queue);
            });
        }
        Ok(())
    }

    /// The product in the one form that the kernels take, unless C is empty.
    fn task<'a>(
        &self,
        stream: &Stream,
        a: MatrixView<'a, T>,
        b: MatrixView<'a, T>,
        c: MatrixViewMut<'a, T>,
    ) -> Result<Option<(Task, Operands<'a>)>> {
        let (a, b, c) =
            (Stack::new("a", a, self.batches)?, Stack::new("b", b, self.batches)?, Stack::new("c", c, self.batches)?);
        let ((m, k), (inner, n), (rows, columns)) = (a.shape(), b.shape(), c.shape());
        require!(
            k == inner,
            "cannot multiply a {m}×{k} matrix by a {inner}×{n} one: the inner sizes {k} and {inner} differ"
        );
        require!((rows, columns) == (m, n), "a {m}×{n} product cannot go in a {rows}×{columns} matrix");
        if m == 0 || n == 0 {
            return Ok(None);
        }
        let is_aligned = |view: View<'_, T>, stride: usize| {
            view.is_aligned_to(TensorMap::ALIGNMENT) && (stride * size_of::<T>()).is_multiple_of(TensorMap::ALIGNMENT)
        };
        // The kernels write C row-major. A column-major C is the row-major Cᵀ = Bᵀ · Aᵀ.
        let mut factors = [
            (a.elements, a.side(Order::RowMajor, self.batches)),
            (b.elements, b.side(Order::ColumnMajor, self.batches)),
        ];
        if c.order == Order::ColumnMajor {
            factors.reverse();
        }
        let task = Task {
            dtype: T::DTYPE,
            precision: self.precision,
            sides: factors.map(|(_, side)| side),
            k,
            batches: self.batches,
            c_stride: c.layout.stride,
            aligned: factors.map(|(view, side)| is_aligned(view, side.stride)),
            plain_c: self.scales[1] == Number::ZERO
                && [c.layout.stride, c.layout.columns].iter().all(|&len| is_aligned(c.elements.view(), len)),
            machine: Machine::of(stream.device()),
            fusion: None,
        };
        let scales = self.scales.map(|scale| {
            let mut bits = [0; 8];
            bits[..size_of_val(&scale)].copy_from_slice(bytemuck::bytes_of(&scale));
            u64::from_le_bytes(bits)
        });
        Ok(Some((
            task,
            Operands {
                a: factors[0].0.cast()?,
                b: factors[1].0.cast()?,
                finish: Finish::Blend { c: c.elements.cast()?, scales },
            },
        )))
    }
}

#[doc(hidden)]
pub type PlanVisitor<'a> = dyn FnMut(&dyn std::fmt::Display, f64, &mut dyn FnMut(&Stream) -> Result<()>) + 'a;

/// Queues `task` in the variant that the stream calls for.
fn run(
    stream: &Stream,
    task: &Task,
    operands: &mut Operands<'_>,
    textbook: &dyn Fn(&Config, &mut Operands<'_>) -> Result<()>,
) -> Result<()> {
    let best = (task.k > 0).then(|| Plan::best(task, None)).flatten();
    let default = best.map_or_else(textbook::config, |plan| plan.kernel.config.clone());
    stream.configured((task.precision.op(), task.dtype, task.sizes().into()), default, |config| {
        match imposed_plan(task, best, config) {
            None => textbook(config, operands),
            // With nothing to sum, all variants do the same.
            Some(_) if task.k == 0 => textbook(&textbook::config(), operands),
            Some(plan) => launch::launch(stream, task, &plan?, config.grid, operands),
        }
    })
}

/// The plan for the kernel that `config` names, if it is one of the planner's. `best` is that for any kernel.
fn imposed_plan(task: &Task, best: Option<Plan>, config: &Config) -> Option<Result<Plan>> {
    if let Some(plan) = best.filter(|plan| plan.kernel.config == *config) {
        return Some(Ok(plan));
    }
    let (kernel, [m, n, k]) =
        (catalogue::find(catalogue::kernels(task.machine, task.dtype, task.precision), config)?, task.sizes());
    let refusal = || Error::Unsupported(format!("`{config}` cannot multiply {m}×{k} by {k}×{n}: take another variant"));
    Some((k > 0).then(|| Plan::best(task, Some(kernel))).flatten().ok_or_else(refusal))
}

/// `task` as the textbook kernels take it.
fn shape(task: &Task) -> Shape {
    let ([m, n, k], [a, b]) = (task.sizes(), task.sides);
    let ([a_line, a_k], [b_line, b_k]) = (a.as_stored([a.stride, 1]), b.as_stored([b.stride, 1]));
    Shape {
        batches: task.batches,
        m,
        n,
        k,
        a: Steps { batch: a.batch, row: a_line, column: a_k },
        b: Steps { batch: b.batch, row: b_k, column: b_line },
        c: Steps { batch: m.saturating_mul(task.c_stride), row: task.c_stride, column: 1 },
    }
}

impl Gemm<f32> {
    /// Allows the tensor cores, which have no `f32` arithmetic of their own, to stand in for it.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

/// A batch of matrices that follow one another in memory.
struct Stack<V> {
    elements: V,
    /// One of them, as it is stored.
    layout: Layout,
    order: Order,
}

impl<V> Stack<V> {
    fn new(name: &str, stack: Matrix<V>, count: usize) -> Result<Self> {
        let (order, (elements, layout)) = (stack.order(), stack.into_parts());
        let lines = if order == Order::RowMajor { "rows" } else { "columns" };
        let divides = count > 0 && layout.rows.is_multiple_of(count);
        require!(divides, "the {} {lines} of {name} do not divide into {count} matrices", layout.rows);
        Ok(Self { elements, layout: Layout { rows: layout.rows / count, ..layout }, order })
    }

    fn shape(&self) -> (usize, usize) {
        let Layout { rows, columns, .. } = self.layout;
        if self.order == Order::RowMajor { (rows, columns) } else { (columns, rows) }
    }

    /// These `count` matrices as a factor whose stored rows run along K in the order `k_major`.
    fn side(&self, k_major: Order, count: usize) -> Side {
        let (Layout { mut rows, mut columns, mut stride }, mut k_major) = (self.layout, self.order == k_major);
        // A vector is read best as one long row, and a lone row's stride may as well be an aligned one.
        if stride == 1 {
            (rows, columns, stride, k_major) = (columns, rows, rows, !k_major);
        }
        if rows == 1 && count == 1 {
            stride = columns.next_multiple_of(TensorMap::ALIGNMENT);
        }
        let lines = if k_major { rows } else { columns };
        Side { lines, batch: rows.saturating_mul(stride), stride, k_major: k_major.into() }
    }
}
