//! Element-wise ops against cuBLAS.

use super::matrix::geam;
use super::operands;
use crate::bench::{Bench, bind};
use crate::race::{Entry, GIGABYTES, Race};
use anyhow::Result;
use warpsmith::op::{DType, Problem, Scalar};

pub fn entries() -> Vec<Entry> {
    vec![
        Entry::new("add/f32/2^28", "cublasSgeam", GIGABYTES, |bench| {
            geam(bench, "add", Problem::new(DType::F32, 1 << 28))
        }),
        Entry::new("axpy/f32/2^28", "cublasSaxpy", GIGABYTES, |bench| axpy::<f32>(bench, 1 << 28)),
        Entry::new("axpy/f64/2^27", "cublasDaxpy", GIGABYTES, |bench| axpy::<f64>(bench, 1 << 27)),
    ]
}

fn axpy<T: Scalar>(bench: &Bench, len: usize) -> Result<Race> {
    let (cublas, ours) = (bench.cublas()?, bench.checked("axpy", Problem::new(T::DTYPE, len))?);
    let (memory, [x, y]) = operands::<T, 2>(bench, [len; 2])?;
    let (handle, len, ours) = (cublas.handle, len as i32, (ours.work().bytes, ours));
    // SAFETY: these are the signatures in cublas_api.h, and both vectors hold `len` elements of the function's type.
    Ok(unsafe {
        if T::DTYPE == DType::F32 {
            let peer = bind!(cublas.library, cublasSaxpy_v2(
                handle => usize, len => i32, &0.75 => &f32, x => u64, 1 => i32, y => u64, 1 => i32));
            Race::of_case(bench, ours, memory, peer)
        } else {
            let peer = bind!(cublas.library, cublasDaxpy_v2(
                handle => usize, len => i32, &0.75 => &f64, x => u64, 1 => i32, y => u64, 1 => i32));
            Race::of_case(bench, ours, memory, peer)
        }
    })
}
