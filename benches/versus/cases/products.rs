//! Matmul against the faster of cuBLAS and cuBLASLt.

mod families;
mod plans;
mod split;

pub use families::FAMILIES;

use crate::bench::{Bench, Pool};
use crate::race::{Entry, Race, TERAFLOPS, Timed};
use anyhow::{Result, bail};
use half::{bf16, f16};
use std::fmt;
use std::sync::Arc;
use warpsmith::matrix::{Factor, Gemm, Precision};
use warpsmith::op::{Case, DType, Problem, Work, random};
use warpsmith::{Buffer, MatrixView, Stream, ViewMut};

/// What the names of the uniformly random shapes start with.
pub const RANDOM: &str = "matmul/bf16/random/";

/// A batch of products of packed matrices.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub dtype: DType,
    pub precision: Precision,
    /// M, N and K.
    pub sizes: [usize; 3],
    pub batches: usize,
    /// Whether B is stored as its transpose.
    pub transposed: bool,
}

impl Product {
    fn new(dtype: DType, sizes: [usize; 3]) -> Self {
        Self { dtype, precision: Precision::Full, sizes, batches: 1, transposed: false }
    }

    /// The elements in A, B and C.
    fn lens(&self) -> [usize; 3] {
        let [m, n, k] = self.sizes;
        [m * k, k * n, m * n].map(|len| self.batches * len)
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([m, n, k], order) = (self.sizes, if self.transposed { "t" } else { "" });
        let batches = if self.batches > 1 { format!("{}-of-", self.batches) } else { String::new() };
        write!(f, "{batches}{m}x{n}x{k}{order}")
    }
}

/// Calls `$function::<T>` for the product's type.
macro_rules! for_type {
    ($product:expr, $($function:ident)::+($($argument:expr),*)) => {
        match $product.dtype {
            DType::Bf16 => $($function)::+::<bf16>($($argument),*),
            DType::F16 => $($function)::+::<f16>($($argument),*),
            DType::F32 => $($function)::+::<f32>($($argument),*),
            _ => $($function)::+::<f64>($($argument),*),
        }
    };
}

/// The fixed products and those of `seed`, by name.
pub fn named(seed: u64) -> Vec<(String, Product)> {
    let cube = |dtype: DType, side| (format!("matmul/{dtype}/{side}"), Product::new(dtype, [side; 3]));
    let f32_as = |precision| (format!("matmul/{precision}/4096"), Product { precision, ..cube(DType::F32, 4096).1 });
    let bf16 =
        |prefix, sizes| Some(Product::new(DType::Bf16, sizes)).map(|product| (format!("{prefix}{product}"), product));
    let mut named = Vec::from([4096, 8192].map(|side| cube(DType::F32, side)));
    named.extend([4096, 8192, 4097, 1024].map(|side| cube(DType::Bf16, side)));
    named.extend(bf16("matmul/bf16/", [64, 8192, 8192]));
    named.extend([cube(DType::F16, 4096), f32_as(Precision::Tf32), f32_as(Precision::Split), cube(DType::F64, 4096)]);
    let sizes: Vec<usize> = random::<u32>(2024, 3 * 30).iter().map(|&bits| 64 + bits as usize % (8192 - 63)).collect();
    named.extend(sizes.as_chunks().0.iter().filter_map(|&sizes| bf16(RANDOM, sizes)));
    named.extend(families::draw(seed));
    named
}

pub fn entries(seed: u64) -> Vec<Entry> {
    let entry = |(name, product): (_, Product)| {
        Entry::new(name, "cuBLAS", TERAFLOPS, move |bench| for_type!(product, race(bench, product)))
    };
    named(seed).into_iter().map(entry).collect()
}

/// Prints the times of the plans that the planner weighs for `product`.
pub fn time_plans(bench: &Bench, name: &str, product: Product) -> Result<()> {
    for_type!(product, plans::time(bench, name, product))
}

