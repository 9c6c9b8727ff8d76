//! Turns the addresses of a warp's lanes into host pointers, checking their bounds and alignment.

use super::{ALL_LANES, Class, Context, Row, Slot, Step, Trouble, each_lane, first_lane, lanes_where, window};
use crate::FaultKind;
use crate::memory::Bytes;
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

/// What each lane of an instruction does to memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub effect: Effect,
    /// A power of two, to which the address must be aligned.
    pub bytes: u32,
    /// Atomic, volatile or ordered. Two such accesses do not race with each other.
    pub strong: bool,
}

/// An allocation, a shared variable, the lanes' stacks or the kernel's parameters.
struct Region<'a> {
    /// Its first address, in the state space of the access.
    start: u64,
    len: u64,
    data: *mut u8,
    shadow: Option<*mut u8>,
    /// The bytes from one lane's copy to the next, for local memory.
    stride: usize,
    space: Space,
    owner: usize,
    name: Option<&'a str>,
}

/// The lanes of an access that fall in one region, with every byte in bounds.
pub struct Span {
    pub lanes: u32,
    /// Never generic.
    pub space: Space,
    /// The rank of the block whose shared memory this is.
    pub owner: usize,
    /// Where address zero would be in the host.
    data: *mut u8,
    shadow: Option<*mut u8>,
    stride: usize,
    /// The region's first address, and its length.
    bounds: (u64, u64),
}

impl Span {
    /// Whether an address is in the same region.
    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.bounds.0) < self.bounds.1
    }

    /// Valid, for the size of the access, if the lane is in the span and the address is the one that it gave.
    #[inline(always)]
    pub fn pointer(&self, lane: usize, address: u64) -> *mut u8 {
        self.data.wrapping_add(address as usize).wrapping_add(lane * self.stride)
    }

    /// The same span, pointing at the record of which bytes have been written, if that is being kept.
    pub fn shadow(&self) -> Option<Self> {
        self.shadow.map(|data| Self { data, shadow: None, ..*self })
    }
}

impl<'a> Context<'a> {
    /// The value of an address operand in each lane.
    #[inline(always)]
    pub fn addresses(&self, address: &Address) -> Row<u64> {
        let at = |base: u64| base.wrapping_add(address.offset) & address.mask;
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

    /// The region that an address is in, or else the one that it most likely strayed from.
    fn region_near(&self, given: Space, address: u64) -> Option<Region<'a>> {
        let (grid, space) = (self.grid, window::resolve(given, address));
        let origin = if given == Space::Generic { window::base(space) } else { 0 };
        let tracked = |shadow: &Bytes| self.checking().then(|| shadow.as_ptr());
        let plain = |start, len, data, shadow| Region {
            start,
            len,
            data,
            shadow,
            stride: 0,
            space,
            owner: self.rank,
            name: None,
        };
        Some(match space {
            Space::Shared => {
                let other =
                    window::block_of(address).filter(|&rank| grid.is_cluster_launch && rank < self.blocks.len());
                let (origin, owner) =
                    other.map_or((origin, self.rank), |rank| (window::in_block(origin, rank as u64), rank));
                let block = Some(&self.blocks[owner]).filter(|block| other.is_none() || block.live != [0; 32])?;
                let (range, name) = grid.kernel.shared.near(address.wrapping_sub(origin), &grid.dynamic_shared);
                let [data, shadow] = [&block.shared, &block.shared_shadow]
                    .map(|bytes| bytes.as_ptr().wrapping_add(range.start as usize));
                let start = origin + u64::from(range.start);
                Region { name, owner, ..plain(start, range.len() as u64, data, self.checking().then_some(shadow)) }
            }
            Space::Local => {
                let stack = &self.warp.stack;
                let region = plain(origin, self.frame.local_end.into(), stack.data.as_ptr(), tracked(&stack.shadow));
                Region { stride: stack.stride, ..region }
            }
            Space::Param => plain(window::PARAM, grid.parameters.len() as u64, grid.parameters.as_ptr(), None),
            _ if window::containing(address) == window::HEAP => {
                let (range, data, shadow) = grid.device.heap.near(address)?;
                plain(range.start, range.end - range.start, data, Some(shadow))
            }
            _ => {
                let allocation = grid.device.memory.nearest(address)?;
                let (data, shadow) = (&allocation.storage.data, allocation.storage.shadow.as_ref());
                let region = plain(allocation.base, data.len() as u64, data.as_ptr(), shadow.map(Bytes::as_ptr));
                let space = if allocation.read_only { Space::Const } else { Space::Global };
                Region { space, name: allocation.name.as_deref(), ..region }
            }
        })
    }

