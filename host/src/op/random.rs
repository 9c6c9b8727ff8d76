//! Seeded random inputs.

use super::Scalar;
use crate::parallel::{CPU_CHUNK, in_chunks};

/// `len` pseudo-random values that depend only on `seed`: floats from −1 to 1, and integers over their whole range.
pub fn random<T: Scalar>(seed: u64, len: usize) -> Vec<T> {
    let (start, mut values) = (mix(seed), bytemuck::zeroed_vec(len));
    in_chunks(&mut values, CPU_CHUNK, &|first, values| {
        for (value, index) in values.iter_mut().zip(first as u64..) {
            *value = T::from_random_bits(mix(start.wrapping_add(index)));
        }
    });
    values
}

/// SplitMix64 as a function of its counter, so that every element can be made apart.
#[inline]
fn mix(counter: u64) -> u64 {
    let bits = counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
