use warpsmith_test_kernels::speed::*;

use crate::{Bench, count, ptx};

#[test]
fn accumulators_passed_to_a_helper_with_two_callers_stay_in_registers() {
    assert!(!ptx("outer_products").contains(".local"));
    assert_eq!((count("outer_products", "call"), count("outer_products", "fma.rn.f32")), (0, 512));
}

#[test]
fn an_aligned_16_byte_struct_moves_in_one_load_and_one_store() {
    assert!(!ptx("copy_later").contains(".local"));
    assert_eq!((count("copy_later", "ld.global"), count("copy_later", "st.global")), (1, 1));
}

#[test]
fn a_loop_is_unrolled_as_often_as_its_closure_asks() {
    assert_eq!(count("fill_unrolled_1", "st.global"), 1);
    // Four in the loop, and one in the loop that finishes what is left.
    assert_eq!(count("fill_unrolled_4", "st.global"), 5);
    let bench = Bench::new();
    let mut output = bench.zeros(7);
    bench.run(fill_unrolled::<4>(), 1, (&mut output,));
    assert_eq!(bench.read(&output), [0, 1, 4, 9, 16, 25, 36]);
}

#[test]
fn a_request_to_unroll_binds_to_the_innermost_loop() {
    assert_eq!(count("inner_loop_rolled", "st.volatile"), 3);
    assert_eq!(ptx("inner_loop_rolled").matches("nounroll").count(), 3);
}

#[test]
fn a_bounds_check_needs_no_stack_frame() {
    assert!(ptx("read_past_the_end").contains("__assertfail"));
    assert!(!ptx("read_past_the_end").contains(".local"));
}

#[test]
fn a_kernel_that_cannot_panic_carries_nothing_for_panics() {
    assert!(!ptx("fill_unrolled_1").contains("panic"));
}

#[test]
fn a_panic_beside_wgmma_makes_no_call() {
    assert_eq!(count("checked_beside_wgmma", "call"), 0);
    assert!(count("checked_beside_wgmma", "trap") > 0 && ptx("checked_beside_wgmma").contains("panic_record"));
}

#[test]
fn arrays_iterated_by_value_stay_in_registers() {
    assert!(!ptx("arrays_by_value").contains(".local"));
    let bench = Bench::new();
    let (values, mut rows) = ([2.0, 1.0, 0.0, 0.0, 0.0, 0.0, 8.0, 5.0], bench.zeros(1));
    bench.run(arrays_by_value(), 1, (&bench.upload(&[values]), &mut rows));
    let mut expected = [2.0, 1.0, 3.0, 4.0].map(|factor| values.map(|value| value * factor));
    expected[0][0] += values.iter().fold(0.0, |total, value| total * 0.5 + value);
    assert_eq!(bench.read(&rows), [expected]);
}

#[test]
fn from_fn_drops_its_closure_and_each_value_once() {
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    bench.run(order_of_drops(), 1, (1, &mut output));
    assert_eq!(bench.read(&output), [9123]);
}
