//! Arrays against the `ndarray` crate's, through random chains of views.

mod casts;
mod memory;
mod ops;
mod refusals;
mod rows;

use ndarray::{ArcArray, Axis, IxDyn, Slice};
use proptest::prelude::*;
use warpsmith::array::{Array, ArrayView, Strided};
use warpsmith::op::{Scalar, random};
use warpsmith::{Result, Stream};

type OnHost<T> = ArcArray<T, IxDyn>;

/// One view of an array. Its numbers are taken modulo whatever the array allows.
#[derive(Clone, Debug)]
enum Change {
    Slice(usize, usize, usize),
    Step(usize, isize),
    Index(usize, usize),
    Swap(usize, usize),
    Transpose,
}

fn changes() -> impl Strategy<Value = Vec<Change>> {
    let change = prop_oneof![
        3 => (0..8usize, 0..4usize, 0..3usize).prop_map(|(axis, front, back)| Change::Slice(axis, front, back)),
        3 => (0..8usize, prop::sample::select(&[-3, -2, -1, -1, 2, 5])).prop_map(|(axis, step)| Change::Step(axis, step)),
        1 => (0..8usize, 0..99usize).prop_map(|(axis, index)| Change::Index(axis, index)),
        3 => (0..8usize, 0..8usize).prop_map(|(a, b)| Change::Swap(a, b)),
        1 => Just(Change::Transpose),
    ];
    prop::collection::vec(change, 0..4)
}

/// Up to five axes and about 20,000 elements. Some sizes are powers of two, whose rows align.
fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let size = prop_oneof![1 => 0..2usize, 12 => 2..8usize, 8 => 8..70usize, 4 => (3..7u32).prop_map(|it| 1 << it), 3 => 70..3000usize];
    prop::collection::vec(size, 0..6).prop_map(|mut shape| {
        while shape.iter().map(|&size| size.max(1)).product::<usize>() > 20_000 {
            *shape.iter_mut().max().unwrap() /= 2;
        }
        shape
    })
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(13);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn pair<T: Scalar>(stream: &Stream, seed: u64, shape: &[usize]) -> (Array<T>, OnHost<T>) {
    let values = random(seed, shape.iter().product());
    (stream.array_from(&values, shape).unwrap(), OnHost::from_shape_vec(shape, values).unwrap())
}

/// Makes the same views of both.
fn changed<M, T>(
    mut ours: Strided<M, T>,
    mut theirs: OnHost<T>,
    changes: &[Change],
) -> Result<(Strided<M, T>, OnHost<T>)> {
    for change in changes {
        let rank = theirs.ndim();
        ours = match *change {
            _ if rank == 0 => ours,
            Change::Slice(axis, front, back) => {
                let (axis, size) = (axis % rank, theirs.shape()[axis % rank]);
                let range = front.min(size)..size.saturating_sub(back).max(front.min(size));
                theirs.slice_axis_inplace(Axis(axis), range.clone().into());
                ours.slice(axis as isize, range)?
            }
            Change::Step(axis, step) => {
                theirs.slice_axis_inplace(Axis(axis % rank), Slice::new(0, None, step));
                ours.step((axis % rank) as isize - rank as isize, step)?
            }
            Change::Index(axis, _) if theirs.shape()[axis % rank] == 0 => ours,
            Change::Index(axis, index) => {
                let index = index % theirs.shape()[axis % rank];
                theirs.index_axis_inplace(Axis(axis % rank), index);
                ours.index((axis % rank) as isize, index)?
            }
            Change::Swap(a, b) => {
                let mut axes: Vec<_> = (0..rank as isize).collect();
                axes.swap(a % rank, b % rank);
                theirs.swap_axes(a % rank, b % rank);
                ours.permute(&axes[..])?
            }
            Change::Transpose => {
                theirs = theirs.reversed_axes();
                ours.transposed()
            }
        };
    }
    Ok((ours, theirs))
}

#[track_caller]
fn assert_same<T: Scalar>(stream: &Stream, ours: ArrayView<'_, T>, theirs: &OnHost<T>) {
    assert_eq!(ours.shape(), theirs.shape());
    let wrong =
        ours.to_vec(stream).unwrap().into_iter().zip(theirs).enumerate().find(|(_, (ours, theirs))| ours != *theirs);
    assert_eq!(wrong, None, "in {:?}", ours.layout());
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_chain_of_views_has_ndarrays_elements(shape in shapes(), changes in changes(), cut in 1..7usize, copies in 0..3usize) {
        let stream = crate::stream();
        let (array, on_host) = pair::<i16>(&stream, 1, &shape);
        let (ours, theirs) = changed(array.view(), on_host, &changes)?;
        assert_same(&stream, ours, &theirs);
        prop_assert_eq!(ours.is_packed(), theirs.is_standard_layout());

        let wider = [&[copies], theirs.shape()].concat();
        assert_same(&stream, ours.broadcast(&wider)?, &theirs.broadcast(&wider[..]).unwrap().to_shared());

        // The last two axes become two others.
        let (outer, inner) = theirs.shape().split_at(theirs.ndim().saturating_sub(2));
        let len: usize = inner.iter().product();
        let other = [outer, &if len.is_multiple_of(cut) { [cut, len / cut] } else { [1, len] }].concat();
        let reshaped = theirs.to_shape(&other[..]).unwrap();
        match ours.reshape(&other) {
            Ok(ours) => assert_same(&stream, ours, &reshaped.to_shared()),
            Err(refusal) => prop_assert!(!reshaped.is_view(), "{refusal}"),
        }
    }
}
