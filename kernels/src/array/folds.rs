//! Reductions over any axes. 16-bit floats are folded in `f32`, and rounded once.

use super::copy::Word;
use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use warpsmith_device::real::Real;
use warpsmith_device::{Number, reduce};

reduce! {
    /// The sum over `divisor`, which is 1, or the count for a mean.
    pub fn sum<T: Real>(x: T; divisor: T::Wide) -> T::Wide { x.wide() }
    fold(Number::ZERO, |a, b| a + b)
    finish(|total| -> T {
        if divisor == Real::of(1.0) {
            return T::narrow(total);
        }
        // Or the optimiser would divide in any case, which costs as much as a short sum.
        core::hint::cold_path();
        T::narrow(total / divisor)
    })
}

reduce! {
    /// The sum of integers in 64 bits. `sign` is their sign bit, if they have one.
    #[kernel(T in [u8, u16, u32, u64])]
    pub fn integer_sum<T: Word>(x: T; sign: T) -> u64 { (x.into() ^ sign.into()).wrapping_sub(sign.into()) }
    fold(0, u64::wrapping_add)
}

reduce! {
    /// The sum of products.
    #[axes_only]
    pub fn dot<T: Real>(a: T, b: T) -> T::Wide { a.wide() * b.wide() }
    fold(Number::ZERO, |a, b| a + b)
    finish(|total| -> T { T::narrow(total) })
}

/// Sixteen bytes of neighbouring elements, which load at once.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Pack([u64; 2]);

reduce! {
    /// The same over packs of `T`. Two loads for each term would otherwise keep too few bytes on their way.
    #[kernel(T in [f32, f64])]
    #[axes_only]
    pub fn dot_of_packs<T: Real>(a: Pack, b: Pack) -> T {
        let [a, b] = [&a, &b].map(|pack| bytemuck::must_cast_slice::<_, T>(&pack.0));
        (1..a.len()).fold(a[0] * b[0], |sum, lane| a[lane].times_plus(b[lane], sum))
    }
    fold(Number::ZERO, |a, b| a + b)
}

reduce! {
    /// The mean square distance from the mean. Parts are joined by Chan's formula, in which nothing large cancels.
    #[axes_only]
    pub fn variance<T: Real>(x: T) -> [T::Wide; 3] { [Real::of(1.0), x.wide(), x.wide() - x.wide()] }
    fold([Number::ZERO; 3], |[n, mean, squares], [m, other_mean, other_squares]| {
        let (share, gap) = (if m > Number::ZERO { m / (n + m) } else { m }, other_mean - mean);
        [n + m, mean + gap * share, squares + other_squares + gap * share * n * gap]
    })
    finish(|[n, _, squares]| -> T { T::narrow(squares / n) })
}

/// An element that is compared by an integer key, of which NaN has the greatest.
///
/// `flip` may reverse the order, or give it a sign: it is the bits to flip in an integer, or ±1 for a float.
pub trait Keyed: Pod {
    /// The key's type.
    type Key: Copy + Ord;
    /// The least key.
    const LEAST: Self::Key;
    /// With `ties`, the two zeros of a float have one key.
    fn key(self, flip: Self, ties: bool) -> Self::Key;
    /// The element that has that key.
    fn of_key(key: Self::Key, flip: Self) -> Self;
}

macro_rules! keyed {
    (all $($type:ty: $key:ty, $kind:ident;)*) => {$(
        impl Keyed for $type {
            type Key = $key;
            const LEAST: $key = <$key>::MIN;
            keyed!($kind $key);
        }
    )*};
    (integer $key:ty) => {
        #[inline(always)]
        fn key(self, flip: Self, _: bool) -> $key {
            (self ^ flip) as $key ^ <$key>::MIN
        }
        #[inline(always)]
        fn of_key(key: $key, flip: Self) -> Self {
            (key ^ <$key>::MIN) as Self ^ flip
        }
    };
    (float $key:ty) => {
        #[inline(always)]
        fn key(self, flip: Self, ties: bool) -> $key {
            let value = self.wide().times_plus(flip.wide(), if ties { 0.0 } else { -0.0 });
            // A GPU's `f32` arithmetic gives one NaN, which has the greatest bits already.
            let bits = if size_of::<$key>() == 8 && value.is_nan() { <$key>::MAX } else { value.to_bits() as $key };
            bits ^ (bits >> (<$key>::BITS - 1) & <$key>::MAX)
        }
        #[inline(always)]
        fn of_key(key: $key, flip: Self) -> Self {
            let value: <Self as Real>::Wide = bytemuck::must_cast(key ^ (key >> (<$key>::BITS - 1) & <$key>::MAX));
            Self::narrow(value * flip.wide())
        }
    };
}

keyed! {
    all
    u8: i32, integer;
    u16: i32, integer;
    u32: i32, integer;
    u64: i64, integer;
    f16: i32, float;
    bf16: i32, float;
    f32: i32, float;
    f64: i64, float;
}

reduce! {
    /// The element with the greatest key.
    #[kernel(T in [u8, u16, u32, u64, f16, bf16, f32, f64])]
    #[axes_only]
    pub fn extreme<T: Keyed>(x: T; flip: T) -> T::Key { x.key(flip, false) }
    fold(T::LEAST, Ord::max)
    finish(|key| -> T { T::of_key(key, flip) })
}

reduce! {
    /// The index of the first element with the greatest key.
    #[kernel(T in [u8, u16, u32, u64, f16, bf16, f32])]
    #[axes_only]
    pub fn position<T: Keyed>(x: T, #[index] index: usize; flip: T) -> (T::Key, usize) { (x.key(flip, true), index) }
    fold((T::LEAST, usize::MAX), |a, b| {
        let keeps = (a.0 > b.0) | ((a.0 == b.0) & (a.1 <= b.1));
        (a.0.max(b.0), if keeps { a.1 } else { b.1 })
    })
    finish(|(_, index)| -> u64 { index as u64 })
}

reduce! {
    /// The same among at most 2³² elements, where a key and an index compare as one number.
    #[kernel(T in [u8, u16, u32, f16, bf16, f32])]
    #[axes_only]
    pub fn short_position<T: Keyed<Key = i32>>(x: T, #[index] index: usize; flip: T) -> (i32, u32) {
        (x.key(flip, true), index as u32)
    }
    fold((i32::MIN, u32::MAX), |a, b| {
        // Each key goes with the other's index, so that among equal keys the lesser index wins.
        let both = |key, index| i64::from(key) << 32 | i64::from(index);
        if both(a.0, b.1) >= both(b.0, a.1) { a } else { b }
    })
    finish(|(_, index)| -> u64 { index.into() })
}

reduce! {
    /// The same for `f64`, whose own comparisons take a third of the instructions that its key would.
    #[axes_only]
    pub fn f64_position(x: f64, #[index] index: usize; flip: f64) -> (f64, usize) { (x * flip, index) }
    fold((f64::NEG_INFINITY, usize::MAX), |a, b| {
        let beats = |a: f64, b: f64| ((a > b) | a.is_nan()) & !b.is_nan();
        if beats(a.0, b.0) | (!beats(b.0, a.0) & (a.1 <= b.1)) { a } else { b }
    })
    finish(|(_, index)| -> u64 { index as u64 })
}
