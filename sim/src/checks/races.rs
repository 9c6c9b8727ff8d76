//! Finds races in shared memory.
//!
//! Each word remembers its last write and two of its reads. Most reads, though, are of memory that nobody has
//! written since the last barrier. Those only go into a log, which is usually dropped at the next barrier unread.

use std::ops::{Range, RangeInclusive};

use super::ordering::{Clock, Ordering};
use super::stamp::Stamp;
use crate::FaultKind;
use crate::exec::{Access, Context, Effect, Row, Step, each_lane, window};

const MAX_LOGGED_READS: usize = 4096;
/// The bytes that one bit of a [`Coverage`] stands for.
const LINE_BYTES: u32 = 128;

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// The latest read, and an earlier one by another thread: of another warp, if there was one.
    reads: [Stamp; 2],
}

impl Cell {
    fn note_read(&mut self, read: Stamp, floor: u32) {
        let [latest, other] = self.reads;
        let other_is_better = latest.warp() == read.warp() && other.warp() != read.warp() && other.time > floor;
        self.reads = [read, if latest.thread() == read.thread() || other_is_better { other } else { latest }];
    }
}

/// A coarse set of addresses, which may hold more than was put in.
#[derive(Default)]
struct Coverage(Vec<u64>);

impl Coverage {
    #[inline(always)]
    fn words(lines: &RangeInclusive<u32>) -> impl Iterator<Item = (usize, u64)> {
        let (first, last) = (*lines.start(), *lines.end());
        (first / 64..last / 64 + 1).map(move |word| {
            let (low, high) = (first.saturating_sub(word * 64), (last - word * 64).min(63));
            (word as usize, (u64::MAX << low) & (u64::MAX >> (63 - high)))
        })
    }

    #[inline(always)]
    fn insert(&mut self, lines: &RangeInclusive<u32>) {
        Self::words(lines).for_each(|(word, bits)| self.0[word] |= bits);
    }

    #[inline(always)]
    fn overlaps(&self, lines: &RangeInclusive<u32>) -> bool {
        Self::words(lines).any(|(word, bits)| self.0[word] & bits != 0)
    }
}

/// One instruction's access to shared memory.
#[derive(Clone, Copy)]
struct Request {
    offsets: Row<u32>,
    lanes: u32,
    bytes: u32,
    stamp: Stamp,
}

/// A lane, the earlier access that it races with, and whether that was a write.
struct Conflict(usize, Stamp, Effect);

#[derive(Default)]
pub struct Races {
    pub(super) ordering: Ordering,
    cells: Vec<Cell>,
    /// A cell covers `1 << cell_shift` bytes: a word, until the block accesses something smaller.
    cell_shift: u32,
    shared_bytes: usize,
    log: Vec<Request>,
    logged: Coverage,
    written: Coverage,
    /// The warps that have waited in a loop since the last barrier.
    waiters: u32,
}

impl Races {
    pub fn start_block(&mut self, shared_bytes: usize, warps: usize) {
        if self.ordering.now == 0 || self.ordering.now > u32::MAX / 2 {
            *self = Self::default();
            self.ordering.now = 1;
        }
        self.ordering.reserve(warps);
        (self.shared_bytes, self.cell_shift) = (shared_bytes, 2);
        self.reserve_cells();
        for coverage in [&mut self.logged, &mut self.written] {
            coverage.0.resize(shared_bytes.div_ceil(64 * LINE_BYTES as usize), 0);
        }
        self.synchronize_block();
    }

    fn reserve_cells(&mut self) {
        self.cells.resize(self.cells.len().max(self.shared_bytes.div_ceil(1 << self.cell_shift)), Cell::default());
    }

    /// Orders everything so far before everything to come.
    pub fn synchronize_block(&mut self) {
        self.ordering.synchronize_block();
        self.log.clear();
        self.logged.0.fill(0);
        self.written.0.fill(0);
        self.waiters = 0;
    }

    /// Adds what a warp has done, and all that it is ordered after, to a barrier's clock.
    pub fn release(&mut self, warp: usize, into: &mut Clock) {
        self.ordering.release(warp, into);
    }

    /// Orders a warp after all that a barrier's clock holds.
    pub fn acquire(&mut self, warp: usize, from: &Clock) {
        self.ordering.acquire(warp, from);
    }

