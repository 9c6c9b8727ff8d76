//! The reductions' variants, references and tolerances.

use crate::op::{Case, Expected, Input, Op, Problem, Scalar, Variant, Work};
use crate::ops::{CPU_CHUNK, ELEMENTS, Element, for_elements};
use crate::skeleton::{BLOCKS, reduce_grids, reduce_variant};
use crate::{Config, Device, Result, Stream, View, ViewMut};
use rayon::prelude::*;
use warpsmith_device::Number;

fn describe(name: &'static str, cases: fn(&Stream, Problem) -> Result<Case>) -> Op {
    let variants = |device: &Device, _| {
        let textbook = Config::new("textbook", 256).with_grid(device.properties().multiprocessors * 8);
        vec![reduce_variant(device), Variant::new(textbook).with_blocks(BLOCKS, &[1]).with_grids(reduce_grids(device))]
    };
    Op::new(name, variants, cases).with_family("reduction").with_dtypes(ELEMENTS)
}

/// For an op that has no answer for an empty input.
fn describe_selection(name: &'static str, cases: fn(&Stream, Problem) -> Result<Case>) -> Op {
    describe(name, cases).with_awkward_sizes([1, 2, 31, 33, 1000, 1025, 9001])
}

pub(crate) fn sum() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let input = input::<T>(stream, problem, 1)?;
        let terms = input.clone();
        let run = move |stream: &Stream, result: ViewMut<'_, _>| super::sum_into(stream, input.view(), result);
        sum_case::<T>(stream, problem, 1, run, move |i| (terms.values()[i].widen(), terms.values()[i].to_f64()))
    }
    describe("sum", for_elements!(case))
}

pub(crate) fn dot() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let (a, b) = (input::<T>(stream, problem, 1)?, input::<T>(stream, problem, 2)?);
        let (x, y) = (a.clone(), b.clone());
        let run = move |stream: &Stream, result: ViewMut<'_, _>| super::dot_into(stream, a.view(), b.view(), result);
        sum_case::<T>(stream, problem, 2, run, move |i| {
            let (x, y) = (x.values()[i], y.values()[i]);
            (x.widen().times(y.widen()), x.to_f64() * y.to_f64())
        })
    }
    describe("dot", for_elements!(case))
}

pub(crate) fn min() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let least = |values: &[T]| fold(values.len(), T::HIGHEST, |i| values[i], T::lesser);
        selection_case(stream, problem, |stream, input, result| super::min_into(stream, input, result), least)
    }
    describe_selection("min", for_elements!(case))
}

pub(crate) fn max() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        selection_case(stream, problem, |stream, input, result| super::max_into(stream, input, result), greatest::<T>)
    }
    describe_selection("max", for_elements!(case))
}

pub(crate) fn argmax() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let first_greatest = |values: &[T]| {
            let greatest = greatest(values);
            fold(values.len(), u64::MAX, |i| if values[i] == greatest { i as u64 } else { u64::MAX }, u64::min)
        };
        selection_case(
            stream,
            problem,
            |stream, input, result| super::argmax_into(stream, input, result),
            first_greatest,
        )
    }
    describe_selection("argmax", for_elements!(case))
}

fn input<T: Element>(stream: &Stream, problem: Problem, seed: u64) -> Result<Input<T>> {
    problem.vector(stream, seed, problem.size.extents::<1>()?[0])
}

fn greatest<T: Element>(values: &[T]) -> T {
    fold(values.len(), T::LOWEST, |i| values[i], T::greater)
}

/// The CPU's reduction. Eight running totals let the compiler vectorise it.
fn fold<A: Copy + Send + Sync>(
    len: usize,
    identity: A,
    term: impl Fn(usize) -> A + Sync,
    combine: impl Fn(A, A) -> A + Sync,
) -> A {
    const LANES: usize = 8;
    let of_chunk = |chunk: usize| {
        let (start, end) = (chunk * CPU_CHUNK, len.min((chunk + 1) * CPU_CHUNK));
        let (mut totals, whole) = ([identity; LANES], end - (end - start) % LANES);
        for first in (start..whole).step_by(LANES) {
            totals = std::array::from_fn(|lane| combine(totals[lane], term(first + lane)));
        }
        totals.into_iter().chain((whole..end).map(&term)).fold(identity, &combine)
    };
    map_chunks(len.div_ceil(CPU_CHUNK), &of_chunk).into_iter().fold(identity, &combine)
}

/// Takes `dyn`, so that rayon is compiled once for each type and not once for each op.
fn map_chunks<A: Send>(chunks: usize, of_chunk: &(dyn Fn(usize) -> A + Sync)) -> Vec<A> {
    (0..chunks).into_par_iter().map(of_chunk).collect()
}

/// The case of a sum over `inputs` vectors, whose `term` is given both in the sum's own type and in `f64`.
fn sum_case<T: Element>(
    stream: &Stream,
    problem: Problem,
    inputs: usize,
    run: impl Fn(&Stream, ViewMut<'_, T::Sum>) -> Result<()> + Send + 'static,
    term: impl Fn(usize) -> (T::Sum, f64) + Send + Sync + 'static,
) -> Result<Case> {
    let [len] = problem.size.extents()?;
    let add_pairs = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
    let (total, squares) = fold(len, (0.0, 0.0), |i| (term(i).1, term(i).1.powi(2)), add_pairs);
    let on_cpu = move || fold(len, Number::ZERO, |i| term(i).0, Number::plus);
    let expected = if T::EPSILON == 0.0 {
        Expected::Exactly(on_cpu())
    } else {
        Expected::Within(total, crate::op::sum_tolerance::<T>(len, squares))
    };
    let work = Work::new(inputs * len * size_of::<T>(), inputs * len);
    Ok(Case::new(stream, problem, (1, work), run, move |_| expected)?.with_cpu(move |result| result[0] = on_cpu()))
}

fn selection_case<T: Element, R: Scalar>(
    stream: &Stream,
    problem: Problem,
    op: fn(&Stream, View<'_, T>, ViewMut<'_, R>) -> Result<()>,
    reference: fn(&[T]) -> R,
) -> Result<Case> {
    let input = input::<T>(stream, problem, 1)?;
    let (on_device, len, expected) =
        (input.clone(), input.values().len(), Expected::Exactly(reference(input.values())));
    let run = move |stream: &Stream, result: ViewMut<'_, R>| op(stream, on_device.view(), result);
    let case = Case::new(stream, problem, (1, Work::new(len * size_of::<T>(), len)), run, move |_| expected)?;
    Ok(case.with_cpu(move |result| result[0] = reference(input.values())))
}
