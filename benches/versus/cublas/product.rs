//! A product by cuBLAS and by cuBLASLt. Both are column-major, so they get the row-major C = A · B as Cᵀ = Bᵀ · Aᵀ.

use super::{Cublas, PLAIN, TRANSPOSED, WORKSPACE_BYTES};
use crate::bench::{bind, load, raw_stream};
use crate::cases::Product;
use crate::race::Work;
use anyhow::{Result, ensure};
use std::ptr::from_ref;
use warpsmith::matrix::Precision;
use warpsmith::op::DType;

/// A product's arguments, as both libraries take them.
#[derive(Clone, Copy)]
struct Call {
    /// `cudaDataType_t` of the matrices, and of alpha and beta.
    data: [i32; 2],
    /// `cublasComputeType_t`.
    compute: i32,
    one: *const u8,
    /// What is done to B.
    operation: i32,
    /// The rows and columns of B, A and C, as column-major matrices.
    shapes: [[usize; 2]; 3],
    addresses: [u64; 3],
    batches: i32,
}

/// Zero has the same bits as either float.
const ZERO: &f64 = &0.0;

impl Call {
    fn new(product: &Product, [a, b, c]: [u64; 3]) -> Self {
        let [m, n, k] = product.sizes;
        let (data, compute) = match (product.dtype, product.precision) {
            (DType::F64, _) => ([1, 1], 70),
            (DType::F16, _) => ([2, 0], 68),
            (DType::Bf16, _) => ([14, 0], 68),
            (_, Precision::Tf32) => ([0, 0], 77),
            _ => ([0, 0], 68),
        };
        Self {
            data,
            compute,
            one: if product.dtype == DType::F64 { from_ref(&1f64).cast() } else { from_ref(&1f32).cast() },
            operation: if product.transposed { TRANSPOSED } else { PLAIN },
            shapes: [if product.transposed { [k, n] } else { [n, k] }, [k, m], [n, m]],
            addresses: [b, a, c],
            batches: product.batches as i32,
        }
    }
}

impl Cublas {
    /// `cublasGemmEx`, or its batched form, on A, B and C at these addresses.
    pub fn gemm(&self, product: &Product, addresses: [u64; 3]) -> Work {
        const ANY_ALGORITHM: i32 = -1;
        let Call { data: [data, _], compute, one, operation, shapes, addresses: [b, a, c], batches } =
            Call::new(product, addresses);
        let ([m, n, k], [b_rows, ..]) = (product.sizes.map(|size| size as i32), shapes.map(|shape| shape[0] as i32));
        let ([b_len, a_len, c_len], cublas) = (shapes.map(|[rows, columns]| rows * columns), self.clone());
        let (library, handle) = (self.library, self.handle);
        Box::new(move |stream| {
            // SAFETY: these are the signatures in cublas_api.h, and the matrices have these sizes.
            cublas.on(stream, || unsafe {
                if batches == 1 {
                    bind!(library, cublasGemmEx(
                    handle => usize, operation => i32, PLAIN => i32, n => i32, m => i32, k => i32, one => *const u8,
                    b => u64, data => i32, b_rows => i32, a => u64, data => i32, k => i32, ZERO => &f64,
                    c => u64, data => i32, n => i32, compute => i32, ANY_ALGORITHM => i32))()
                } else {
                    bind!(library, cublasGemmStridedBatchedEx(
                    handle => usize, operation => i32, PLAIN => i32, n => i32, m => i32, k => i32, one => *const u8,
                    b => u64, data => i32, b_rows => i32, b_len => usize, a => u64, data => i32, k => i32,
                    a_len => usize, ZERO => &f64, c => u64, data => i32, n => i32, c_len => usize, batches => i32,
                    compute => i32, ANY_ALGORITHM => i32))()
                }
            })
        })
    }

    /// `cublasLtMatmul`, by the algorithm that its heuristic puts first. Its few small descriptors are never freed.
    pub fn lt_matmul(&self, product: &Product, addresses: [u64; 3]) -> Result<Work> {
        const TRANSPOSE_A: i32 = 3;
        const BATCH_COUNT: i32 = 5;
        const BATCH_STRIDE: i32 = 6;
        const MOST_WORKSPACE: i32 = 1;
        let library = load(&["libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so"])?;
        let Call { data: [data, scale], compute, one, operation, shapes, addresses: [b, a, c], batches } =
            Call::new(product, addresses);
        // A cuBLAS handle serves as a cuBLASLt one.
        let (handle, workspace) = (self.handle, self.workspace);
        let (mut descriptors, mut result, mut found) = ([0usize; 5], [0u64; 12], 0);
        let [of_product, preference, layouts @ ..] = descriptors.each_mut().map(std::ptr::from_mut);
        // SAFETY: these are the signatures in cublasLt.h, and `result` has the size of a heuristic's.
        unsafe {
            bind!(library, cublasLtMatmulDescCreate(of_product => *mut usize, compute => i32, scale => i32))()?;
            bind!(library, cublasLtMatmulDescSetAttribute(
                *of_product => usize, TRANSPOSE_A => i32, &operation => &i32, 4 => usize))()?;
            bind!(library, cublasLtMatmulPreferenceCreate(preference => *mut usize))()?;
            bind!(library, cublasLtMatmulPreferenceSetAttribute(
                *preference => usize, MOST_WORKSPACE => i32, &WORKSPACE_BYTES => &usize, 8 => usize))()?;
            for (layout, [rows, columns]) in layouts.into_iter().zip(shapes) {
                bind!(library, cublasLtMatrixLayoutCreate(
                    layout => *mut usize, data => i32, rows => usize, columns => usize, rows => usize))(
                )?;
                bind!(library, cublasLtMatrixLayoutSetAttribute(
                    *layout => usize, BATCH_COUNT => i32, &batches => &i32, 4 => usize))()?;
                bind!(library, cublasLtMatrixLayoutSetAttribute(
                    *layout => usize, BATCH_STRIDE => i32, &(rows * columns) => &usize, 8 => usize))()?;
            }
            let ([of_product, preference, of_b, of_a, of_c], places) = (descriptors, (&raw mut result, &raw mut found));
            bind!(library, cublasLtMatmulAlgoGetHeuristic(
                handle => usize, of_product => usize, of_b => usize, of_a => usize, of_c => usize, of_c => usize,
                preference => usize, 1 => i32, places.0 => *mut [u64; 12], places.1 => *mut i32))()?;
            ensure!(found > 0, "cuBLASLt has no algorithm");
            Ok(Box::new(move |stream| {
                let stream = raw_stream(stream)?;
                bind!(library, cublasLtMatmul(
                    handle => usize, of_product => usize, one => *const u8, b => u64, of_b => usize, a => u64,
                    of_a => usize, ZERO => &f64, c => u64, of_c => usize, c => u64, of_c => usize,
                    &result => &[u64; 12], workspace => u64, WORKSPACE_BYTES => usize, stream => usize))(
                )
            }))
        }
    }
}
