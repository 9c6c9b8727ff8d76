use warpsmith_device::{
    float::Float,
    real::{bf16, f16},
};
use warpsmith_test_kernels::{exact_functions, floats::*, library_functions};

use crate::{Bench, count, opcodes};

/// Halves, a value just under a half, a quotient too large to be exact, and a subnormal.
const PAIRS: [[f64; 2]; 8] = [
    [2.5, 2.0],
    [-2.5, 0.3],
    [0.499_999_970_197_677_6, 7.0],
    [-0.0, 1.7],
    [1e10, 3.0],
    [-123_456.789, 1e-3],
    [8_388_609.0, 12_345.678],
    [3e-40, 1e-40],
];

macro_rules! for_each_type {
    ($($float:ident: $module:ident),*) => {$(
        mod $module {
            use super::*;

            fn pairs() -> [[$float; 2]; 8] {
                PAIRS.map(|pair| pair.map(|value| value as $float))
            }

            #[test]
            fn exact_functions_match_the_host_bit_for_bit() {
                let bench = Bench::new();
                let mut output = bench.zeros(PAIRS.len());
                bench.run(exact::<$float>(), 8, (&bench.upload(&pairs()), &mut output));
                for ([x, y], results) in pairs().into_iter().zip(bench.read(&output)) {
                    for ((name, expected), result) in exact_functions!($float, x, y).into_iter().zip(results) {
                        assert_eq!(result.to_bits(), expected.to_bits(), "{name} of {x}, {y}: {result} for {expected}");
                    }
                }
            }

            #[test]
            fn quotients_and_remainders_match_the_host() {
                let bench = Bench::new();
                let mut output = bench.zeros(PAIRS.len());
                bench.run(divide::<$float>(), 8, (&bench.upload(&pairs()), &mut output));
                assert_eq!(bench.read(&output), pairs().map(|[x, y]| [x / y, x % y]));
            }

            #[test]
            #[cfg_attr(not(libdevice), ignore = "needs libdevice, from a CUDA toolkit or through micromamba")]
            fn library_functions_are_within_eight_units_in_the_last_place() {
                let (bench, x, y): (_, $float, $float) = (Bench::new(), 0.375, 5.25);
                let (mut output, mut sin_cos) = (bench.zeros(1), bench.zeros(1));
                bench.run(library::<$float>(), 1, (x, y, &mut output, &mut sin_cos));
                let results = bench.read(&output)[0].into_iter().chain(bench.read(&sin_cos)[0]);
                let expected = library_functions!($float, x, y).into_iter().chain([("sin", y.sin()), ("cos", y.cos())]);
                for ((name, expected), result) in expected.zip(results) {
                    assert!(result.to_bits().abs_diff(expected.to_bits()) <= 8, "{name}: {result} for {expected}");
                }
            }

            #[test]
            fn float_on_the_host_agrees_with_std_and_with_known_values() {
                let (x, y): ($float, $float) = (0.5, 6.25);
                let root_pi = std::$float::consts::PI.sqrt();
                // Γ(6¼) is 5¼ · 4¼ · … · ¼ · Γ(¼).
                let gamma = (0..6).map(|n| f64::from(n) + 0.25).product::<f64>() * 3.625_609_908_221_908;
                let erf = 0.520_499_877_813_046_5;
                let more = [0.5, 6.25, 0.5, 6.0, 0.16, 0.4, erf, 1.0 - erf, gamma, gamma.ln()].map(|it| it as $float);
                let of_std = exact_functions!($float, x, y).into_iter().chain(library_functions!($float, x, y));
                let expected: Vec<_> = of_std.map(|it| it.1).chain(more).chain([y.sin(), y.cos()]).collect();
                assert_eq!(expected.len(), 49);
                for ((name, result), expected) in all_of_float(x, y).into_iter().zip(expected) {
                    assert!(result.to_bits().abs_diff(expected.to_bits()) <= 4, "{name}: {result} for {expected}");
                }
                let (logarithm, sign) = Float::ln_gamma(-x);
                assert!((logarithm - (2.0 * root_pi).ln()).abs() < 1e-6);
                assert_eq!([sign, Float::ln_gamma(-1.0 - x).1, Float::ln_gamma(-2.0 - x).1], [-1, 1, -1]);
            }

            #[test]
            #[cfg_attr(not(libdevice), ignore = "needs libdevice, from a CUDA toolkit or through micromamba")]
            fn float_on_the_gpu_is_within_eight_units_in_the_last_place_of_the_host() {
                let (bench, x, y): (_, $float, $float) = (Bench::new(), 0.375, 5.25);
                let mut output = bench.zeros(1);
                bench.run(of_float::<$float>(), 1, (x, y, &mut output));
                for ((name, expected), result) in all_of_float(x, y).into_iter().zip(bench.read(&output)[0]) {
                    assert!(result.to_bits().abs_diff(expected.to_bits()) <= 8, "{name}: {result} for {expected}");
                }
            }
        }
    )*};
}

