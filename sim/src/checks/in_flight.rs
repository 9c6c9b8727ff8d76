//! Finds uses of shared memory that an asynchronous instruction has not finished with.
//!
//! Such an instruction does all its work at once here. Until the kernel has waited for it, though, what it wrote is
//! marked as in flight and what it read is kept on a list, so that touching either is a race.

use std::ops::Range;

use crate::FaultKind;
use crate::exec::{Context, Row, Step, each_lane, lanes_where};

/// The value of a shadow byte that an asynchronous copy is writing.
pub const IN_FLIGHT: u8 = 1;

struct Pending<T> {
    lanes: u32,
    /// The commits that each lane has made since.
    ages: Row<u8>,
    work: T,
}

/// A warp's asynchronous work of one kind, which each lane commits in groups and waits for by group.
pub struct Groups<T>(Vec<Pending<T>>);

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Groups<T> {
    pub fn push(&mut self, lanes: u32, work: T) {
        self.0.push(Pending { lanes, ages: [0; 32], work });
    }

    pub fn commit(&mut self, lanes: u32) {
        for pending in &mut self.0 {
            each_lane(lanes & pending.lanes).for_each(|lane| pending.ages[lane] = pending.ages[lane].saturating_add(1));
        }
    }

    /// Finishes the work of `lanes` that has been through at least `commits`.
    pub fn finish(&mut self, lanes: u32, commits: u64, mut finish: impl FnMut(u32, &T)) {
        self.0.retain_mut(|pending| {
            let done = lanes_where(lanes & pending.lanes, |lane| u64::from(pending.ages[lane]) >= commits);
            if done != 0 {
                finish(done, &pending.work);
            }
            pending.lanes &= !done;
            pending.lanes != 0
        });
    }
}

/// The instructions that read shared memory asynchronously. Each has its own groups.
#[derive(Clone, Copy)]
pub enum Reader {
    BulkCopy,
    Wgmma,
}

/// Addresses, with the site of the instruction that reads them.
type AsyncRead = (Range<u32>, u32);

/// What each warp's readers may still read.
#[derive(Default)]
pub struct AsyncReads(Vec<[Groups<AsyncRead>; 2]>);

impl AsyncReads {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn of(&mut self, warp: usize, reader: Reader) -> &mut Groups<AsyncRead> {
        self.0.resize_with(self.0.len().max(warp + 1), Default::default);
        &mut self.0[warp][reader as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Context<'_> {
    pub fn note_async_read(&mut self, reader: Reader, lanes: u32, range: Range<u32>) {
        if self.checking() {
            let (warp, site) = (self.warp.index, self.site);
            self.block().async_reads.of(warp, reader).push(lanes, (range, site));
        }
    }

    /// Checks a write to the shared memory of the block `rank`. `ranges` gives each lane's addresses.
    pub fn check_not_being_read(&self, rank: usize, lanes: u32, range_of: impl Fn(usize) -> Range<u32>) -> Step {
        let overlap = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        let hull =
            each_lane(lanes).map(&range_of).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let reads = self.blocks[rank].async_reads.0.iter().flatten().flat_map(|groups| &groups.0);
        for (read, site) in reads.map(|pending| &pending.work).filter(|(read, _)| overlap(read, &hull)) {
            if let Some(lane) = each_lane(lanes).find(|&lane| overlap(read, &range_of(lane))) {
                let reader = self.grid.code.locate(*site);
                let detail = format!(
                    "write of shared memory that the asynchronous instruction at {reader} may still be reading"
                );
                return Err(self
                    .trouble(FaultKind::Race, lane, Some(range_of(lane).start.max(read.start).into()), detail)
                    .into());
            }
        }
        Ok(())
    }

    /// Checks that a matrix instruction is not reading what a copy is still writing.
    #[inline(always)]
    pub fn check_landed(&self, lane: usize, address: u32) -> Step {
        if self.checking() && self.blocks[self.rank].shared_shadow.as_slice().get(address as usize) == Some(&IN_FLIGHT)
        {
            return Err(self
                .report_undefined(self.new_origin(super::Cause::InFlight(address.into()), lane), "")
                .into());
        }
        Ok(())
    }
}
