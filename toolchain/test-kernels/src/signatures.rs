use bytemuck::{Pod, Zeroable};
use warpsmith_device::{Output, kernel};

macro_rules! layer {
    ($name:ident, $value:literal) => {
        pub mod $name {
            #[warpsmith_device::kernel]
            pub fn forward(output: warpsmith_device::Output<u32>) {
                output.set(0, $value);
            }

            warpsmith_device::map! { pub fn bias(value: &mut u32) { *value += $value } }
        }
    };
}
layer!(conv, 1);
layer!(pool, 2);

pub type Row<'a, T> = &'a [T];
pub type Weights = [f32];
pub type Sums = Output<f32>;

#[kernel(T in [u8])]
pub fn aliased<T: Copy + Into<f32>>(row: Row<'_, T>, weights: &Weights, sums: Sums) {
    sums.set(0, row[row.len() - 1].into() * weights[weights.len() - 1]);
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Marker;

#[kernel]
pub fn after_nothing(
    _marker: Marker,
    first: u32,
    _none: [u64; 0],
    #[grid_constant] rest: &[u32; 2],
    output: Output<u32>,
) {
    output.set(0, first + rest[1]);
}
