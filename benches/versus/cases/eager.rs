//! Sorted rows, top-k, sparse products and random numbers against PyTorch's own ops, and through it cuSPARSE.

use super::algorithms::billions;
use super::user::{case, input};
use crate::bench::Bench;
use crate::race::{Entry, GIGABYTES, MICROSECONDS, Race, Timed, Unit};
use anyhow::{Result, bail};
use warpsmith::array::{self, ArrayViewMut, Direction};
use warpsmith::op::{Case, Expected};
use warpsmith::random::{self, Philox};
use warpsmith::sparse::Csr;
use warpsmith::{Stream, ViewMut};

const LEN: usize = 1 << 28;
const ROWS: usize = 1 << 22;

pub fn entries() -> Vec<Entry> {
    let milliseconds = Unit::Time("ms", 1e3);
    let power_law = |row| (2.0 * Philox::new(1, row as u64).uniform::<f64>().max(1e-6).powf(-0.9)) as usize;
    vec![
        Entry::new("sort/rows/1024", "PyTorch", billions("G keys/s"), |bench| first(bench, 1024, 1024)),
        Entry::new("top-k/100/2^28", "PyTorch", milliseconds, |bench| first(bench, LEN, 100)),
        Entry::new("top-k/50/rows", "PyTorch", milliseconds, |bench| first(bench, 1 << 17, 50)),
        Entry::new("spmv/regular", "cuSPARSE", MICROSECONDS, |bench| product(bench, |_| 5)),
        Entry::new("spmv/power-law", "cuSPARSE", MICROSECONDS, move |bench| product(bench, power_law)),
        Entry::new("random/normal", "PyTorch", GIGABYTES, normal),
    ]
}

/// Both sides are so many `runs` in a graph.
fn race(bench: &Bench, (name, runs): (&str, u32), amount: usize, mut case: Case) -> Result<Race> {
    let (stream, torch) = (bench.stream.clone(), bench.torch()?);
    torch.borrow_mut().record(name, runs)?;
    if let Some(mismatch) = case.check(&stream)?.mismatch {
        bail!("our result is wrong: {mismatch}");
    }
    let mut ours = Timed::new(&stream, runs, Box::new(move |stream| Ok(case.run(stream)?)))?;
    Ok(Race::self_timed(amount as f64, move || ours.seconds(&stream), move || torch.borrow_mut().seconds()))
}

/// The `k` greatest of each row, or the whole row sorted. Both sides give the values and their indices.
fn first(bench: &Bench, len: usize, k: usize) -> Result<Race> {
    let ((values, x), shape) = (input::<f32>(bench, 1, &[LEN / len, len])?, [LEN / len, k]);
    let (direction, name) =
        if k == len { (Direction::Ascending, "sort".into()) } else { (Direction::Descending, format!("top-{k}")) };
    let mut top = bench.stream.array(&shape)?;
    let run = move |stream: &Stream, indices: ViewMut<'_, i64>| {
        array::top_k_into(stream, &x, direction, (&mut top, ArrayViewMut::from(indices).reshape(&shape)?))
    };
    let known = Vec::from_iter((0..shape[0]).map(|_| std::sync::OnceLock::new()));
    let expected = move |place: usize| {
        let order: &Vec<u32> = known[place / k].get_or_init(|| {
            let (row, sign) = (&values[place / k * len..][..len], if k == len { 1.0 } else { -1.0 });
            let by_value =
                |a: &u32, b: &u32| (sign * row[*a as usize]).total_cmp(&(sign * row[*b as usize])).then(a.cmp(b));
            let mut order = Vec::from_iter(0..len as u32);
            order.select_nth_unstable_by(k - 1, by_value);
            order[..k].sort_unstable_by(by_value);
            order[..k].into()
        });
        Expected::Exactly(i64::from(order[place % k]))
    };
    race(bench, (&name, 1), LEN, case(bench, (shape[0] * k, 0, 1 << 10), run, expected)?)
}

/// A row's columns are 7 apart, from the diagonal on.
fn product(bench: &Bench, length: fn(usize) -> usize) -> Result<Race> {
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for row in 0..ROWS {
        columns.extend((0..length(row)).map(|entry| ((row + 7 * entry) % ROWS) as i32));
        offsets.push(columns.len() as i32);
    }
    [&offsets, &columns].into_iter().try_for_each(|list| bench.torch()?.borrow_mut().send(list, &[list.len()]))?;
    let ((values, entries), (xs, x), stream) =
        (input::<f32>(bench, 1, &[columns.len()])?, input::<f32>(bench, 2, &[ROWS])?, &bench.stream);
    let a = Csr::new(stream, [ROWS; 2], &stream.upload(&offsets)?, &stream.upload(&columns)?, &entries)?;
    let run = move |stream: &Stream, y: ViewMut<'_, f32>| a.matvec_into(stream, &x, y);
    let expected = move |row: usize| {
        let terms = (offsets[row] as usize..offsets[row + 1] as usize)
            .map(|at| f64::from(values[at]) * f64::from(xs[columns[at] as usize]));
        let (sum, squares) = terms.clone().fold((0.0, 0.0), |(sum, squares), term| (sum + term, squares + term * term));
        Expected::Within(sum, 4.0 * f64::from(f32::EPSILON) * (terms.len().min(1 << 16) as f64 * squares).sqrt())
    };
    race(bench, ("spmv", 20), 0, case(bench, (ROWS, 0, ROWS), run, expected)?)
}

fn normal(bench: &Bench) -> Result<Race> {
    let run = |stream: &Stream, numbers: ViewMut<'_, f32>| random::normal(stream, 1, numbers);
    let expected = |index: usize| {
        let mut random = Philox::new(1, index as u64 / 4);
        Expected::Exactly([random.normals::<f32>(), random.normals()].as_flattened()[index % 4])
    };
    race(bench, ("normal", 1), LEN * size_of::<f32>(), case(bench, (LEN, 0, 1 << 24), run, expected)?)
}