fn race<T: Factor>(bench: &Bench, product: Product) -> Result<Race> {
    /// The multiply-adds that the reference may take. Beyond that, a sample of the output is compared.
    const REFERENCE_BUDGET: usize = 1 << 25;
    let (stream, inputs) = (&bench.stream, Inputs::<T>::new(bench, product)?);
    let c = stream.alloc::<T>(product.lens()[2])?;
    let (peer, theirs) = inputs.faster_peer(bench, &c)?;
    if product.precision == Precision::Split {
        split::compare_error(bench, product.sizes[0])?;
    }

    let ([m, n, k], len, reference) = (product.sizes, c.len(), inputs.clone());
    let expected = move |index: usize| {
        let (a, b) = (&reference.pool.values[index / n * k..][..k], &reference.pool.values[reference.b_start..]);
        let (b, column) = (&b[index / (m * n) * k * n..], index % n);
        let b = if product.transposed { b[column * k..].iter().step_by(1) } else { b[column..].iter().step_by(n) };
        product.precision.expected(a.iter().copied().zip(b.copied()))
    };
    let (problem, work) = (Problem::new(T::DTYPE, product.sizes), Work::new(0, 2 * len * k));
    let case = Case::new(stream, problem, (len, work), move |stream, c| inputs.run(stream, c), expected)?;
    let mut case = case.with_sampling((REFERENCE_BUDGET / k).clamp(16, 1 << 16));
    if let Some(mismatch) = case.check(stream)?.mismatch {
        bail!("our result is wrong: {mismatch}");
    }
    let ours = Timed::new(stream, theirs.runs, Box::new(move |stream| Ok(case.run(stream)?)))?;
    Ok(Race::of_timed(bench, work.flops, [ours, theirs], (peer, c)))
}

/// A and B, which both sides read from the bench's pool of random numbers.
#[derive(Clone)]
struct Inputs<T> {
    product: Product,
    pool: Arc<Pool<T>>,
    b_start: usize,
}

impl<T: Factor> Inputs<T> {
    fn new(bench: &Bench, product: Product) -> Result<Self> {
        // Each is as aligned as an allocation of its own would be.
        let b_start = product.lens()[0].next_multiple_of(256);
        Ok(Self { product, pool: bench.pool(b_start + product.lens()[1])?, b_start })
    }

    fn factors(&self) -> warpsmith::Result<(Gemm<T>, MatrixView<'_, T>, MatrixView<'_, T>)> {
        let (Product { sizes: [m, n, k], batches, transposed, precision, .. }, pool) =
            (self.product, &self.pool.buffer);
        let (a, b) = (pool.slice(..batches * m * k)?, pool.slice(self.b_start..self.b_start + batches * k * n)?);
        let b = if transposed { b.matrix(batches * n, k)?.transposed() } else { b.matrix(batches * k, n)? };
        let mut gemm = Gemm::<T>::new().batches(batches);
        if let Some(gemm) = (&mut gemm as &mut dyn std::any::Any).downcast_mut::<Gemm<f32>>() {
            *gemm = gemm.precision(precision);
        }
        Ok((gemm, a.matrix(batches * m, k)?, b))
    }

    fn run(&self, stream: &Stream, c: ViewMut<'_, T>) -> warpsmith::Result<()> {
        let ((gemm, a, b), [m, n, _]) = (self.factors()?, self.product.sizes);
        gemm.run(stream, a, b, c.matrix(self.product.batches * m, n)?)
    }

    fn each_plan(
        &self,
        stream: &Stream,
        c: &mut Buffer<T>,
        visit: &mut warpsmith::matrix::PlanVisitor<'_>,
    ) -> Result<()> {
        let ((gemm, a, b), [m, n, _]) = (self.factors()?, self.product.sizes);
        Ok(gemm.each_plan(stream, (a, b, c.matrix_mut(self.product.batches * m, n)?), visit)?)
    }

    /// Whichever library fills `c` sooner, and its name.
    fn faster_peer(&self, bench: &Bench, c: &Buffer<T>) -> Result<(&'static str, Timed)> {
        let (cublas, stream, a) = (bench.cublas()?, &bench.stream, bench.address(&self.pool.buffer)?);
        let addresses = [a, a + (self.b_start * size_of::<T>()) as u64, bench.address(c)?];
        let runs = Timed::runs_for(stream, cublas.gemm(&self.product, addresses))?;
        let mut plain = Timed::new(stream, runs, cublas.gemm(&self.product, addresses))?;
        // cuBLASLt refuses some shapes, such as very large batches.
        let light = cublas.lt_matmul(&self.product, addresses).and_then(|work| Timed::new(stream, runs, work));
        if let Ok(mut light) = light
            && light.seconds(stream)? < plain.seconds(stream)?
        {
            return Ok(("cuBLASLt", light));
        }
        Ok(("cuBLAS", plain))
    }
}
