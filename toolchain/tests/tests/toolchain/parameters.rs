//! Ordinary Rust as a kernel's parameters.

use warpsmith::array::ArrayView;
use warpsmith::{Buffer, Result};
use warpsmith_test_kernels::parameters::*;

use crate::{Bench, KERNELS, assert_refused};

const HOLLOW: Shape = Shape::Box { sides: (3, 0.5), is_hollow: true };

#[test]
fn flags_tuples_enums_options_and_references_arrive_as_they_were_sent() -> Result<()> {
    let bench = Bench::new();
    let (table, one, mut seen) = (bench.upload(&[4, 9]), bench.upload(&[2.5]), bench.zeros(1));
    for (flag, shape, table) in
        [(true, HOLLOW, Some(&table)), (false, Shape::Point, None), (true, Shape::Circle(7.0), None)]
    {
        KERNELS.run::<ordinary>(&bench.0, (flag, (200, (0.25, -3)), shape, table, &one, &mut seen))?;
        let last = table.map_or(-1.0, |_| 9.0);
        assert_eq!(bench.read(&seen), [[u8::from(flag).into(), 200.0, 0.25, -3.0, shape.size(), last, 2.5]]);
    }
    Ok(())
}

#[test]
fn an_unsafe_launch_takes_them_too() {
    let bench = Bench::new();
    let (table, mut seen) = (bench.upload(&[4]), bench.zeros(1));
    bench.run(ordinary_for_experts(), 1, (true, HOLLOW, Some(&table), Double, &mut seen));
    assert_eq!(bench.read(&seen), [[1.0, 2.5, 4.0]]);
}

#[test]
fn a_reference_takes_exactly_one_value() {
    let bench = Bench::new();
    for len in [0, 2] {
        let (many, none) = (bench.zeros(len), None::<&Buffer<u32>>);
        let result = KERNELS.run::<ordinary>(&bench.0, (true, (0, (0.0, 0)), HOLLOW, none, &many, &mut bench.zeros(1)));
        assert_refused(result, &["parameters::ordinary", &format!("one value, not {len} values")]);
    }
}

#[test]
fn a_unit_struct_picks_its_instance() -> Result<()> {
    let bench = Bench::new();
    let mut values = bench.upload(&[1.0, -3.0]);
    KERNELS.run::<apply<Double>>(&bench.0, (Double, &mut values))?;
    KERNELS.run::<apply<Negate>>(&bench.0, (Negate, &mut values))?;
    assert_eq!(bench.read(&values), [-2.0, 6.0]);
    Ok(())
}

#[test]
fn a_struct_of_slices_and_views_is_passed_as_its_twin() -> Result<()> {
    let bench = Bench::new();
    let (x, mut y, stored) = (bench.upload(&[1.0, 10.0, 100.0]), bench.zeros(3), bench.upload(&[3.0, 2.0, 1.0]));
    let mut matrix = SparseOnHost {
        is_negated: false,
        offsets: bench.upload(&[0, 2, 2, 3]),
        columns: bench.upload(&[1, 2, 0]),
        values: bench.0.array_from(&[4.0, 5.0, 6.0], &[3])?,
        diagonal: None,
        scale: 0.5,
    };
    KERNELS.run::<sparse_product<f64>>(&bench.0, (&matrix, &x, &mut y))?;
    assert_eq!(bench.read(&y), [270.0, 0.0, 3.0]);
    (matrix.is_negated, matrix.diagonal) = (true, Some(ArrayView::from(&stored).step(0, -1)?));
    KERNELS.run::<sparse_product<f64>>(&bench.0, (&matrix, &x, &mut y))?;
    assert_eq!(bench.read(&y), [-270.5, -10.0, -153.0]);
    Ok(())
}

#[test]
fn a_member_that_is_wider_on_the_gpu_is_refused() {
    let bench = Bench::new();
    let fields = TwoFacedOnHost(bench.zeros(2));
    assert_refused(
        KERNELS.run::<two_faced_field>(&bench.0, (&fields, &mut bench.zeros(1))),
        &["`_fields`", "TwoFaced"],
    );
    assert_refused(KERNELS.run::<two_faced_output>(&bench.0, (&mut bench.zeros(2),)), &["`_output`", "Elements<f64>"]);
}
