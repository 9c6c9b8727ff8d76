//! f32-split's error against cuBLAS's.

use super::Product;
use crate::bench::Bench;
use anyhow::{Result, ensure};
use warpsmith::matrix::{Gemm, Precision};
use warpsmith::op::{DType, random};

/// Fails unless f32-split's root-mean-square error against f64 is at most twice that of cuBLAS's f32.
pub fn compare_error(bench: &Bench, side: usize) -> Result<()> {
    type Shaping = fn(f32, f32) -> f32;
    let kinds: [(&str, Shaping); 3] =
        [("signed", |x, _| x), ("all-positive", |x, _| x.abs()), ("wide-range", |x, y| x * (30.0 * y).exp2())];
    let (stream, len) = (&bench.stream, side * side);
    for (kind, shape) in kinds {
        let input = |seed| random(seed, len).into_iter().zip(random(seed + 2, len)).map(|(x, y)| shape(x, y)).collect();
        let [a, b]: [Vec<f32>; 2] = [1, 2].map(input);
        let (on_a, on_b, mut c) = (stream.upload(&a)?, stream.upload(&b)?, stream.alloc::<f32>(len)?);
        let samples = random::<u32>(5, 2000).into_iter().map(|bits| bits as usize % len);
        let exact =
            |i: usize| (0..side).map(|k| f64::from(a[i / side * side + k]) * f64::from(b[k * side + i % side])).sum();
        let samples: Vec<(usize, f64)> = samples.map(|i| (i, exact(i))).collect();
        let error =
            |c: Vec<f32>| samples.iter().map(|&(i, exact)| (f64::from(c[i]) - exact).powi(2)).sum::<f64>().sqrt();

        let split = Gemm::new().precision(Precision::Split);
        split.run(stream, on_a.matrix(side, side)?, on_b.matrix(side, side)?, c.matrix_mut(side, side)?)?;
        let ours = error(stream.download(&c)?);
        let addresses = [bench.address(&on_a)?, bench.address(&on_b)?, bench.address(&c)?];
        bench.cublas()?.gemm(&Product::new(DType::F32, [side; 3]), addresses)(stream)?;
        let ratio = ours / error(stream.download(&c)?);
        eprintln!("f32-split's error on {kind} inputs of side {side} is {ratio:.2} times cuBLAS's");
        ensure!(ratio <= 2.0, "our error on {kind} inputs is more than twice cuBLAS's");
    }
    Ok(())
}
