//! The CPU's forms of the lessons' arithmetic. Fused as on the GPU, they give the same bits.

pub(super) fn decay(value: f32, steps: u32) -> f32 {
    (0..steps).fold(value, |value, _| value.mul_add(0.999, 0.001))
}

pub(super) fn settle(value: f32, steps: u32) -> f32 {
    (0..steps).fold(value, |value, _| value.mul_add(-value, 0.5))
}
