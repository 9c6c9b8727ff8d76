//! Users' scans, selections and reductions over segments.

use warpsmith::array::{Counted, Exclusive, Segments};
use warpsmith::op::random;
use warpsmith::{Config, Device};
use warpsmith_device::pattern::Pattern;
use warpsmith_device::random::{Philox, rand_core::Rng};
use warpsmith_test_kernels::ordered::*;
use warpsmith_test_kernels::patterns::range;

use crate::{Bench, KERNELS, assert_refused};

fn both_shapes() -> [Bench; 2] {
    [Bench::new(), Bench(Bench::new().0.with_config(Config::new("tuned", 32)))]
}

#[test]
fn an_operator_that_does_not_commute_is_applied_in_order_along_either_axis() {
    // Their determinants are 1, so no product decays to zero.
    let matrices =
        Vec::from_iter(random::<u16>(1, 3 * 1300).into_iter().map(u32::from).map(|x| [x % 7 * x + 1, x, x % 7, 1]));
    for (bench, (shape, axis, step)) in
        both_shapes().iter().flat_map(|it| [([3, 1300], 1, 1), ([1300, 3], 0, 3)].map(|case| (it, case)))
    {
        let (x, mut y, mut wanted) =
            (bench.array(&matrices, &shape), bench.room(&shape), vec![product::identity(); matrices.len()]);
        KERNELS.run::<product>(&bench.0, (&x, Exclusive(axis), &mut y)).unwrap();
        (0..wanted.len())
            .filter(|i| i / step % 1300 > 0)
            .for_each(|i| wanted[i] = product::combine(wanted[i - step], matrices[i - step]));
        assert_eq!(bench.values(&y), wanted);
    }
}

#[test]
fn a_scan_may_know_its_index_and_give_several_results() {
    let bytes = Vec::from_iter((0..5000).map(|i| u8::from(i % 1777 == 5) * (i / 1777 + 1) as u8));
    for bench in both_shapes() {
        let (x, mut values, mut places) = (bench.upload(&bytes), bench.room(&[5000]), bench.room(&[5000]));
        KERNELS.run::<latest>(&bench.0, (&x, .., &mut values, &mut places)).unwrap();
        let wanted =
            (0..5000u64).map(|i| i.checked_sub(5).map_or((0, 0), |i| ((i / 1777 + 1) as u8, i / 1777 * 1777 + 5)));
        assert_eq!((bench.values(&values), bench.values(&places)), wanted.unzip());
    }
}

#[test]
fn a_predicate_partitions_structs_against_a_scalar_on_the_device() {
    let points: Vec<[f32; 3]> = random::<f32>(2, 3 * 2500).as_chunks().0.into();
    let (high, low): (Vec<_>, Vec<_>) = points.iter().partition(|&&point| above(point, 0.5));
    for bench in both_shapes() {
        let (x, limit, mut rest) =
            (bench.array(&points, &[50, 50]), bench.array(&[0.5], &[]), bench.room(&[low.len()]));
        let mut kept = Counted::new(&bench.0, points.len()).unwrap();
        KERNELS.run::<above>(&bench.0, (&x, &limit, (&mut kept.values, &mut rest), &mut kept.count)).unwrap();
        assert_eq!((&kept.to_vec(&bench.0).unwrap(), &bench.values(&rest)), (&high, &low));
        let uneven = KERNELS.run::<above>(&bench.0, (x.view().transposed(), &limit, &mut kept.values, &mut kept.count));
        assert_refused(uneven, &["above", "copy them first"]);
    }
}

