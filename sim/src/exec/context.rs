//! What an instruction's handler works on.

use super::meeting::Meetings;
use super::registers::Registers;
use super::stack::Stack;
use super::warp::Frame;
use super::{Block, Grid, Row, Slot, first_lane};
use crate::checks::{Groups, Undefined};
use crate::isa::PendingCopy;
use crate::{Counters, FaultKind};

/// A fault, before the kernel's name and source lines are added.
#[derive(Debug)]
pub struct Trouble {
    pub kind: FaultKind,
    pub detail: String,
    /// The block's rank in its cluster.
    pub rank: usize,
    /// The thread's linear index in its block.
    pub thread: usize,
    pub address: Option<u64>,
    /// The instruction, then the calls that led to it.
    pub sites: Vec<u32>,
}

/// Why an instruction did not finish.
#[derive(Debug)]
pub enum Stop {
    /// These lanes cannot go on yet, and the handler will be called again for them after other threads have run.
    /// The other active lanes have finished the instruction.
    Wait(u32),
    Fault(Box<Trouble>),
}

impl From<Box<Trouble>> for Stop {
    fn from(trouble: Box<Trouble>) -> Self {
        Self::Fault(trouble)
    }
}

pub type Step<T = ()> = Result<T, Stop>;

/// The state of a warp, other than its registers and where its lanes are.
#[derive(Default)]
pub struct WarpState {
    /// The warp's index in its block.
    pub index: usize,
    /// The lanes whose carry flag is set.
    pub carry: u32,
    pub stack: Stack,
    pub meetings: Meetings,
    pub undefined: Undefined,
    /// The `cp.async` copies that have not been waited for. Kept only while checking.
    pub copies: Groups<PendingCopy>,
}

/// What the warps of a cluster did in one round, which tells a deadlock or a wait from progress.
#[derive(Default)]
pub struct Activity {
    pub steps: u64,
    /// A loop polled memory and saw just what it saw the last time round.
    pub spun: bool,
    /// Something happened that a spinning loop cannot account for.
    pub advanced: bool,
    /// The first use of an uninitialized value. Its lanes have been stopped.
    pub suspect: Option<Box<Trouble>>,
}

/// One warp, during its turn.
pub struct Context<'a> {
    /// The lanes that run this instruction. Never empty in a handler.
    pub lanes: u32,
    pub registers: Registers<'a>,
    pub frame: Frame,
    /// The instruction that is running.
    pub site: u32,
    pub warp: &'a mut WarpState,
    /// Every block of the cluster, by rank.
    pub blocks: &'a mut [Block],
    pub rank: usize,
    pub grid: &'a Grid<'a>,
    /// The counts for each site. Empty unless the launch is counting.
    pub(super) tallies: &'a mut [Counters],
    pub(super) activity: &'a mut Activity,
    /// Whether instructions must be counted, or watched for undefined values.
    pub careful: bool,
    /// A digest of what has been polled since the last loop ended, or zero.
    pub(super) polled: u64,
    /// The kernel's call that led to this function, if it is not the kernel.
    pub(super) outermost_call: Option<u32>,
}

impl Context<'_> {
    pub fn block(&mut self) -> &mut Block {
        &mut self.blocks[self.rank]
    }

    /// The warp's lanes that have not ended.
    pub fn live_lanes(&self) -> u32 {
        self.blocks[self.rank].live[self.warp.index]
    }

    /// Waits until the whole warp is at this instruction, as an `.aligned` one needs.
    pub fn converge(&self) -> Step {
        if self.lanes == self.live_lanes() { Ok(()) } else { Err(Stop::Wait(self.lanes)) }
    }

    /// A lane's linear index in the block.
    pub fn thread(&self, lane: usize) -> usize {
        self.warp.index * 32 + lane
    }

    /// Where the lanes are in the kernel itself: at the call, if they are in another function.
    pub fn kernel_position(&self) -> u32 {
        self.outermost_call.unwrap_or(self.frame.position)
    }

    pub fn checking(&self) -> bool {
        self.grid.options.checks
    }

    /// This instruction's counters, if the launch is counting.
    pub fn tally(&mut self) -> Option<&mut Counters> {
        self.tallies.get_mut(self.site as usize)
    }

    /// Reads an operand, extended with zeros.
    pub fn read(&self, slot: Slot) -> Row<u64> {
        self.registers.read(slot)
    }

    /// Reads an operand that all lanes give alike.
    pub fn read_uniform(&self, slot: Slot) -> u64 {
        self.read(slot)[first_lane(self.lanes)]
    }

    /// Writes a result in the active lanes.
    pub fn write(&mut self, slot: Slot, values: &Row<u64>) {
        self.registers.write(slot, self.lanes, values);
    }

    /// Notes what the lanes saw in memory that another thread may change. A loop that sees the same twice running
    /// is waiting, so it gives way to other lanes, warps and blocks.
    pub fn note_poll(&mut self, seen: u64) {
        self.polled = (self.polled.rotate_left(5) ^ seen).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    }

    #[cold]
    pub fn trouble(&self, kind: FaultKind, lane: usize, address: Option<u64>, detail: String) -> Box<Trouble> {
        Box::new(Trouble { kind, detail, rank: self.rank, thread: self.thread(lane), address, sites: vec![self.site] })
    }

    /// A fault that has no address.
    #[cold]
    pub fn fault<T>(&self, kind: FaultKind, lane: usize, detail: impl Into<String>) -> Step<T> {
        Err(self.trouble(kind, lane, None, detail.into()).into())
    }
}
