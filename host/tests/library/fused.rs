//! The built-in products with an epilogue.

use crate::stream;
use half::bf16;
use warpsmith::matrix::{self, Activation};
use warpsmith_device::real::e4m3;

#[test]
fn every_variant_matches_its_reference() {
    ["linear", "matmul-wide", "matmul-e4m3"].into_iter().for_each(crate::check);
}

#[test]
fn each_activation_follows_the_bias_and_keeps_nan() {
    let stream = stream();
    let array = |values: &[f32], shape: &[usize]| stream.array_from(values, shape).unwrap();
    let (a, b, bias) =
        (array(&[2.0], &[1, 1]), array(&[1.0, -1.0, 100.0, -100.0, f32::NAN], &[1, 5]), array(&[1.0], &[]));
    for (activation, expected) in [
        (Activation::None, [3.0, -1.0, 201.0, -199.0]),
        (Activation::Relu, [3.0, 0.0, 201.0, 0.0]),
        (Activation::Gelu, [2.996_363, -0.158_808, 201.0, 0.0]),
    ] {
        let mut c = stream.array(&[1, 5]).unwrap();
        matrix::linear(&stream, &a, &b, &bias, activation, &mut c).unwrap();
        let c = c.to_vec(&stream).unwrap();
        assert!(c[4].is_nan() && c.iter().zip(expected).all(|(it, right)| (it - right).abs() < 2e-6), "{c:?}");
    }
}

#[test]
fn wide_sums_keep_what_their_factors_type_would_lose() {
    let stream = stream();
    let (halves, mut c) =
        (stream.array_from(&[256.0, 1.0].map(bf16::from_f32), &[1, 2]).unwrap(), stream.array(&[1, 1]).unwrap());
    matrix::matmul_wide(&stream, &halves, halves.view().transposed(), &mut c).unwrap();
    assert_eq!(c.to_vec(&stream).unwrap(), [65537.0]);

    const LEN: usize = (1 << 17) + 1;
    let (bytes, mut c) = (stream.array_from(&vec![i8::MIN; LEN], &[1, LEN]).unwrap(), stream.array(&[1, 1]).unwrap());
    matrix::matmul_wide(&stream, &bytes, bytes.view().transposed(), &mut c).unwrap();
    assert_eq!(c.to_vec(&stream).unwrap(), [i32::MIN + (1 << 14)]);
}

/// The tensor cores alone would stop adding ones at 2¹⁴.
#[test]
fn a_long_e4m3_sum_loses_nothing_and_takes_a_scale_for_a_whole_factor() {
    const LEN: usize = 1 << 16;
    let stream = stream().with_config(warpsmith::Config::new("hopper-64x64", 256));
    if stream.device().capability() != warpsmith::Capability::SM_90 {
        return crate::skip("it needs sm_90");
    }
    let ones = stream.array_from(&vec![e4m3::from_f32(1.0); LEN], &[1, LEN]).unwrap();
    let ([half, triple], mut c) =
        ([0.5, 3.0].map(|it| stream.array_from(&[it], &[]).unwrap()), stream.array::<f32>(&[1, 1]).unwrap());
    matrix::matmul_scaled(&stream, (&ones, &half), (ones.view().transposed(), &triple), &mut c).unwrap();
    assert_eq!(c.to_vec(&stream).unwrap(), [1.5 * LEN as f32]);
}
