//! A warp's local memory.

use std::ops::Range;

use super::each_lane;
use crate::memory::{Bytes, WRITTEN};

/// The most local memory that the hardware gives a thread.
pub const MAX_STACK_BYTES: u32 = 512 * 1024;

/// One stack for each lane, `stride` bytes apart, growing upwards.
#[derive(Default)]
pub struct Stack {
    pub data: Bytes,
    pub shadow: Bytes,
    pub stride: usize,
}

impl Stack {
    /// Makes every lane's stack at least this long.
    pub fn reserve(&mut self, bytes: u32) {
        if bytes as usize <= self.stride {
            return;
        }
        // The extra cache line keeps the lanes from all landing in one set of the host's cache.
        let stride = (bytes as usize).next_power_of_two().max(64) + 64;
        for old in [&mut self.data, &mut self.shadow] {
            let mut new = Bytes::default();
            new.reserve(32 * stride);
            for (to, from) in new.as_mut_slice().chunks_mut(stride).zip(old.as_slice().chunks(self.stride.max(1))) {
                to[..from.len()].copy_from_slice(from);
            }
            *old = new;
        }
        self.stride = stride;
    }

    fn span(&self, lane: usize, Range { start, end }: &Range<u32>) -> Range<usize> {
        lane * self.stride + *start as usize..lane * self.stride + *end as usize
    }

    pub fn bytes(&self, lane: usize, range: &Range<u32>) -> &[u8] {
        &self.data.as_slice()[self.span(lane, range)]
    }

    pub fn store(&mut self, lane: usize, offset: u32, bytes: &[u8]) {
        let span = self.span(lane, &(offset..offset + bytes.len() as u32));
        self.data.as_mut_slice()[span.clone()].copy_from_slice(bytes);
        self.shadow.as_mut_slice()[span].fill(WRITTEN);
    }

    pub fn copy(&mut self, lane: usize, from: &Range<u32>, to: u32) {
        let (from, to) = (self.span(lane, from), self.span(lane, &(to..to + from.len() as u32)));
        self.data.as_mut_slice().copy_within(from, to.start);
        self.shadow.as_mut_slice()[to].fill(WRITTEN);
    }

    /// Marks a range as never written.
    pub fn forget(&mut self, lanes: u32, range: &Range<u32>) {
        if !range.is_empty() {
            for lane in each_lane(lanes) {
                let span = self.span(lane, range);
                self.shadow.as_mut_slice()[span].fill(0);
            }
        }
    }
}