    /// The first of `lanes`, with all the others that reach the same region. Call it until no lane is left.
    #[inline(always)]
    pub fn next_span(&self, addresses: &Row<u64>, lanes: u32, access: Access) -> Result<Span, Box<Trouble>> {
        let (first, bytes) = (first_lane(lanes), u64::from(access.bytes));
        let may_access = |region: &Region| {
            region.len >= bytes
                && (access.effect == Effect::Load || !matches!(region.space, Space::Const | Space::Param))
        };
        let Some(region) = self.region_near(access.space, addresses[first]).filter(may_access) else {
            return Err(self.refusal(first, addresses[first], access));
        };
        // An offset is in bounds if neither it nor the room after it is negative.
        let last = region.len - bytes;
        let flaws = |address: u64| {
            let offset = address.wrapping_sub(region.start);
            ((offset | last.wrapping_sub(offset)) & 1 << 63) | (address & (bytes - 1))
        };
        let all_fit = lanes == ALL_LANES && addresses.iter().fold(0, |all, &address| all | flaws(address)) == 0;
        let lanes = if all_fit { lanes } else { lanes_where(lanes, |lane| flaws(addresses[lane]) == 0) };
        if lanes >> first & 1 == 0 {
            return Err(self.refusal(first, addresses[first], access));
        }
        let rebase = |pointer: *mut u8| pointer.wrapping_sub(region.start as usize);
        let Region { space, owner, stride, data, shadow, .. } = region;
        Ok(Span {
            lanes,
            space,
            owner,
            data: rebase(data),
            shadow: shadow.map(rebase),
            stride,
            bounds: (region.start, region.len),
        })
    }

    /// Says why an access cannot be made.
    #[cold]
    pub(super) fn refusal(&self, lane: usize, address: u64, access: Access) -> Box<Trouble> {
        let region = self.region_near(access.space, address);
        let space = region.as_ref().map_or(window::resolve(access.space, address), |region| region.space);
        let what = format!("{}-byte {} of {} memory", access.bytes, access.effect.name(), space.name());
        if !address.is_multiple_of(access.bytes.into()) {
            let detail = format!("{what} at an address that is not a multiple of {}", access.bytes);
            return self.trouble(FaultKind::Misaligned, lane, Some(address), detail);
        }
        let place = match region {
            Some(Region { start, len, name, .. }) => {
                let offset = address.wrapping_sub(start) as i64;
                let whole = match (name, space) {
                    (Some(name), _) => format!("the {len}-byte variable `{name}`"),
                    (None, Space::Shared) => format!("the {len} bytes of dynamic shared memory"),
                    (None, Space::Local) => format!("the thread's {len}-byte stack"),
                    (None, Space::Param) => format!("the kernel's {len} bytes of parameters"),
                    (None, _) => format!("a {len}-byte allocation"),
                };
                let fits = offset >= 0 && offset as u64 + u64::from(access.bytes) <= len;
                format!("at offset {offset} of {whole}{}", if fits { ", which is read-only" } else { "" })
            }
            None if space == Space::Shared => "in a block of the cluster that has ended".into(),
            None if self.grid.device.memory.was_freed(address) => "in an allocation that has been freed".into(),
            None if address < 4096 && space == Space::Global => "through a null pointer".into(),
            None => "outside every allocation".into(),
        };
        self.trouble(FaultKind::OutOfBounds, lane, Some(address), format!("{what} {place}"))
    }

    /// Reads bytes at a generic address for one lane, checking only their bounds.
    pub fn peek(&self, lane: usize, address: u64, into: &mut [u8]) -> Step {
        let access = Access { space: Space::Generic, effect: Effect::Load, bytes: 1, strong: false };
        for (byte, offset) in into.iter_mut().zip(0..) {
            let address = address.wrapping_add(offset);
            let span = self.next_span(&[address; 32], 1 << lane, access)?;
            // SAFETY: the span holds this lane, at this address.
            *byte = unsafe { span.pointer(lane, address).read_volatile() };
        }
        Ok(())
    }

    /// Tells the checks about a span that has been accessed. In `unchanged` lanes, a store wrote what was there.
    #[inline(always)]
    pub fn end_span(&mut self, span: &Span, addresses: &Row<u64>, access: Access, unchanged: u32) -> Step {
        if !self.checking() || span.space == Space::Local {
            return Ok(());
        }
        if access.effect != Effect::Load {
            let (warp, position) = (self.warp.index, self.kernel_position());
            self.block().skips.note_store(warp, span.lanes, position);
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
