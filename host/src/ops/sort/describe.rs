//! The sorts' references, which are `std`'s stable sort.

use super::{Direction, Side, find_unique, search, sort_indices, sort_keys, sort_pairs, top};
use crate::op::{BLOCKS, Case, DType, Expected, Op, Problem, Sample, Value, Variant};
use crate::ops::arrays::Output;
use crate::ops::arrays::describe::{case, element_variants, of_family, sample};
use crate::{Config, Result, Stream};
use std::sync::{Arc, OnceLock};

const KEYS: [DType; 6] = [DType::U32, DType::F32, DType::I64, DType::F64, DType::Bf16, DType::U8];
/// The most that the case of top-k keeps.
const K: usize = 50;

pub(crate) fn all() -> Vec<Op> {
    let sorting = |name, dtypes: &[DType], cases: fn(&Stream, Problem) -> Result<Case>| {
        let variants = |_: &_, _| vec![Variant::new(Config::new("tuned", 256)).with_blocks(BLOCKS, &[1, 2, 4])];
        // Several rows in a block, one, and in blocks of 256 threads rows of more than one tile.
        let op = of_family(Op::new(name, variants, cases), "sort", dtypes, &["0", "3x0", "1", "70x5", "2x600", "9001"]);
        op.with_usual_sizes(1 << 14, 1 << 24).with_quick_size(1 << 18)
    };
    let searching = Op::new("searchsorted", |device, _| element_variants(device), searched);
    vec![
        sorting("sort", &KEYS, sorted),
        sorting("argsort", &KEYS[..3], indices),
        sorting("sort-by-key", &KEYS[..3], pairs),
        sorting("top-k", &[DType::F32, DType::F64, DType::Bf16, DType::U8], greatest),
        sorting("unique", &[DType::U16, DType::F32], different),
        of_family(searching, "sort", &KEYS[1..], &["0", "1", "5x7", "1025"])
            .with_usual_sizes(1 << 12, 1 << 22)
            .with_quick_size(1 << 18),
    ]
}

/// Gives the index of the element that belongs at each place, once each row of `len` is sorted.
fn ranking(len: usize, direction: Direction) -> impl Fn(&Sample, usize) -> usize + Send + Sync {
    let known = OnceLock::new();
    move |x, place| known.get_or_init(|| ranked(x, len, direction))[place]
}

fn ranked(x: &Sample, len: usize, direction: Direction) -> Vec<usize> {
    // Both zeros have one key. No sample has a NaN.
    let key = |index| match x.at(index) {
        Value::Int(value) => value,
        Value::Float(value) => i128::from(value.abs().to_bits()) * if value < 0.0 { -1 } else { 1 },
    };
    let sign = if direction == Direction::Descending { -1 } else { 1 };
    let mut pairs = Vec::from_iter((0..x.view().len()).map(|index| (sign * key(index), index)));
    pairs.chunks_mut(len.max(1)).for_each(<[_]>::sort_unstable);
    pairs.into_iter().map(|pair| pair.1).collect()
}

fn row(problem: Problem) -> usize {
    problem.size.as_slice().last().copied().unwrap_or(1)
}

fn sorted(stream: &Stream, problem: Problem) -> Result<Case> {
    let run = |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        sort_keys(stream, "sort", x.view(), Direction::Ascending, to)
    };
    let index = ranking(row(problem), Direction::Ascending);
    case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |[x], place| {
        Expected::Exactly(x.at(index(x, place)))
    })
}

fn indices(stream: &Stream, problem: Problem) -> Result<Case> {
    let run =
        |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| sort_indices(stream, x.view(), Direction::Descending, to);
    let index = ranking(row(problem), Direction::Descending);
    case(stream, problem, (DType::I64, problem.size.as_slice()), run, move |[x], place| {
        Expected::Exactly(Value::Int((index(x, place) % row(problem)) as i128))
    })
}

fn pairs(stream: &Stream, problem: Problem) -> Result<Case> {
    let run = |stream: &Stream, [keys, values]: &[Sample; 2], to: Output<'_>| {
        let mut sorted = stream.array_like(keys.view(), keys.view().shape())?;
        sort_pairs(stream, [keys.view(), values.view()], Direction::Ascending, [sorted.view_mut(), to])
    };
    let index = ranking(row(problem), Direction::Ascending);
    case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |[keys, values], place| {
        Expected::Exactly(values.at(index(keys, place)))
    })
}

fn greatest(stream: &Stream, problem: Problem) -> Result<Case> {
    let (len, k) = (row(problem), row(problem).min(K));
    let run = |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        let mut values = stream.array_like(x.view(), to.shape())?;
        top::queue(stream, x.view(), Direction::Descending, [values.view_mut(), to])
    };
    let index = ranking(len, Direction::Descending);
    case(stream, problem, (DType::I64, &top::shape(problem.size.as_slice(), k)?), run, move |[x], place| {
        Expected::Exactly(Value::Int((index(x, place / k * len + place % k) % len) as i128))
    })
}

/// The elements of a sample, the least first.
fn ascending(x: &Sample) -> Vec<Value> {
    ranked(x, x.view().len(), Direction::Ascending).into_iter().map(|index| x.at(index)).collect()
}

fn different(stream: &Stream, problem: Problem) -> Result<Case> {
    let mut values = ascending(&sample(stream, problem, 1)?);
    values.dedup();
    let run = |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        find_unique(stream, x.view(), to, stream.array_of(DType::I64, &[])?.view_mut())
    };
    case(stream, problem, (problem.dtype, &[values.len()]), run, move |_, place| Expected::Exactly(values[place]))
}

fn searched(stream: &Stream, problem: Problem) -> Result<Case> {
    let table = sample(stream, Problem { size: row(problem).into(), ..problem }, 2)?;
    let (values, on_device) =
        (ascending(&table), Arc::new(super::sort(&stream.untuned(), table.view(), Direction::Ascending)?));
    let run = move |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        search(stream, [on_device.view(), x.view()], Side::Right, to)
    };
    case(stream, problem, (DType::I64, problem.size.as_slice()), run, move |[x], index| {
        Expected::Exactly(Value::Int(values.partition_point(|value| *value <= x.at(index)) as i128))
    })
}
