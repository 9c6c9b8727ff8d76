//! Brings together the lanes that a `.sync` instruction names, even if they are at different instructions.

use super::{Context, Row, Slot, Step, Stop, each_lane, first_lane, lanes_where};
use crate::FaultKind;

/// Lanes that have all arrived.
pub struct Party<'a> {
    /// The lanes to finish the instruction for now.
    pub lanes: u32,
    /// All that took part.
    pub present: u32,
    /// What each of them brought.
    pub values: &'a Row<u64>,
}

/// A meeting that is over for some of its lanes, while the others have yet to be run.
struct Ended {
    uncollected: u32,
    present: u32,
    values: Row<u64>,
}

#[derive(Default)]
pub struct Meetings {
    waiting: u32,
    /// For each waiting lane, its instruction and its member mask, both of which the others must match.
    purposes: Row<(&'static str, u32)>,
    values: Row<u64>,
    ended: Vec<Ended>,
}

impl Meetings {
    pub fn reset(&mut self) {
        self.waiting = 0;
        self.ended.clear();
    }

    /// The member mask that a lane is waiting for, if it is.
    pub fn awaited_by(&self, lane: usize) -> Option<u32> {
        (self.waiting >> lane & 1 == 1).then_some(self.purposes[lane].1)
    }
}

impl Context<'_> {
    /// Calls `finish` once for each group of active lanes whose members are all there, and has the rest wait.
    pub fn meet(
        &mut self,
        instruction: &'static str,
        members: Slot,
        values: &Row<u64>,
        finish: &mut dyn FnMut(&mut Self, Party),
    ) -> Step {
        let masks = self.read(members);
        let (mut pending, mut waiting) = (self.lanes, 0);
        while let Some(index) = self.warp.meetings.ended.iter().position(|ended| ended.uncollected & pending != 0) {
            let ended = self.warp.meetings.ended.swap_remove(index);
            finish(self, Party { lanes: ended.uncollected & pending, present: ended.present, values: &ended.values });
            let uncollected = ended.uncollected & !pending;
            pending &= !ended.uncollected;
            self.warp.meetings.ended.extend((uncollected != 0).then_some(Ended { uncollected, ..ended }));
        }
        while pending != 0 {
            let mask = masks[first_lane(pending)];
            let lanes = if masks == [mask; 32] { pending } else { lanes_where(pending, |lane| masks[lane] == mask) };
            pending &= !lanes;
            if !self.gather(lanes, (instruction, mask as u32), values, finish)? {
                waiting |= lanes;
            }
        }
        if waiting == 0 { Ok(()) } else { Err(Stop::Wait(waiting)) }
    }

    /// Adds lanes with one purpose to their meeting, and returns whether that completed it.
    fn gather(
        &mut self,
        lanes: u32,
        purpose @ (instruction, mask): (&'static str, u32),
        values: &Row<u64>,
        finish: &mut dyn FnMut(&mut Self, Party),
    ) -> Step<bool> {
        if lanes & !mask != 0 {
            let detail = format!("this thread runs `{instruction}.sync` but is not in its member mask {mask:#010x}");
            return self.fault(FaultKind::Barrier, first_lane(lanes & !mask), detail);
        }
        let expected = mask & self.live_lanes();
        let meetings = &mut self.warp.meetings;
        if expected == lanes {
            meetings.waiting &= !lanes;
            finish(self, Party { lanes, present: lanes, values });
        } else {
            each_lane(lanes)
                .for_each(|lane| (meetings.purposes[lane], meetings.values[lane]) = (purpose, values[lane]));
            meetings.waiting |= lanes;
            if lanes_where(meetings.waiting & expected, |lane| meetings.purposes[lane] == purpose) != expected {
                return Ok(false);
            }
            meetings.waiting &= !expected;
            let values = meetings.values;
            meetings.ended.push(Ended { uncollected: expected & !lanes, present: expected, values });
            finish(self, Party { lanes, present: expected, values: &values });
        }
        if expected != mask && self.checking() {
            self.check_none_skipped(self.warp.index, mask, self.kernel_position(), self.site)?;
        }
        Ok(true)
    }
}
