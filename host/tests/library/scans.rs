//! Running totals, and sums over segments.

use crate::{both_shapes, check, fault, refusal, stream};
use half::bf16;
use warpsmith::array::{self, Exclusive, Segments};
use warpsmith::op::random;

fn offsets(first: u32, lengths: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let ends = lengths.into_iter().scan(first, |end, length| Some(*end + length).inspect(|&next| *end = next));
    [first].into_iter().chain(ends).collect()
}

/// Ways to cut up to 9,000 elements.
fn cuts() -> [Vec<u32>; 8] {
    let repeat = std::iter::repeat_n;
    [
        vec![17],
        offsets(0, [9000]),
        offsets(0, repeat(1, 9000)),
        offsets(0, repeat(0, 3000)),
        offsets(45, repeat(0, 2000).chain([8000]).chain(repeat(0, 2000))),
        offsets(0, repeat(224, 20).chain(repeat(480, 9))),
        offsets(3, random::<u8>(1, 2000).into_iter().map(|bits| 256 / (u32::from(bits) + 2) / 2)),
        offsets(9000, repeat(0, 40)),
    ]
}

#[test]
fn every_op_matches_its_reference() {
    ["cumsum", "segment-sum"].into_iter().for_each(check);
}

#[test]
fn segments_of_any_lengths_are_summed_and_scanned() {
    let values = random::<i32>(2, 9000);
    for (stream, offsets) in both_shapes().iter().flat_map(|stream| cuts().map(|offsets| (stream, offsets))) {
        let (x, bounds) = (stream.upload(&values).unwrap(), stream.upload(&offsets).unwrap());
        let sum = |ends: &[u32]| values[ends[0] as usize..ends[1] as usize].iter().map(|&x| i64::from(x)).sum::<i64>();
        let sums = array::segment_sum(stream, &x, Segments::offsets(&bounds)).unwrap();
        assert_eq!(sums.to_vec(stream).unwrap(), Vec::from_iter(offsets.windows(2).map(sum)));

        let mut totals = stream.array::<i32>(&[values.len()]).unwrap();
        array::cumsum_into(stream, &x, Exclusive(Segments::offsets(&bounds)), &mut totals).unwrap();
        let before = values.iter().zip(0..).scan(0i32, |total, (&x, i)| {
            let before = if offsets.binary_search(&i).is_ok() { 0 } else { *total };
            Some(before).inspect(|_| *total = before.wrapping_add(x))
        });
        assert_eq!(totals.to_vec(stream).unwrap(), Vec::from_iter(before));
    }
}

#[test]
fn a_scan_follows_any_axis_of_any_view() {
    for (stream, shape) in both_shapes()
        .iter()
        .flat_map(|stream| [[3, 1, 1111], [700, 1, 3], [5, 67, 16], [2, 1200, 1]].map(|it| (stream, it)))
    {
        let x = stream.array_from(&random::<i16>(3, shape.iter().product()), &shape).unwrap();
        for view in [x.view(), x.view().transposed(), x.view().step(2, -2).unwrap()] {
            let (values, shape) = (view.to_vec(stream).unwrap(), view.shape());
            for (axis, step, len) in [
                (Some(0), shape[1] * shape[2], shape[0]),
                (Some(1), shape[2], shape[1]),
                (Some(-1), 1, shape[2]),
                (None, 1, view.len()),
            ] {
                let mut totals = Vec::from_iter(values.iter().map(|&x| i64::from(x)));
                (0..totals.len()).filter(|i| i / step % len > 0).for_each(|i| totals[i] += totals[i - step]);
                let found = array::cumsum(stream, view, axis.map_or((..).into(), array::Along::from)).unwrap();
                assert_eq!(found.to_vec(stream).unwrap(), totals, "{shape:?} along {axis:?}");
            }
        }
    }
}

