//! The price of a European call option, by simulating the share's price at expiry.

use bytemuck::{Pod, Zeroable};
use core::f32::consts::PI;
use warpsmith_device::Output;
use warpsmith_device::prelude::*;

/// The right to buy a share at a set price on a set day.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Call {
    /// The share's price today.
    pub spot: f32,
    /// The price at which it may be bought.
    pub strike: f32,
    /// The risk-free rate of interest, a year.
    pub rate: f32,
    /// The standard deviation of a year's log return.
    pub volatility: f32,
    /// The time to expiry.
    pub years: f32,
}

impl Call {
    /// What it pays if the share moves by `z` standard deviations.
    pub fn payoff(self, z: f32) -> f32 {
        let drift = (self.rate - 0.5 * self.volatility * self.volatility) * self.years;
        let price = self.spot * fast::exp(drift + self.volatility * self.years.sqrt() * z);
        (price - self.strike).max(0.0)
    }
}

/// Random bits as a function of a counter: SplitMix64. No thread keeps any state, so the numbers do not depend on the
/// launch shape.
fn random(seed: u64, counter: u64) -> u64 {
    let bits = seed.wrapping_add(counter.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let stir = |bits: u64, (shift, factor): (u32, u64)| (bits ^ bits >> shift).wrapping_mul(factor);
    [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)].into_iter().fold(bits, stir)
}

/// Two independent normal numbers, by the Box–Muller transform.
fn normals(bits: u64) -> [f32; 2] {
    // 23 bits and a half fit an f32 exactly, and keep the logarithm's argument above 0 and below 1.
    let [u, v] = [(bits >> 32) as u32, bits as u32].map(|half| ((half >> 9) as f32 + 0.5) / (1 << 23) as f32);
    let (radius, angle) = ((-2.0 * fast::ln(u)).max(0.0).sqrt(), PI * (2.0 * v - 1.0));
    [radius * fast::cos(angle), radius * fast::sin(angle)]
}

/// The sum of the payoffs, and of their squares, over this block's share of `pairs` pairs of paths.
fn block_moments(call: Call, seed: u64, pairs: usize) -> [f64; 2] {
    let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
    let moments = |pair: usize| {
        let [a, b] = normals(random(seed, pair as u64)).map(|z| call.payoff(z));
        [a + b, a * a + b * b].map(f64::from)
    };
    block::reduce(grid::indices(pairs).map(moments).fold([0.0; 2], add), add)
}

/// Each element of `sums` has a block, which leaves its moments there.
#[kernel]
pub fn moments(call: Call, seed: u64, pairs: usize, sums: Tiles<[f64; 2], 1, 1>) {
    let total = block_moments(call, seed, pairs);
    // In a grid of fewer blocks, a block has further elements, to which it has nothing to add.
    for (turn, sum) in sums.enumerate() {
        sum.fill(|_| if turn == 0 { total } else { [0.0; 2] });
    }
}

/// The same for an `unsafe` launch.
#[kernel]
pub fn simulate(call: Call, seed: u64, pairs: usize, sums: Output<[f64; 2]>) {
    let total = block_moments(call, seed, pairs);
    if block::rank() == 0 {
        sums.set(warpsmith_device::cuda_std::thread::block_idx_x() as usize, total);
    }
}
