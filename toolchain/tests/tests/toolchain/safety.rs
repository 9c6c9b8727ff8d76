use warpsmith::{Launch, Module};
use warpsmith_test_kernels::safety::*;

use crate::{Bench, KERNELS, assert_refused, ptx};

#[test]
fn a_result_that_is_wider_on_the_gpu_is_refused_and_nothing_is_written() {
    let bench = Bench::new();
    let (input, mut output) = (bench.upload(&[1u8; 4]), bench.zeros(8));
    // Loading the entry by name checks nothing, and must not spare the typed call its check.
    KERNELS.function_named(bench.0.device(), "warpsmith_test_kernels_widened_direct").unwrap();
    let parts = ["safety::widened`: its result", "`f32` (4 bytes, aligned to 4) on the host", "`f64` (8 bytes"];
    assert_refused(KERNELS.map::<widened>(&bench.0, (&input,), (), output.slice_mut(..4).unwrap()), &parts);
    assert_eq!(bench.read(&output), [0.0; 8]);
    assert_refused(KERNELS.reduce::<added>(&bench.0, (&input,), ()), &["safety::added`: its result"]);
}

#[test]
fn a_maps_input_and_its_scalar_must_be_the_same_plain_data_on_the_gpu() {
    let bench = Bench::new();
    let by_element = KERNELS.map::<weighed>(&bench.0, (&bench.zeros(1),), (), &mut bench.zeros(1));
    assert_refused(by_element, &["weighed", "parameter `body`"]);
    let by_scalar = KERNELS.map::<followed>(&bench.0, (&bench.zeros(1),), (8,), &mut bench.zeros(1));
    assert_refused(by_scalar, &["followed", "parameter `_address`", "`&u32`"]);
}

#[test]
fn a_hand_written_kernel_cannot_pass_for_a_map() {
    let bench = Bench::new();
    assert_refused(KERNELS.map::<impostor>(&bench.0, (), (), &mut bench.zeros(64)), &["impostor"]);
}

#[test]
fn every_form_of_parameter_is_checked_when_its_kernel_is_loaded() {
    let bench = Bench::new();
    let device = bench.0.device();
    assert_refused(KERNELS.function(device, takes_output()), &["takes_output", "`_bodies`", "an `Output` of"]);
    assert_refused(KERNELS.function(device, takes_pointer()), &["takes_pointer", "`_body`", "a `*mut` to"]);
    assert_refused(KERNELS.function(device, takes_value()), &["takes_value", "`_body`"]);
    assert_refused(KERNELS.function(device, takes_constant()), &["takes_constant", "`_body`", "a grid constant"]);
    assert_refused(KERNELS.function(device, takes_either()), &["a slice of `u32`", "an `Output` of `u32`"]);
    assert_refused(bench.launch(takes_output(), Launch::new(1, 1), (&mut bench.zeros(1),)), &["`_bodies`"]);
}

#[test]
fn types_of_one_size_differ_by_their_alignment_or_their_kind_of_number() {
    let bench = Bench::new();
    let device = bench.0.device();
    KERNELS.function(device, takes_slice::<u8>()).unwrap();
    assert_refused(KERNELS.function(device, takes_slice::<Words>()), &["aligned to 4", "aligned to 8"]);
    assert_refused(KERNELS.function(device, takes_slice::<Bits>()), &["`f32`", "`u32`"]);
}

#[test]
fn a_static_can_be_written_only_if_any_bytes_are_valid_for_it() {
    let bench = Bench::new();
    let word = bench.upload(&[0xbad_u32]);
    let write = |name| KERNELS.constant(&bench.0, name).unwrap().write(&word);
    ["PLAIN", "UNINIT", "COUNTER", "RAW", "LOCKED_WORDS", "REALS"].into_iter().for_each(|name| write(name).unwrap());
    let restricted = ["SLICE", "MODE", "FLAGS", "LETTER", "POSITIVE", "CALLBACK", "NON_NULL", "REORDERED", "NESTED"];
    for name in restricted.into_iter().chain(["READY", "LOCKED_MODE", "WARPSMITH_TEST_UNMARKED"]) {
        assert_refused(write(name), &[name, "not all bytes", "write_unchecked"]);
    }
    let module = Module::load(bench.0.device(), ptx("reach_statics")).unwrap();
    assert_refused(module.constant(&bench.0, "SLICE").unwrap().write(&word), &["`&[u32]`"]);
}

#[test]
fn unsafe_code_can_write_a_valid_value_to_any_static() {
    let bench = Bench::new();
    let (on, mut seen) = (bench.upload(&[Mode::On as u32]), bench.zeros(32));
    let mut mode = KERNELS.constant(&bench.0, "MODE").unwrap();
    // SAFETY: it is the value of a variant.
    unsafe { mode.write_unchecked(&on) }.unwrap();
    bench.run(reach_statics(), 1, (&mut seen,));
    assert_eq!(bench.read(&seen)[0], 1);
}

#[test]
fn a_static_whose_elements_are_wider_on_the_gpu_is_not_written() {
    let bench = Bench::new();
    let take = |name| KERNELS.constant(&bench.0, name).unwrap();
    assert_refused(take("REALS").write(&bench.zeros::<Real>(4)), &["`REALS`", "`f32` (4 bytes", "`f64` (8 bytes"]);
    assert_refused(take("BODIES").write(&bench.zeros::<Body>(2)), &["`BODIES`", "Body` (8 bytes"]);
    take("REALS").write(&bench.zeros::<[f64; 2]>(2)).unwrap();
}
