//! The comparisons, one module for each family.

mod algorithms;
mod arrays;
mod eager;
mod fused;
mod matrix;
mod pictures;
mod products;
mod raytrace;
mod reduction;
mod runtime;
mod simulations;
mod user;
mod vector;

pub use products::{Product, RANDOM};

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
        fused::entries(),
        arrays::entries(seed),
        user::entries(),
        reduction::entries(),
        algorithms::entries(),
        eager::entries(),
        raytrace::entries(),
        pictures::entries(),
        simulations::entries(),
        runtime::entries(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The names of the families whose shapes are drawn from a seed.
pub fn families() -> impl Iterator<Item = &'static str> {
    products::FAMILIES.iter().map(|family| family.0).chain(arrays::FAMILIES.map(|family| family.0))
}

/// Prints the time of each way to run a case, under its name.
pub type TimePlans = Box<dyn Fn(&Bench, &str) -> Result<()>>;

pub fn plans(seed: u64) -> Vec<(String, TimePlans)> {
    let products = products::named(seed)
        .into_iter()
        .map(|(name, it)| (name, Box::new(move |bench: &_, name: &_| products::time_plans(bench, name, it)) as _));
    let arrays = arrays::draw(seed)
        .into_iter()
        .map(|(name, it)| (name, Box::new(move |bench: &_, name: &_| arrays::time_plans(bench, name, &it)) as _));
    products.chain(arrays).collect()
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
