//! Functions that finish a matrix product before it leaves the registers.

use core::f32::consts::LOG2_E;
use warpsmith_device::prelude::*;

epilogue! {
    /// A gated layer, whose weights have each gate's column next to the one that it gates.
    pub fn swiglu(#[sum(bf16)] [gate, up]: [f32; 2]) -> bf16 {
        bf16::from_f32(gate * up * fast::reciprocal(1.0 + fast::exp2(-LOG2_E * gate)))
    }
}
