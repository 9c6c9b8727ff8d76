//! cuBLAS, loaded at run time.

use crate::bench::{bind, load};
use anyhow::Result;
use libloading::Library;

/// `cublasOperation_t`.
pub const PLAIN: i32 = 0;
pub const TRANSPOSED: i32 = 1;

/// The library, with two handles that both queue on the bench's stream.
pub struct Cublas {
    pub library: &'static Library,
    /// Takes its scalars from the host.
    pub handle: usize,
    /// Leaves a scalar result on the device, so that the call does not wait.
    pub queued_handle: usize,
}

impl Cublas {
    pub fn new(stream: usize) -> Result<Self> {
        let library = load(&["libcublas.so.13", "libcublas.so.12", "libcublas.so"])?;
        let create = |pointer_mode: i32| -> Result<usize> {
            let mut handle = 0;
            let place = &raw mut handle;
            // SAFETY: these are the signatures in cublas_api.h.
            unsafe {
                bind!(library, cublasCreate_v2(place => *mut usize))()?;
                bind!(library, cublasSetStream_v2(handle => usize, stream => usize))()?;
                bind!(library, cublasSetPointerMode_v2(handle => usize, pointer_mode => i32))()?;
            }
            Ok(handle)
        };
        Ok(Self { library, handle: create(0)?, queued_handle: create(1)? })
    }
}
