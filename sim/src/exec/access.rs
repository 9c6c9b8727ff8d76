//! The steps that every access to memory goes through.

use super::{Class, Context, Row, Slot, Span, Step, each_lane, window};
use crate::ptx::Space;

#[derive(Clone, Copy, Debug)]
pub enum Base {
    Zero,
    Register(Slot),
    /// A global, constant or shared variable, by its index in the module.
    Variable(u32),
    /// The start of the running function's local memory.
    Frame,
}

/// An address operand.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Base,
    pub offset: u64,
    /// Shared and local addresses wrap at 32 bits.
    mask: u64,
}

impl Address {
    /// The address, given the value of its base.
    #[inline(always)]
    pub fn at(&self, base: u64) -> u64 {
        base.wrapping_add(self.offset) & self.mask
    }

    pub fn wraps(&self) -> bool {
        self.mask != u64::MAX
    }

    pub fn new(base: Base, offset: u64, space: Space) -> Self {
        Self {
            base,
            offset,
            mask: if matches!(space, Space::Shared | Space::Local) { u32::MAX.into() } else { u64::MAX },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load,
    Store,
    Atomic,
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "read",
            Self::Store => "write",
            Self::Atomic => "atomic update",
        }
    }
}

/// What an access allows other threads to do meanwhile. From `Uncached` on it is strong, and two strong accesses do
/// not race with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// `.nc`: the kernel promises that nothing writes what it uses of these bytes.
    ReadOnly,
    Weak,
    /// `.cg` or `.cv`, through which code from before PTX had a memory model passes data between blocks.
    Uncached,
    Volatile,
    /// Atomic, relaxed, acquiring or releasing.
    Ordered,
}

/// What each lane of an instruction does to memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub effect: Effect,
    /// A power of two, to which the address must be aligned.
    pub bytes: u32,
    pub strength: Strength,
}

impl Context<'_> {
    /// The value of an address operand in each lane.
    pub fn addresses(&self, address: &Address) -> Row<u64> {
        let at = |base: u64| address.at(base);
        match address.base {
            Base::Register(slot) if slot.class() == Class::Wide => {
                let bases = self.registers.row::<u64>(slot);
                std::array::from_fn(|lane| at(bases[lane]))
            }
            Base::Register(slot) => {
                let bases = self.registers.row::<u32>(slot);
                std::array::from_fn(|lane| at(bases[lane].into()))
            }
            Base::Zero => [at(0); 32],
            Base::Variable(index) => [at(self.grid.kernel.addresses[index as usize]); 32],
            Base::Frame => [at(self.frame.local_start.into()); 32],
        }
    }

    /// Starts an access by the active lanes: finds their addresses, and counts the traffic.
    #[inline(always)]
    pub fn begin_access(&mut self, address: &Address, access: Access) -> Step<Row<u64>> {
        let addresses = self.addresses(address);
        if self.careful {
            if let Base::Register(slot) = address.base {
                self.require_defined(slot, self.lanes, "is used as an address")?;
            }
            self.count_access(&addresses, access);
        }
        Ok(addresses)
    }

    /// Reads bytes at a generic address for one lane, checking only their bounds.
    pub fn peek(&self, lane: usize, address: u64, into: &mut [u8]) -> Step {
        let access = Access { space: Space::Generic, effect: Effect::Load, bytes: 1, strength: Strength::Weak };
        for (byte, offset) in into.iter_mut().zip(0..) {
            let address = address.wrapping_add(offset);
            let span = self.next_span(&[address; 32], 1 << lane, access)?;
            // SAFETY: the span holds this lane, at this address.
            *byte = unsafe { span.pointer(lane, address).read_volatile() };
        }
        Ok(())
    }

    /// Tells the checks about a span that has been accessed. In `unchanged` lanes, a store wrote what was there.
    pub fn end_span(&mut self, span: &Span, addresses: &Row<u64>, access: Access, unchanged: u32) -> Step {
        if !self.checking() || span.space == Space::Local {
            return Ok(());
        }
        if access.effect != Effect::Load {
            let (warp, position) = (self.warp.index, self.kernel_position());
            self.block().skips.note_store(warp, span.lanes, position);
        } else if let Some(watch) = self.watch(span, addresses, access) {
            return watch.read(self);
        }
        // Another block's threads have clocks of their own, so accesses across a cluster are not checked.
        if span.space != Space::Shared || span.owner != self.rank {
            return Ok(());
        }
        if access.effect != Effect::Load && !self.block().async_reads.is_empty() {
            let start = |lane: usize| window::offset_in_block(addresses[lane]);
            self.check_not_being_read(self.rank, span.lanes, |lane| start(lane)..start(lane) + access.bytes)?;
        }
        self.check_races(addresses, span.lanes, access, unchanged)
    }

    /// Notes a poll of `addresses` that saw `values`, and takes on the ordering that other threads have released.
    pub fn end_poll(&mut self, addresses: &Row<u64>, values: &Row<u64>) {
        let mix =
            |seen: u64, lane: usize| seen.rotate_left(7).wrapping_add(addresses[lane] ^ values[lane].rotate_left(32));
        self.note_poll(each_lane(self.lanes).fold(0, mix));
        self.acquire_fenced();
    }
}
