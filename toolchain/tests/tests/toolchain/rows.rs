//! Functions of whole rows.

use warpsmith::array::ArrayView;
use warpsmith::op::random;
use warpsmith::{Capability, Config, Result, Simulator, Stream};
use warpsmith_device::real::{bf16, f16};
use warpsmith_test_kernels::safe::{masked, out_of_step, scrambled, weighted};

use crate::{Bench, KERNELS, assert_refused, count};

fn check_masked(stream: &Stream, x: ArrayView<'_, i16>) -> Result<()> {
    let (&len, rows) = x.shape().split_last().unwrap();
    let shifts = random::<i32>(2, len + 1);
    let (mut y, mut sums) = (stream.array(x.shape())?, stream.array(rows)?);
    KERNELS.run::<masked<i16>>(stream, (x, &stream.upload(&shifts)?, &mut y, &mut sums))?;
    let keep =
        |(i, v): (usize, i16)| if i % len > 3 * (i / len) { 0 } else { i64::from(v) + i64::from(shifts[1 + i % len]) };
    let kept = Vec::from_iter(x.to_vec(stream)?.into_iter().enumerate().map(keep));
    let total =
        |(number, row): (usize, &[i64])| row.iter().sum::<i64>() + row.iter().max().unwrap() * (number % 2) as i64;
    assert_eq!(sums.to_vec(stream)?, Vec::from_iter(kept.chunks(len).enumerate().map(total)), "{:?}", x.layout());
    assert_eq!(y.to_vec(stream)?, kept, "{:?}", x.layout());
    Ok(())
}

#[test]
fn rows_of_any_length_are_right_in_any_team_on_any_generation() -> Result<()> {
    let turing = Simulator::new().capability(Capability::SM_75).open()?.stream()?;
    for stream in [Bench::new().0, turing] {
        for (rows, len) in [(0, 4), (70, 1), (37, 6), (45, 33), (41, 120), (7, 258), (5, 1030), (3, 2503)] {
            let x = stream.array_from(&random(1, rows * len), &[rows, len])?;
            check_masked(&stream, x.view())?;
            for config in [Config::new("tuned", 32), Config::new("tuned", 96).with_grid(2)] {
                check_masked(&stream.with_config(config), x.view())?;
            }
        }
    }
    Ok(())
}

#[test]
fn rows_may_lie_along_three_uneven_axes_and_run_any_way() -> Result<()> {
    let stream = &Bench::new().0;
    let x = stream.array_from(&random(1, 3 * 4 * 5 * 12), &[3, 4, 5, 12])?;
    let x = x.view();
    let views =
        [x.permute([2, 1, 0, 3])?, x.transposed(), x.step(3, -1)?, x.slice(3, 2..10)?, x.step(1, 3)?, x.index(0, 1)?];
    views.into_iter().try_for_each(|view| check_masked(stream, view))
}

#[test]
fn rows_of_different_types_broadcast_and_round_once() -> Result<()> {
    let stream = &Bench::new().0;
    for len in [7, 8, 600] {
        let (values, weights) = (random::<f16>(1, 6 * len), random::<f32>(2, 2 * len));
        let (x, mut y) = (stream.array_from(&values, &[2, 3, len])?, stream.array(&[2, 3, len])?);
        KERNELS.run::<weighted>(stream, (&x, &stream.array_from(&weights, &[2, 1, len])?, &mut y))?;
        let least = |i: usize| values[i / len * len..][..len].iter().map(|v| v.to_f32()).fold(1.0, f32::min);
        let expected = (0..6 * len).map(|i| (values[i].to_f32() - least(i)) * weights[i / len / 3 * len + i % len]);
        assert_eq!(y.to_vec(stream)?, Vec::from_iter(expected.map(bf16::from_f32)));
    }
    Ok(())
}

#[test]
fn ragged_rows_move_in_packs_where_all_the_arrays_are_in_step() -> Result<()> {
    let bench = Bench::new();
    for (len, offsets, entry) in [
        (513, [0, 0], "__peeled"),
        (512, [3, 11], "__peeled"),
        (5003, [7, 7], "__peeled"),
        (9001, [1, 1], "__peeled"),
        (512, [8, 0], "__wide"),
        (513, [0, 1], ""),
        (511, [0, 0], ""),
    ] {
        let (values, [from, to]) = (random::<i16>(1, 9 * len + 11), offsets.map(|first| first..first + 9 * len));
        let x = bench.upload(&values);
        let expected = values[from.clone()].chunks(len).flat_map(|row| {
            let sum = row.iter().fold(0, |sum: i16, v| sum.wrapping_add(*v));
            row.iter().enumerate().map(move |(column, v)| v ^ sum ^ column as i16)
        });
        let expected = Vec::from_iter([7; 11][..to.start].iter().copied().chain(expected).chain([7]));
        for stream in [bench.0.with_config(Config::new("tuned", 32)), bench.0.with_config(Config::new("tuned", 256))] {
            let mut y = bench.upload(&vec![7; to.end + 1]);
            let (x, mut rows) = (x.slice(from.clone())?.matrix(9, len)?, y.slice_mut(to.clone())?);
            let mut run = |stream: &Stream| KERNELS.run::<scrambled>(stream, (x, rows.view_mut().matrix(9, len)?));
            assert_eq!(stream.trace(&mut run)?[0].function.name(), format!("scrambled{entry}"));
            run(&stream)?;
            assert_eq!(bench.read(&y), expected, "{len} {offsets:?}");
        }
    }
    Ok(())
}

#[test]
fn ragged_rows_of_different_numbers_go_together() -> Result<()> {
    let (stream, values) = (&Bench::new().0.with_config(Config::new("tuned", 256).with_grid(1)), random(1, 3 * 1001));
    let (x, mut y) = (stream.array_from(&values, &[3, 1001])?, stream.array(&[3, 1001])?);
    KERNELS.run::<out_of_step>(stream, (&x, &mut y))?;
    let expected = Vec::from_iter((0..2002).map(|i| values[i + 1001] - values[i]));
    assert_eq!(y.view().slice(0, 0..2)?.to_vec(stream)?, expected);
    Ok(())
}

#[test]
fn a_row_that_is_used_twice_is_loaded_once() {
    // Four packs of each row are held, and the loops over what is left have one load for each use.
    assert_eq!(
        [count("weighted__wide", "ld.global.nc.v2.b32"), count("weighted__wide", "ld.global.nc.v4.b32")],
        [4 + 2, 4 + 1]
    );
}

#[test]
fn shapes_that_do_not_go_together_are_named() -> Result<()> {
    let stream = &Bench::new().0;
    let run = |x: &[usize], y: &[usize], sums: &[usize]| {
        let (x, shifts) = (stream.array(x)?, stream.zeros(4)?);
        KERNELS.run::<masked<u8>>(stream, (&x, &shifts, &mut stream.array(y)?, &mut stream.array(sums)?))
    };
    assert_refused(run(&[2, 4], &[2, 3], &[2]), &["safe::masked", "cannot broadcast 2×4 to 2×3"]);
    assert_refused(run(&[2, 3], &[2, 3], &[3]), &["the rows of 2×3 need 2 values", "not 3 values"]);
    assert_refused(run(&[2, 0], &[2, 0], &[2]), &["the rows of 2×0 are empty"]);
    Ok(())
}
