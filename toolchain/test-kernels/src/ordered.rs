#![forbid(unsafe_code)]

use warpsmith_device::prelude::*;
use warpsmith_device::random::rand_core::Rng;

scan! {
    /// The product of 2×2 matrices, which do not commute.
    #[kernel(local_memory)]
    pub fn product(matrix: [u32; 4]) -> [u32; 4] { matrix }
    fold([1, 0, 0, 1], |a, b| [0, 1, 2, 3].map(|k| a[k & 2].wrapping_mul(b[k & 1]).wrapping_add(a[k | 1].wrapping_mul(b[k | 2]))))
}

scan! {
    /// The last byte that was not zero, and where. Its total has padding.
    pub fn latest(x: u8, #[index] index: usize) -> (u8, u64) { (x, index as u64) }
    fold((0, 0), |earlier, later| if later.0 != 0 { later } else { earlier })
    finish(|(x, index)| -> (u8, u64) { (x, if x == 0 { 0 } else { index }) })
}

select! {
    pub fn above(point: [f32; 3], limit: f32) -> bool { point[2] > limit }
}

select! {
    pub fn rises(x: i16, #[previous] before: Option<i16>, #[index] index: usize; least: i32) -> Option<(u32, i32)> {
        Some((index as u32, i32::from(x) - i32::from(before?))).filter(|rise| rise.1 >= least)
    }
}

reduce! {
    /// Too large a total for segments.
    #[kernel(local_memory)]
    pub fn spread(x: u32) -> [u32; 17] { [x; 17] }
    fold([0; 17], |a, b| if a[0] > b[0] { a } else { b })
}

/// Through the trait alone, with a number of draws that is known only at run time.
#[kernel]
pub fn draws(seed: u64, numbers: Elements<u64>) {
    for (i, number) in numbers {
        let mut random = Philox::new(seed, i as u64);
        (0..i % 7).for_each(|_| _ = random.next_u32());
        *number = random.next_u64();
    }
}
