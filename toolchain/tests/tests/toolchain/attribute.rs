use warpsmith::{Arguments, Launch};
use warpsmith_test_kernels::attribute::*;

use crate::{Bench, KERNELS, ptx};

#[test]
fn generic_code_finds_the_instance_for_its_arguments() {
    fn name<T: Widen, const FACTOR: u8>() -> Option<&'static str> {
        scale::<T, FACTOR>().name()
    }
    assert_eq!([name::<f32, 2>(), name::<i32, 3>()], [Some("scale_f32_2"), Some("scale_i32_3")]);
    assert_eq!(name::<f32, 4>(), None);
    assert_eq!(scale::<f32, 4>().path(), "warpsmith_test_kernels::attribute::scale");
}

#[test]
fn an_instance_computes_with_its_own_types_and_constants() {
    let bench = Bench::new();
    let mut output = bench.zeros(2);
    bench.run(scale::<i32, 3>(), 2, (&bench.upload(&[i32::MAX, -5]), &mut output));
    assert_eq!(bench.read(&output), [3 * i64::from(i32::MAX), -15]);
}

#[test]
fn launch_bounds_follow_the_generics() {
    assert!(ptx("scale_f32_2").contains(".maxntid 64\n.minnctapersm 2"));
    assert!(ptx("scale_f32_3").contains(".maxntid 96\n.minnctapersm 2"));
}

#[test]
fn each_kernel_gets_the_lowest_target_that_it_asks_for() {
    assert!(ptx("echo").contains(".version 7.0\n.target sm_75\n"));
    assert!(ptx("for_ampere").contains(".version 7.0\n.target sm_80\n"));
    assert!(ptx("for_hopper").contains(".version 8.3\n.target sm_90a\n"));
    assert!(ptx("for_hopper").contains(".reqnctapercluster 2, 1, 1"));
}

#[test]
fn parameters_of_every_size_and_alignment_arrive_intact() {
    let bench = Bench::new();
    let (mut output, aligned, wide) = (bench.zeros(5), Aligned([1, 2, 3, u32::MAX]), u128::MAX - 12345);
    bench.run(echo(), 1, (200u8, 0xdead_beef_u32, aligned, -3i16, wide, &mut output));
    assert_eq!(bench.read(&output), [200, 0xdead_beef, bytemuck::cast(aligned), u128::MAX - 2, wide]);
}

#[test]
fn a_grid_constant_is_read_in_place() {
    assert!(ptx("look_up").contains(".param .align 64 .b8 look_up_param_2[128]"));
    assert!(!ptx("look_up").contains(".local"));
    let bench = Bench::new();
    let (mut output, table) = (bench.zeros(3), Table(std::array::from_fn(|index| 10 * index as u32)));
    bench.run(look_up(), 3, (&bench.upload(&[31u32, 0, 7]), table, &mut output));
    assert_eq!(bench.read(&output), [310, 0, 70]);
}

#[test]
fn a_kernel_named_like_a_c_function_does_not_replace_it_on_the_host() {
    assert_eq!(sinf().name(), Some("sinf"));
    assert!((std::hint::black_box(1f32).sin() - 0.841_471).abs() < 1e-6);
}

#[test]
fn a_kernel_written_for_rust_cuda_takes_each_slice_as_a_pointer_and_a_length() {
    let bench = Bench::new();
    let (a, b, mut c) = (bench.upload(&[1f32, 2.0]), bench.upload(&[10f32, 20.0]), bench.zeros::<f32>(2));
    let mut arguments = Arguments::new();
    arguments.slice(&a).slice(&b).pointer_mut(&mut c);
    let function = KERNELS.function_named(bench.0.device(), "rust_cuda_add").unwrap();
    // SAFETY: the three buffers have one length.
    unsafe { function.launch(&bench.0, Launch::new(1, 32), &arguments) }.unwrap();
    drop(arguments);
    assert_eq!(bench.read(&c), [11.0, 22.0]);
}

#[test]
fn source_lines_name_the_kernels_file_and_no_path_of_this_machine() {
    assert!(ptx("echo").contains("\"toolchain/test-kernels/src/attribute.rs\""));
    for module in KERNELS.ptx() {
        let files = module.lines().filter(|line| line.trim_start().starts_with(".file"));
        files.for_each(|file| assert!(!file.contains("\"/"), "{file}"));
        assert!(!module.contains(", debug"), "the driver would compile this module for a debugger");
    }
}
