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
