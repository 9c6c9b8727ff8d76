//! Sums along one axis of a matrix, with or without weights.

use super::describe::total;
use crate::array::{ArrayView, ArrayViewMut};
use crate::error::require;
use crate::op::sums::{sum_and_squares, sum_tolerance};
use crate::op::{Case, Expected, Input, Op, Problem, Scalar, Storage, Work};
use crate::ops::arrays::folds::Fold;
use crate::ops::{Element, ITERATORS, KERNELS, for_elements, in_chunks, matrix};
use crate::pattern::{Call, reduce_variants};
use crate::{Device, MatrixView, Result, Stream, ViewMut};
use smallvec::SmallVec;
use warpsmith_device::Number;

/// Queues the sum of each row: NumPy's `sum(axis=1)`. Integers accumulate in 64 bits.
pub fn row_sums<'a, T: Element>(
    stream: &Stream,
    matrix: MatrixView<'_, T>,
    sums: impl Into<ViewMut<'a, T::Sum>>,
) -> Result<()> {
    let (sums, (rows, columns)) = (sums.into(), matrix.shape());
    require!(sums.len() == rows, "a {rows}×{columns} matrix has {rows} row sums, not {}", sums.len());
    fold_rows(stream, ("row-sums", [rows, columns]), Fold::Sum, &[matrix.into()], sums)
}

/// Queues the sum of each column: NumPy's `sum(axis=0)`. Integers accumulate in 64 bits.
pub fn column_sums<'a, T: Element>(
    stream: &Stream,
    matrix: MatrixView<'_, T>,
    sums: impl Into<ViewMut<'a, T::Sum>>,
) -> Result<()> {
    let (sums, (rows, columns)) = (sums.into(), matrix.shape());
    require!(sums.len() == columns, "a {rows}×{columns} matrix has {columns} column sums, not {}", sums.len());
    fold_rows(stream, ("column-sums", [rows, columns]), Fold::Sum, &[matrix.transposed().into()], sums)
}

/// Folds a matrix, and perhaps a vector beside each of its rows, under the name and size by which tuning knows the op.
#[inline(never)]
pub(crate) fn fold_rows<T: Element, S: Scalar>(
    stream: &Stream,
    (op, size): (&str, [usize; 2]),
    fold: Fold,
    inputs: &[ArrayView<'_, T>],
    sums: ViewMut<'_, S>,
) -> Result<()> {
    let inputs: SmallVec<[_; 2]> = inputs.iter().map(|input| input.retyped()).collect();
    let mut call = Call::of(&inputs, ArrayViewMut::from(sums).retyped());
    let kernels = fold.prepare(&mut call, T::DTYPE, 0, (-1).into());
    let mut planned = call.plan(&KERNELS, &kernels)?;
    stream.configured((op, T::DTYPE, size.into()), planned.default_config(stream.device()), |config| {
        planned.launch(stream, config)
    })
}

/// The variants and sizes that the sums share with the matrix-vector product.
pub(crate) fn describe_with(name: &'static str, cases: fn(&Stream, Problem) -> Result<Case>) -> Op {
    let variants = |device: &Device, _| reduce_variants(device, 0);
    let sizes = [[0, 3], [3, 0], [1, 1], [5, 7], [33, 17], [2, 4100], [2100, 3], [67, 72]];
    matrix::in_family(Op::new(name, variants, cases)).with_awkward_sizes(sizes)
}

pub(crate) fn describe<const COLUMNS: bool>() -> Op {
    fn rows<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let [rows, columns] = problem.size.extents()?;
        let input = problem.matrix::<T>(stream, 1, rows, columns)?;
        let (terms, a) = (input.clone(), input.clone());
        let run = |stream: &Stream, input: &Input<T>, sums: ViewMut<'_, _>| row_sums(stream, input.matrix(), sums);
        let case =
            case(stream, problem, (input, run), [rows, columns], move |row, column| [terms.at(row, column).widen()])?;
        Ok(with_peer(case, problem, move |sums| {
            in_chunks(sums, 1, &|row, sum| sum[0] = total(a.row(row).iter().map(|x| x.widen())))
        }))
    }
    fn columns<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let [rows, columns] = problem.size.extents()?;
        let input = problem.matrix::<T>(stream, 1, rows, columns)?;
        let (terms, a) = (input.clone(), input.clone());
        let run = |stream: &Stream, input: &Input<T>, sums: ViewMut<'_, _>| column_sums(stream, input.matrix(), sums);
        let case =
            case(stream, problem, (input, run), [columns, rows], move |column, row| [terms.at(row, column).widen()])?;
        let add_rows = move |first: usize, sums: &mut [T::Sum]| {
            sums.fill(Number::ZERO);
            for row in 0..rows {
                sums.iter_mut().zip(&a.row(row)[first..]).for_each(|(sum, x)| *sum = sum.plus(x.widen()));
            }
        };
        Ok(with_peer(case, problem, move |sums| {
            in_chunks(sums, columns.div_ceil(rayon::current_num_threads()), &add_rows)
        }))
    }
    let op = if COLUMNS {
        describe_with("column-sums", for_elements!(columns))
    } else {
        describe_with("row-sums", for_elements!(rows))
    };
    op.with_family("reduction")
}

/// Gives `case` a peer that reads whole rows, if its matrix is stored so.
pub(crate) fn with_peer<S: Scalar>(case: Case, problem: Problem, peer: impl Fn(&mut [S]) + Send + 'static) -> Case {
    if problem.storage == Storage::ColumnMajor { case } else { case.with_cpu(peer).with_peer(ITERATORS) }
}

/// The case of `lines` sums of `len` terms, each the product of its `factors(line, index)`.
pub(crate) fn case<T: Scalar, S: Number + Scalar, const FACTORS: usize>(
    stream: &Stream,
    problem: Problem,
    (input, run): (Input<T>, impl Fn(&Stream, &Input<T>, ViewMut<'_, S>) -> Result<()> + Send + 'static),
    [lines, len]: [usize; 2],
    factors: impl Fn(usize, usize) -> [S; FACTORS] + Clone + Send + Sync + 'static,
) -> Result<Case> {
    let terms = factors.clone();
    let in_own_type =
        move |line| (0..len).filter_map(|index| terms(line, index).into_iter().reduce(S::times)).fold(S::ZERO, S::plus);
    let on_cpu = in_own_type.clone();
    let expected = move |line| {
        if S::EPSILON == 0.0 {
            return Expected::Exactly(in_own_type(line));
        }
        let terms = (0..len).map(|index| factors(line, index).iter().map(|factor| factor.to_f64()).product());
        let (total, squares) = sum_and_squares(terms);
        Expected::Within(total, sum_tolerance::<S>(len, squares))
    };
    let work = Work::new(lines * len * size_of::<T>(), FACTORS * lines * len);
    let case = Case::new(stream, problem, (lines, work), move |stream, sums| run(stream, &input, sums), expected)?;
    Ok(case.with_cpu(move |sums| in_chunks(sums, 1, &|line, sum| sum[0] = on_cpu(line))))
}
