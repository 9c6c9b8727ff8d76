//! Faults of LLVM and of ptxas that plain Rust can reach. `toolchain/fuzz` looks for more.

use std::sync::LazyLock;

use warpsmith_device::{Kernel, Output};
use warpsmith_test_kernels::miscompiles::*;

use crate::{Bench, count, ptx};

fn value(kernel: Kernel<(u64, u64, Output<u64>)>, a: u64, b: u64) -> u64 {
    // Opening a GPU can take a second.
    static BENCH: LazyLock<Bench> = LazyLock::new(Bench::new);
    let mut output = BENCH.zeros(1);
    BENCH.run(kernel, 1, (a, b, &mut output));
    BENCH.read(&output)[0]
}

#[test]
fn the_guard_of_a_shift_sees_the_whole_amount() {
    let kernels = [guarded_left(), guarded_right(), guarded_word(), guarded_half()];
    assert_eq!(kernels.map(|kernel| value(kernel, 1, 1 << 32)), [0; 4]);
    assert_eq!(kernels.map(|kernel| value(kernel, 12, 2)), [48, 3, 48, 3]);
    assert_eq!([1, (1 << 32) + 1].map(|amount| value(guarded_signed(), 63, amount)), [1 << 31, 0]);
}

#[test]
fn a_shift_into_the_sign_bit_stays_negative_when_widened() {
    assert_eq!(value(top_bit_of_word(), i32::MIN as u64, 0) as i64, -(1 << 31));
    assert_eq!(value(top_bit_of_half(), i16::MIN as u64, 0) as i64, -(1 << 15));
}

#[test]
fn negating_the_least_i16_saturates_or_wraps() {
    let kernels = [saturating_neg(), wrapping_neg(), wrapping_abs()];
    assert_eq!(kernels.map(|kernel| value(kernel, i16::MIN as u64, 0) as i64), [32767, -32768, -32768]);
}

#[test]
fn negation_and_abs_change_only_the_sign_of_a_nan() {
    assert_eq!(value(negated_float(), 0x7f80_0005, 0), 0xff80_0005);
    assert_eq!(value(absolute_double(), 0xfff0_0000_0000_0005, 0), 0x7ff0_0000_0000_0005);
}

#[test]
fn negation_and_abs_stay_free_inside_arithmetic() {
    assert_eq!(["abs.f32", "and", "xor"].map(|opcode| count("difference_of_magnitudes", opcode)), [2, 0, 0]);
}

#[test]
fn a_choice_between_a_float_and_a_constant_gives_the_bits_of_one_of_them() {
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    for bits in [0x8000_0000, 0xffc0_0005] {
        bench.run(choices(), 1, (f32::from_bits(bits), &mut output));
        assert_eq!(bench.read(&output)[0].map(f32::to_bits), [0, 0, bits]);
    }
    assert_eq!(["max.f32", "min.f32", "add.rn.f32"].map(|opcode| count("choices", opcode)), [1, 0, 1]);
}

#[test]
fn the_absolute_value_of_the_least_integer_is_seen_to_overflow() {
    assert_eq!(value(word_stays_negative(), i32::MIN as u64, 7), 7);
    assert_eq!(value(long_stays_negative(), i64::MIN as u64, 7), 7);
    assert_eq!([-128, -127].map(|x: i8| value(byte_in_a_call(), x as u64, 7)), [7, 127]);
    // Only ptxas gets these wrong, so without a GPU it is their absence that shows the cure.
    assert_eq!(count("word_stays_negative", "abs") + count("long_stays_negative", "abs"), 0);
    assert!(!ptx("byte_in_a_call").contains("ld.param.s8 \t%rs"));
}

#[test]
fn conversions_between_floats_and_the_narrowest_and_widest_integers_are_exact() {
    assert_eq!([0.0f32, 1.5, 2.0].map(|x| value(low_bit_of_float(), x.to_bits().into(), 0)), [0, 1, 0]);
    assert_eq!([0, 4].map(|a| f32::from_bits(value(float_of_bool(), a, 0) as u32)), [0.0, -1.0]);
    // The last bit alone decides that this rounds up.
    assert_eq!(f32::from_bits(value(float_of_128_bits(), (1 << 24) + 1, 1) as u32), 16_777_218.0 * 2f32.powi(64));
}

#[test]
fn a_large_value_copied_over_itself_is_read_before_it_is_written() {
    assert_eq!(value(overlapping_copy(), 20, 3), 37);
}

#[test]
fn a_loop_can_run_over_a_parameter_in_place() {
    let (bench, words) = (Bench::new(), std::array::from_fn::<u32, 64, _>(|place| 3 * place as u32 + 1));
    let mut output = bench.zeros(1);
    bench.run(sum_of_a_parameter(), 1, (words, 50usize, &mut output));
    assert_eq!(bench.read(&output), [words[..50].iter().fold(0, |sum, &word| sum ^ word.rotate_left(sum))]);
}

#[test]
fn a_static_keeps_the_fields_beside_a_reference_into_another() {
    assert_eq!(
        [0, 1].map(|row| [0, 1, 2].map(|field| value(field_of_a_static(), row, field))),
        [[20, 7, 5], [40, 9, 6]]
    );
}

#[test]
fn an_atomic_on_a_negative_byte_leaves_its_neighbours_alone() {
    assert_eq!(value(negative_bytes(), 1, -5i8 as u64).to_le_bytes(), [1, -15i8 as u8, 1, 1, 1, 1, 1, 1]);
}
