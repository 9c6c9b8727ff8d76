use warpsmith::Launch;
use warpsmith_test_kernels::memory::*;

use crate::{Bench, KERNELS, count, ptx};

#[test]
fn a_barrier_between_two_tests_of_one_condition_is_not_copied() {
    assert_eq!(count("guarded_reverse", "bar"), 1);
    assert!(count("guarded_beside_an_array", "bar") == 1 && ptx("guarded_beside_an_array").contains(".local"));
    let bench = Bench::new();
    let mut output = bench.zeros(40);
    bench.run(guarded_reverse(), 64, (&mut output, 40u32));
    assert_eq!(bench.read(&output), (0..40).rev().collect::<Vec<u32>>());
}

#[test]
fn dynamic_shared_memory_is_as_large_as_the_launch_asks() {
    assert!(ptx("dynamic_reverse").contains(".extern .shared .align 16 .b8 dynamic_shared[]"));
    let bench = Bench::new();
    let mut output = bench.zeros(64);
    bench.launch(dynamic_reverse(), Launch::new(1, 64).shared(256), (&mut output,)).unwrap();
    assert_eq!(bench.read(&output), (256..320).rev().collect::<Vec<u32>>());
}

#[test]
fn each_site_and_size_has_its_own_shared_array() {
    let bench = Bench::new();
    let mut output = bench.zeros(3);
    bench.run(three_arrays(), 1, (&mut output,));
    assert_eq!(bench.read(&output), [1, 2, 3]);
}

#[test]
fn an_empty_slice_is_not_read_and_others_use_the_read_only_cache() {
    assert_eq!(count("first_or_seven", "ld.global.nc"), 1);
    let bench = Bench::new();
    let (mut output, input) = (bench.zeros(1), bench.upload(&[3u32]));
    for (start, expected) in [(0, 3), (1, 7)] {
        bench.run(first_or_seven(), 1, (input.slice(start..).unwrap(), &mut output));
        assert_eq!(bench.read(&output), [expected]);
    }
}

#[test]
fn an_immutable_static_in_constant_memory_shows_what_the_host_wrote() {
    assert_eq!(count("read_weight", "ld.const"), 1);
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    bench.run(read_weight(), 1, (&mut output,));
    assert_eq!(bench.read(&output), [3]);
    KERNELS.constant(&bench.0, "WEIGHTS").unwrap().write(&bench.upload(&[5u32, 6, 7, 8])).unwrap();
    bench.run(read_weight(), 1, (&mut output,));
    assert_eq!(bench.read(&output), [7]);
}

#[test]
fn kernels_share_a_module_only_if_they_share_a_mutable_static() {
    assert_eq!(ptx("add_to_total"), ptx("read_total"));
    assert_eq!(KERNELS.ptx().filter(|module| module.matches(".entry").count() > 1).count(), 1);
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    KERNELS.constant(&bench.0, "WARPSMITH_TEST_TOTAL").unwrap().write(&bench.upload(&[100u32])).unwrap();
    bench.run(add_to_total(), 1, (23u32,));
    bench.run(read_total(), 1, (&mut output,));
    assert_eq!(bench.read(&output), [123]);
}

#[test]
fn a_kernel_can_allocate() {
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    bench.run(sum_on_the_heap(), 1, (100u32, &mut output));
    assert_eq!(bench.read(&output), [5050]);
}

#[test]
fn pointers_know_their_address_spaces() {
    let bench = Bench::new();
    let mut output = bench.zeros(4);
    bench.run(address_spaces(), 1, (&mut output,));
    assert_eq!(bench.read(&output), [1, 0, 1, 1]);
}

#[test]
fn a_packed_static_can_hold_references() {
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    for (place, expected) in [(0usize, 20 << 24), (1, 51)] {
        bench.run(read_packed(), 1, (place, &mut output));
        assert_eq!(bench.read(&output), [expected]);
    }
}

#[test]
fn a_box_has_its_types_alignment_and_is_freed() {
    let bench = Bench::new();
    let mut output = bench.zeros(100);
    bench.run(aligned_boxes(), 1, (&mut output,));
    assert_eq!(bench.read(&output), Vec::from_iter((0..100).map(|round| [0, round])));
}
