//! cuBLAS, loaded at run time.

mod product;

use crate::bench::{bind, load, raw_stream};
use anyhow::Result;
use libloading::Library;
use warpsmith::Stream;

/// The workspace that NVIDIA recommends for Hopper.
pub const WORKSPACE_BYTES: usize = 32 << 20;

/// `cublasOperation_t`.
pub const PLAIN: i32 = 0;
pub const TRANSPOSED: i32 = 1;

/// The library, with two handles that both queue on the bench's stream.
#[derive(Clone)]
pub struct Cublas {
    pub library: &'static Library,
    /// Takes its scalars from the host.
    pub handle: usize,
    /// Leaves a scalar result on the device, so that the call does not wait.
    pub queued_handle: usize,
    stream: usize,
    workspace: u64,
}

impl Cublas {
    /// `workspace` is the address of [`WORKSPACE_BYTES`] on the device.
    pub fn new(stream: usize, workspace: u64) -> Result<Self> {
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
        Ok(Self { library, handle: create(0)?, queued_handle: create(1)?, stream, workspace })
    }

    /// Makes `call` with the first handle on `stream`, which may be capturing a graph.
    fn on(&self, stream: &Stream, call: impl FnOnce() -> Result<()>) -> Result<()> {
        let Self { library, handle, workspace, .. } = *self;
        // SAFETY: these are the signatures in cublas_api.h.
        let set = |stream: usize| unsafe {
            bind!(library, cublasSetStream_v2(handle => usize, stream => usize))()?;
            // Setting the stream forgets the workspace, and without one a captured call would allocate.
            bind!(library, cublasSetWorkspace_v2(handle => usize, workspace => u64, WORKSPACE_BYTES => usize))()
        };
        set(raw_stream(stream)?)?;
        call().and(set(self.stream))
    }
}