    #[cold]
    fn split_cells(&mut self, cell_shift: u32) {
        let finer_by = std::mem::replace(&mut self.cell_shift, cell_shift) - cell_shift;
        self.reserve_cells();
        (0..self.shared_bytes >> cell_shift).rev().for_each(|index| self.cells[index] = self.cells[index >> finer_by]);
    }

    /// Calls `visit` on each cell of each lane, until it finds an earlier access that conflicts.
    #[inline(always)]
    fn visit(
        &mut self,
        request: &Request,
        mut visit: impl FnMut(&Ordering, &mut Cell, Stamp) -> Option<(Stamp, Effect)>,
    ) -> Result<(), Conflict> {
        if request.bytes < 1 << self.cell_shift {
            self.split_cells(request.bytes.ilog2());
        }
        let count = (request.bytes >> self.cell_shift) as usize;
        for lane in each_lane(request.lanes) {
            for cell in &mut self.cells[(request.offsets[lane] >> self.cell_shift) as usize..][..count] {
                if let Some((earlier, effect)) = visit(&self.ordering, cell, request.stamp.in_lane(lane)) {
                    return Err(Conflict(lane, earlier, effect));
                }
            }
        }
        Ok(())
    }

    /// Moves the logged reads into the cells. No write can conflict with them yet, as any that might flushes first.
    fn flush_log(&mut self) {
        let mut log = std::mem::take(&mut self.log);
        for request in log.drain(..) {
            let _never_conflicts = self.visit(&request, |ordering, cell, read| {
                cell.note_read(read, ordering.floor);
                None
            });
        }
        self.log = log;
        self.logged.0.fill(0);
    }

    #[inline(always)]
    fn read(&mut self, request: &Request, lines: RangeInclusive<u32>) -> Result<(), Conflict> {
        if self.written.overlaps(&lines) {
            return self.read_written(request);
        }
        if self.log.len() == MAX_LOGGED_READS {
            self.flush_log();
        }
        self.log.push(*request);
        self.logged.insert(&lines);
        Ok(())
    }

    fn read_written(&mut self, request: &Request) -> Result<(), Conflict> {
        self.visit(request, |ordering, cell, read| {
            cell.note_read(read, ordering.floor);
            races(ordering, cell.write, read).then_some((cell.write, Effect::Store))
        })
    }

    /// An ordinary read of these bytes that a bulk copy to them could overtake, with its offset.
    fn unfenced_read(&mut self, bytes: &Range<u32>) -> Option<(Stamp, u32)> {
        let last = bytes.clone().last()?;
        if self.logged.overlaps(&(bytes.start / LINE_BYTES..=last / LINE_BYTES)) {
            self.flush_log();
        }
        let is_unfenced = |read: &Stamp| !self.ordering.is_before_async_proxy(read.warp(), read.time);
        (bytes.start >> self.cell_shift..=last >> self.cell_shift).find_map(|cell| {
            Some((self.cells[cell as usize].reads.into_iter().find(is_unfenced)?, cell << self.cell_shift))
        })
    }

    fn write(&mut self, request: &Request, lines: RangeInclusive<u32>, unchanged: u32) -> Result<(), Conflict> {
        if self.logged.overlaps(&lines) {
            self.flush_log();
        }
        self.written.insert(&lines);
        // A volatile write after a fence, or to what a warp waits for, is a flag or a lock. Any other counts on the
        // threads keeping step, which they need not.
        let is_unfenced = request.stamp.is_volatile() && !self.ordering.has_fenced(request.stamp.warp());
        let exposed = if is_unfenced { !self.waiters } else { 0 };
        self.visit(request, |ordering, cell, write| {
            let earlier = std::mem::replace(&mut cell.write, write);
            if earlier.time.max(cell.reads[0].time).max(cell.reads[1].time) <= ordering.floor {
                return None;
            }
            // Threads may all store the same value, as when each raises one flag: any order gives the same result.
            if races(ordering, earlier, write) && unchanged >> (write.thread() % 32) & 1 == 0 {
                return Some((earlier, Effect::Store));
            }
            let is_overtaken = |&read: &Stamp| {
                if read.is_volatile() && exposed >> read.warp() & 1 == 1 {
                    !ordering.is_before(read.thread(), read.time, write.thread())
                } else {
                    races(ordering, read, write)
                }
            };
            cell.reads.into_iter().find(is_overtaken).map(|read| (read, Effect::Load))
        })
    }
}

