//! Ops on host data that is larger than the device's memory.

use super::{Watch, assert_mentions};
use warpsmith::{Device, Simulator, Stream, streamed};
use warpsmith_driver::simulated;

/// Each array of `LEN` 8-byte elements is larger than all of this device's memory.
const MEMORY: usize = 600_000;
const LEN: usize = 80_003;

fn small_device() -> Stream {
    Simulator::new().memory(MEMORY).checks(false).open().unwrap().stream().unwrap()
}

#[test]
fn element_wise_ops_cover_every_chunk() {
    let (stream, a) = (small_device(), (0..LEN as i64).collect::<Vec<_>>());
    let (mut doubled, mut result) = (vec![0; LEN], vec![0; LEN]);
    streamed::add(&stream, &a, &a, &mut doubled).unwrap();
    streamed::mul(&stream, &a, &doubled, &mut result).unwrap();
    streamed::axpy(&stream, 3, &a, &mut result).unwrap();
    assert!(result.into_iter().eq(a.iter().map(|x| 2 * x * x + 3 * x)));
}

#[test]
fn sums_cover_every_chunk() {
    let (stream, a) = (small_device(), (0..LEN as i64).collect::<Vec<_>>());
    assert_eq!(streamed::sum(&stream, &a).unwrap(), a.iter().sum::<i64>());
    assert_eq!(streamed::dot(&stream, &a, &a).unwrap(), a.iter().map(|x| x * x).sum::<i64>());
}

#[test]
fn the_first_greatest_element_or_nan_wins_across_chunks() {
    let (stream, mut a) = (small_device(), vec![-2.0f64; LEN]);
    (a[30_000], a[60_000], a[LEN - 1]) = (-1.0, -1.0, -3.0);
    let extremes = |a: &[f64]| [streamed::min(&stream, a).unwrap(), streamed::max(&stream, a).unwrap()];
    assert_eq!((extremes(&a), streamed::argmax(&stream, &a).unwrap()), ([-3.0, -1.0], 30_000));
    (a[50_000], a[LEN - 1]) = (f64::NAN, f64::NAN);
    assert_eq!((extremes(&a).map(f64::is_nan), streamed::argmax(&stream, &a).unwrap()), ([true; 2], 50_000));
}

#[test]
fn empty_and_mismatched_inputs_follow_the_device_ops() {
    let stream = super::stream();
    assert_eq!(streamed::sum::<f32>(&stream, &[]).unwrap(), 0.0);
    streamed::add::<f32>(&stream, &[], &[], &mut []).unwrap();
    assert_mentions(streamed::min::<f32>(&stream, &[]), "empty");
    assert_mentions(streamed::add(&stream, &[1, 2], &[1, 2, 3], &mut [0; 2]), "not 3 and 2");
}

#[test]
fn chunks_of_huge_inputs_stay_within_512_mib_of_device_memory() {
    let device = Device::simulated().unwrap();
    let (stream, watch, huge) = (device.stream().unwrap(), Watch::new(&device), vec![0u64; 1 << 26]);
    // Each lane has all its memory before its first chunk, so the op stops there rather than copy gigabytes.
    let both_lanes = std::sync::Barrier::new(2);
    let outcome = streamed::partials(&stream, [&huge[..]; 4], |_, [chunk, ..]| {
        both_lanes.wait();
        chunk.slice(usize::MAX..).map(drop)
    });
    assert_mentions(outcome, "does not lie within");
    assert!((256 << 20..=512 << 20).contains(&simulated::take_peak_memory(watch.ordinal)));
}

#[test]
#[ignore = "it needs a GPU"]
fn several_full_chunks_are_streamed_on_a_gpu() {
    let stream = crate::gpu().stream().unwrap();
    let a: Vec<i64> = (0..25_000_003).collect();
    let mut tripled = a.clone();
    streamed::axpy(&stream, 2, &a, &mut tripled).unwrap();
    assert_eq!(streamed::sum(&stream, &tripled).unwrap(), 3 * a.iter().sum::<i64>());
    assert!(tripled.into_iter().eq(a.iter().map(|x| 3 * x)));
}
