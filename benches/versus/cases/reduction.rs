//! Reductions against CUB and cuBLAS.

use super::operands;
use crate::bench::{Bench, bind};
use crate::race::{Entry, GIGABYTES, MICROSECONDS, Race};
use anyhow::Result;
use warpsmith::op::{DType, Problem};

const CUB: &str = include_str!("../peers/cub.cu");
/// More working memory than any of the CUB calls asks for.
const CUB_SCRATCH: usize = 1 << 26;
/// Small ops are timed this many to a sample.
const QUEUED: u32 = 500;

pub fn entries() -> Vec<Entry> {
    vec![
        Entry::new("sum/f32/2^28", "CUB", GIGABYTES, |bench| sum(bench, 1 << 28)),
        Entry::new("dot/f32/2^28", "cublasSdot", GIGABYTES, |bench| dot(bench, 1 << 28)),
        Entry::new("scan/f32/2^28", "CUB", GIGABYTES, |bench| cub::<f32>(bench, "scan", 1 << 28, 1 << 28)),
        Entry::new("histogram/u8/2^30", "CUB", GIGABYTES, |bench| cub::<u8>(bench, "histogram", 1 << 30, 4 * 256)),
        Entry::new("sum/f32/2^16", "CUB, queued", MICROSECONDS, |bench| Ok(sum(bench, 1 << 16)?.queued(QUEUED))),
        Entry::new("dot/f32/2^16", "cublasSdot, queued", MICROSECONDS, |bench| Ok(dot(bench, 1 << 16)?.queued(QUEUED))),
    ]
}

fn sum(bench: &Bench, len: usize) -> Result<Race> {
    cub::<f32>(bench, "sum", len, 1)
}

/// The peers in `cub.cu` share one signature, and bear the names of our ops.
fn cub<T: warpsmith::op::Scalar>(bench: &Bench, op: &'static str, len: usize, output_len: usize) -> Result<Race> {
    let (library, ours) = (bench.compiled(CUB)?, bench.checked(op, Problem::new(T::DTYPE, len))?);
    let (memory, [input, output]) = operands::<T, 2>(bench, [len, output_len])?;
    let scratch = bench.stream.alloc::<u8>(CUB_SCRATCH)?;
    let (address, stream) = (bench.address(&scratch)?, bench.raw_stream()?);
    // SAFETY: this is the signature in cub.cu, and the buffers are as large as it needs.
    let peer = unsafe {
        let function = *library.get::<unsafe extern "C" fn(u64, usize, u64, u64, usize, usize) -> i32>(op)?;
        move || crate::bench::status(op, function(address, CUB_SCRATCH, input, output, len, stream))
    };
    Ok(Race::of_case(bench, (ours.work().bytes, ours), (memory, scratch), peer))
}

fn dot(bench: &Bench, len: usize) -> Result<Race> {
    let (cublas, ours) = (bench.cublas()?, bench.checked("dot", Problem::new(DType::F32, len))?);
    let (memory, [a, b, result]) = operands::<f32, 3>(bench, [len, len, 1])?;
    let (handle, len) = (cublas.queued_handle, len as i32);
    // SAFETY: this is the signature in cublas_api.h, and the buffers are that long.
    let peer = unsafe {
        bind!(cublas.library, cublasSdot_v2(handle => usize, len => i32, a => u64, 1 => i32, b => u64, 1 => i32, result => u64))
    };
    Ok(Race::of_case(bench, (ours.work().bytes, ours), memory, peer))
}
