use core::sync::atomic::{AtomicI8, Ordering::Relaxed};

use warpsmith_device::{Output, kernel};

/// A kernel for each expression of two `u64`s, as a mistake in one could hide beside another.
macro_rules! kernels {
    ($($name:ident |$a:pat_param, $b:pat_param| $value:expr;)*) => {$(
        #[kernel(local_memory)]
        pub fn $name(a: u64, b: u64, output: Output<u64>) {
            let ($a, $b) = (a, b);
            output.set(0, $value);
        }
    )*};
}

kernels! {
    guarded_left |a, b| if b < 64 { a << b } else { 0 };
    guarded_right |a, b| if b > 63 { 0 } else { a >> b };
    guarded_word |a, b| u64::from(if b < 32 { (a as u32) << b } else { 0 });
    guarded_half |a, b| u64::from(if b < 16 { (a as u16) >> b } else { 0 });
    guarded_signed |a, b| (if b < 32 { a as i32 >> b } else { 0 }).wrapping_mul((a as i32) << 31) as u32 as u64;

    top_bit_of_word |a, _| i64::from((a as i32 / 0x4000_0001).min(0) << 31) as u64;
    top_bit_of_half |a, _| i32::from((a as i16 / 0x4001).min(0) << 15) as u64;

    saturating_neg |a, _| (a as i16).saturating_neg() as u64;
    wrapping_neg |a, _| (a as i16).wrapping_neg() as u64;
    wrapping_abs |a, _| (a as i16).wrapping_abs() as u64;
    word_stays_negative |a, b| u32::try_from((a as i32).wrapping_abs()).map_or(b, u64::from);
    long_stays_negative |a, b| u64::try_from((a as i64).wrapping_abs()).unwrap_or(b);
    byte_in_a_call |a, b| checked_abs(a as i8, b as i8) as u64;

    negated_float |a, _| (-f32::from_bits(a as u32)).to_bits().into();
    absolute_double |a, _| f64::from_bits(a).abs().to_bits();

    // SAFETY: the test's float is from 0 to 255.
    low_bit_of_float |a, _| u64::from(unsafe { f32::from_bits(a as u32).to_int_unchecked::<u8>() } & 1 == 1);
    float_of_bool |a, _| f32::from(-i8::from(a > 3)).to_bits().into();
    float_of_128_bits |a, b| ((u128::from(a) << 64 | u128::from(b)) as f32).to_bits().into();
    overlapping_copy |a, b| {
        let mut words: [u64; 40] = core::array::from_fn(|place| a + place as u64);
        let start = b as usize % 4;
        let copy: [u64; 32] = words[..32].try_into().unwrap_or_default();
        words[start..start + 32].copy_from_slice(&copy);
        words[a as usize % 40]
    };

    field_of_a_static |a, b| {
        static WORDS: [u32; 4] = [10, 20, 30, 40];
        static ROWS: [(&u32, u32, u128); 2] = [(&WORDS[1], 7, 5 << 100), (&WORDS[3], 9, 6 << 100)];
        let (word, narrow, wide) = ROWS[a as usize % 2];
        [u64::from(*word), narrow.into(), (wide >> 100) as u64][b as usize % 3]
    };
    negative_bytes |a, b| {
        static BYTES: [AtomicI8; 8] = [const { AtomicI8::new(1) }; 8];
        let (byte, x) = (&BYTES[a as usize % 8], b as i8);
        byte.fetch_min(x, Relaxed);
        byte.fetch_add(x, Relaxed);
        let _ = byte.compare_exchange(x.wrapping_mul(2), x.wrapping_mul(3), Relaxed, Relaxed);
        u64::from_le_bytes(BYTES.each_ref().map(|byte| byte.swap(1, Relaxed) as u8))
    };
}

#[inline(never)]
fn checked_abs(x: i8, otherwise: i8) -> i8 {
    x.checked_abs().unwrap_or(otherwise)
}

#[kernel]
pub fn choices(x: f32, output: Output<[f32; 3]>) {
    output.set(0, [if x < 0.0 { x } else { 0.0 }, if x > 0.0 { x } else { 0.0 }, if x > 2.0 { 2.0 } else { x }]);
}

#[kernel]
pub fn difference_of_magnitudes(x: f32, y: f32, z: f32, output: Output<f32>) {
    output.set(0, x.abs().max(-y) * z.abs());
}

/// The loop compares addresses inside the parameter.
#[kernel(local_memory)]
pub fn sum_of_a_parameter(#[grid_constant] words: &[u32; 64], count: usize, output: Output<u32>) {
    output.set(0, words[..count].iter().fold(0, |sum, &word| sum ^ word.rotate_left(sum)));
}
