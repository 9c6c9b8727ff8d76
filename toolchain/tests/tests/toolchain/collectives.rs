use warpsmith::{Dim3, Launch};
use warpsmith_test_kernels::collectives::*;

use crate::Bench;

/// Single threads, partial warps, blocks of two and three dimensions, and the largest block.
fn blocks() -> [Dim3; 8] {
    [1.into(), 31.into(), 33.into(), 48.into(), (8, 8).into(), (5, 3, 3).into(), 1000.into(), 1024.into()]
}

#[test]
fn each_shuffle_mode_reads_the_lane_that_the_ptx_manual_names() {
    let bench = Bench::new();
    let mut output = bench.zeros(64);
    for (width, kernel) in [(8, shuffle_lanes::<8>()), (32, shuffle_lanes::<32>())] {
        for operand in [0, 1, 5, 11, 31] {
            bench.launch(kernel, Launch::new(1, (8, 8)), (operand, &mut output)).unwrap();
            for (lane, taken) in (0..32u32).cycle().zip(bench.read(&output)) {
                let (first, end) = (lane / width * width, lane / width * width + width);
                let up = lane.checked_sub(operand).filter(|&source| source >= first).unwrap_or(lane);
                let [down, xor] =
                    [lane + operand, lane ^ operand].map(|source| if source < end { source } else { lane });
                assert_eq!(taken, [first + operand % width, up, down, xor], "lane {lane}, width {width}, by {operand}");
            }
        }
    }
}

#[test]
fn a_shuffle_moves_a_value_of_any_size() {
    let bench = Bench::new();
    let value = |lane: u8| -> [u8; 7] { std::array::from_fn(|byte| 7 * lane + byte as u8) };
    let mut values = bench.upload(&(0..32).map(value).collect::<Vec<_>>());
    bench.run(shuffle_bytes(), 32, (&mut values,));
    assert_eq!(bench.read(&values), (0..32).map(|lane| value(lane ^ 1)).collect::<Vec<_>>());
}

#[test]
fn lanes_and_votes_follow_the_blocks_linear_order() {
    let bench = Bench::new();
    for block in blocks() {
        let threads = block.count() as u32;
        let mut output = bench.zeros(threads as usize);
        bench.launch(warp_facts(), Launch::new(1, block), (&mut output,)).unwrap();
        for (me, facts) in (0u32..).zip(bench.read(&output)) {
            let warp = me / 32 * 32..threads.min(me / 32 * 32 + 32);
            let ballot = warp.clone().filter(|other| other % 3 == 0).map(|other| 1 << (other % 32)).sum();
            let expected =
                [me % 32, me / 32, warp.len() as u32, ballot, warp.contains(&33).into(), (warp.end <= 40).into()];
            assert_eq!(facts, expected, "thread {me} of {block}");
        }
    }
}

#[test]
fn a_partial_warp_adds_no_zero_to_the_maximum_of_negative_numbers() {
    let bench = Bench::new();
    for block in blocks() {
        let values: Vec<i32> = (0..block.count() as i32).map(|index| -5 - (index * 37 + 11) % 101).collect();
        let mut output = bench.zeros(values.len());
        bench.launch(maxima(), Launch::new(1, block), (&bench.upload(&values), &mut output)).unwrap();
        let max = |values: &[i32]| values.iter().copied().max().unwrap();
        let expected: Vec<_> = values.chunks(32).flat_map(|warp| vec![[max(warp), max(&values)]; warp.len()]).collect();
        assert_eq!(bench.read(&output), expected, "block {block}");
    }
}

#[test]
fn scans_combine_in_thread_order() {
    let bench = Bench::new();
    for block in blocks() {
        let values: Vec<[u32; 2]> = (0..block.count() as u32).map(|index| [2 * index + 3, index + 1]).collect();
        let mut output = bench.zeros(values.len());
        bench.launch(prefixes(), Launch::new(1, block), (&bench.upload(&values), &mut output)).unwrap();
        let fold = |values: &[[u32; 2]]| values.iter().copied().fold([1, 0], compose);
        for (me, results) in bench.read(&output).into_iter().enumerate() {
            let expected = [fold(&values[me / 32 * 32..=me]), fold(&values[..=me]), fold(&values[..me]), fold(&values)];
            assert_eq!(results, expected, "thread {me} of {block}");
        }
    }
}
