//! The normalisations of a neural network, each a function of a whole row.
//!
//! `max_threads = 1024` keeps each to 64 registers, so that many rows are under way at once.

use warpsmith_device::prelude::*;

/// `x / √(mean(x²) + epsilon) · weight`.
#[kernel(T in [bf16, f32], max_threads = 1024)]
pub fn rms_norm<T: Real<Wide = f32>>(x: Rows<T>, weight: &[T], epsilon: f32, y: RowsMut<T>) {
    for (row, out) in x.zip(y) {
        let scale = (row.map(|v| v * v).mean() + epsilon).rsqrt();
        out.store(row.zip(weight).map(|(v, w)| v * scale * w));
    }
}

/// `(x − mean(x)) / √(var(x) + epsilon) · weight + bias`.
#[kernel(T in [bf16, f32], max_threads = 1024)]
pub fn layer_norm<T: Real<Wide = f32>>(x: Rows<T>, weight: &[T], bias: &[T], epsilon: f32, y: RowsMut<T>) {
    for (row, out) in x.zip(y) {
        let mean = row.mean();
        let centred = row.map(|v| v - mean);
        let scale = (centred.map(|v| v * v).mean() + epsilon).rsqrt();
        out.store(centred.zip(weight).zip(bias).map(|((v, w), b)| v * scale * w + b));
    }
}

/// `exp(x) / Σ exp(x)`.
#[kernel(T in [bf16, f32], max_threads = 1024)]
pub fn softmax<T: Real<Wide = f32>>(x: Rows<T>, y: RowsMut<T>) {
    for (row, out) in x.zip(y) {
        let greatest = row.max();
        let powers = row.map(|v| fast::exp2((v - greatest) * core::f32::consts::LOG2_E));
        let scale = 1.0 / powers.sum();
        out.store(powers.map(|power| power * scale));
    }
}
