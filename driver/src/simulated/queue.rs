//! When queued work runs.
//!
//! A GPU may run streams in any order that their waits allow, and usually happens to run them in the order of the
//! calls, which hides a missing wait. Here nothing runs until the host asks for it, and then in the legal order that
//! is furthest from the order of the calls.

use std::collections::{BTreeMap, VecDeque};

/// The legacy default stream, which is ordered against every blocking stream.
pub(super) const DEFAULT_STREAM: usize = 0;

/// A place in a stream. It is reached when the work queued up to there has run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    stream: usize,
    /// Counts the work queued on all of the device's streams.
    sequence: u64,
}

struct Pending<W> {
    sequence: u64,
    after: Vec<Point>,
    work: W,
}

struct Lane<W> {
    blocking: bool,
    pending: VecDeque<Pending<W>>,
}

/// The work that is waiting on a device. A stream has a lane only while it has work.
pub(super) struct Queues<W> {
    lanes: BTreeMap<usize, Lane<W>>,
    queued: u64,
}

impl<W> Queues<W> {
    pub(super) fn new() -> Self {
        Self { lanes: BTreeMap::new(), queued: 0 }
    }

    /// Queues `work` to run after all earlier work of `stream`, and after `wait`.
    pub(super) fn push(&mut self, stream: usize, blocking: bool, wait: Option<Point>, work: W) -> Point {
        let mut after = self.implicit_waits(stream, blocking);
        after.extend(wait);
        self.queued += 1;
        let lane = self.lanes.entry(stream).or_insert(Lane { blocking, pending: VecDeque::new() });
        lane.pending.push_back(Pending { sequence: self.queued, after, work });
        Point { stream, sequence: self.queued }
    }

    fn implicit_waits(&self, stream: usize, blocking: bool) -> Vec<Point> {
        let others = self.lanes.iter().filter(|&(&other, lane)| {
            other != stream && blocking && lane.blocking && (stream == DEFAULT_STREAM || other == DEFAULT_STREAM)
        });
        others.filter_map(|(&other, _)| self.end(other)).collect()
    }

    /// The end of the work that `stream` has waiting.
    pub(super) fn end(&self, stream: usize) -> Option<Point> {
        let last = self.lanes.get(&stream)?.pending.back()?;
        Some(Point { stream, sequence: last.sequence })
    }

    /// Whether the default stream, or any stream that it waits for, has work.
    pub(super) fn has_blocking_work(&self) -> bool {
        self.lanes.values().any(|lane| lane.blocking)
    }

    /// The end of whichever stream was given work last.
    pub(super) fn newest_end(&self) -> Option<Point> {
        self.lanes.keys().filter_map(|&stream| self.end(stream)).max_by_key(|end| end.sequence)
    }

    /// The oldest work of `stream`, if it has more than `depth` items waiting.
    pub(super) fn overflow(&self, stream: usize, depth: usize) -> Option<Point> {
        let pending = &self.lanes.get(&stream)?.pending;
        (pending.len() > depth).then(|| Point { stream, sequence: pending[0].sequence })
    }

    pub(super) fn reached(&self, point: Point) -> bool {
        self.head(point.stream).is_none_or(|head| head.sequence > point.sequence)
    }

    /// Takes the next work to run on the way to `goal`, or nothing once that is reached.
    ///
    /// Work queued after the goal goes first wherever it is free to, which shows a write that did not wait for an
    /// earlier read. Work queued before the goal stays behind unless the goal waits for it, which shows a read that
    /// did not wait for an earlier write.
    pub(super) fn next_toward(&mut self, goal: Point) -> Option<W> {
        if self.reached(goal) {
            return None;
        }
        let can_overtake = |&stream: &usize| {
            self.head(stream).is_some_and(|head| head.sequence > goal.sequence) && self.blocker(stream).is_none()
        };
        let overtaker = self.lanes.keys().copied().find(can_overtake);
        let mut stream = overtaker.unwrap_or(goal.stream);
        // Work only ever waits for older work, so this ends.
        while let Some(blocker) = self.blocker(stream) {
            stream = blocker.stream;
        }
        self.pop(stream)
    }

    fn head(&self, stream: usize) -> Option<&Pending<W>> {
        self.lanes.get(&stream)?.pending.front()
    }

    fn blocker(&self, stream: usize) -> Option<Point> {
        self.head(stream)?.after.iter().copied().filter(|&point| !self.reached(point)).max_by_key(|p| p.sequence)
    }

    fn pop(&mut self, stream: usize) -> Option<W> {
        let lane = self.lanes.get_mut(&stream)?;
        let next = lane.pending.pop_front()?;
        if lane.pending.is_empty() {
            self.lanes.remove(&stream);
        }
        Some(next.work)
    }
}