for_each_type!(f32: single, f64: double);

#[test]
#[cfg_attr(not(libdevice), ignore = "needs libdevice, from a CUDA toolkit or through micromamba")]
fn a_half_computes_each_function_in_f32_and_rounds_once() {
    let (bench, [x, y]) = (Bench::new(), [0.375, 5.25].map(f16::from_f32));
    let mut output = bench.zeros(1);
    bench.run(of_float::<f16>(), 1, (x, y, &mut output));
    let expected = all_of_float(x.to_f32(), y.to_f32()).map(|(_, value)| f16::from_f32(value));
    assert_eq!(bench.read(&output), [expected]);
    assert_eq!(all_of_float(x, y).map(|(_, value)| value), expected);
}

#[test]
fn the_plain_functions_of_float_are_instructions() {
    let (bench, [x, y]) = (Bench::new(), [-1.5, 4.0].map(bf16::from_f32));
    let mut output = bench.zeros(1);
    bench.run(plain_of_float::<bf16>(), 1, (x, y, &mut output));
    assert_eq!(bench.read(&output), [[2.0, 0.5, 1.5, -1.5, 4.0, -2.0].map(bf16::from_f32)]);
    for entry in ["plain_of_float_f32", "plain_of_float_f64"] {
        assert_eq!(["sqrt.", "rsqrt.", "min.", "max.", "fma."].map(|opcode| count(entry, opcode)), [1; 5], "{entry}");
    }
}

#[test]
fn square_roots_and_divisions_are_correctly_rounded_instructions() {
    assert_eq!((count("exact_f32", "sqrt.rn.f32"), count("exact_f32", "sqrt.approx")), (1, 0));
    assert_eq!((count("divide_f32", "div.approx"), count("divide_f32", "div.full")), (0, 0));
}

#[test]
fn casts_between_floats_and_128_bit_integers_match_the_host() {
    let (bench, whole) = (Bench::new(), 0x0123_4567_89ab_cdef_0fed_cba9_8765_4321_u128);
    let (mut wholes, mut reals) = (bench.zeros(5), bench.zeros(2));
    for real in [1.5e30, -2.5e20, 0.9, f32::MAX, f32::NEG_INFINITY, f32::NAN] {
        bench.run(wide_casts(), 1, (whole, real, &mut wholes, &mut reals));
        assert_eq!(bench.read(&wholes), to_integers(whole, real), "{real}");
    }
    assert_eq!(bench.read(&reals), [f64::from(whole as f32), -(whole as i128) as f64]);
}

/// The simulator follows the manual, so only the text of the PTX shows this fault without a GPU.
#[test]
fn the_low_bits_of_a_float_are_stored_and_not_its_value() {
    let (bench, single, double) = (Bench::new(), 0.1f32, 0.1f64);
    let (mut bytes, mut halves, mut words) = (bench.zeros(1), bench.zeros(1), bench.zeros(1));
    bench.run(low_bits(), 1, (single, double, &mut bytes, &mut halves, &mut words));
    assert_eq!(bench.read(&bytes), [(single + 1.0).to_bits() as u8]);
    assert_eq!(bench.read(&halves), [(single + 2.0).to_bits() as u16]);
    assert_eq!(bench.read(&words), [(double + 1.0).to_bits() as u32]);

    let opcodes = opcodes("low_bits");
    let cuts: Vec<_> = opcodes.windows(2).filter(|pair| pair[1].starts_with("st.global")).map(|pair| pair[0]).collect();
    assert_eq!(cuts, ["cvt.u8.u32", "cvt.u16.u32", "cvt.u32.u64"]);
}
