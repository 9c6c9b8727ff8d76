//! The comparisons, one module for each family.

mod matrix;
mod pictures;
mod products;
mod raytrace;
mod reduction;
mod runtime;
mod simulations;
mod vector;

pub use products::{FAMILIES, Product, RANDOM, named as products, time_plans};

use crate::bench::Bench;
use crate::race::Entry;
use anyhow::Result;
use warpsmith::Buffer;
use warpsmith::op::{Scalar, random};

pub fn all(seed: u64) -> Vec<Entry> {
    [
        vector::entries(),
        matrix::entries(),
        products::entries(seed),
        reduction::entries(),
        raytrace::entries(),
        pictures::entries(),
        simulations::entries(),
        runtime::entries(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The peer's copies of a case's inputs, with their addresses. A last one may serve as its output.
fn operands<T: Scalar, const N: usize>(bench: &Bench, lens: [usize; N]) -> Result<(Vec<Buffer<T>>, [u64; N])> {
    let buffers = (1..).zip(lens).map(|(seed, len)| bench.stream.upload(&random(seed, len)));
    let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
    let mut addresses = [0; N];
    for (address, buffer) in addresses.iter_mut().zip(&buffers) {
        *address = bench.address(buffer)?;
    }
    Ok((buffers, addresses))
}
