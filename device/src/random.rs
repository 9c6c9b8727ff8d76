//! Random numbers that depend only on a seed and an index.
//!
//! ```
//! use warpsmith_device::prelude::*;
//!
//! map! { pub fn dropout(x: f32, #[index] i: usize; seed: u64, rate: f32) -> f32 {
//!     if Philox::new(seed, i as u64).uniform::<f32>() < rate { 0.0 } else { x / (1.0 - rate) }
//! } }
//! ```
//!
//! Every method gives the same bits on any device, in any launch shape, and on the CPU. So the normal numbers use none of
//! the hardware's approximations: only operations that IEEE 754 rounds in one way.

use crate::Number;
use crate::real::Real;
use core::convert::Infallible;
use core::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};
use cuda_std::GpuFloat;
pub use rand_core;
use rand_core::{Rng, SeedableRng, TryRng};

/// The generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). It costs nothing to make, so give each element one
/// of its own. It is a [`rand_core::Rng`], and is not for secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox {
    seed: u64,
    index: u64,
    /// The blocks of four words that have been made, and what is left of the last.
    blocks: u64,
    words: [u32; 4],
    left: u32,
}

impl Philox {
    /// Sequence number `index` of those that `seed` has. Each has 2⁶⁶ words, and no two overlap.
    #[inline(always)]
    pub fn new(seed: u64, index: u64) -> Self {
        Self { seed, index, blocks: 0, words: [0; 4], left: 0 }
    }

    /// The four words for a counter and a key. A sequence's counter is its index and then the number of the block, and
    /// its key the seed, each with its low word first.
    #[inline(always)]
    pub fn block(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
        for _ in 0..10 {
            crate::unroll(0);
            let [first, second] = [(counter[0], 0xd251_1f53), (counter[2], 0xcd9e_8d57)]
                .map(|(word, by)| [word.wrapping_mul(by), crate::tensor::multiply_high(word, by)]);
            counter = [second[1] ^ counter[1] ^ key[0], second[0], first[1] ^ counter[3] ^ key[1], first[0]];
            key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
        }
        counter
    }

    /// A number from 0 to below 1, in steps of half the type's epsilon. It takes two words for an `f64`, and otherwise one.
    #[inline(always)]
    pub fn uniform<T: Real>(&mut self) -> T {
        if size_of::<T>() == 8 {
            return T::of((self.next_u64() >> 11) as f64 / (1u64 << 53) as f64);
        }
        let is_exact = |digits: u32| T::of(1.0 - 1.0 / f64::from(1 << digits)) < T::of(1.0);
        let digits = if size_of::<T>() == 4 {
            24
        } else if is_exact(11) {
            11
        } else {
            8
        };
        T::narrow(((self.next_u32() >> (32 - digits)) as f32 / (1 << digits) as f32).into())
    }

    /// Two independent numbers of mean 0 and variance 1, by Box and Muller's method. Each takes as many words as a
    /// [`uniform`](Self::uniform) one. None is beyond 6.7, or in `f64` 9.5.
    #[inline(always)]
    pub fn normals<T: Real>(&mut self) -> [T; 2] {
        if size_of::<T>() == 8 {
            normals_f64(self.next_u64(), self.next_u64()).map(T::of)
        } else {
            normals_f32(self.next_u32(), self.next_u32()).map(|normal| T::narrow(normal.into()))
        }
    }

    /// An integer below `bound`, each as likely, by Lemire's method. A bound of 0 stands for 2⁶⁴.
    #[inline(always)]
    pub fn below(&mut self, bound: u64) -> u64 {
        loop {
            crate::unroll(1);
            let bits = self.next_u64();
            let (low, high) = bits.carrying_mul(bound, 0);
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return if bound == 0 { bits } else { high };
            }
        }
    }
}

#[inline(always)]
fn halves(both: u64) -> [u32; 2] {
    [both as u32, (both >> 32) as u32]
}

impl TryRng for Philox {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        if self.left == 0 {
            let ([a, b], [c, d]) = (halves(self.index), halves(self.blocks));
            (self.words, self.left) = (Self::block([a, b, c, d], halves(self.seed)), 4);
            self.blocks = self.blocks.wrapping_add(1);
        }
        // Indexing them would put the words in local memory.
        let [word, a, b, c] = self.words;
        (self.words, self.left) = ([a, b, c, 0], self.left - 1);
        Ok(word)
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32)
    }

    #[inline]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

/// The seed and then the index, each with its low byte first.
impl SeedableRng for Philox {
    type Seed = [u8; 16];

