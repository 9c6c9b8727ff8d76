//! The heap behind a kernel's `malloc` and `free`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Bytes;
use crate::exec::window;

/// CUDA's default for `cudaLimitMallocHeapSize`.
const CAPACITY: u64 = 8 << 20;
/// The alignment of a block, and the least gap after it.
const GRAIN: u64 = 16;

#[derive(Debug, Default)]
struct Arena {
    data: Bytes,
    shadow: Bytes,
    /// The length of each live block, by its offset.
    blocks: BTreeMap<u64, u64>,
    /// Where the search for room starts. It moves on, so that freed blocks rest and a dangling pointer faults.
    cursor: u64,
}

impl Arena {
    fn find_room(&self, from: u64, bytes: u64) -> Option<u64> {
        let after = |(start, len): (&u64, &u64)| (start + len).next_multiple_of(GRAIN) + GRAIN;
        let mut start = self.blocks.range(..from).next_back().map_or(from, |block| after(block).max(from));
        for block in self.blocks.range(from..) {
            if start + bytes + GRAIN <= *block.0 {
                break;
            }
            start = after(block);
        }
        (start + bytes <= CAPACITY).then_some(start)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Heap(Mutex<Arena>);

impl Heap {
    fn arena(&self) -> MutexGuard<'_, Arena> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn allocate(&self, bytes: u64) -> Option<u64> {
        let mut arena = (bytes <= CAPACITY).then(|| self.arena())?;
        arena.data.reserve(CAPACITY as usize);
        arena.shadow.reserve(CAPACITY as usize);
        let start = arena.find_room(arena.cursor, bytes).or_else(|| arena.find_room(0, bytes))?;
        arena.blocks.insert(start, bytes);
        arena.cursor = start + GRAIN;
        // SAFETY: the block is inside the arena, and no thread has been given it yet.
        unsafe { arena.shadow.as_ptr().add(start as usize).write_bytes(0, bytes as usize) };
        Some(window::HEAP + start)
    }

    /// Returns whether a live block started there.
    pub fn free(&self, address: u64) -> bool {
        self.arena().blocks.remove(&address.wrapping_sub(window::HEAP)).is_some()
    }

    /// The block that starts at or before an address, with its data and its shadow. Both outlive the block.
    pub fn near(&self, address: u64) -> Option<(Range<u64>, *mut u8, *mut u8)> {
        let arena = self.arena();
        let (&start, &len) = arena.blocks.range(..=address - window::HEAP).next_back()?;
        let [data, shadow] = [&arena.data, &arena.shadow].map(|bytes| bytes.as_ptr().wrapping_add(start as usize));
        Some((window::HEAP + start..window::HEAP + start + len, data, shadow))
    }
}
