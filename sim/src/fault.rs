//! What stops a launch.

use std::fmt;

use crate::Location;

/// The kinds of fault. Each displays as the word that its messages begin with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside every allocation or variable, a store to read-only memory, or a stack overflow.
    OutOfBounds,
    /// An address that is not a multiple of the access's size.
    Misaligned,
    /// Two threads touched the same shared or global memory, at least one wrote, and nothing ordered them.
    Race,
    /// A value read from memory that nothing had written decided a result, a branch or an address.
    Uninitialized,
    /// A barrier, shuffle or vote that not all of its threads reach.
    Barrier,
    /// The kernel ran past [`Options::step_limit`](crate::Options::step_limit).
    StepLimit,
    /// A failed `assert`, or a Rust panic.
    Assertion,
    /// A `trap`, or an operand that the hardware would refuse, such as a bad function pointer.
    Trap,
    /// A valid instruction that the simulator lacks.
    Unsupported,
    /// The grid, block, shared memory or parameters do not suit the kernel, so nothing ran.
    InvalidLaunch,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::Race => "race",
            Self::Uninitialized => "uninitialized",
            Self::Barrier => "barrier",
            Self::StepLimit => "step limit",
            Self::Assertion => "assertion",
            Self::Trap => "trap",
            Self::Unsupported => "unsupported",
            Self::InvalidLaunch => "invalid launch",
        })
    }
}

/// Why a launch stopped, and where. It displays as a whole message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The particulars, as a phrase.
    pub detail: String,
    /// The kernel's name.
    pub kernel: String,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in the block.
    pub thread: [u32; 3],
    /// The address, for a fault in memory.
    pub address: Option<u64>,
    /// The instruction. Only an invalid launch has none.
    pub location: Option<Location>,
    /// What the kernel had printed before it stopped.
    pub printed: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, detail, kernel, block: [bx, by, bz], thread: [tx, ty, tz], .. } = self;
        let Some(location) = &self.location else {
            return write!(f, "{kind} of kernel `{kernel}`: {detail}");
        };
        write!(f, "{kind}: {detail}\n  in kernel `{kernel}`, block ({bx}, {by}, {bz}), thread ({tx}, {ty}, {tz})")?;
        if let Some(address) = self.address {
            write!(f, ", address {address:#x}")?;
        }
        write!(f, "\n  at {location}")
    }
}

impl std::error::Error for Fault {}
