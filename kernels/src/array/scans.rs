//! Running totals.

use warpsmith_device::prelude::*;

scan! {
    #[kernel(T in [u32, u64, f32, f64], max_threads = 896)]
    pub fn running_sum<T: Number>(x: T) -> T { x }
    fold(T::ZERO, T::plus)
}
