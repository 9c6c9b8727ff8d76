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

#[test]
fn scans_match_the_reference() {
    ["scan", "exclusive-scan"].into_iter().for_each(check);
}

#[test]
fn a_scan_looks_back_over_more_tiles_than_a_warp_has_lanes() {
    let stream = stream().with_config(Config::new("tuned", 32).with_items(4));
    let (ones, mut totals) = (stream.upload(&[1i64 << 33; 30_000]).unwrap(), stream.alloc(30_000).unwrap());
    reduction::exclusive_scan(&stream, &ones, &mut totals).unwrap();
    assert!(stream.download(&totals).unwrap().into_iter().eq((0..30_000).map(|i| i << 33)));
}

#[test]
fn row_and_column_sums_and_matvec_match_the_reference() {
    ["row-sums", "column-sums", "matvec"].into_iter().for_each(check);
}

#[test]
fn histograms_match_the_reference() {
    check("histogram");
}

fn even_counts<T: warpsmith::Float>(values: &[T], range: std::ops::RangeInclusive<f64>, bins: usize) -> Vec<u64> {
    let stream = stream();
    let mut counts = stream.alloc(bins).unwrap();
    reduction::histogram_even(&stream, &stream.upload(values).unwrap(), range, &mut counts).unwrap();
    stream.download(&counts).unwrap()
}

#[test]
fn values_on_an_edge_fall_in_the_bins_that_numpy_gives() {
    // 3 × 0.1 and 6 × 0.1 round above 0.3 and 0.6, and 7 × 0.1 above 0.7, so those values fall one bin lower.
    let tenths = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, f64::NAN, -0.01, 1.01, f64::INFINITY];
    assert_eq!(even_counts(&tenths, 0.0..=1.0, 10), [1, 1, 2, 0, 1, 2, 1, 0, 1, 2]);
}

#[test]
fn bins_beyond_shared_memory_and_skewed_data_are_counted() {
    let values = Vec::from_iter((0..40_000).map(|i| if i % 4 == 0 { (i / 4) as f32 } else { 77.5 }));
    let expected = |bins| Vec::from_iter((0..bins).map(|bin| if bin == 77 { 30_001 } else { 1 }));
    assert_eq!(even_counts(&values, 0.0..=10_000.0, 10_000), expected(10_000));
    assert_eq!(even_counts(&values, 0.0..=2999.5, 1)[0], 33_000);
}

#[test]
fn a_range_that_has_no_bins_is_refused() {
    let stream = stream();
    let (values, mut counts) = (stream.zeros::<f32>(4).unwrap(), stream.alloc(1000).unwrap());
    assert!(refusal(reduction::histogram_even(&stream, &values, 1.0..=1.0, &mut counts)).contains("rising range"));
    assert!(refusal(reduction::histogram_even(&stream, &values, 1e6..=1e6 + 1.0, &mut counts)).contains("too narrow"));
}
