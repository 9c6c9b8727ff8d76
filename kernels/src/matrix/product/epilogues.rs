//! The built-in epilogues.

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};
use warpsmith_device::prelude::*;
use warpsmith_device::tensor::format::Multiplicand;

/// What [`linear`] applies last, as its `activation`. Anything else leaves the value as it is.
pub const RELU: u32 = 1;
/// The same, for GELU in its tanh form.
pub const GELU: u32 = 2;

epilogue! {
    /// One instance serves every activation, so it computes each and picks one.
    #[kernel(T in [bf16, f16, f32])]
    pub fn linear<T: Real<Wide = f32> + Multiplicand<Sum = f32>>(#[sum(T)] sum: f32, bias: T; activation: u32) -> T {
        let x = sum + bias.wide();
        // (1 + tanh u) / 2 is 1 / (1 + e⁻²ᵘ), which loses nothing to cancellation where x is negative.
        const SLOPE: f32 = -2.0 * LOG2_E * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        let gelu = x * fast::reciprocal(1.0 + fast::exp2(x * (SLOPE + SLOPE * 0.044715 * (x * x))));
        let least = if activation == RELU { 0.0 } else { f32::NEG_INFINITY };
        let clamped = if x < least { least } else { x };
        T::narrow(if activation == GELU { gelu } else { clamped })
    }
}

epilogue! {
    /// The sums as they are.
    #[kernel(T in [bf16, f16, i8])]
    pub fn unrounded<T: Multiplicand>(#[sum(T)] sum: T::Sum) -> T::Sum {
        sum
    }
}

epilogue! {
    /// With a scale from each factor. The widest tile holds its sums twice, and spills six registers.
    #[kernel(T in [bf16, f16, f32], local_memory)]
    pub fn scaled<T: Real<Wide = f32>>(#[sum(e4m3)] sum: f32, a_scale: f32, b_scale: f32) -> T {
        T::narrow(sum * (a_scale * b_scale))
    }
}

map! {
    /// For a GPU whose tensor cores have no `e4m3`. Every value is exact.
    pub fn widen_e4m3(x: e4m3) -> f16 { f16::from_f32(x.to_f32()) }
}
