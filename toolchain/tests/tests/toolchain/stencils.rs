//! A cell from its neighbours.

use warpsmith::array::{Array, ArrayView};
use warpsmith::op::random;
use warpsmith::{Config, Result, Stream};
use warpsmith_test_kernels::safe::{Rule, neighbour};

use crate::{Bench, KERNELS, assert_refused};

/// NumPy's `pad`, in its modes `edge`, `wrap`, `symmetric` and `constant`.
fn padded(rule: Rule, index: isize, size: isize) -> Option<isize> {
    match rule {
        Rule::Clamp => Some(index.clamp(0, size - 1)),
        Rule::Wrap => Some(index.rem_euclid(size)),
        Rule::Mirror => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))),
        Rule::Constant(_) => (0..size).contains(&index).then_some(index),
    }
}

fn run(stream: &Stream, x: ArrayView<'_, i32>, offset: &[isize], rule: Rule, y: &mut Array<i32>) -> Result<()> {
    match *offset {
        [i] => KERNELS.run::<neighbour<1>>(stream, (x, [i], rule, y)),
        [i, j] => KERNELS.run::<neighbour<2>>(stream, (x, [i, j], rule, y)),
        _ => KERNELS.run::<neighbour<3>>(stream, (x, [offset[0], offset[1], offset[2]], rule, y)),
    }
}

fn check<const N: usize>(stream: &Stream, shape: [usize; N], is_turned: bool) -> Result<()> {
    let values = Vec::from_iter(random::<i16>(1, shape.iter().product()).into_iter().map(i32::from));
    let (x, mut y) = (stream.array_from(&values, &shape)?, stream.array(&shape)?);
    let x = if is_turned { x.view().step(-1, -1)? } else { x.view() };
    let values = x.to_vec(stream)?;
    for rule in [Rule::Clamp, Rule::Wrap, Rule::Mirror, Rule::Constant(-7)] {
        for offset in [[1, 0, -1], [-2, 3, 2], [9, -11, 0], [0, 1, 13]] {
            let offset: [isize; N] = *offset.last_chunk().unwrap();
            run(stream, x, &offset, rule, &mut y)?;
            let expected = (0..values.len()).map(|cell| {
                let strides = y.layout().strides;
                let index = |axis: usize| cell as isize / strides[axis] % shape[axis] as isize;
                let along =
                    |axis: usize| Some(padded(rule, index(axis) + offset[axis], shape[axis] as isize)? * strides[axis]);
                let near = (0..N).map(along).sum::<Option<isize>>().map_or(-7, |near| values[near as usize]);
                near + 1000 * (0..N).map(index).sum::<isize>() as i32
            });
            assert_eq!(y.to_vec(stream)?, Vec::from_iter(expected), "{shape:?} {rule:?} {offset:?}");
        }
    }
    Ok(())
}

#[test]
fn every_edge_rule_is_numpys_in_each_dimension_and_at_any_offset() -> Result<()> {
    let stream = &Bench::new().0;
    for is_turned in [false, true] {
        [0, 1, 4, 1031, 1032].into_iter().try_for_each(|len| check(stream, [len], is_turned))?;
        [[1, 1], [2, 8], [9, 13], [0, 4]].into_iter().try_for_each(|shape| check(stream, shape, is_turned))?;
        [[1, 2, 4], [6, 5, 12], [3, 1, 7]].into_iter().try_for_each(|shape| check(stream, shape, is_turned))?;
    }
    check(&stream.with_config(Config::new("N=3", (3, 2)).with_grid(1)), [9, 5, 20], false)
}

#[test]
fn a_stencil_takes_only_its_own_number_of_axes() {
    let bench = Bench::new();
    let result = KERNELS.run::<neighbour<2>>(&bench.0, (&bench.zeros(4), [0, 0], Rule::Wrap, &mut bench.zeros(4)));
    assert_refused(result, &["a stencil of 2 axes cannot take 4 values"]);
}
