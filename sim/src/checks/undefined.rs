//! Follows values that were never initialized, and reports them only when they matter.
//!
//! Correct kernels load such values all the time: the padding of a struct, or the far side of a partial tile that a
//! later select throws away. So a load only marks its register, and the mark spreads to what is computed from it.

use std::collections::HashMap;

use crate::FaultKind;
use crate::compile::{Handler, Op, Spread};
use crate::exec::{Class, Context, RegisterCounts, Row, Slot, Step, Stop, Trouble, each_lane, first_lane};
use crate::ptx::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unwritten {
        space: Space,
        address: u64,
    },
    /// An asynchronous copy to this shared address had not been waited for.
    InFlight(u64),
    /// A shuffle read this lane, which took no part in it.
    AbsentLane(u8),
}

/// Where an undefined value came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub cause: Cause,
    pub site: u32,
    pub thread: u16,
    /// It may be a struct's padding, and has only been moved since. Storing it is then no fault.
    pub may_be_padding: bool,
}

/// The origins of undefined values that a block has stored in shared or local memory, by owner and address.
pub type Spills = HashMap<(Option<usize>, u32), Origin>;

/// A register that is undefined in some lanes.
#[derive(Clone)]
struct Mark {
    /// The class, and the row in the warp's whole register file.
    register: (Class, u32),
    lanes: u32,
    origins: Box<Row<Origin>>,
}

/// A warp's undefined registers. There are seldom any, and then few.
#[derive(Default)]
pub struct Undefined(Vec<Mark>);

impl Undefined {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn unmark(&mut self, lanes: u32, applies: impl Fn((Class, u32)) -> bool) {
        self.0.iter_mut().filter(|mark| applies(mark.register)).for_each(|mark| mark.lanes &= !lanes);
        self.0.retain(|mark| mark.lanes != 0);
    }

    /// Forgets the registers of a function that has returned.
    pub fn forget_from(&mut self, first_rows: RegisterCounts, lanes: u32) {
        self.unmark(lanes, |(class, row)| row >= first_rows[class as usize]);
    }
}

impl Context<'_> {
    fn register(&self, slot: Slot) -> Option<(Class, u32)> {
        Some((slot.class(), self.frame.first_rows[slot.class() as usize] + slot.row()?))
    }

    fn mark_of(&self, slot: Slot) -> Option<&Mark> {
        self.warp.undefined.0.iter().find(|mark| Some(mark.register) == self.register(slot))
    }

    pub fn undefined_lanes(&self, slot: Slot) -> u32 {
        self.mark_of(slot).map_or(0, |mark| mark.lanes)
    }

    pub fn origin_of(&self, slot: Slot, lane: usize) -> Option<Origin> {
        self.mark_of(slot).filter(|mark| mark.lanes >> lane & 1 == 1).map(|mark| mark.origins[lane])
    }

    pub fn new_origin(&self, cause: Cause, lane: usize) -> Origin {
        Origin { cause, site: self.site, thread: self.thread(lane) as u16, may_be_padding: false }
    }

    pub fn mark_defined(&mut self, slot: Slot, lanes: u32) {
        let register = self.register(slot);
        self.warp.undefined.unmark(lanes, |other| Some(other) == register);
    }

    pub fn mark_undefined(&mut self, slot: Slot, lane: usize, origin: Origin) {
        let Some(register) = self.register(slot) else { return };
        let marks = &mut self.warp.undefined.0;
        match marks.iter_mut().find(|mark| mark.register == register) {
            Some(mark) => (mark.lanes, mark.origins[lane]) = (mark.lanes | 1 << lane, origin),
            None => marks.push(Mark { register, lanes: 1 << lane, origins: Box::new([origin; 32]) }),
        }
        self.careful = true;
    }

    /// Faults if an operand is undefined in any of `lanes`. `usage` says what the value does, as in "decides a branch".
    pub fn require_defined(&self, slot: Slot, lanes: u32, usage: &str) -> Result<(), Box<Trouble>> {
        match self.mark_of(slot).filter(|mark| mark.lanes & lanes != 0) {
            Some(mark) => Err(self.report_undefined(mark.origins[first_lane(mark.lanes & lanes)], usage)),
            None => Ok(()),
        }
    }

    /// Blames the instruction that the value came from, and names this one as where it mattered.
    #[cold]
    pub fn report_undefined(&self, origin: Origin, usage: &str) -> Box<Trouble> {
        let (kind, address, what) = match origin.cause {
            Cause::Unwritten { space, address } => (
                FaultKind::Uninitialized,
                Some(address),
                format!("read of {} memory that nothing has written", space.name()),
            ),
            Cause::InFlight(address) => (
                FaultKind::Race,
                Some(address),
                "read of shared memory before waiting for the asynchronous copy that writes it".into(),
            ),
            Cause::AbsentLane(lane) => {
                (FaultKind::Barrier, None, format!("shuffle from lane {lane}, which never reached it"))
            }
        };
        let detail = match origin.site == self.site {
            true => what,
            false => format!("{what}; the value {usage} at {}", self.grid.code.locate(self.site)),
        };
        Box::new(Trouble {
            kind,
            detail,
            rank: self.rank,
            thread: origin.thread.into(),
            address,
            sites: vec![origin.site],
        })
    }

    /// The lanes in which an op's results will be undefined, with their origins.
    fn inherited(&self, op: &Op) -> Vec<(usize, Origin)> {
        let registers = || op.reads.iter().copied().filter(|slot| slot.row().is_some());
        let any = registers().fold(0, |any, slot| any | self.undefined_lanes(slot)) & self.lanes;
        let origin = |lane: usize| match (op.spread, &op.reads[..]) {
            (Spread::Selects, &[if_true, if_false, choice]) => {
                let is_true = choice.class() != Class::Predicate || self.registers.predicate(choice) >> lane & 1 == 1;
                self.origin_of(choice, lane).or(self.origin_of(if is_true { if_true } else { if_false }, lane))
            }
            (Spread::Moves, _) => registers().map(|slot| self.origin_of(slot, lane)).reduce(Option::and)?,
            _ => registers()
                .find_map(|slot| self.origin_of(slot, lane))
                .map(|from| Origin { may_be_padding: false, ..from }),
        };
        each_lane(any).filter_map(|lane| Some((lane, origin(lane)?))).collect()
    }

    /// Runs an op for the active lanes, if there are any, and moves the marks from its sources to its results.
    pub fn run_tracking_undefined(&mut self, op: &Op, handler: &Handler, present: u32) -> Step {
        if let Some(guard) = op.guard {
            self.require_defined(guard, present, "decides whether an instruction runs")?;
        }
        if self.lanes == 0 {
            return Ok(());
        } else if self.warp.undefined.is_empty() || op.spread == Spread::Custom {
            return handler(self);
        }
        let (inherited, result) = (self.inherited(op), handler(self));
        let finished = if let Err(Stop::Wait(waiting)) = result { self.lanes & !waiting } else { self.lanes };
        for &slot in &op.writes {
            self.mark_defined(slot, finished);
            for &(lane, origin) in inherited.iter().filter(|(lane, _)| finished >> lane & 1 == 1) {
                self.mark_undefined(slot, lane, origin);
            }
        }
        result
    }
}
