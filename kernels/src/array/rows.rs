//! Functions of each row.

use core::f64::consts::{LN_2, LOG2_E};
use warpsmith_device::prelude::*;

/// The largest block, which is what limits the registers.
const fn threads<T>() -> u32 {
    if size_of::<T>() == 8 { 512 } else { 1024 }
}

/// `exp(x) / Σ exp(x)`.
#[kernel(max_threads = threads::<T>(), min_blocks = 1)]
pub fn softmax<T: Real>(x: Rows<T>, y: RowsMut<T>) {
    for (row, out) in x.zip(y) {
        let greatest = row.max();
        let powers = row.map(|v| exp(v - greatest));
        let scale = powers.sum().recip();
        out.store(powers.map(|power| power * scale));
    }
}

/// `x / √(mean(x²) + epsilon) · weight`.
#[kernel(max_threads = threads::<T>())]
pub fn rms_norm<T: Real>(x: Rows<T>, weight: &[T], epsilon: T::Wide, y: RowsMut<T>) {
    for (row, out) in x.zip(y) {
        let scale = (row.map(|v| v * v).mean() + epsilon).rsqrt();
        out.store(row.zip(weight).map(|(v, w)| v * scale * w));
    }
}

/// `(x − mean(x)) / √(var(x) + epsilon) · weight + bias`.
#[kernel(max_threads = threads::<T>())]
pub fn layer_norm<T: Real>(x: Rows<T>, weight: &[T], bias: &[T], epsilon: T::Wide, y: RowsMut<T>) {
    for (row, out) in x.zip(y) {
        let mean = row.mean();
        let centred = row.map(|v| v - mean);
        let scale = (centred.map(|v| v * v).mean() + epsilon).rsqrt();
        out.store(centred.zip(weight).zip(bias).map(|((v, w), b)| v * scale * w + b));
    }
}

/// eˣ for x ≤ 0, with no libdevice. Its error is about that which rounding x has already made.
#[inline(always)]
fn exp<W: Real>(x: W) -> W {
    if size_of::<W>() == 4 {
        // The square of the root can be subnormal, as the instruction's own result cannot.
        let root = fast::exp2(bytemuck::cast(x * W::of(LOG2_E / 2.0)));
        return bytemuck::cast(root * root);
    }
    let x: f64 = bytemuck::cast(x);
    let x = if x < -746.0 { -746.0 } else { x };
    let whole = Float::round_ties_even(x * LOG2_E);
    // Thirteen terms of the series are enough for what is left, which is at most half of ln 2.
    let rest = Float::mul_add(whole, -LN_2, x);
    let series = (1..14).rfold(1.0, |sum, n| Float::mul_add(rest * (1.0 / f64::from(n)), sum, 1.0));
    // The result may be subnormal, which no exponent field can say, so it is scaled in two steps.
    let power = |exponent: i64| f64::from_bits(((1023 + exponent) as u64) << 52);
    bytemuck::cast(series * power(whole as i64 + 64) * power(-64))
}