#[test]
fn a_selection_may_look_back_and_keep_something_else() {
    let values = random::<i16>(3, 7001);
    for (bench, step) in both_shapes().iter().zip([1, -3]) {
        let (x, mut indices, mut sizes) =
            (bench.array(&values, &[7001]), Counted::new(&bench.0, 7001).unwrap(), bench.room(&[7001]));
        let x = x.view().step(0, step).unwrap();
        KERNELS.run::<rises>(&bench.0, (x, 9000, &mut indices.values, &mut sizes, &mut indices.count)).unwrap();
        let values = x.to_vec(&bench.0).unwrap();
        let wanted: (Vec<_>, Vec<_>) =
            (1..values.len()).filter_map(|i| rises(values[i], Some(values[i - 1]), i, 9000)).unzip();
        let sizes = sizes.view().slice(0, ..wanted.1.len()).unwrap().to_vec(&bench.0).unwrap();
        assert_eq!((indices.to_vec(&bench.0).unwrap(), sizes), wanted);
    }
}

#[test]
fn an_output_that_is_too_short_is_a_fault_that_says_so() {
    let bench = Bench(Device::simulated().unwrap().stream().unwrap());
    let (x, limit, mut kept) =
        (bench.upload(&[[1.0f32; 3]; 9]), bench.upload(&[0.0]), Counted::new(&bench.0, 8).unwrap());
    let queued = KERNELS.run::<above>(&bench.0, (&x, &limit, &mut kept.values, &mut kept.count));
    assert!(
        queued
            .and_then(|()| bench.0.synchronize())
            .unwrap_err()
            .to_string()
            .contains("no room for all that is selected")
    );
}

#[test]
fn any_reduction_takes_segments_unless_its_total_is_too_large() {
    let bench = Bench::new();
    let (x, offsets) = (bench.upload(&[4i16, -2, 7, 1, 9]), bench.upload(&[1u64, 3, 3, 5]));
    let (mut least, mut most, mut indices) = (bench.room(&[3]), bench.room(&[3]), bench.room(&[3]));
    KERNELS.run::<range>(&bench.0, (&x, Segments::offsets(&offsets), &mut least, &mut most, &mut indices)).unwrap();
    assert_eq!((bench.values(&least), bench.values(&most)), (vec![-2, i16::MAX, 1], vec![7, i16::MIN, 9]));
    assert_eq!(bench.values(&indices), [3, 0, 7]);
    let large = KERNELS.run::<spread>(&bench.0, (&bench.zeros(5), Segments::offsets(&offsets), &mut bench.room(&[3])));
    assert!(large.unwrap_err().to_string().contains("at most 64 bytes"));
}

#[test]
fn each_is_checked_in_every_launch_shape_with_no_more_code() {
    let bench = Bench::new();
    let (x, offsets) = (bench.upload(&random::<i16>(4, 3000)), bench.upload(&[0, 5, 5, 2900]));
    let (mut kept, mut sizes) = (Counted::new(&bench.0, 3000).unwrap(), bench.room(&[3000]));
    let (bytes, mut places) = (x.view().cast::<u8>().unwrap(), bench.room(&[6000]));
    for op in [
        KERNELS.describe_run::<rises>(&bench.0, (&x, 0, &mut kept.values, &mut sizes, &mut kept.count), 0.0),
        KERNELS.describe_run::<latest>(
            &bench.0,
            (bytes, Segments::offsets(&offsets), &mut bench.room(&[6000]), &mut places),
            0.0,
        ),
        KERNELS.describe_run::<range>(
            &bench.0,
            (&x, Segments::offsets(&offsets), &mut bench.room(&[3]), &mut bench.room(&[3]), &mut bench.room(&[3])),
            0.0,
        ),
    ] {
        op.unwrap().assert_correct(&bench.0);
    }
}

#[test]
fn a_kernel_draws_through_rand_core_what_the_cpu_does() {
    let bench = Bench::new();
    let mut numbers = bench.room(&[100]);
    KERNELS.run::<draws>(&bench.0, (42, &mut numbers)).unwrap();
    let draw = |i: u64| {
        let mut bytes = [0; 32];
        Philox::new(42, i).fill_bytes(&mut bytes);
        bytemuck::pod_read_unaligned::<u64>(&bytes[4 * (i % 7) as usize..][..8])
    };
    assert_eq!(bench.values(&numbers), Vec::from_iter((0..100).map(draw)));
}
