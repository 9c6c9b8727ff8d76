use super::{Change, OnHost, assert_same, changed, changes, config, pair, shapes};
use crate::{check, stream};
use half::bf16;
use ndarray::{Axis, Dimension, Zip};
use proptest::prelude::*;
use warpsmith::array::{self, Item};
use warpsmith::op::{Bool, DType, Scalar};
use warpsmith::{Capability, Config, Result, Simulator, Stream};
use warpsmith_device::Number;

#[test]
fn every_variant_matches_its_reference() {
    ["copy", "cast", "mean", "var", "argmin", "softmax", "rms-norm", "layer-norm"].into_iter().for_each(check);
}

/// Small blocks and tiles, so that small arrays have many of them, and ragged ones.
fn launch_shapes(variants: &'static [&'static str]) -> impl Strategy<Value = Option<Config>> {
    let parts = (prop::sample::select(variants), prop::sample::select(&[1, 7, 32, 48, 128, 256]), 1..9u32, 1..300u32);
    prop::option::weighted(
        0.8,
        parts.prop_map(|(variant, block, items, grid)| Config::new(variant, block).with_items(items).with_grid(grid)),
    )
}

fn configured(config: &Option<Config>) -> Stream {
    config.clone().map_or_else(stream, |config| stream().with_config(config))
}

/// Adds a view to a broadcast array, into a third layout, around which nothing may change.
fn add<T: Scalar + Item + Number>(
    stream: &Stream,
    shape: &[usize],
    changes: &[Change],
    (ones, turns): (u8, u8),
) -> Result<()> {
    let (a, on_host) = pair::<T>(stream, 1, shape);
    let (a, left) = changed(a.view(), on_host, changes)?;
    let thin = (0..).zip(a.shape()).map(|(axis, &size)| if ones >> axis & 1 == 1 { 1 } else { size });
    let (b, right) = pair::<T>(stream, 2, &Vec::from_iter(thin.skip(usize::from(ones >> 7))));
    let expected = Zip::from(&left).and_broadcast(&right).map_collect(|&a, &b| a.plus(b)).into_shared();

    let mut room: Vec<_> = a.shape().iter().map(|size| size + usize::from(turns & 1)).collect();
    let mut layout = Vec::from_iter((0..room.len()).map(|axis| Change::Slice(axis, usize::from(turns & 1), 0)));
    layout.extend((turns & 2 != 0).then_some(Change::Step(usize::from(turns >> 3), -1)));
    if turns & 4 != 0 {
        room.reverse();
        layout.push(Change::Transpose);
    }
    let (mut whole, mut before) = pair::<T>(stream, 3, &room);
    let (mut sum, _) = changed(whole.view_mut(), before.clone(), &layout)?;
    array::add_into(stream, a, &b, sum.view_mut())?;
    assert_same(stream, sum.view(), &expected);

    let places = OnHost::from_shape_vec(&room[..], (0..before.len() as u32).collect()).unwrap();
    let (_, places) = changed(stream.array::<u32>(&room)?, places, &layout)?;
    places.iter().zip(&expected).for_each(|(&place, &value)| before.as_slice_mut().unwrap()[place as usize] = value);
    assert_same(stream, whole.view(), &before);
    Ok(())
}

/// Each result's terms, in row-major order.
fn lanes<T: Scalar>(values: &OnHost<T>, axes: &[isize]) -> (Vec<usize>, Vec<Vec<T>>) {
    let (reduced, kept): (Vec<_>, Vec<_>) = (0..values.ndim()).partition(|&axis| axes.contains(&(axis as isize)));
    let shape: Vec<_> = kept.iter().map(|&axis| values.len_of(Axis(axis))).collect();
    let ordered = values.view().permuted_axes([kept, reduced].concat());
    let lane = |at: ndarray::IxDyn| {
        at.slice().iter().fold(ordered.view(), |rest, &index| rest.index_axis_move(Axis(0), index))
    };
    (shape.clone(), ndarray::indices(shape).into_iter().map(|at| lane(at).iter().copied().collect()).collect())
}

