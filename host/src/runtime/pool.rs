//! Memory that is reused in stream order, so that neither taking it nor giving it back waits for the device.
//!
//! A block goes back while its work is still queued. Whoever takes it next queues behind that work, as any later writer
//! of a resource does.

use super::buffer::byte_len;
use super::resource::{Queue, Resource};
use super::{Buffer, Device, Stream, ViewMut, lock};
use crate::{Error, Result};
use bytemuck::Pod;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

const LEAST_BYTES: usize = 512;
/// Sizes are rounded up to one of this many in each doubling, so that similar requests share blocks.
const SIZES_IN_A_DOUBLING: usize = 8;
const OUT_OF_MEMORY: u32 = 2;

/// A device's idle blocks, by size.
#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<BTreeMap<usize, Vec<Block>>>);

#[derive(Clone, Debug)]
struct Block {
    resource: Arc<Resource>,
    address: u64,
    /// The queue that took it last. Another live one would only have to wait for that.
    queue: Arc<Queue>,
}

/// A buffer that goes back to its pool when it is dropped.
#[derive(Debug)]
pub(crate) struct Loan<T> {
    buffer: Buffer<T>,
    lender: Option<(Arc<Pool>, usize, Arc<Queue>)>,
}

impl<T> Deref for Loan<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T> DerefMut for Loan<T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.buffer
    }
}

/// Memory from elsewhere, which is dropped as a buffer is.
impl<T: Pod> From<Buffer<T>> for Loan<u8> {
    fn from(Buffer { resource, address, len, .. }: Buffer<T>) -> Self {
        Self { buffer: Buffer::from_parts(resource, address, len * size_of::<T>()), lender: None }
    }
}

impl Loan<u8> {
    /// Its bytes as `len` elements.
    pub(super) fn of<T: Pod>(mut self, len: usize) -> Loan<T> {
        Loan { buffer: Buffer::from_parts(self.resource.clone(), self.address, len), lender: self.lender.take() }
    }
}

impl<T> Drop for Loan<T> {
    fn drop(&mut self) {
        if let Some((pool, bytes, queue)) = self.lender.take() {
            pool.put(bytes, Block { resource: self.buffer.resource.clone(), address: self.buffer.address, queue });
        }
    }
}

impl Pool {
    fn put(&self, bytes: usize, block: Block) {
        lock(&self.0).entry(bytes).or_default().push(block);
    }

    /// The smallest block that `stream` may have, of up to twice the size.
    fn take(&self, stream: &Stream, bytes: usize) -> Option<(usize, Block)> {
        let is_free = |block: &Block| {
            let is_own = Arc::ptr_eq(&block.queue, &stream.shared.queue);
            // A graph keeps what it uses. Only the capture that records it may use that again.
            let owners = 1 + usize::from(is_own && stream.shared.recording.is_some());
            Arc::strong_count(&block.resource) <= owners && (is_own || !block.queue.is_live())
        };
        let mut idle = lock(&self.0);
        let mut fitting = idle.range_mut(bytes..=bytes.saturating_mul(2));
        fitting.find_map(|(&size, blocks)| Some((size, blocks.remove(blocks.iter().rposition(is_free)?))))
    }
}

impl Stream {
    /// Borrows `len` elements with unspecified contents.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Loan<T>> {
        let bytes = byte_len::<T>(len)?;
        self.loan(bytes, "uint8", &[bytes]).map(|loan| loan.of(len))
    }

    /// Borrows so many `bytes`, which an [`Allocator`](super::guest::Allocator) would know as such an array.
    pub(crate) fn loan(&self, bytes: usize, dtype: &str, shape: &[usize]) -> Result<Loan<u8>> {
        if let Some(lent) = self.lent::<u8>(byte_len::<u8>(bytes)?, dtype, shape) {
            return lent.map(Loan::from);
        }
        let (size, Block { resource, address, queue }) = self.block(bytes)?;
        let lender = Some((self.device().shared.pool.clone(), size, queue));
        Ok(Loan { buffer: Buffer::from_parts(resource, address, bytes), lender })
    }

    /// Runs an op that leaves one value on the device, and waits for that value.
    pub(crate) fn fetch<T: Pod>(&self, op: impl FnOnce(ViewMut<'_, T>) -> Result<()>) -> Result<T> {
        let (mut slot, mut value) = (self.scratch(1)?, [T::zeroed()]);
        op(slot.view_mut())?;
        self.download_into(slot.view(), &mut value)?;
        Ok(value[0])
    }

    fn block(&self, bytes: usize) -> Result<(usize, Block)> {
        let (least, queue) = (bytes.max(LEAST_BYTES), self.shared.queue.clone());
        let (size, resource, address) = match self.device().shared.pool.take(self, least) {
            Some((size, block)) => (size, block.resource, block.address),
            None => {
                let rounded = least.next_multiple_of(least.next_power_of_two() / 2 / SIZES_IN_A_DOUBLING);
                let Buffer::<u8> { resource, address, len, .. } = self.alloc(rounded).or_else(|_| self.alloc(least))?;
                (len, resource, address)
            }
        };
        resource.renew(bytes);
        Ok((size, Block { resource, address, queue }))
    }
}

impl Device {
    /// Gives the driver back the memory that dropped arrays and finished ops have left for reuse. It waits for their work.
    ///
    /// This happens by itself before an allocation of ours fails. Call it to make room for another library's.
    pub fn release_idle_memory(&self) {
        let idle = std::mem::take(&mut *lock(&self.shared.pool.0));
        drop(idle);
    }

    /// Makes driver calls that take memory, and again with the idle memory given back if there was too little.
    pub(super) fn making_room<T>(&self, calls: impl Fn() -> cust::error::CudaResult<T>) -> Result<T> {
        match self.context().call(&calls) {
            Err(Error::Driver(error)) if error.code == OUT_OF_MEMORY => {
                self.release_idle_memory();
                self.context().call(calls)
            }
            outcome => outcome,
        }
    }
}
