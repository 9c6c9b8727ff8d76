//! Working on a framework's stream, in memory from its allocator.
//!
//! That allocator reuses memory in the stream's order, and knows when the stream is being captured. So memory goes back
//! to it at once, and whatever else has used that memory is ordered before the stream's next work.

use super::resource::Resource;
use super::{Buffer, Stream, View, ViewMut, raw};
use crate::Result;
use bytemuck::Pod;
use std::any::Any;

/// What keeps a framework's memory alive.
pub type Keeper = Box<dyn Any + Send + Sync>;

/// Gives the keeper and the address of a packed array of a type, by NumPy's name for that, and a shape. With `None` it
/// declines, and the memory comes from where it otherwise would.
pub type Allocator = fn(&Stream, &str, &[usize]) -> Option<Result<(Keeper, u64)>>;

/// `stream`, with its buffers, arrays and temporaries from `allocator`.
///
/// # Safety
/// The memory must be on the stream's device, aligned to 256 bytes, and free for the stream's later work until its keeper
/// is dropped. Nothing may then reuse it before the stream's earlier work is done.
pub unsafe fn with_allocator(stream: &Stream, allocator: Allocator) -> Stream {
    Stream { allocator: Some(allocator), ..stream.clone() }
}

/// The driver's handle of `stream`.
pub fn handle(stream: &Stream) -> usize {
    stream.shared.queue.inner.as_inner().expose_provenance()
}

/// What tells the clones of `stream` from all other live streams, as its handle may not.
pub fn identity(stream: &Stream) -> usize {
    std::sync::Arc::as_ptr(&stream.shared).addr()
}

/// While it lives, this thread may load modules and allocate though the framework is capturing. Afterwards the framework
/// finds its own context current again.
#[derive(Debug)]
pub struct Visit {
    _outer: raw::ThreadState,
}

impl Visit {
    /// Begins one.
    pub fn begin() -> Self {
        Self { _outer: raw::ThreadState::relax() }
    }
}

impl Stream {
    /// Memory for `len` elements from the stream's allocator, if it has one that will give it.
    pub(super) fn lent<T: Pod>(&self, len: usize, dtype: &str, shape: &[usize]) -> Option<Result<Buffer<T>>> {
        Some(self.allocator?(self, dtype, shape)?.map(|(keeper, address)| {
            // An empty array's pointer may be null, which a Rust slice on the device must never have.
            Buffer::from_parts(Resource::at_home(&self.shared.queue, keeper), if len == 0 { 256 } else { address }, len)
        }))
    }

    /// # Safety
    /// The bytes must be on this device, and free for this stream's work for as long as the view lives.
    pub(crate) unsafe fn confined(&self, address: u64, len: usize) -> ViewMut<'_, u8> {
        let resource = self.shared.scratch.confined.get_or_init(|| Resource::confined(&self.shared.queue));
        ViewMut(View::from_parts(resource, address, len))
    }

    /// Whether the owner of a borrowed stream is capturing it.
    pub(crate) fn is_captured_by_its_owner(&self) -> Result<bool> {
        let queue = &self.shared.queue;
        Ok(queue.is_borrowed && queue.context.call(|| raw::is_capturing(&queue.inner))?)
    }
}

impl<T> Buffer<T> {
    pub(crate) fn keeper(&self) -> &dyn Any {
        &*self.resource.owned
    }
}
