//! Ready-made descriptions of `map!` and `reduce!` functions, with the function itself as the CPU reference.

use super::operands::sealed::Tuple;
use super::{Values, dtype};
use crate::op::{Case, Expected, Input, Op, Problem, Scalar, Storage, Variant, Work};
use crate::skeleton::{map_variant, reduce_variant};
use crate::{Device, Program, Result, Stream, View, ViewMut};
use bytemuck::Zeroable;
use std::ops::Range;
use warpsmith_device::expression::{Expression, Map, Reduce};

impl Program {
    /// Describes the `map!` function `M` with these `scalars`, for checking, tuning and explaining.
    ///
    /// `S` is the number type that the elements are, or that their structs are made of. Inputs are random values of it:
    /// floats from −1 to 1, or any integers, so integer arithmetic should wrap. An integer result must equal the CPU's.
    /// A float may differ by `tolerance`, times its size if that is above 1, as the GPU fuses what the CPU rounds twice.
    pub fn describe_map<M: Map<Inputs: Values, Scalars: Values>, S: Scalar>(
        &'static self,
        scalars: M::Scalars,
        tolerance: f64,
    ) -> Op {
        describe::<M, S>(map_variant, move |stream, problem| {
            let ([len], fields) = (problem.size.extents()?, fields::<M::Output, S>());
            let inputs = Inputs::<S>::new::<M>(stream, problem, len)?;
            let old = problem.vector::<S>(stream, 0, if M::IN_PLACE { len.saturating_mul(fields) } else { 0 })?;
            let (device_inputs, device_old) = (inputs.clone(), old.clone());
            let work =
                Work::new(len * (inputs.bytes_each + size_of::<M::Output>() * (1 + usize::from(M::IN_PLACE))), len);
            let run = move |stream: &Stream, output: ViewMut<'_, S>| {
                self.map_bytes::<M>(stream, &device_inputs.views()?, scalars, output.cast()?)
            };
            let expected = move |place: usize| {
                let index = place / fields;
                let mut output = if M::IN_PLACE { element(&old, index) } else { M::Output::zeroed() };
                M::apply(inputs.at::<M>(index), scalars, &mut output);
                expect(field::<S>(&output, place % fields), tolerance, 1.0)
            };
            let case = Case::new(stream, problem, (len * fields, work), run, expected)?;
            Ok(if M::IN_PLACE { case.with_initial(move |stream, to| stream.copy(device_old.view(), to)) } else { case })
        })
    }

    /// As [`describe_map`](Self::describe_map), for a `reduce!` function. The tolerance is also relative to the root of
    /// the sum of the terms' squares, which is the size of a sum's rounding errors even where the terms cancel.
    pub fn describe_reduce<R: Reduce<Inputs: Values, Scalars: Values>, S: Scalar>(
        &'static self,
        scalars: R::Scalars,
        tolerance: f64,
    ) -> Op {
        describe::<R, S>(reduce_variant, move |stream, problem| {
            let ([len], fields) = (problem.size.extents()?, fields::<R::Output, S>());
            let inputs = Inputs::<S>::new::<R>(stream, problem, len)?;
            let mut squares = vec![0.0; fields];
            let total = fold_in_halves::<R>(0..len, &mut |index| {
                let term = R::term(inputs.at::<R>(index), scalars);
                let values = (0..fields).map(|place| field::<S>(&term, place).to_f64());
                squares.iter_mut().zip(values).filter(|(_, x)| x.is_finite()).for_each(|(sum, x)| *sum += x * x);
                term
            });
            let expected: Vec<_> = (0..fields)
                .map(|place| expect(field(&total, place), tolerance, squares[place].sqrt().max(1.0)))
                .collect();
            let work = Work::new(len * inputs.bytes_each, len);
            let run = move |stream: &Stream, result: ViewMut<'_, S>| {
                self.reduce_bytes::<R>(stream, &inputs.views()?, scalars, result.cast()?)
            };
            Case::new(stream, problem, (fields, work), run, move |place| expected[place])
        })
    }
}

fn describe<E: Expression<Inputs: Values>, S: Scalar>(
    variant: fn(&Device) -> Variant,
    cases: impl Fn(&Stream, Problem) -> Result<Case> + Send + Sync + 'static,
) -> Op {
    let op = Op::new(E::NAME, move |device, _| vec![variant(device)], cases).with_dtypes([dtype::<E>()]);
    // The unaligned cases start one `S` into their buffers, where a more aligned struct cannot.
    let mut alignments = E::Inputs::ALIGNMENTS.iter().copied().chain([align_of::<E::Output>()]);
    if alignments.all(|alignment| alignment <= size_of::<S>()) { op } else { op.with_storages([Storage::Packed]) }
}

/// A random slice for each of a function's inputs, stored as numbers.
#[derive(Clone)]
struct Inputs<S> {
    slices: Vec<Input<S>>,
    bytes_each: usize,
}

impl<S: Scalar> Inputs<S> {
    fn new<E: Expression<Inputs: Values>>(stream: &Stream, problem: Problem, len: usize) -> Result<Self> {
        let slice = |(seed, &size): (u64, &usize)| {
            let (name, number) = (E::NAME, S::DTYPE);
            crate::error::require!(
                size % size_of::<S>() == 0,
                "an input of {name}, of {size} bytes, is not made of {number}"
            );
            problem.vector(stream, seed, len.saturating_mul(size / size_of::<S>()))
        };
        let slices = (1..).zip(E::Inputs::SIZES).map(slice).collect::<Result<_>>()?;
        Ok(Self { slices, bytes_each: E::Inputs::SIZES.iter().sum() })
    }

    fn views(&self) -> Result<Vec<View<'_, u8>>> {
        self.slices.iter().map(|slice| slice.view().cast()).collect()
    }

    fn at<E: Expression<Inputs: Values>>(&self, index: usize) -> E::Inputs {
        E::Inputs::read(|place| bytes_at(&self.slices[place], index, E::Inputs::SIZES[place]))
    }
}

fn bytes_at<S: Scalar>(slice: &Input<S>, index: usize, size: usize) -> &[u8] {
    &bytemuck::cast_slice(slice.values())[index * size..][..size]
}

fn element<T: bytemuck::Pod, S: Scalar>(slice: &Input<S>, index: usize) -> T {
    bytemuck::pod_read_unaligned(bytes_at(slice, index, size_of::<T>()))
}

/// How many `S` make a `T`.
fn fields<T, S>() -> usize {
    const { assert!(size_of::<T>().is_multiple_of(size_of::<S>()), "the output is not made of that number type") };
    size_of::<T>() / size_of::<S>()
}

fn field<S: Scalar>(value: &impl bytemuck::Pod, place: usize) -> S {
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(value)[place * size_of::<S>()..][..size_of::<S>()])
}

fn expect<S: Scalar>(value: S, tolerance: f64, least_scale: f64) -> Expected<S> {
    match value.to_f64() {
        real if S::EPSILON > 0.0 && real.is_finite() => Expected::Within(real, tolerance * real.abs().max(least_scale)),
        _ => Expected::Exactly(value),
    }
}

/// Folding in halves keeps the reference's own rounding error far below a tolerance that suits the GPU.
fn fold_in_halves<R: Reduce>(range: Range<usize>, term: &mut impl FnMut(usize) -> R::Output) -> R::Output {
    let middle = range.start.midpoint(range.end);
    match range.len() {
        0 => R::IDENTITY,
        1 => term(range.start),
        _ => R::combine(fold_in_halves::<R>(range.start..middle, term), fold_in_halves::<R>(middle..range.end, term)),
    }
}
