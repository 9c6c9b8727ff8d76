//! Page-locked host memory. Here it is ordinary memory that queued copies may touch after their call returns.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::ffi::c_void;

use super::handle::{invalid, require};
use crate::code::Code;
use crate::failure::Outcome;

const PAGE: usize = 4096;

/// The live allocations, by address.
#[derive(Default)]
pub(super) struct Pinned(BTreeMap<usize, Layout>);

impl Pinned {
    pub(super) fn allocate(&mut self, bytes: usize) -> Outcome<*mut c_void> {
        if bytes == 0 {
            return Ok(std::ptr::null_mut());
        }
        let layout = Layout::from_size_align(bytes, PAGE).map_err(|_| Code::OUT_OF_MEMORY)?;
        // SAFETY: the size is not zero.
        let pointer = unsafe { alloc_zeroed(layout) };
        if pointer.is_null() {
            return Err(Code::OUT_OF_MEMORY.into());
        }
        self.0.insert(pointer.expose_provenance(), layout);
        Ok(pointer.cast())
    }

    pub(super) fn free(&mut self, address: usize) -> Outcome {
        let unknown = || invalid(format!("{address:#x} is not the start of pinned memory of this device"));
        let layout = self.0.remove(&address).ok_or_else(unknown)?;
        // SAFETY: `allocate` gave this address for this layout, and it has not been freed since.
        unsafe { dealloc(std::ptr::with_exposed_provenance_mut(address), layout) };
        Ok(())
    }

    pub(super) fn check(&self, address: usize, bytes: usize) -> Outcome {
        let nearest = self.0.range(..=address).next_back();
        let room = nearest.map_or(0, |(start, layout)| layout.size().saturating_sub(address - start));
        require!(bytes <= room, "out-of-bounds: {bytes} bytes at {address:#x} are not within one pinned allocation");
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.values().map(Layout::size).sum()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        while let Some(&address) = self.0.keys().next() {
            let _ = self.free(address);
        }
    }
}
