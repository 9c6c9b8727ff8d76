//! Runs of bytes, for the instructions that copy more than one value at a time.

use super::{Access, Context, Effect, Row, Span, Step};
use crate::FaultKind;
use crate::memory::WRITTEN;

/// Bytes that are all inside one region.
pub struct ByteRange {
    /// The rank of the block whose shared memory this is.
    pub owner: usize,
    data: *mut u8,
    shadow: Option<*mut u8>,
    len: usize,
}

impl Span {
    /// Panics unless the bytes are inside the span's region.
    pub fn range(&self, lane: usize, address: u64, len: u64) -> ByteRange {
        assert!(self.holds(address) && self.holds(address + len.max(1) - 1));
        let shadow = self.shadow().map(|shadow| shadow.pointer(lane, address));
        ByteRange { owner: self.owner, data: self.pointer(lane, address), shadow, len: len as usize }
    }
}

impl ByteRange {
    /// Copies out its first bytes.
    pub fn read(&self, into: &mut [u8]) {
        assert!(into.len() <= self.len);
        // SAFETY: the bytes are in bounds, and device memory is never lent out as a slice during a launch.
        unsafe { self.data.copy_to_nonoverlapping(into.as_mut_ptr(), into.len()) }
    }

    /// Writes bytes from `offset` on, and sets their shadow to `state`.
    pub fn write(&self, offset: usize, bytes: &[u8], state: u8) {
        assert!(offset + bytes.len() <= self.len);
        // SAFETY: as in `read`, and a shadow is as long as its data.
        unsafe {
            self.shadow.into_iter().for_each(|shadow| shadow.add(offset).write_bytes(state, bytes.len()));
            self.data.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
    }

    /// A bit for each of its first 16 bytes that has never been written.
    pub fn unwritten(&self) -> u16 {
        // SAFETY: a shadow is as long as its data.
        let is_unwritten =
            |byte: &usize| self.shadow.is_some_and(|shadow| unsafe { shadow.add(*byte).read_volatile() } != WRITTEN);
        (0..self.len.min(16)).filter(is_unwritten).map(|byte| 1 << byte).sum()
    }

    pub fn starts_written(&self) -> bool {
        // SAFETY: a range has at least one byte in its region.
        self.shadow.is_none_or(|shadow| unsafe { shadow.read_volatile() } == WRITTEN)
    }
}

impl Context<'_> {
    /// Has `transfer` move the bytes of each span of an access, and then tells the checks about it.
    pub fn each_span(
        &mut self,
        addresses: &Row<u64>,
        mut lanes: u32,
        access: Access,
        mut transfer: impl FnMut(&Self, &Span) -> Step,
    ) -> Step {
        while lanes != 0 {
            let span = self.next_span(addresses, lanes, access)?;
            lanes &= !span.lanes;
            let watch = (access.effect != Effect::Load).then(|| self.watch(&span, addresses, access)).flatten();
            watch.iter().try_for_each(|watch| watch.check(self, &[]))?;
            transfer(self, &span)?;
            watch.iter().try_for_each(|watch| watch.note_write(self, &[]))?;
            self.end_span(&span, addresses, access, 0)?;
        }
        Ok(())
    }

    /// Checks `len` bytes for one lane. The address must be a multiple of `access.bytes`, but the length need not be.
    pub fn range(&self, lane: usize, address: u64, len: u64, access: Access) -> Step<ByteRange> {
        let (byte, last) = (Access { bytes: 1, ..access }, address.saturating_add(len.max(1) - 1));
        if !address.is_multiple_of(access.bytes.into()) {
            return Err(self.refusal(lane, address, access).into());
        }
        let span = self.next_span(&[address; 32], 1 << lane, byte)?;
        if span.holds(last) {
            return Ok(span.range(lane, address, len));
        }
        let (what, space) = (access.effect.name(), span.space.name());
        let detail =
            format!("{len}-byte {what} of {space} memory that runs past the end of its allocation or variable");
        Err(self.trouble(FaultKind::OutOfBounds, lane, Some(address), detail).into())
    }
}
