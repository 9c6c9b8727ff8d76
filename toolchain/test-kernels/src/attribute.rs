use bytemuck::{Pod, Zeroable};
use cuda_std::thread;
use warpsmith_device::{Output, kernel};

pub trait Widen: Pod {
    type Wide: Pod + From<Self> + From<u8> + core::ops::Mul<Output = Self::Wide>;
}

impl Widen for f32 {
    type Wide = f64;
}

impl Widen for i32 {
    type Wide = i64;
}

#[kernel(T in [f32, i32], FACTOR in [2, 3], max_threads = 32 * FACTOR as u32, min_blocks = 2)]
pub fn scale<T: Widen, const FACTOR: u8>(input: &[T], output: Output<T::Wide>) {
    let index = thread::index_1d() as usize;
    output.set(index, T::Wide::from(input[index]) * FACTOR.into());
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Aligned(pub [u32; 4]);

#[kernel]
pub fn echo(byte: u8, word: u32, aligned: Aligned, short: i16, wide: u128, output: Output<u128>) {
    let fields = [byte.into(), word.into(), bytemuck::cast(aligned), i128::from(short) as u128, wide];
    fields.into_iter().enumerate().for_each(|(index, field)| output.set(index, field));
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Table(pub [u32; 32]);

#[kernel]
pub fn look_up(indices: &[u32], #[grid_constant] table: &Table, output: Output<u32>) {
    let index = thread::index_1d() as usize;
    output.set(index, table.0[indices[index] as usize % 32]);
}

#[kernel(arch = "sm_80")]
pub fn for_ampere() {}

#[kernel(arch = "sm_90a", ptx = "8.3", cluster = 2)]
pub fn for_hopper() {}

/// Has the name of a function in the host's C library.
#[kernel]
pub fn sinf(output: Output<f32>) {
    output.set(0, 7.0);
}

/// Written as for rust-cuda.
#[cuda_std::kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn rust_cuda_add(a: &[f32], b: &[f32], c: *mut f32) {
    let index = thread::index_1d() as usize;
    if index < a.len() {
        // SAFETY: the launch gives `c` as many elements as `a`.
        unsafe { *c.add(index) = a[index] + b[index] };
    }
}
