//! Kernels that the toolchain's tests build one at a time, each under its own feature. Most are faulty.

#![cfg(target_os = "cuda")]
#![no_std]

extern crate alloc;

#[cfg(feature = "raw-teamwork")]
pub mod raw_teamwork;
#[cfg(feature = "teamwork")]
pub mod teamwork;

use warpsmith_device::*;

#[cfg(feature = "arithmetic")]
#[kernel]
pub fn root_and_ratio(x: f32, y: f32, output: Output<[f32; 2]>) {
    output.set(0, [cuda_std::GpuFloat::sqrt(x), x / y]);
}

#[cfg(feature = "arithmetic")]
#[kernel]
pub fn multiply_add(x: f32, y: f32, z: f32, output: Output<f32>) {
    output.set(0, x * y + z);
}

#[cfg(feature = "bessel")]
#[kernel]
pub fn ripple(x: f32, output: Output<f32>) {
    output.set(0, cuda_std::FloatExt::j0(x));
}

#[cfg(feature = "cluster-too-early")]
#[kernel(cluster = 2)]
pub fn clustered() {}

#[cfg(feature = "over-aligned")]
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line([u8; 64]);

#[cfg(feature = "over-aligned")]
#[kernel]
pub fn by_value(_line: Line) {}

#[cfg(feature = "prints")]
#[kernel]
pub fn chatty() {
    cuda_std::println!("hello");
}

#[cfg(feature = "sine")]
#[kernel]
pub fn wave(x: f32, output: Output<f32>) {
    output.set(0, cuda_std::GpuFloat::sin(x));
}

#[cfg(feature = "type-error")]
#[kernel]
pub fn mistyped(x: f32, output: Output<u32>) {
    output.set(0, x);
}

#[cfg(feature = "undefined-symbol")]
#[kernel]
pub fn calls_c(output: Output<i32>) {
    unsafe extern "C" {
        safe fn rand() -> i32;
    }
    output.set(0, rand());
}

#[cfg(feature = "unroll-outside-a-loop")]
#[kernel]
pub fn no_loop() {
    unroll(4);
}

#[cfg(feature = "too-much-constant")]
#[kernel]
pub fn look_up(place: usize, output: Output<u32>) {
    #[cuda_std::address_space(constant)]
    static FIRST: [u32; 10_000] = [1; 10_000];
    #[cuda_std::address_space(constant)]
    static SECOND: [u32; 10_000] = [2; 10_000];
    output.set(0, FIRST[place] + SECOND[place]);
}

#[cfg(feature = "too-much-shared")]
#[kernel]
pub unsafe fn hoard(place: usize) {
    // SAFETY: it is never launched.
    unsafe { cuda_std::shared_array![u32; 13_000].add(place).write_volatile(1) };
}

#[cfg(feature = "too-many-parameters")]
#[kernel]
pub fn burdened(#[grid_constant] first: &[u32; 600], second: [u32; 600], output: Output<u32>) {
    output.set(0, first[1] + second[2]);
}