    #[inline]
    fn from_seed(seed: [u8; 16]) -> Self {
        let both = u128::from_le_bytes(seed);
        Self::new(both as u64, (both >> 64) as u64)
    }
}

/// The coefficients, in x², of atanh(x) / x, sin(x) / x and cos(x).
const SERIES: [[f64; 11]; 3] = {
    let (mut series, mut n) = ([[1.0; 11]; 3], 1);
    while n < 11 {
        series[0][n] = 1.0 / (2 * n + 1) as f64;
        series[1][n] = -series[1][n - 1] / (2 * n * (2 * n + 1)) as f64;
        series[2][n] = -series[2][n - 1] / (2 * n * (2 * n - 1)) as f64;
        n += 1;
    }
    series
};

// No product here is added to except by `mul_add`, so the GPU's compiler has nothing to fuse.
macro_rules! normals {
    ($($name:ident: $float:ty, $word:ty, $signed:ty, $terms:literal;)*) => {$(
        #[inline(always)]
        fn $name(radial: $word, angular: $word) -> [$float; 2] {
            let series = |which: usize, x: $float| {
                let rest = SERIES[which][..$terms - 1].iter().rev();
                rest.fold(SERIES[which][$terms - 1] as $float, |sum, &term| GpuFloat::mul_add(sum, x * x, term as $float))
            };
            // The logarithm of a number in (0, 1], from its exponent and a fraction between √½ and √2.
            let (bits, shift) = (((radial | 1) as $float).to_bits() as $signed, <$float>::MANTISSA_DIGITS - 1);
            let exponent = (bits - (FRAC_1_SQRT_2 as $float).to_bits() as $signed) >> shift;
            let fraction = <$float>::from_bits((bits - (exponent << shift)) as $word);
            let (ratio, doublings) = ((fraction - 1.0) / (fraction + 1.0), (<$word>::BITS as i32 - exponent as i32) as $float);
            let square = GpuFloat::mul_add(ratio * -4.0, series(0, ratio), doublings * (2.0 * LN_2) as $float);
            // A quarter of the circle, which the two lowest bits turn to the others.
            let angle = (angular as $signed | 3) as $float * (FRAC_PI_4 / -(<$signed>::MIN as f64)) as $float;
            let (radius, sine, cosine) = (GpuFloat::sqrt(square), angle * series(1, angle), series(2, angle));
            let radius = if angular & 1 == 0 { radius } else { <$float as Number>::ZERO - radius };
            if angular & 2 == 0 { [radius * cosine, radius * sine] } else { [radius * sine, radius * cosine] }
        }
    )*};
}

normals! {
    normals_f32: f32, u32, i32, 5;
    normals_f64: f64, u64, i64, 11;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `kat_vectors` in D. E. Shaw Research's Random123.
    #[test]
    fn blocks_are_the_published_ones() {
        let pi = ([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]);
        assert_eq!(Philox::block([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(Philox::block([!0; 4], [!0; 2]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
        assert_eq!(Philox::block(pi.0, pi.1), [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]);
        assert_eq!(Philox::from_seed([0; 16]).next_u64(), 0xe169c58d_6627e8d5);
    }

    #[test]
    fn normals_are_box_and_mullers_to_a_few_roundings() {
        let exact = |radial: f64, angle: f64, low: u64| {
            let radius = GpuFloat::sqrt(-2.0 * GpuFloat::ln(radial)) * if low & 1 == 0 { 1.0 } else { -1.0 };
            let (sine, cosine) = GpuFloat::sin_cos(angle * FRAC_PI_4);
            if low & 2 == 0 { [radius * cosine, radius * sine] } else { [radius * sine, radius * cosine] }
        };
        let mut random = Philox::new(1, 0);
        for shift in (0..100_000).map(|turn| turn % 64) {
            let (a, b) = (random.next_u64() >> shift, random.next_u64());
            let wide = exact((a | 1) as f64 / 2f64.powi(64), (b as i64 | 3) as f64 / 2f64.powi(63), b);
            assert!(normals_f64(a, b).iter().zip(wide).all(|(x, y)| (x - y).abs() <= 8.0 * f64::EPSILON * y.abs()));
            let (a, b) = (a as u32, b as u32);
            let narrow =
                exact(f64::from((a | 1) as f32) / 2f64.powi(32), f64::from(b as i32 | 3) / 2f64.powi(31), b.into());
            assert!(normals_f32(a, b).iter().zip(narrow).all(|(&x, y)| (f64::from(x) - y).abs() <= 5e-7 * y.abs()));
        }
        assert_eq!(normals_f32(u32::MAX, 0), [0.0; 2]);
    }
}