#[inline(always)]
fn races(ordering: &Ordering, earlier: Stamp, later: Stamp) -> bool {
    !(ordering.is_before(earlier.thread(), earlier.time, later.thread()) || (earlier.is_strong() && later.is_strong()))
}

impl Context<'_> {
    /// Records an access to this block's shared memory, which must be in bounds.
    pub fn check_races(&mut self, addresses: &Row<u64>, lanes: u32, access: Access, unchanged: u32) -> Step {
        let offsets = addresses.map(window::offset_in_block);
        let widen = |(low, high): (u32, u32), lane: usize| (low.min(offsets[lane]), high.max(offsets[lane]));
        let (low, high) = each_lane(lanes).fold((u32::MAX, 0), widen);
        self.check_races_at(&offsets, low..=high, lanes, access, unchanged)
    }

    /// The same, given the lanes' offsets and the range that they lie in.
    #[inline(always)]
    pub fn check_races_at(
        &mut self,
        offsets: &Row<u32>,
        hull: RangeInclusive<u32>,
        lanes: u32,
        access: Access,
        unchanged: u32,
    ) -> Step {
        let (site, warp, lines) = (self.site, self.warp.index, hull.start() / LINE_BYTES..=hull.end() / LINE_BYTES);
        let races = &mut self.block().races;
        let stamp = Stamp::new(races.ordering.now, site, warp, access.strength);
        let request = Request { offsets: *offsets, lanes, bytes: access.bytes, stamp };
        let result = if access.effect == Effect::Load {
            races.read(&request, lines)
        } else {
            races.write(&request, lines, unchanged)
        };
        result.or_else(|conflict| self.report_race(&conflict, offsets, access))
    }

    #[cold]
    fn report_race(&self, &Conflict(lane, earlier, effect): &Conflict, offsets: &Row<u32>, access: Access) -> Step {
        let detail = format!(
            "this {} of shared memory and a {} by {} at {} have no barrier between them",
            access.effect.name(),
            effect.name(),
            self.grid.describe_thread(earlier.thread()),
            self.grid.code.locate(earlier.site()),
        );
        Err(self.trouble(FaultKind::Race, lane, Some(offsets[lane].into()), detail).into())
    }

    /// Checks a bulk copy to the shared memory of the block `rank` against the ordinary reads of what it replaces.
    pub fn check_proxy_fence(&mut self, rank: usize, lane: usize, bytes: &Range<u32>) -> Step {
        let Some((read, offset)) = self.blocks[rank].races.unfenced_read(bytes) else { return Ok(()) };
        let detail = format!(
            "this bulk copy to shared memory and a read by {} at {} have no `fence.proxy.async` between them",
            self.grid.describe_thread(read.thread()),
            self.grid.code.locate(read.site()),
        );
        Err(self.trouble(FaultKind::Race, lane, Some(offset.into()), detail).into())
    }

    pub fn fence_async_proxy(&mut self) {
        if self.checking() {
            self.blocks[self.rank].races.ordering.fence_async_proxy(self.warp.index);
        }
    }

    /// Orders the accesses of these lanes with each other.
    pub fn synchronize_lanes(&mut self, lanes: u32) {
        if self.checking() {
            let (warp, is_whole_warp) = (self.warp.index, lanes == self.live_lanes());
            self.block().races.ordering.synchronize_lanes(warp, lanes, is_whole_warp);
        }
    }

    /// A fence, or the release of a lock: whoever polls memory from now on is ordered after this warp.
    pub fn release_fenced(&mut self) {
        if self.checking() {
            let ordering = &mut self.blocks[self.rank].races.ordering;
            let mut fenced = ordering.fenced;
            ordering.release(self.warp.index, &mut fenced);
            ordering.fenced = fenced;
            self.blocks.iter_mut().for_each(|block| block.phases.release(&self.grid.device.timeline));
        }
    }

    pub fn acquire_fenced(&mut self) {
        if self.checking() {
            let ordering = &mut self.blocks[self.rank].races.ordering;
            ordering.acquire(self.warp.index, &{ ordering.fenced });
            self.blocks.iter_mut().for_each(|block| block.phases.acquire(&self.grid.device.timeline));
        }
    }

    /// Notes that the warp is in a loop that waits for memory to change.
    pub fn note_wait(&mut self) {
        self.blocks[self.rank].races.waiters |= 1 << self.warp.index;
    }
}
