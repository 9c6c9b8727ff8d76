use warpsmith::Launch;
use warpsmith_test_kernels::atomics::*;

use crate::{Bench, count, opcodes};

fn atomics_and_fences(entry: &str) -> Vec<&'static str> {
    let names = opcodes(entry).into_iter().filter_map(|opcode| opcode.split('.').next());
    names.filter(|name| ["atom", "fence"].contains(name)).collect()
}

#[test]
fn cores_atomics_keep_their_ordering_and_a_compiler_fence_costs_nothing() {
    assert_eq!(atomics_and_fences("ordered_add"), ["fence", "atom", "fence"]);
    assert_eq!(atomics_and_fences("relaxed_add"), ["atom"]);
    let bench = Bench::new();
    let mut counter = bench.zeros(1);
    bench.launch(ordered_add(), Launch::new(3, 50), (&mut counter,)).unwrap();
    assert_eq!(bench.read(&counter), [150]);
}

#[test]
fn a_float_atomic_is_one_instruction_with_no_test_of_the_target() {
    assert_eq!((count("float_adds", "atom"), count("float_adds", "bra")), (2, 0));
    let bench = Bench::new();
    let (mut single, mut double) = (bench.zeros(1), bench.zeros(1));
    bench.run(float_adds(), 100, (&mut single, &mut double));
    assert_eq!((bench.read(&single), bench.read(&double)), (vec![150.0], vec![-25.0]));
}

#[test]
fn a_system_atomic_has_system_scope() {
    assert_eq!(count("system_add", "atom.relaxed.sys.add.f32"), 1);
}

#[test]
fn each_integer_atomic_does_what_its_name_says() {
    let bench = Bench::new();
    let mut cells = bench.upload(&[5i64, 5, 5, 5, -1, 5, 5, 5, 5, 5, 5]);
    bench.run(integer_operations(), 32, (&mut cells,));
    let low = i64::from(u32::MAX);
    assert_eq!(bench.read(&cells), [501, -491, -31, 31, !low, low << 8 | 5, low ^ 5, -9, 37, -27, 77]);
}

#[test]
fn atomics_in_local_variables_give_the_cpus_answers() {
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    for x in [1, 40, 0xfedc_ba98_8654_b290] {
        bench.run(local_integers(), 1, (x, &mut output));
        assert_eq!(bench.read(&output), [update_locals(x)]);
    }
    let mut byte = bench.zeros(1);
    bench.run(lone_local_byte(), 1, (&mut byte,));
    assert_eq!(bench.read(&byte), [11]);
}

#[test]
fn one_atomic_instruction_can_reach_local_memory_in_some_lanes_and_global_in_others() {
    let bench = Bench::new();
    let (mut shared, mut own) = (bench.zeros(1), bench.zeros(4));
    bench.run(local_or_global(), 4, (&mut shared, &mut own));
    assert_eq!((bench.read(&shared), bench.read(&own)), (vec![4.0], vec![0.5, 0.5, 2.5, 0.5]));
}

#[test]
fn an_atomic_byte_may_be_the_last_of_five() {
    let bench = Bench::new();
    let mut bytes = bench.upload(&[0, 1, 2, 3, 4]);
    bench.run(count_in_bytes(), 50, (&mut bytes,));
    assert_eq!(bench.read(&bytes), [228, 229, 230, 231, 232]);
}
