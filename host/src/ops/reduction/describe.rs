//! The reductions' variants, references and tolerances.

use super::meeting::{reduce_grids, reduce_variant};
use crate::op::sums::{sum_and_squares, sum_tolerance};
use crate::op::{BLOCKS, Case, Expected, Input, Op, Problem, Scalar, Variant, Work};
use crate::ops::arrays::describe::fold_case;
use crate::ops::arrays::folds::Fold;
use crate::ops::{CPU_CHUNK, ELEMENTS, Element, ITERATORS, QUICK_LEN, WITH_HALVES, for_elements};
use crate::parallel::of_chunks;
use crate::{Config, Device, Result, Stream, View, ViewMut};
use std::ops::Range;
use warpsmith_device::Number;

fn describe(name: &'static str, cases: fn(&Stream, Problem) -> Result<Case>) -> Op {
    let variants = |device: &Device, dtype| {
        if !ELEMENTS.contains(&dtype) {
            return crate::pattern::reduce_variants(device, 0);
        }
        let textbook = Config::new("textbook", 256).with_grid(device.properties().multiprocessors * 8);
        vec![reduce_variant(device), Variant::new(textbook).with_blocks(BLOCKS, &[1]).with_grids(reduce_grids(device))]
    };
    Op::new(name, variants, cases).with_family("reduction").with_dtypes(ELEMENTS).with_quick_size(QUICK_LEN)
}

/// For an op that has no answer for an empty input.
fn describe_selection(name: &'static str, cases: fn(&Stream, Problem) -> Result<Case>) -> Op {
    describe(name, cases).with_dtypes(WITH_HALVES).with_awkward_sizes([1, 2, 31, 33, 1000, 1025, 9001])
}

pub(crate) fn sum() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let input = input::<T>(stream, problem, 1)?;
        let (x, on_cpu) = (input.clone(), input.clone());
        let run = move |stream: &Stream, result: ViewMut<'_, _>| super::sum_into(stream, input.view(), result);
        let of_range = move |range: Range<usize>| total(on_cpu.values()[range].iter().map(|x| x.widen()));
        sum_case(stream, problem, 1, Box::new(run), &|i| x.values()[i].to_f64(), Box::new(of_range))
    }
    describe("sum", for_elements!(case, |stream, problem| fold_case(stream, problem, Fold::Sum)))
        .with_dtypes(WITH_HALVES)
}

pub(crate) fn dot() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let (a, b) = (input::<T>(stream, problem, 1)?, input::<T>(stream, problem, 2)?);
        let (x, y, on_cpu) = (a.clone(), b.clone(), [a.clone(), b.clone()]);
        let run = move |stream: &Stream, result: ViewMut<'_, _>| super::dot_into(stream, a.view(), b.view(), result);
        let of_range = move |range: Range<usize>| {
            let [a, b] = on_cpu.each_ref().map(|input| &input.values()[range.clone()]);
            total(a.iter().zip(b).map(|(a, b)| a.widen().times(b.widen())))
        };
        let term = |i: usize| x.values()[i].to_f64() * y.values()[i].to_f64();
        sum_case(stream, problem, 2, Box::new(run), &term, Box::new(of_range))
    }
    describe("dot", for_elements!(case))
}

pub(crate) fn min() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let least = |values: &[T]| fold(values, T::HIGHEST, |least, x| if x < least { x } else { least });
        selection_case(stream, problem, |stream, input, result| super::min_into(stream, input, result), least)
    }
    describe_selection("min", for_elements!(case, |stream, problem| fold_case(stream, problem, Fold::Min)))
}

pub(crate) fn max() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let greatest = |values: &[T]| fold(values, T::LOWEST, |most, x| if x > most { x } else { most });
        selection_case(stream, problem, |stream, input, result| super::max_into(stream, input, result), greatest)
    }
    describe_selection("max", for_elements!(case, |stream, problem| fold_case(stream, problem, Fold::Max)))
}

pub(crate) fn argmax() -> Op {
    fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let first_greatest = |values: &[T]| {
            let first = |best: (usize, T), next: (usize, T)| if next.1 > best.1 { next } else { best };
            let of_range = |range: Range<usize>| range.clone().zip(values[range].iter().copied()).reduce(first);
            of_chunks(values.len(), CPU_CHUNK, &of_range).flatten().reduce(first).map_or(0, |(index, _)| index as u64)
        };
        selection_case(
            stream,
            problem,
            |stream, input, result| super::argmax_into(stream, input, result),
            first_greatest,
        )
    }
    describe_selection("argmax", for_elements!(case, |stream, problem| fold_case(stream, problem, Fold::Argmax)))
}

fn input<T: Element>(stream: &Stream, problem: Problem, seed: u64) -> Result<Input<T>> {
    problem.vector(stream, seed, problem.size.extents::<1>()?[0])
}

fn fold<T: Element>(values: &[T], identity: T, combine: impl Fn(T, T) -> T + Sync) -> T {
    let of_range = |range: Range<usize>| values[range].iter().copied().fold(identity, &combine);
    of_chunks(values.len(), CPU_CHUNK, &of_range).fold(identity, &combine)
}

pub(crate) fn total<S: Number>(terms: impl Iterator<Item = S>) -> S {
    terms.fold(S::ZERO, S::plus)
}

type Sum<S> = dyn Fn(&Stream, ViewMut<'_, S>) -> Result<()> + Send;

/// The case of a sum over `inputs` vectors. `term` is in `f64`, and `of_range` adds up terms in the sum's own type.
fn sum_case<S: Number + Scalar>(
    stream: &Stream,
    problem: Problem,
    inputs: usize,
    run: Box<Sum<S>>,
    term: &(dyn Fn(usize) -> f64 + Sync),
    of_range: Box<dyn Fn(Range<usize>) -> S + Send + Sync>,
) -> Result<Case> {
    let [len] = problem.size.extents()?;
    let on_cpu = move || total(of_chunks(len, CPU_CHUNK, &of_range));
    let expected = if S::EPSILON == 0.0 {
        Expected::Exactly(on_cpu())
    } else {
        let add = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
        let with_squares = |range: Range<usize>| sum_and_squares(range.map(term));
        let (sum, squares) = of_chunks(len, CPU_CHUNK, &with_squares).fold((0.0, 0.0), add);
        Expected::Within(sum, sum_tolerance::<S>(len, squares))
    };
    let work = Work::new(inputs * len * problem.dtype.bytes(), inputs * len);
    Ok(Case::new(stream, problem, (1, work), run, move |_| expected)?
        .with_cpu(move |result| result[0] = on_cpu())
        .with_peer(ITERATORS))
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
    Ok(case.with_cpu(move |result| result[0] = reference(input.values())).with_peer(ITERATORS))
}
