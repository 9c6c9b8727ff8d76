//! Turns the addresses of a warp's lanes into host pointers, checking their bounds and alignment.

use super::{ALL_LANES, Access, Context, Effect, Row, Strength, Trouble, first_lane, lanes_where, window};
use crate::FaultKind;
use crate::memory::Bytes;
use crate::ptx::Space;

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

impl Region<'_> {
    /// The region with the rest of its first and last words. The host's memory behind it always has those.
    fn in_whole_words(self) -> Self {
        let lead = if self.len == 0 { 0 } else { self.start % 4 };
        let back = |pointer: *mut u8| pointer.wrapping_sub(lead as usize);
        let (start, len) = (self.start - lead, (lead + self.len).next_multiple_of(4));
        Self { start, len, data: back(self.data), shadow: self.shadow.map(back), ..self }
    }

    #[inline(always)]
    fn span(&self, lanes: u32) -> Span {
        let &Self { space, owner, stride, data, shadow, start, len, .. } = self;
        let rebase = |pointer: *mut u8| pointer.wrapping_sub(start as usize);
        Span { lanes, space, owner, data: rebase(data), shadow: shadow.map(rebase), stride, bounds: (start, len) }
    }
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
    pub stride: usize,
    /// The region's first address, and its length.
    pub bounds: (u64, u64),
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
    /// The region that an address is in, or else the one that it most likely strayed from.
    #[inline(always)]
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
                let other = window::block_of(address).filter(|&rank| rank < self.blocks.len());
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
    pub fn next_span(&self, addresses: &Row<u64>, lanes: u32, access: Access) -> Result<Span, Box<Trouble>> {
        let (first, bytes) = (first_lane(lanes), u64::from(access.bytes));
        let may_access = |region: &Region| {
            region.len >= bytes
                && (access.effect == Effect::Load || !matches!(region.space, Space::Const | Space::Param))
        };
        // An atomic on a byte has to read and update the word round it.
        let may_overhang = access.strength >= Strength::Volatile && bytes == 4 && access.effect != Effect::Store;
        let widen = |region: Region<'a>| if may_overhang { region.in_whole_words() } else { region };
        let Some(region) = self.region_near(access.space, addresses[first]).map(widen).filter(may_access) else {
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
        Ok(region.span(lanes))
    }

    /// A span of no lanes, in the region that an address is in or near.
    #[inline(always)]
    pub fn span_around(&self, address: u64, space: Space) -> Option<Span> {
        self.region_near(space, address).map(|region| region.span(0))
    }

    /// Says why an access cannot be made.
    #[cold]
    pub fn refusal(&self, lane: usize, address: u64, access: Access) -> Box<Trouble> {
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
}
