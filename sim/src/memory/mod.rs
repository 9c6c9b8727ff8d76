//! Global memory.
//!
//! Each allocation sits in the middle of its own huge slot of the address space. So an address names its allocation
//! by a shift, and a stray index lands in no other allocation.

mod heap;
mod storage;

use std::collections::VecDeque;
use std::ops::Range;

pub(crate) use heap::Heap;
pub(crate) use storage::{Bytes, LazyCells, Storage, WRITTEN};

use crate::checks::Planes;

const SLOT_BITS: u32 = 38;
const HALF_SLOT: u64 = 1 << (SLOT_BITS - 1);
/// Slots start at 2^48, above every host pointer and the windows onto the other state spaces.
const FIRST_SLOT: u64 = 1 << (48 - SLOT_BITS);
/// A freed slot rests until this many more are free, so that a dangling pointer faults.
const QUARANTINE: usize = 4096;

/// Why the host could not allocate or reach device memory.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// The host has no room.
    #[error("cannot allocate {bytes} bytes of simulated device memory: the host has no room")]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// Some of the range lies outside every allocation.
    #[error("out-of-bounds: the {bytes} bytes at {address:#x} are not inside one device allocation")]
    OutOfBounds {
        /// The start of the range.
        address: u64,
        /// Its length.
        bytes: usize,
    },
    /// The address is not the start of a live allocation.
    #[error("cannot free {address:#x}: no live device allocation starts there")]
    NotAllocated {
        /// The address given.
        address: u64,
    },
}

#[derive(Debug)]
pub(crate) struct Allocation {
    pub base: u64,
    pub storage: Storage,
    pub planes: Box<Planes>,
    /// The variable's name, if a module owns the allocation.
    pub name: Option<String>,
    /// Constant memory, which only the host may write.
    pub read_only: bool,
}

/// A device's global memory, with exact bounds and a record of which bytes have been written.
#[derive(Debug, Default)]
pub struct Memory {
    slots: Vec<Option<Allocation>>,
    freed: VecDeque<usize>,
    allocated_bytes: usize,
}

impl Memory {
    /// Allocates uninitialized memory. The address is never null, and is aligned for any use.
    pub fn allocate(&mut self, bytes: usize) -> Result<u64, MemoryError> {
        self.insert(bytes, None, false)
    }

    pub(crate) fn insert(&mut self, bytes: usize, name: Option<String>, read_only: bool) -> Result<u64, MemoryError> {
        let storage = (bytes as u64 <= HALF_SLOT).then(|| Storage::unwritten(bytes)).flatten();
        let storage = storage.ok_or(MemoryError::OutOfMemory { bytes })?;
        let rested = if self.freed.len() > QUARANTINE { self.freed.pop_front() } else { None };
        let slot = rested.unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        let base = ((FIRST_SLOT + slot as u64) << SLOT_BITS) + HALF_SLOT;
        self.slots[slot] = Some(Allocation { base, storage, planes: Box::default(), name, read_only });
        self.allocated_bytes += bytes;
        Ok(base)
    }