#[test]
fn float_totals_have_the_same_bits_on_every_run() {
    let stream = &both_shapes()[1];
    // On the simulator, tiles enough for three levels of their tree.
    let len = if stream.device().is_simulated() { 1030 * 480 } else { 1 << 25 };
    let values = random::<f32>(4, len);
    let (x, bounds) = (stream.upload(&values).unwrap(), stream.upload(&[0, 7, len as u32]).unwrap());
    let run = || {
        [array::cumsum(stream, &x, 0), array::segment_sum(stream, &x, Segments::offsets(&bounds))]
            .map(|it| it.unwrap().to_vec(stream).unwrap())
    };
    let (first, exact) = (run(), values.iter().map(|&x| f64::from(x)).sum::<f64>());
    assert!((f64::from(first[0][len - 1]) - exact).abs() < 1e-6 * (len as f64).sqrt());
    assert!((0..if stream.device().is_simulated() { 1 } else { 20 }).all(|_| run() == first));
}

#[test]
fn narrow_floats_are_rounded_once() {
    let stream = &stream();
    let totals = array::cumsum(stream, &stream.upload(&[bf16::ONE; 1000]).unwrap(), 0).unwrap();
    assert_eq!(totals.to_vec(stream).unwrap(), Vec::from_iter((1..=1000).map(|n| bf16::from_f32(n as f32))));
}

#[test]
fn offsets_that_fall_or_pass_the_end_are_a_fault_that_says_so() {
    let mut hidden = offsets(0, std::iter::repeat_n(3, 3000));
    hidden[700..2300].reverse();
    for offsets in [vec![0, 5, 4, 9], vec![0, 9001], vec![-1, 4], vec![0, i32::MAX, 9], bytemuck::cast_vec(hidden)] {
        for scans in [false, true] {
            let message = fault(|stream| {
                let (x, bounds) = (stream.zeros::<f32>(9000)?, stream.upload(&offsets)?);
                let segments = Segments::offsets(&bounds);
                if scans { array::cumsum(stream, &x, segments) } else { array::segment_sum(stream, &x, segments) }
            });
            assert!(message.contains("offsets must never fall"), "{message}");
        }
    }
}

#[test]
fn offsets_of_the_wrong_kind_or_number_are_refused() {
    let stream = &stream();
    let (x, none, mut sums) =
        (stream.zeros::<f32>(4).unwrap(), stream.zeros::<u32>(0).unwrap(), stream.array(&[2]).unwrap());
    assert_eq!(
        refusal(array::segment_sum(stream, &x, Segments::offsets(&x))),
        "offsets are integers of 32 or 64 bits, not f32"
    );
    assert!(
        refusal(array::segment_sum(stream, &x, Segments::offsets(&none)))
            .contains("one more offset than it has segments")
    );
    let misfit = array::segment_sum_into(stream, &x, Segments::offsets(&stream.upload(&[0, 4]).unwrap()), &mut sums);
    assert_eq!(refusal(misfit), "sum gives 1 results, which cannot go in 2");
}

#[test]
fn streams_that_compete_for_the_device_all_finish() {
    let device = warpsmith::Device::gpu_or_simulated().unwrap();
    let (len, rounds) = if device.is_simulated() { (20_000, 1) } else { (1 << 25, 10) };
    // On a GPU the imposed grid has many more blocks than can run at once.
    let crowded = warpsmith::Config::new("tuned", 256).with_grid(20_000);
    let work = |stream: warpsmith::Stream| -> warpsmith::Result<_> {
        let (x, bounds) = (stream.upload(&vec![1u32; len])?, stream.upload(&[0, len as u32])?);
        let mut last = Vec::new();
        for _ in 0..rounds {
            let sorted = array::sort(&stream, &array::cumsum(&stream, &x, 0)?, array::Direction::Descending)?;
            let kept = array::select(&stream, &sorted, &x)?;
            last = array::segment_sum(&stream, &kept.values, Segments::offsets(&bounds))?.to_vec(&stream)?;
        }
        Ok(last)
    };
    let streams = [0, 1, 2, 3]
        .map(|k| device.stream().map(|it| if k < 2 { it } else { it.with_config(crowded.clone()) }).unwrap());
    std::thread::scope(|scope| {
        for thread in streams.map(|stream| scope.spawn(|| work(stream))) {
            assert_eq!(thread.join().unwrap().unwrap(), [(len * (len + 1) / 2) as u64]);
        }
    });
}
