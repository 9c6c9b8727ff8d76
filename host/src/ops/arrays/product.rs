//! NumPy's `@`.

use super::{Converted, Input, Output, check_type, copy, with_packed};
use crate::array::{Array, ArrayView, ArrayViewMut, Item, Shape};
use crate::error::require;
use crate::matrix::{Factor, Gemm, Precision};
use crate::op::DType;
use crate::{Error, MatrixView, Order, Result, Stream};
use half::{bf16, f16};

/// Queues `a @ b`, with the shapes of [`Shape::times`]. Integers wrap.
///
/// An operand is copied first unless its matrices follow one another in memory, or it is one matrix on the right.
pub fn matmul<'a, T: Item>(
    stream: &Stream,
    a: impl Into<ArrayView<'a, T>>,
    b: impl Into<ArrayView<'a, T>>,
) -> Result<Array<T>> {
    matmul_as(stream, a, b, Precision::Full)
}

/// [`matmul`] in another precision, which only `f32` has.
pub fn matmul_as<'a, T: Item>(
    stream: &Stream,
    a: impl Into<ArrayView<'a, T>>,
    b: impl Into<ArrayView<'a, T>>,
    precision: Precision,
) -> Result<Array<T>> {
    let (a, b) = (a.into().into_any(), b.into().into_any());
    let mut c = stream.array_of(a.dtype().promote(b.dtype()), &shape(a, b)?)?;
    product(stream, a, b, precision, c.view_mut()).map(|()| c.retyped())
}

/// [`matmul`], into an array of that shape.
pub fn matmul_into<'a, T: Item>(
    stream: &Stream,
    a: impl Into<ArrayView<'a, T>>,
    b: impl Into<ArrayView<'a, T>>,
    result: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    product(stream, a.into().into_any(), b.into().into_any(), Precision::Full, result.into().into_any())
}

fn shape(a: Input<'_>, b: Input<'_>) -> Result<Vec<usize>> {
    let (left, right) = (Shape(a.shape()), Shape(b.shape()));
    left.times(right).map_err(|why| Error::Invalid(format!("cannot multiply {left} by {right}: {why}")))
}

fn product(stream: &Stream, a: Input<'_>, b: Input<'_>, precision: Precision, c: Output<'_>) -> Result<()> {
    let (shape, dtype) = (shape(a, b)?, a.dtype().promote(b.dtype()));
    check_type("matmul", dtype, &c)?;
    require!(shape == c.shape(), "matmul gives {}, which cannot go in {}", Shape(&shape), Shape(c.shape()));
    require!(
        precision == Precision::Full || dtype == DType::F32,
        "only f32 can be multiplied as {precision}, not {dtype}"
    );
    if c.is_empty() {
        return Ok(());
    }
    // Wrapping sums and products have the same low bits whatever the width and the sign.
    let working = match (dtype.is_float(), dtype.bytes()) {
        (true, _) => dtype,
        (false, 8) => DType::I64,
        (false, _) => DType::I32,
    };
    let has_its_bits = |input: &Input<'_>| input.dtype() == dtype && dtype.bytes() == working.bytes();
    let [a, b] = [a, b].map(|input| if has_its_bits(&input) { input.reinterpreted(working) } else { input });
    let (a, b) = (Converted::new(stream, a, working)?, Converted::new(stream, b, working)?);
    let (a, b) = (a.view(), b.view());
    let fill = &mut |c: Output<'_>| match working {
        DType::F16 => multiply(stream, Gemm::<f16>::new(), a, b, c),
        DType::Bf16 => multiply(stream, Gemm::<bf16>::new(), a, b, c),
        DType::F32 => multiply(stream, Gemm::new().precision(precision), a, b, c),
        DType::F64 => multiply(stream, Gemm::<f64>::new(), a, b, c),
        DType::I32 => multiply(stream, Gemm::<i32>::new(), a, b, c),
        _ => multiply(stream, Gemm::<i64>::new(), a, b, c),
    };
    if working.bytes() == dtype.bytes() {
        return with_packed(stream, c.reinterpreted(working), fill);
    }
    let mut wide = stream.array_of(working, &shape)?;
    fill(wide.view_mut())?;
    copy::assign(stream, wide.view(), c)
}

fn multiply<T: Factor>(stream: &Stream, gemm: Gemm<T>, a: Input<'_>, b: Input<'_>, c: Output<'_>) -> Result<()> {
    let (batches, [(a, left), (b, right)]) = stacks(stream, a, b)?;
    let (rows, columns) = (left.rows, right.columns);
    let c = c.into_typed::<T>()?.flat()?.matrix(batches * rows, columns)?;
    gemm.batches(batches).run(stream, left.view(a.view(), batches)?, right.view(b.view(), batches)?, c)
}

/// How each of a stack of matrices lies. The next follows it at once.
#[derive(Clone, Copy)]
struct Stack {
    rows: usize,
    columns: usize,
    order: Order,
    stride: usize,
}

/// The number of products, and both operands as `Gemm` takes them.
fn stacks<'a>(stream: &Stream, a: Input<'a>, b: Input<'a>) -> Result<(usize, [(Converted<'a>, Stack); 2])> {
    let a = if let &[len] = a.shape() { a.reshape(&[1, len])? } else { a };
    let b = if let &[len] = b.shape() { b.reshape(&[len, 1])? } else { b };
    let [(outer, left), (other_outer, right)] = [&a, &b].map(|it| it.shape().split_at(it.shape().len() - 2));
    let (both, is_one) = (Shape(outer).broadcast(Shape(other_outer))?, Shape(other_outer).count() == Some(1));
    let count: usize = both.iter().product();
    // With one matrix on the right, the stack on the left is one tall matrix.
    let (batches, rows) = if is_one { (1, count * left[0]) } else { (count, left[0]) };
    let (a, b) =
        (a.broadcast(&[&both, left].concat())?, if is_one { b } else { b.broadcast(&[&both, right].concat())? });
    Ok((
        batches,
        [Stack::of(stream, a, [batches, rows, left[1]])?, Stack::of(stream, b, [batches, right[0], right[1]])?],
    ))
}

impl Stack {
    fn of<'a>(
        stream: &Stream,
        input: Input<'a>,
        shape @ [batches, rows, columns]: [usize; 3],
    ) -> Result<(Converted<'a>, Self)> {
        let lying = input.reshape(&shape).ok().and_then(|view| {
            let [between, down, across, ..] = view.layout().strides;
            let orders = [
                (Order::RowMajor, [rows, columns], [down, across]),
                (Order::ColumnMajor, [columns, rows], [across, down]),
            ];
            orders.into_iter().find_map(|(order, [lines, len], [stride, step])| {
                let stride = if lines > 1 { usize::try_from(stride).ok()? } else { len };
                let fits =
                    (len == 1 || step == 1) && stride >= len && (batches == 1 || between == (lines * stride) as isize);
                fits.then_some((Converted::Same(view), Self { rows, columns, order, stride }))
            })
        });
        let packed = Self { rows, columns, order: Order::RowMajor, stride: columns };
        lying
            .filter(|_| !input.is_empty())
            .map_or_else(|| Ok((Converted::Cast(copy::converted(stream, input, input.dtype())?), packed)), Ok)
    }

    fn view<T: Factor>(self, input: Input<'_>, batches: usize) -> Result<MatrixView<'_, T>> {
        let Self { rows, columns, order, stride } = self;
        let shape = if order == Order::RowMajor { (batches * rows, columns) } else { (rows, batches * columns) };
        input.span()?.cast()?.strided_matrix(shape, order, stride)
    }
}
