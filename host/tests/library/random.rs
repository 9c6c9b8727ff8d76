use crate::{check, refusal, stream};
use half::{bf16, f16};
use warpsmith::random::{self, Philox};

#[test]
fn the_device_gives_the_cpus_bits() {
    ["random-uniform", "random-normal", "random-integers"].into_iter().for_each(check);
}

#[test]
fn the_numbers_have_their_distributions_moments() {
    const COUNT: u64 = 1 << 17;
    let moments = |draw: fn(&mut Philox) -> f64| {
        [1, 2, 4].map(|power| (0..COUNT).map(|i| draw(&mut Philox::new(9, i)).powi(power)).sum::<f64>() / COUNT as f64)
    };
    let assert_near = |found: [f64; 3], wanted: [f64; 3], spreads: [f64; 3]| {
        assert!((0..3).all(|k| (found[k] - wanted[k]).abs() < 4.0 * spreads[k] / (COUNT as f64).sqrt()), "{found:?}");
    };
    assert_near(moments(|it| it.normals::<f32>()[0].into()), [0.0, 1.0, 3.0], [1.0, 1.42, 9.8]);
    assert_near(moments(|it| it.normals::<f64>()[1]), [0.0, 1.0, 3.0], [1.0, 1.42, 9.8]);
    assert_near(moments(|it| it.uniform::<f32>().into()), [0.5, 1.0 / 3.0, 0.2], [0.3; 3]);
    assert_near(moments(|it| it.below(3 << 62) as f64 / (3u64 << 62) as f64), [0.5, 1.0 / 3.0, 0.2], [0.3; 3]);
    let greatest = |draw: fn(&mut Philox) -> f64| (0..COUNT).map(|i| draw(&mut Philox::new(9, i))).fold(0.0, f64::max);
    assert_eq!(
        [greatest(|it| it.uniform::<bf16>().into()), greatest(|it| it.uniform::<f16>().into())],
        [255.0 / 256.0, 2047.0 / 2048.0]
    );
}

#[test]
fn integers_fill_their_range_whatever_the_layout() {
    let stream = &stream();
    let (mut packed, mut turned) = (stream.array::<i8>(&[20, 10]).unwrap(), stream.array::<i64>(&[10, 20]).unwrap());
    random::integers(stream, 5, -2..=1, &mut packed).unwrap();
    random::integers(stream, 5, -2..2, turned.view_mut().transposed()).unwrap();
    let mut found = Vec::from_iter(packed.to_vec(stream).unwrap().into_iter().map(i64::from));
    assert_eq!(found, turned.view().transposed().to_vec(stream).unwrap());
    found.sort();
    found.dedup();
    assert_eq!(found, [-2, -1, 0, 1]);
    assert_eq!(refusal(random::integers(stream, 5, 3..3, &mut packed)), "there are no integers from 3 to 2");
    assert_eq!(
        refusal(random::integers(stream, 5, 0..200, &mut packed)),
        "the integers from 0 to 199 are not all values of i8"
    );
    assert_eq!(refusal(random::normal(stream, 5, &mut packed)), "these random numbers are floats, not i8");
}
