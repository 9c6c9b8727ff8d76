//! Filling arrays with random numbers. Elements `4 i` to `4 i + 3` are the first draws of sequence `i`.

use core::array::from_fn;
use warpsmith_device::prelude::*;
use warpsmith_device::sort::Word;

#[kernel]
pub fn uniform<T: Real>(seed: u64, numbers: Packs<T, 4>) {
    for pack in numbers {
        let mut random = Philox::new(seed, pack.first() as u64 / 4);
        pack.store(from_fn(|_| random.uniform()));
    }
}

#[kernel]
pub fn normal<T: Real>(seed: u64, numbers: Packs<T, 4>) {
    for pack in numbers {
        let mut random = Philox::new(seed, pack.first() as u64 / 4);
        let ([a, b], [c, d]) = (random.normals(), random.normals());
        pack.store([a, b, c, d]);
    }
}

/// One of the `count` integers from `least`, in two's complement.
#[kernel(W in [u32, u64])]
pub fn integers<W: Word>(seed: u64, least: u64, count: u64, numbers: Packs<W, 4>) {
    for pack in numbers {
        let mut random = Philox::new(seed, pack.first() as u64 / 4);
        pack.store(from_fn(|_| W::low(least.wrapping_add(random.below(count)))));
    }
}
