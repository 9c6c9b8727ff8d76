//! Finds races in global memory.
//!
//! Each element remembers its last weak write, its last strong one and two of its reads. An element is as wide as the
//! access, so an allocation has planes of stamps for each width, and an access looks only at those that the launch has
//! used. Host threads share the planes with no lock. A stamp that is lost that way can only hide a race.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::stamp::Stamp;
use crate::FaultKind;
use crate::exec::{ALL_LANES, Access, Context, Effect, Row, Span, Step, Strength, each_lane, first_lane};
use crate::memory::{Allocation, LazyCells};
use crate::ptx::Space;

/// The elements at the start of an allocation that are checked. It bounds a plane at 32 MiB.
const MAX_ELEMENTS: usize = 1 << 22;
/// From 1 byte to 16.
const WIDTHS: usize = 5;
/// Each kind has a plane for each width.
const WRITES: usize = 0;
const STRONG_WRITES: usize = WIDTHS;
const READS: usize = 2 * WIDTHS;
const OTHER_READS: usize = 3 * WIDTHS;
const ANY_WRITES: u32 = (1 << READS) - 1;

/// The stamps of one allocation.
#[derive(Debug, Default)]
pub struct Planes {
    cells: [LazyCells; 4 * WIDTHS],
    /// The number of a launch, above a bit for each plane that it has stamped.
    used: AtomicU64,
}

impl Planes {
    fn used_in(&self, launch: u32) -> u32 {
        let used = self.used.load(Relaxed);
        if used >> 32 == launch.into() { used as u32 } else { 0 }
    }
}

/// One instruction's access to one allocation.
pub struct Watch<'a> {
    allocation: &'a Allocation,
    launch: u32,
    offsets: Row<u32>,
    lanes: u32,
    access: Access,
    stamp: Stamp,
}

