//! Working memory that a stream's ops reuse, so that an op allocates nothing after its first call.

use super::buffer::byte_len;
use super::{Buffer, Stream, lock};
use crate::Result;
use bytemuck::Pod;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, OnceLock};

/// The least that is allocated, so that small ops of any size share a buffer.
const LEAST_BYTES: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct Pool {
    /// Smallest first.
    idle: Mutex<Vec<Buffer<u8>>>,
    counter: OnceLock<Buffer<u32>>,
    /// Idle textures of any type, oldest first.
    #[cfg(feature = "texture")]
    pub(super) textures: Mutex<Vec<Box<dyn std::any::Any + Send>>>,
}

impl Pool {
    /// A pool whose counter `origin` zeroes now, so that the graph need not at every replay.
    pub(super) fn for_capture(origin: &Stream) -> Result<Self> {
        Ok(Self { counter: origin.zeros(1)?.into(), ..Self::default() })
    }
}

/// A buffer on loan from a stream. Dropping it does not wait: whoever borrows it next queues behind its work.
pub(crate) struct Scratch<'a, T> {
    typed: Buffer<T>,
    bytes: usize,
    pool: &'a Pool,
}

impl<T> Deref for Scratch<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.typed
    }
}

impl<T> DerefMut for Scratch<'_, T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.typed
    }
}

impl<T> Drop for Scratch<'_, T> {
    fn drop(&mut self) {
        let mut idle = lock(&self.pool.idle);
        let place = idle.partition_point(|buffer| buffer.len < self.bytes);
        idle.insert(place, Buffer::from_parts(self.typed.resource.clone(), self.typed.address, self.bytes));
    }
}

impl Stream {
    /// Borrows `len` elements with unspecified contents.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Scratch<'_, T>> {
        let (pool, bytes) = (&self.shared.scratch, byte_len::<T>(len)?);
        let mut idle = lock(&pool.idle);
        let buffer = match idle.iter().position(|buffer| buffer.len >= bytes) {
            Some(fitting) => idle.remove(fitting),
            None => {
                // The new buffer takes an outgrown one's place, so the pool never has more than one op uses at once.
                idle.pop();
                self.alloc(bytes.max(LEAST_BYTES))?
            }
        };
        Ok(Scratch { bytes: buffer.len, typed: Buffer::from_parts(buffer.resource, buffer.address, len), pool })
    }

    /// A counter for `take_ticket`. Every kernel finds it 0 and must leave it 0.
    pub(crate) fn ticket_counter(&self) -> Result<super::ViewMut<'_, u32>> {
        let counter = &self.shared.scratch.counter;
        if counter.get().is_none() {
            // If another thread wins the race, its counter serves as well.
            let _ = counter.set(self.zeros(1)?);
        }
        // Only this stream ever sees it, and the stream runs one kernel at a time, so sharing it is exclusive use.
        Ok(super::ViewMut(counter.get().expect("set above").view()))
    }
}
