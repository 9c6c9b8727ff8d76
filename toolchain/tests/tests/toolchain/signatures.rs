use warpsmith_test_kernels::signatures::*;

use crate::{Bench, KERNELS, count};

#[test]
fn kernels_and_maps_of_one_name_in_two_modules_each_run_their_own_code() {
    let bench = Bench::new();
    let (mut first, mut second) = (bench.zeros(1), bench.zeros(1));
    bench.run(conv::forward(), 1, (&mut first,));
    bench.run(pool::forward(), 1, (&mut second,));
    assert_eq!([bench.read(&first), bench.read(&second)], [[1], [2]]);
    KERNELS.map::<conv::bias>(&bench.0, (), (), &mut first).unwrap();
    KERNELS.map::<pool::bias>(&bench.0, (), (), &mut second).unwrap();
    assert_eq!([bench.read(&first), bench.read(&second)], [[2], [4]]);
}

#[test]
fn a_name_that_two_kernels_share_is_answered_with_the_names_that_they_have() {
    let (bench, [conv, pool]) = (Bench::new(), ["conv", "pool"].map(|it| format!("signatures_{it}_forward")));
    let message = KERNELS.function_named(bench.0.device(), "forward").unwrap_err().to_string();
    assert!(message.contains(&conv) && message.contains(&pool), "{message}");
    KERNELS.function_named(bench.0.device(), "warpsmith_test_kernels_signatures_pool_forward").unwrap();
}

#[test]
fn an_alias_of_a_slice_or_of_an_output_is_a_pointer_and_a_length() {
    let bench = Bench::new();
    assert_eq!(KERNELS.function(bench.0.device(), aliased::<u8>()).unwrap().parameter_sizes(), [8; 6]);
    assert_eq!(count("aliased_u8", "ld.global.nc"), 2);
    let mut sums = bench.zeros(1);
    bench.run(aliased::<u8>(), 1, (&bench.upload(&[1, 2, 3]), &bench.upload(&[9.0, 0.5]), &mut sums));
    assert_eq!(bench.read(&sums), [1.5]);
}

#[test]
fn parameters_of_no_size_shift_none_of_the_others() {
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    bench.run(after_nothing(), 1, (Marker, 100u32, [0u64; 0], [7u32, 23], &mut output));
    assert_eq!(bench.read(&output), [123]);
}
