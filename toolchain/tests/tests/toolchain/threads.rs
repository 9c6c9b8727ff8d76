use warpsmith::Launch;
use warpsmith_test_kernels::threads::*;

use crate::Bench;

#[test]
fn every_thread_knows_its_place() {
    let bench = Bench::new();
    let mut output = bench.zeros(12 * 60);
    bench.launch(positions(), Launch::new((2, 3, 2), (5, 4, 3)), (&mut output,)).unwrap();
    for (flat, row) in (0u32..).zip(bench.read(&output)) {
        let (block, thread) = (flat / 60, flat % 60);
        let (x, y, z) = (block % 2 * 5 + thread % 5, block / 2 % 3 * 4 + thread / 5 % 4, block / 6 * 3 + thread / 20);
        assert_eq!(row, [x, y, z, 12, 60, 32, thread % 32, (flat == 0).into()]);
    }
}

#[test]
fn barriers_count_and_combine_their_predicates() {
    let bench = Bench::new();
    let mut output = bench.zeros(64);
    bench.run(block_votes(), 64, (&mut output,));
    assert_eq!(bench.read(&output), [[42, 0, 1, 1]; 64]);
}
