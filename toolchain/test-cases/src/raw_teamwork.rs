//! Each way for a kernel with a safe output to reach what could race.

use warpsmith_device::prelude::*;
use warpsmith_device::{Output, Shared, cuda_std, shared};

#[inline(never)]
fn helper() -> u32 {
    shared![u32; 1].get(0)
}

#[kernel]
pub fn through_a_helper(y: Atomics<u32>) {
    y.add(0, helper());
}

#[kernel]
pub fn dynamically(y: (u32, Option<Atomics<u32>>)) {
    y.1.map(|output| output.add(0, Shared::dynamic().get(0)));
}

#[kernel]
pub fn at_a_barrier(y: Elements<u32>) {
    y.for_each(|_| block::sync());
}

#[kernel]
pub fn as_in_rust_cuda(_y: Elements<u32>) {
    cuda_std::thread::sync_threads();
}

#[kernel]
pub fn innocently(y: Atomics<u32>) {
    warp::sync();
    y.add(0, block::reduce(warp::ballot(true), u32::wrapping_add));
}

#[kernel]
pub fn innocently_for_experts(y: Output<u32>) {
    block::sync();
    y.set(0, helper());
}
