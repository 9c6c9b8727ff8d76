//! Matmul on the tensor cores against cuBLAS.

use super::operands;
use crate::bench::{Bench, bind};
use crate::cublas::PLAIN;
use crate::race::{Entry, Race, TERAFLOPS};
use anyhow::{Result, ensure};
use half::{bf16, f16};
use warpsmith::matrix::{Gemm, Precision};
use warpsmith::op::{DType, Problem, Scalar, random};

/// What the names of the random shapes start with.
pub const RANDOM: &str = "matmul/bf16/random/";

/// `cublasComputeType_t`.
const IN_F32: i32 = 68;
const IN_F64: i32 = 70;
const IN_TF32: i32 = 77;

pub fn entries() -> Vec<Entry> {
    let bf16 = |name: String, sizes| {
        Entry::new(name, "cuBLAS", TERAFLOPS, move |bench| race::<bf16>(bench, "matmul", IN_F32, sizes))
    };
    let mut entries = Vec::from([4096, 8192, 4097, 1024].map(|side| bf16(format!("matmul/bf16/{side}"), [side; 3])));
    entries.extend([
        bf16("matmul/bf16/64x8192x8192".into(), [64, 8192, 8192]),
        Entry::new("matmul/f16/4096", "cuBLAS", TERAFLOPS, |bench| race::<f16>(bench, "matmul", IN_F32, [4096; 3])),
        Entry::new("matmul/tf32/4096", "cuBLAS", TERAFLOPS, |bench| {
            race::<f32>(bench, "matmul-tf32", IN_TF32, [4096; 3])
        }),
        Entry::new("matmul/f32-split/4096", "cublasSgemm", TERAFLOPS, |bench| {
            compare_split_error(bench, 4096)?;
            super::matrix::sgemm(bench, "matmul-f32-split", 4096)
        }),
        Entry::new("matmul/f64/4096", "cuBLAS", TERAFLOPS, |bench| race::<f64>(bench, "matmul", IN_F64, [4096; 3])),
    ]);
    let sizes: Vec<usize> = random::<u32>(2024, 3 * 30).iter().map(|&bits| 64 + bits as usize % (8192 - 63)).collect();
    entries.extend(sizes.as_chunks().0.iter().map(|&[m, n, k]| bf16(format!("{RANDOM}{m}x{n}x{k}"), [m, n, k])));
    entries
}

fn race<T: Scalar>(bench: &Bench, op: &str, compute: i32, sizes @ [m, n, k]: [usize; 3]) -> Result<Race> {
    let ours = bench.checked(op, Problem::new(T::DTYPE, sizes))?;
    let (memory, addresses) = operands::<T, 3>(bench, [m * k, k * n, m * n])?;
    let flops = ours.work().flops;
    // A product of under about 20 µs is too short to time alone.
    let runs = if flops < 1e10 { 20 } else { 1 };
    Ok(Race::of_case(bench, (flops, ours), memory, gemm(bench, T::DTYPE, compute, sizes, addresses)?).queued(runs))
}

/// cuBLAS's row-major C = A · B, which it gets as the column-major Cᵀ = Bᵀ · Aᵀ.
pub fn gemm(
    bench: &Bench,
    dtype: DType,
    compute: i32,
    sizes: [usize; 3],
    [a, b, c]: [u64; 3],
) -> Result<impl Fn() -> Result<()> + use<>> {
    const ANY_ALGORITHM: i32 = -1;
    // `cudaDataType_t`.
    let data = match dtype {
        DType::F64 => 1,
        DType::F16 => 2,
        DType::Bf16 => 14,
        _ => 0,
    };
    let one: *const u8 =
        if compute == IN_F64 { std::ptr::from_ref(&1f64).cast() } else { std::ptr::from_ref(&1f32).cast() };
    let (cublas, [m, n, k]) = (bench.cublas()?, sizes.map(|size| size as i32));
    let handle = cublas.handle;
    // SAFETY: this is the signature in cublas_api.h, the matrices have these sizes, and zero has the same bits as either
    // float.
    Ok(unsafe {
        bind!(cublas.library, cublasGemmEx(
            handle => usize, PLAIN => i32, PLAIN => i32, n => i32, m => i32, k => i32, one => *const u8,
            b => u64, data => i32, n => i32, a => u64, data => i32, k => i32, &0.0 => &f64,
            c => u64, data => i32, n => i32, compute => i32, ANY_ALGORITHM => i32))
    })
}

/// Fails unless f32-split's root-mean-square error against f64 is at most twice that of cuBLAS's f32.
pub fn compare_split_error(bench: &Bench, side: usize) -> Result<()> {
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
        gemm(
            bench,
            DType::F32,
            IN_F32,
            [side; 3],
            [bench.address(&on_a)?, bench.address(&on_b)?, bench.address(&c)?],
        )?()?;
        let ratio = ours / error(stream.download(&c)?);
        eprintln!("f32-split's error on {kind} inputs of side {side} is {ratio:.2} times cuBLAS's");
        ensure!(ratio <= 2.0, "our error on {kind} inputs is more than twice cuBLAS's");
    }
    Ok(())
}
