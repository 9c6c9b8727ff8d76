use warpsmith_device::cuda_std::thread;
use warpsmith_device::prelude::*;
use warpsmith_device::tensor::typed::{Crew, GlobalMatrix, Sums, TileMap};

epilogue! {
    /// It shows where it was called, and panics on a sum that is not a whole number.
    #[kernel(T in [bf16, e4m3, f32], local_memory)]
    pub fn placed<T: warpsmith_device::tensor::format::Multiplicand<Sum = f32>>(
        #[sum(T)] sum: f32,
        by_column: f32,
        anywhere: i16,
        #[index] at: [usize; 2],
    ) -> i32 {
        assert!(sum == sum as i32 as f32);
        (sum + by_column) as i32 * 64 + i32::from(anywhere) + (3 * at[0] + 5 * at[1]) as i32
    }
}

epilogue! {
    pub fn looked_up(#[sum(i8)] [left, right]: [i32; 2], #[index] index: usize, table: &[u16]; shift: u32) -> u16 {
        table[(left - 2 * right) as usize % 16] ^ (index << shift) as u16
    }
}

epilogue! {
    /// No box holds elements of this size.
    pub fn triple(#[sum(f16)] [left, right]: [f32; 2]) -> [f32; 3] { [left, right, left * right] }
}

/// `c = max(a · b, 0)` plus each element's column, for 64 columns.
#[kernel(arch = "sm_90a", max_threads = Crew::threads(1), min_blocks = 1)]
pub unsafe fn own_product(
    #[grid_constant] a: &TileMap<bf16, 4, 2>,
    #[grid_constant] b: &TileMap<bf16, 4, 2>,
    c: *mut bf16,
    rows: u32,
    steps: u32,
) {
    // SAFETY: the test launches it so.
    let (mut crew, c) = unsafe { (Crew::new(1), GlobalMatrix::<_, 4>::new(c, rows, 64)) };
    let ((mut to_a, mut from_a), (mut to_b, mut from_b)) = (crew.ring::<_, 4, 4>(2), crew.ring::<_, 4, 4>(2));
    let top = 64 * thread::block_idx_x();
    let load = || (0..steps).for_each(|k| (to_a.load(a, [top, 64 * k]), to_b.load(b, [64 * k, 0])).1);
    crew.split(load, |warp| {
        let mut sums = Sums::ZERO;
        for _ in 0..steps {
            sums.start_adding(from_a.wait().tile(), from_b.wait().tile()).finish();
        }
        sums.map(|sum, [_, column]| sum.max(0.0) + column as f32).store(c, top + 16 * warp);
    });
}