impl<'a> Watch<'a> {
    fn plane(&self, index: usize) -> &'a [AtomicU64] {
        let elements = self.allocation.storage.data.len().div_ceil(1 << (index % WIDTHS));
        self.allocation.planes.cells[index].get(elements.min(MAX_ELEMENTS))
    }

    fn plane_to_stamp(&self, kind: usize) -> &'a [AtomicU64] {
        let (planes, index) = (&self.allocation.planes, kind + self.access.bytes.ilog2() as usize);
        if planes.used_in(self.launch) >> index & 1 == 0 {
            planes.used.fetch_max(u64::from(self.launch) << 32, Relaxed);
            planes.used.fetch_or(1 << index, Relaxed);
        }
        let plane = self.plane(index);
        // A fresh page that is read before it is written costs the host two faults, and this changes nothing.
        if let Some(cell) = plane.get(self.offsets[first_lane(self.lanes)] as usize >> (index % WIDTHS)) {
            _ = cell.compare_exchange(0, 0, Relaxed, Relaxed);
        }
        plane
    }

    /// Visits each lane with its cell, in a plane whose elements have `1 << shift` bytes.
    #[inline(always)]
    fn each_cell(&self, plane: &[AtomicU64], shift: usize, mut visit: impl FnMut(usize, &AtomicU64)) {
        let visit = |lane: usize| {
            plane.get(self.offsets[lane] as usize >> shift).into_iter().for_each(|cell| visit(lane, cell))
        };
        if self.lanes == ALL_LANES { (0..32).for_each(visit) } else { each_lane(self.lanes).for_each(visit) }
    }

    /// Whether any of these bytes of the allocation is not what a lane stores there.
    fn differs(&self, words: &[Row<u32>], lane: usize, bytes: Range<u32>) -> bool {
        let stored = |byte: u32| words[byte as usize / 4][lane] >> (byte % 4 * 8) & 0xff;
        let data = &self.allocation.storage.data;
        bytes.into_iter().any(|at| data.peek(at as usize, 1) != stored(at - self.offsets[lane]))
    }

    /// Compares the access with the earlier ones. A write must not have happened yet. `words` are what it will store,
    /// if that is known.
    pub fn check(&self, cx: &Context, words: &[Row<u32>]) -> Step {
        let mut rivals = if self.access.effect == Effect::Load { ANY_WRITES } else { u32::MAX };
        if self.stamp.is_strong() {
            rivals &= !((1 << READS) - (1 << STRONG_WRITES));
        }
        for index in each_lane(self.allocation.planes.used_in(self.launch) & rivals) {
            let (plane, shift) = (self.plane(index), index % WIDTHS);
            for part in 0..(self.access.bytes as usize >> shift).max(1) {
                for lane in each_lane(self.suspects(plane.get(part..).unwrap_or_default(), shift)) {
                    self.judge(cx, words, lane, index, (self.offsets[lane] as usize >> shift) + part)?;
                }
            }
        }
        Ok(())
    }

    /// The lanes that find a stamp of this launch, other than their own of this phase.
    fn suspects(&self, plane: &[AtomicU64], shift: usize) -> u32 {
        let mut suspects = 0;
        self.each_cell(plane, shift, |lane, cell| {
            let earlier = Stamp::from_bits(cell.load(Relaxed));
            if earlier.time > self.launch && !earlier.is_same_thread_and_time(self.stamp.in_lane(lane)) {
                suspects |= 1 << lane;
            }
        });
        suspects
    }

    /// Reports the access in a cell, unless it is ordered before a lane's or the order cannot matter.
    fn judge(&self, cx: &Context, words: &[Row<u32>], lane: usize, plane: usize, cell: usize) -> Step {
        let earlier = Stamp::from_bits(self.plane(plane)[cell].load(Acquire));
        if (earlier.is_strong() && self.stamp.is_strong()) || cx.is_after(earlier, cx.thread(lane)) {
            return Ok(());
        }
        let (width, bytes) = (1 << (plane % WIDTHS), self.access.bytes);
        // An atomic on a byte has to update the word round it.
        if (earlier.is_strong() && width == 4 && bytes < 4) || (self.stamp.is_strong() && bytes == 4 && width < 4) {
            return Ok(());
        }
        let start = self.offsets[lane].max(cell as u32 * width);
        let stores_the_same = || words.is_empty() || !self.differs(words, lane, start..start + width.min(bytes));
        if plane < READS && self.access.effect == Effect::Store && stores_the_same() {
            return Ok(());
        }
        self.report(cx, lane, earlier, if plane < READS { Effect::Store } else { Effect::Load })
    }

    #[cold]
    fn report(&self, cx: &Context, lane: usize, earlier: Stamp, effect: Effect) -> Step {
        let block @ [x, y, z] = cx.grid.device.timeline.block_of(earlier);
        let (whose, remedy) = if block == cx.blocks[cx.rank].index {
            (String::new(), "no barrier between them")
        } else {
            (format!(" of block ({x}, {y}, {z})"), "no fence and flag between them, and are not both atomic")
        };
        let detail = format!(
            "this {} of global memory and a {} by {}{whose} at {} have {remedy}",
            self.access.effect.name(),
            effect.name(),
            cx.grid.describe_thread(earlier.thread()),
            cx.grid.code.locate(earlier.site()),
        );
        let address = self.allocation.base + u64::from(self.offsets[lane]);
        Err(cx.trouble(FaultKind::Race, lane, Some(address), detail).into())
    }

    /// Stamps a write, and compares its lanes with each other. It must have happened, so that a host thread that sees
    /// the stamp sees the value too.
    pub fn note_write(&self, cx: &Context, words: &[Row<u32>]) -> Step {
        let kind = if self.stamp.is_strong() { STRONG_WRITES } else { WRITES };
        let (plane, bytes) = (self.plane_to_stamp(kind), self.access.bytes);
        let mut clash = None;
        self.each_cell(plane, bytes.ilog2() as usize, |lane, cell| {
            let earlier = Stamp::from_bits(cell.load(Relaxed));
            cell.store(self.stamp.in_lane(lane).to_bits(), Release);
            if earlier.time == self.stamp.time && kind == WRITES && !words.is_empty() {
                let (other, at) = (earlier.thread() % 32, self.offsets[lane]);
                let is_rival = other < lane && self.lanes >> other & 1 == 1 && self.offsets[other] == at;
                if is_rival && self.differs(words, other, at..at + bytes) {
                    clash = Some((lane, other));
                }
            }
        });
        clash.map_or(Ok(()), |(lane, other)| self.report(cx, lane, self.stamp.in_lane(other), Effect::Store))
    }

    /// Checks and stamps a read. The first plane keeps an earlier block's, or else the first since the barrier.
    pub fn read(&self, cx: &Context) -> Step {
        let (phases, shift) = (&cx.blocks[cx.rank].phases, self.access.bytes.ilog2() as usize);
        // Most reads are of an input that earlier blocks have read too. Their stamps serve until it is written.
        let is_taken = |lane: usize| {
            let cell = self.plane(READS + shift).get(self.offsets[lane] as usize >> shift);
            cell.is_none_or(|cell| (self.launch..phases.first).contains(&Stamp::from_bits(cell.load(Relaxed)).time))
        };
        if self.allocation.planes.used_in(self.launch) & ANY_WRITES != 0 {
            self.check(cx, &[])?;
        } else if is_taken(first_lane(self.lanes)) && is_taken(self.lanes.ilog2() as usize) {
            return Ok(());
        }
        let mut crowded = 0;
        self.each_cell(self.plane_to_stamp(READS), shift, |lane, cell| {
            let (kept, read) = (Stamp::from_bits(cell.load(Relaxed)), self.stamp.in_lane(lane));
            let is_outdated = kept.time < self.launch
                || (kept.time >= phases.first && (kept.time < phases.since_barrier || kept.thread() == read.thread()));
            if is_outdated { cell.store(read.to_bits(), Release) } else { crowded |= 1 << lane }
        });
        if crowded != 0 {
            let stamp = |lane, cell: &AtomicU64| cell.store(self.stamp.in_lane(lane).to_bits(), Release);
            Self { lanes: crowded, ..*self }.each_cell(self.plane_to_stamp(OTHER_READS), shift, stamp);
        }
        Ok(())
    }
}

impl<'a> Context<'a> {
    /// Starts to check a span, if it is one that can race in global memory.
    #[inline(always)]
    pub fn watch(&mut self, span: &Span, addresses: &Row<u64>, access: Access) -> Option<Watch<'a>> {
        let offsets = || addresses.map(|address| address.wrapping_sub(span.bounds.0).min(u32::MAX.into()) as u32);
        self.watch_at(span, offsets, span.lanes, access)
    }

    /// The same, given the lanes' offsets in the span's region.
    #[inline(always)]
    pub fn watch_at(
        &mut self,
        span: &Span,
        offsets: impl FnOnce() -> Row<u32>,
        lanes: u32,
        access: Access,
    ) -> Option<Watch<'a>> {
        if span.space != Space::Global || access.strength == Strength::ReadOnly || !self.checking() {
            return None;
        }
        let device = self.grid.device;
        let allocation = device.memory.nearest(span.bounds.0)?;
        let stamp = Stamp::new(self.phase()?, self.site, self.warp.index, access.strength);
        Some(Watch { allocation, launch: device.timeline.start, offsets: offsets(), lanes, access, stamp })
    }
}
