//! Matrix ops on the CUDA cores against cuBLAS.

use super::operands;
use crate::bench::{Bench, bind};
use crate::cublas::{PLAIN, TRANSPOSED};
use crate::race::{Entry, GIGABYTES, Race};
use anyhow::Result;
use warpsmith::op::{DType, Problem};

const SIDE: usize = 16384;

pub fn entries() -> Vec<Entry> {
    let square = |op, dtype| move |bench: &Bench| geam(bench, op, Problem::new(dtype, SIDE));
    vec![
        Entry::new("matrix-add/i32/16384", "cublasSgeam, same bytes", GIGABYTES, square("matrix-add", DType::I32)),
        Entry::new("transpose/f32/16384", "cublasSgeam", GIGABYTES, square("transpose", DType::F32)),
        Entry::new("matvec/f32/16384", "cublasSgemv", GIGABYTES, sgemv),
    ]
}

/// An addition or a transposition of `SIDE²` elements, which cuBLAS does as C = op(A) + beta · B.
pub fn geam(bench: &Bench, op: &str, problem: Problem) -> Result<Race> {
    let (cublas, ours) = (bench.cublas()?, bench.checked(op, problem)?);
    let (memory, [a, b, c]) = operands::<f32, 3>(bench, [SIDE * SIDE; 3])?;
    let (of_a, beta, b) = if op == "transpose" { (TRANSPOSED, 0.0, c) } else { (PLAIN, 1.0, b) };
    let (handle, side) = (cublas.handle, SIDE as i32);
    // SAFETY: this is the signature in cublas_api.h, and each matrix is `side` square.
    let peer = unsafe {
        bind!(cublas.library, cublasSgeam(
            handle => usize, of_a => i32, PLAIN => i32, side => i32, side => i32, &1.0 => &f32, a => u64, side => i32,
            &beta => &f32, b => u64, side => i32, c => u64, side => i32))
    };
    Ok(Race::of_case(bench, (ours.work().bytes, ours), memory, peer))
}

fn sgemv(bench: &Bench) -> Result<Race> {
    let (cublas, ours) = (bench.cublas()?, bench.checked("matvec", Problem::new(DType::F32, SIDE))?);
    let (memory, [a, x, y]) = operands::<f32, 3>(bench, [SIDE * SIDE, SIDE, SIDE])?;
    let (handle, side) = (cublas.handle, SIDE as i32);
    // SAFETY: this is the signature in cublas_api.h, and the operands have these sizes.
    let peer = unsafe {
        bind!(cublas.library, cublasSgemv_v2(
            handle => usize, TRANSPOSED => i32, side => i32, side => i32, &1.0 => &f32, a => u64, side => i32,
            x => u64, 1 => i32, &0.0 => &f32, y => u64, 1 => i32))
    };
    Ok(Race::of_case(bench, (ours.work().bytes, ours), memory, peer))
}
