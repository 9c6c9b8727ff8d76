//! Running totals.

use warpsmith_device::prelude::*;

scan! {
    /// On `sm_75` a few registers spill.
    #[kernel(T in [u32, u64, f32, f64], max_threads = 896, local_memory)]
    pub fn running_sum<T: Number>(x: T) -> T { x }
    fold(T::ZERO, T::plus)
}