    /// Frees the allocation that starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        let freed = self.slots.get_mut(slot_of(address)).and_then(|slot| slot.take_if(|found| found.base == address));
        self.allocated_bytes -= freed.ok_or(MemoryError::NotAllocated { address })?.storage.data.len();
        self.freed.push_back(slot_of(address));
        Ok(())
    }

    /// The bytes in all live allocations.
    pub fn allocated_bytes(&self) -> usize {
        self.allocated_bytes
    }

    /// The start and size of the allocation that holds `address`.
    pub fn allocation_at(&self, address: u64) -> Option<(u64, usize)> {
        let (allocation, _) = self.locate(address, 1).ok()?;
        Some((allocation.base, allocation.storage.data.len()))
    }

    /// Copies device memory to the host. Bytes that were never written read as zero.
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), MemoryError> {
        if !into.is_empty() {
            let (allocation, range) = self.locate(address, into.len())?;
            into.copy_from_slice(&allocation.storage.data.as_slice()[range]);
        }
        Ok(())
    }

    /// Copies host memory to the device.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        self.overwrite(address, bytes.len()).map(|target| target.copy_from_slice(bytes))
    }

    /// Writes `count` copies of `pattern`, one after another.
    pub fn fill(&mut self, address: u64, pattern: &[u8], count: usize) -> Result<(), MemoryError> {
        let target = self.overwrite(address, pattern.len().saturating_mul(count))?;
        match pattern {
            [] => {}
            [byte, rest @ ..] if rest.iter().all(|other| other == byte) => target.fill(*byte),
            _ => target.chunks_exact_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(pattern)),
        }
        Ok(())
    }

    /// Copies within the device. The ranges may overlap, and uninitialized bytes stay so in the copy.
    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), MemoryError> {
        if bytes == 0 {
            return Ok(());
        }
        let (source, range) = self.locate(from, bytes)?;
        let data = source.storage.data.as_slice()[range.clone()].to_vec();
        let shadow = source.storage.shadow.as_ref().map(|shadow| &shadow.as_slice()[range]);
        let gaps = shadow.filter(|shadow| shadow.contains(&0)).map(<[u8]>::to_vec);
        self.write(to, &data)?;
        let Some(gaps) = gaps else { return Ok(()) };

        let (storage, range) = self.locate_mut(to, bytes)?;
        if storage.shadow.is_none() {
            let mut shadow = Bytes::zeroed(storage.data.len()).ok_or(MemoryError::OutOfMemory { bytes })?;
            shadow.as_mut_slice().fill(WRITTEN);
            storage.shadow = Some(shadow);
        }
        if let Some(shadow) = &mut storage.shadow {
            shadow.as_mut_slice()[range].copy_from_slice(&gaps);
        }
        Ok(())
    }

    /// Whether every byte of the range has been written, by the host or by a kernel.
    pub fn is_initialized(&self, address: u64, bytes: usize) -> Result<bool, MemoryError> {
        let (allocation, range) = self.locate(address, bytes)?;
        Ok(allocation.storage.shadow.as_ref().is_none_or(|shadow| !shadow.as_slice()[range].contains(&0)))
    }

    /// The allocation that `address` is in or near.
    pub(crate) fn nearest(&self, address: u64) -> Option<&Allocation> {
        self.slots.get(slot_of(address))?.as_ref()
    }

    pub(crate) fn forget_accesses(&mut self) {
        self.slots.iter_mut().flatten().for_each(|allocation| *allocation.planes = Planes::default());
    }

    pub(crate) fn was_freed(&self, address: u64) -> bool {
        matches!(self.slots.get(slot_of(address)), Some(None))
    }

    pub(crate) fn locate(&self, address: u64, bytes: usize) -> Result<(&Allocation, Range<usize>), MemoryError> {
        let inside = self.nearest(address).and_then(|allocation| {
            let start = address.checked_sub(allocation.base)? as usize;
            let end = start.checked_add(bytes).filter(|&end| end <= allocation.storage.data.len())?;
            Some((allocation, start..end))
        });
        inside.ok_or(MemoryError::OutOfBounds { address, bytes })
    }

    fn locate_mut(&mut self, address: u64, bytes: usize) -> Result<(&mut Storage, Range<usize>), MemoryError> {
        let (_, range) = self.locate(address, bytes)?;
        let allocation = self.slots[slot_of(address)].as_mut().ok_or(MemoryError::OutOfBounds { address, bytes })?;
        Ok((&mut allocation.storage, range))
    }

    /// Marks a range as written, and returns it for the caller to fill.
    pub(crate) fn overwrite(&mut self, address: u64, bytes: usize) -> Result<&mut [u8], MemoryError> {
        if bytes == 0 {
            return Ok(&mut []);
        }
        let (storage, range) = self.locate_mut(address, bytes)?;
        storage.mark_written(range.clone());
        Ok(&mut storage.data.as_mut_slice()[range])
    }
}

fn slot_of(address: u64) -> usize {
    (address >> SLOT_BITS).wrapping_sub(FIRST_SLOT) as usize
}
