use crate::{check, refusal, stream};
use warpsmith::op::random;
use warpsmith::{Config, Stream, reduction};

#[test]
fn sum_matches_the_reference() {
    check("sum");
}

#[test]
fn dot_matches_the_reference() {
    check("dot");
}

#[test]
fn min_max_and_argmax_match_the_reference() {
    ["min", "max", "argmax"].into_iter().for_each(check);
}

/// Both forms, in blocks that leave a warp partial, and in more blocks than one.
fn awkward_shapes(stream: &Stream) -> impl Iterator<Item = Stream> {
    let forms = |block| [Config::new("textbook", block), Config::new("tuned", block).with_items(2)];
    [1, 33, 48].into_iter().flat_map(forms).map(|config| stream.with_config(config.with_grid(5)))
}

#[test]
fn a_partial_warp_contributes_no_zeros() {
    let stream = stream();
    let negative = stream.upload(&Vec::from_iter((0..1000).map(|i| -7.0 - (i * 37 % 101) as f32))).unwrap();
    let positive = stream.upload(&Vec::from_iter((0..1000).map(|i| 7 + i * 37 % 101))).unwrap();
    for stream in awkward_shapes(&stream) {
        assert_eq!(reduction::max(&stream, &negative).unwrap(), -7.0);
        assert_eq!(reduction::min(&stream, &positive).unwrap(), 7);
    }
}

#[test]
fn a_nan_wins_and_argmax_gives_the_first_of_equals() {
    let stream = stream();
    let with = |value: f32, places: [usize; 2]| {
        stream.upload(&Vec::from_iter((0..999).map(|i| if places.contains(&i) { value } else { 1.0 }))).unwrap()
    };
    let (nans, peaks) = (with(f32::NAN, [411, 902]), with(2.0, [130, 997]));
    let lowest = stream.upload(&[f32::NEG_INFINITY; 300]).unwrap();
    for stream in awkward_shapes(&stream) {
        assert!(reduction::min(&stream, &nans).unwrap().is_nan() && reduction::max(&stream, &nans).unwrap().is_nan());
        assert_eq!([&nans, &peaks, &lowest].map(|input| reduction::argmax(&stream, input).unwrap()), [411, 130, 0]);
    }
}

#[test]
fn an_empty_sum_is_zero_and_an_empty_min_an_error() {
    let stream = stream();
    let empty = stream.upload::<f64>(&[]).unwrap();
    assert_eq!(reduction::sum(&stream, &empty).unwrap(), 0.0);
    assert_eq!(refusal(reduction::min(&stream, &empty)), "an empty array has no min");
}

#[test]
fn integers_accumulate_in_64_bits() {
    let stream = stream();
    let large = stream.upload(&[u32::MAX; 5]).unwrap();
    assert_eq!(reduction::sum(&stream, &large).unwrap(), 5 * u64::from(u32::MAX));
    let negative = stream.upload(&[-100_000; 3]).unwrap();
    assert_eq!(reduction::dot(&stream, &negative, &negative).unwrap(), 30_000_000_000i64);
}

#[test]
fn a_float_sum_has_the_same_bits_every_time_and_takes_one_launch() {
    let stream = stream();
    let input = stream.upload(&random::<f32>(7, 50_000)).unwrap();
    let sums = [(); 4].map(|()| reduction::sum(&stream, &input).unwrap().to_bits());
    assert_eq!(sums, [sums[0]; 4]);
    let launches = stream.trace(|stream| reduction::sum(stream, &input).map(drop)).unwrap();
    assert!(matches!(&launches[..], [only] if only.grid.count() > 1), "{launches:?}");
}
