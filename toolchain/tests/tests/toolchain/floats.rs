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
        }
    )*};
}

for_each_type!(f32: single, f64: double);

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
