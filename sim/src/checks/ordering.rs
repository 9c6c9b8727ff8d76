//! Which of a block's earlier accesses each thread is ordered after: vector clocks, with one entry for each warp.
//!
//! Treating a warp as one can only add ordering, so it may hide a race but never invents one.

use crate::exec::{Row, each_lane};

/// For each warp, the time up to which its accesses are known to be over.
#[derive(Clone, Copy, Default)]
pub struct Clock([u32; 32]);

impl Clock {
    fn join(&mut self, other: &Self) {
        self.0 = std::array::from_fn(|warp| self.0[warp].max(other.0[warp]));
    }
}

/// Time only grows, even from one block to the next, so nothing needs clearing when a block starts.
#[derive(Default)]
pub struct Ordering {
    /// The time that accesses are stamped with. It steps at every release.
    pub now: u32,
    /// Everything up to this time came before a barrier of the whole block.
    pub floor: u32,
    warps: Vec<Clock>,
    /// For each warp, what each lane knows of each other lane, from `__syncwarp` with a partial mask.
    lanes: Vec<Option<Box<Row<Clock>>>>,
    /// What fences have released, for any later polling load to acquire.
    pub fenced: Clock,
    /// What a `fence.proxy.async` has ordered before the copy engine's later work.
    proxied: Clock,
}

impl Ordering {
    pub fn reserve(&mut self, warps: usize) {
        if self.warps.len() < warps {
            self.warps.resize(warps, Clock::default());
            self.lanes.resize(warps, None);
        }
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now - 1
    }

    pub fn synchronize_block(&mut self) {
        self.floor = self.tick();
    }

    pub fn synchronize_lanes(&mut self, warp: usize, lanes: u32, is_whole_warp: bool) {
        let time = self.tick();
        if is_whole_warp {
            self.warps[warp].0[warp] = time;
            return;
        }
        let clocks = self.lanes[warp].get_or_insert_default();
        let mut merged = Clock::default();
        for lane in each_lane(lanes) {
            merged.join(&clocks[lane]);
            merged.0[lane] = time;
        }
        each_lane(lanes).for_each(|lane| clocks[lane] = merged);
    }

    pub fn release(&mut self, warp: usize, into: &mut Clock) {
        into.join(&self.warps[warp]);
        into.0[warp] = self.tick();
    }

    pub fn acquire(&mut self, warp: usize, from: &Clock) {
        self.warps[warp].join(from);
    }

    /// Whether a warp has run a fence since the last barrier of the whole block.
    pub fn has_fenced(&self, warp: usize) -> bool {
        self.fenced.0[warp] > self.floor
    }

    /// The fence may be anywhere on the way from a read to a copy, so it covers all that its warp is ordered after.
    pub fn fence_async_proxy(&mut self, warp: usize) {
        let mut proxied = self.proxied;
        self.release(warp, &mut proxied);
        self.proxied = proxied;
    }

    /// Whether what `warp` did at `time` is ordered before a bulk copy that starts now. NVIDIA's own examples rely on a
    /// barrier of the whole block for that, so one counts as a fence.
    pub fn is_before_async_proxy(&self, warp: usize, time: u32) -> bool {
        time <= self.floor.max(self.proxied.0[warp])
    }

    /// Whether what `earlier` did at `time` is ordered before what `thread` does now.
    pub fn is_before(&self, earlier: usize, time: u32, thread: usize) -> bool {
        let (warp, other) = (thread / 32, earlier / 32);
        let by_lane = || self.lanes[warp].as_ref().is_some_and(|clocks| time <= clocks[thread % 32].0[earlier % 32]);
        time <= self.floor || earlier == thread || time <= self.warps[warp].0[other] || (warp == other && by_lane())
    }
}