fn fold<T: Scalar + Item<Index = i64> + PartialOrd>(
    stream: &Stream,
    shape: &[usize],
    changes: &[Change],
    mask: u8,
) -> Result<()> {
    let (x, on_host) = pair::<T>(stream, 1, shape);
    let (x, on_host) = changed(x.view(), on_host, changes)?;
    let axes = Vec::from_iter((0..on_host.ndim() as isize).filter(|axis| mask >> axis & 1 == 1));
    let (axes, (shape, lanes)) = (&axes[..], lanes(&on_host, &axes));
    let each = |of: &dyn Fn(&[T]) -> usize| Vec::from_iter(lanes.iter().map(|lane| of(lane)));

    let sums = array::sum(stream, x, axes)?.into_any();
    let mut bytes = vec![0; sums.len() * sums.dtype().bytes()];
    sums.view().download_bytes(stream, &mut bytes)?;
    assert_eq!(sums.shape(), shape);
    for (bytes, lane) in bytes.chunks(sums.dtype().bytes()).zip(&lanes) {
        let (found, exact) = (sums.dtype().read(bytes).to_f64(), lane.iter().map(|it| it.to_f64()).sum::<f64>());
        assert!(
            (found - exact).abs() <= T::EPSILON * exact.abs() + T::EPSILON.min(1e-6) * lane.len() as f64,
            "{found} is not {exact}"
        );
    }
    if axes.iter().all(|&axis| x.shape()[axis as usize] > 0) {
        let least = each(&|lane| (0..lane.len()).fold(0, |best, it| if lane[it] < lane[best] { it } else { best }));
        let most = each(&|lane| (0..lane.len()).fold(0, |best, it| if lane[it] > lane[best] { it } else { best }));
        for (indices, found, values) in [
            (least, array::argmin(stream, x, axes)?, array::min(stream, x, axes)?),
            (most, array::argmax(stream, x, axes)?, array::max(stream, x, axes)?),
        ] {
            assert_eq!(found.to_vec(stream)?, Vec::from_iter(indices.iter().map(|&it| it as i64)));
            assert_eq!(values.to_vec(stream)?, Vec::from_iter(lanes.iter().zip(indices).map(|(lane, it)| lane[it])));
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_sum_of_any_layouts_is_ndarrays(
        shape in shapes(), changes in changes(), bits: (u8, u8), size in 0..4, config in launch_shapes(&["tiles", "tiles", "tuned"]),
    ) {
        [add::<i8>, add::<bf16>, add::<f32>, add::<u64>][size as usize](&configured(&config), &shape, &changes, bits)?;
    }

    #[test]
    fn a_reduction_over_any_axes_of_any_layout_is_right(
        shape in shapes(), changes in changes(), axes: u8, size in 0..5, config in launch_shapes(&["tuned", "tiles"]),
    ) {
        [fold::<i8>, fold::<u16>, fold::<bf16>, fold::<i32>, fold::<f64>][size as usize](&configured(&config), &shape, &changes, axes)?;
    }
}

#[test]
fn the_oldest_gpus_tiles_give_the_same() -> Result<()> {
    let stream = Simulator::new().capability(Capability::SM_75).open()?.stream()?;
    add::<bf16>(
        &stream.with_config(Config::new("tiles", 64).with_items(4)),
        &[67, 3, 45],
        &[Change::Transpose],
        (2, 1),
    )?;
    fold::<bf16>(&stream, &[67, 3, 45], &[Change::Step(2, 2)], 0b101)
}

#[test]
fn blocks_that_meet_in_several_rounds_give_the_sum_and_leave_their_counters_ready() -> Result<()> {
    // One thread for each result folds 32 blocks' totals in a round, so 1,100 blocks take three.
    let stream = stream().with_config(Config::new("tuned", 1).with_items(4).with_grid(1100));
    let x = stream.array_from(&Vec::from_iter(0..40_000u32), &[40_000])?;
    for _ in 0..2 {
        assert_eq!(array::sum(&stream, &x, 0)?.to_vec(&stream)?, [39_999 * 20_000]);
    }
    Ok(())
}

#[test]
fn the_first_nan_wins_and_then_the_first_of_equals() -> Result<()> {
    let (stream, nan) = (stream(), f32::NAN);
    let x = stream.array_from(&[1.0, nan, 9.0, nan, 0.0, -0.0, 0.0, -0.0, -5.0, 7.0, 7.0, -5.0], &[3, 4])?;
    assert_eq!(array::argmax(&stream, &x, 1)?.to_vec(&stream)?, [1, 0, 1]);
    assert_eq!(array::argmin(&stream, x.view().step(1, -1)?, 1)?.to_vec(&stream)?, [0, 0, 0]);
    assert_eq!(array::argmin(&stream, &x, 0)?.to_vec(&stream)?, [2, 0, 1, 0]);
    assert!(array::min(&stream, &x, ..)?.to_vec(&stream)?[0].is_nan());
    let lowest = stream.array_from(&[f64::NEG_INFINITY; 5], &[5])?;
    assert_eq!(array::argmax(&stream, &lowest, 0)?.to_vec(&stream)?, [0]);
    Ok(())
}

#[test]
fn a_variance_survives_a_large_mean_and_a_mean_of_nothing_is_nan() -> Result<()> {
    let stream = stream();
    let x = stream.array_from(&Vec::from_iter((0..3000).map(|it| 1e9 + f64::from(it % 3))), &[3000])?;
    assert!((array::var(&stream, &x, 0)?.to_vec(&stream)?[0] - 2.0 / 3.0).abs() < 1e-6);
    let huge = stream.array_from(&[3e38f32; 9], &[9])?;
    assert_eq!(array::var(&stream, &huge, 0)?.to_vec(&stream)?, [0.0]);
    assert!(array::mean(&stream, x.view().slice(0, ..0)?, 0)?.to_vec(&stream)?[0].is_nan());
    assert!(array::var(&stream, x.view().slice(0, ..0)?, 0)?.to_vec(&stream)?[0].is_nan());
    Ok(())
}

#[test]
fn a_half_is_summed_in_f32_and_scaled_with_one_rounding() -> Result<()> {
    let stream = stream();
    let ones = stream.array_from(&[bf16::ONE], &[])?;
    assert_eq!(array::sum(&stream, ones.view().broadcast(&[4096])?, 0)?.to_vec(&stream)?, [bf16::from_f32(4096.0)]);
    let near_one = bf16::from_f32(1.0 + 1.0 / 128.0);
    let (x, mut y) =
        (stream.array_from(&[near_one], &[1])?, stream.array_from(&[bf16::from_f32(-1.0 - 1.0 / 64.0)], &[1])?);
    array::axpy(&stream, near_one, &x, &mut y)?;
    assert_eq!(y.to_vec(&stream)?, [bf16::from_f32(1.0 / 16384.0)]);
    Ok(())
}

#[test]
fn arrays_of_run_time_types_are_promoted() -> Result<()> {
    let stream = stream();
    let (bytes, signed) =
        (stream.array_from(&[200u8, 100], &[2, 1])?.into_any(), stream.array_from(&[-100i8, 100], &[2])?.into_any());
    assert_eq!(
        array::mul(&stream, &bytes, &signed)?.into_typed::<i16>()?.to_vec(&stream)?,
        [-20_000, 20_000, -10_000, 10_000]
    );
    assert_eq!(array::mean(&stream, &bytes, ..)?.into_typed::<f64>()?.to_vec(&stream)?, [150.0]);
    assert_eq!(array::matmul(&stream, &signed, &bytes)?.dtype(), DType::I16);

    let truths = stream.array_from(&[Bool(0), Bool(128), Bool(255)], &[3])?;
    assert_eq!(array::add(&stream, &truths, &truths)?.to_vec(&stream)?, [Bool(0), Bool(1), Bool(1)]);
    assert_eq!(array::sum(&stream, &truths, 0)?.to_vec(&stream)?, [2]);
    assert_eq!(array::argmax(&stream, &truths, 0)?.to_vec(&stream)?, [1]);
    Ok(())
}

#[test]
fn a_product_broadcasts_its_stacks_whatever_their_layouts() -> Result<()> {
    let stream = stream();
    let swap = [Change::Swap(1, 2)];
    type Case<'a> = (&'a [usize], &'a [Change], &'a [usize], &'a [Change]);
    let cases: [Case; 7] = [
        (&[2, 3, 4], &[], &[4, 5], &[]),
        (&[3, 4], &[], &[2, 4, 5], &[]),
        (&[2, 1, 3, 4], &[], &[3, 5, 4], &swap),
        (&[2, 4, 3], &swap, &[2, 5, 4], &swap),
        (&[4], &[Change::Step(0, -1)], &[2, 4, 6], &[Change::Slice(2, 1, 0)]),
        (&[2, 3, 8], &[Change::Step(2, 2)], &[4], &[]),
        (&[2, 3, 0], &[], &[0, 5], &[]),
    ];
    for (left, of_left, right, of_right) in cases {
        let [(a, x), (b, y)] = [(1, left), (2, right)].map(|(seed, shape)| pair::<i16>(&stream, seed, shape));
        let [(a, x), (b, y)] = [changed(a.view(), x, of_left)?, changed(b.view(), y, of_right)?];
        let found = array::matmul(&stream, a, b)?;
        assert_eq!(found.shape(), array::Shape(a.shape()).times(array::Shape(b.shape()))?);

        // Rows along the third axis from the end and columns along the second, with the terms last.
        let x = if x.ndim() == 1 { x.insert_axis(Axis(0)) } else { x };
        let mut y = if y.ndim() == 1 { y.insert_axis(Axis(1)) } else { y };
        let (rank, other_rank) = (x.ndim(), y.ndim());
        y.swap_axes(other_rank - 2, other_rank - 1);
        let [x, y] = [x.insert_axis(Axis(rank - 1)), y.insert_axis(Axis(other_rank - 2))].map(|it| it.mapv(i64::from));
        let expected = (&x * &y).sum_axis(Axis(rank.max(other_rank)));
        assert_eq!(
            found.to_vec(&stream)?,
            Vec::from_iter(expected.iter().map(|&it| it as i16)),
            "{left:?} by {right:?}"
        );
    }
    Ok(())
}

#[test]
fn turned_arrays_with_odd_rows_are_right_where_their_tiles_overlap() {
    for config in [None, Some(Config::new("tiles", 64).with_items(6))] {
        for sum in [add::<i8>, add::<bf16>, add::<f32>, add::<u64>] {
            for turns in [0, 1, 3] {
                sum(&configured(&config), &[403, 211], &[Change::Transpose], (3, turns)).unwrap();
            }
        }
    }
}

#[test]
fn a_vecdot_is_the_same_whether_or_not_its_rows_are_whole_packs() {
    let (stream, values) = (&stream(), Vec::from_iter((0..5 * 24).map(|it| f64::from(it % 11))));
    let (a, x) = (stream.array_from(&values, &[5, 24]).unwrap(), stream.array_from(&values[..24], &[24]).unwrap());
    for columns in [0..24, 2..10, 1..9, 0..7, 4..4] {
        let [a, x] = [&a, &x].map(|it| it.view().slice(-1, columns.clone()).unwrap());
        let product = |row: usize, column: usize| values[24 * row + column] * values[column];
        let along = Vec::from_iter((0..5).map(|row| columns.clone().map(|column| product(row, column)).sum::<f64>()));
        let down = Vec::from_iter(columns.clone().map(|column| (0..5).map(|row| product(row, column)).sum::<f64>()));
        assert_eq!(
            [1, 0].map(|axis| array::vecdot(stream, a, x, axis).unwrap().to_vec(stream).unwrap()),
            [along, down]
        );
    }
}

#[test]
fn rows_of_one_pack_go_through_tiles_only_if_they_lie_apart() -> Result<()> {
    let stream = &stream();
    let (x, bias) = (pair::<f32>(stream, 1, &[2000, 18, 4]).0, pair::<f32>(stream, 2, &[4]).0);
    for (axes, has_tiles) in [([0, 1, 2], false), ([1, 0, 2], true)] {
        let launches = stream.trace(|stream| array::add(stream, x.view().permute(axes)?, &bias).map(drop))?;
        assert_eq!(launches[0].shared > 0, has_tiles, "{axes:?}");
    }
    Ok(())
}

#[test]
fn a_product_goes_into_a_view_of_any_layout() {
    let stream = &stream();
    let a = stream.array_from(&[1u8, 2, 3, 200], &[2, 2]).unwrap();
    let mut c = stream.array_from(&[0u8; 4], &[2, 2]).unwrap();
    array::matmul_into(stream, &a, &a, c.view_mut().transposed()).unwrap();
    assert_eq!(c.to_vec(stream).unwrap(), [7, 603, 402, 40_006].map(|exact: u32| exact as u8));
    assert!(
        crate::refusal(array::matmul_into(stream, &a, &a, c.view_mut().index(0, 0).unwrap())).contains("cannot go in")
    );
}
