//! How a tile of one operand lies in shared memory, and what it costs to move.

use super::space::Space;
use super::tiles::{Extents, Tiling};
use super::walk;
use crate::array::MAX_AXES;
use bytemuck::Zeroable;
use smallvec::SmallVec;
use warpsmith_device::pack::BYTES as CHUNK;
use warpsmith_device::pattern::plan::{Edges, Image, Small};
use warpsmith_device::pattern::{Role, Slot};

/// What memory loses at the two ends of a run, in bytes: the rest of a burst and, for a write, of a sector.
const RUN_COST: [usize; 2] = [64, 96];
/// The same for a run whose ends are written in pieces.
const PIECES_COST: usize = 384;
/// Rows whose stride is a multiple of this would put a column in few banks, so they are padded apart.
const CONFLICTING_STRIDE: usize = 32;
/// A sector that lies between two of a warp's loads is fetched twice, so a warp takes all of a run that it can.
const LEAST_CREW: usize = 32;
/// The instructions for each run that a thread has a part in, and for each of its chunks if it has several.
const COPY_COST: [usize; 2] = [16, 10];

/// An operand that goes through shared memory.
pub(super) struct Staged<'a> {
    space: &'a Space,
    pub operand: usize,
    /// The axes along which it moves, from its own fastest.
    pub order: SmallVec<[usize; MAX_AXES]>,
}

/// A tile of it.
#[derive(Default)]
pub(super) struct Footprint {
    /// In bytes of memory traffic.
    pub cost: usize,
    /// From its lowest byte in shared memory to its highest.
    span: usize,
    /// The bytes in a run, which is made of the first `run_axes` of the operand's order.
    run: usize,
    run_axes: usize,
    has_pieces: bool,
    shared_strides: [isize; MAX_AXES],
}

impl Footprint {
    /// The shared memory that it needs: with room to shift it to any alignment, and for whole chunks at both ends.
    pub fn bytes(&self) -> usize {
        self.span.next_multiple_of(CHUNK) + 2 * CHUNK
    }
}

impl<'a> Staged<'a> {
    pub fn new(space: &'a Space, operand: usize) -> Self {
        let stride = |axis: &usize| space.axes[*axis].strides[operand].unsigned_abs();
        let mut order: SmallVec<_> = (0..space.axes.len()).filter(|axis| stride(axis) != 0).collect();
        order.sort_by_key(stride);
        Self { space, operand, order }
    }

    pub fn slot(&self) -> Slot {
        self.space.slots[self.operand]
    }

    /// Whether a run of a tile may start or end within a chunk. The first `within` of its axes make the run.
    fn has_edges(&self, steps: &Extents, within: usize) -> bool {
        let (axes, k, (within, across)) = (&self.space.axes, self.operand, self.order.split_at(within));
        let lowest =
            within.iter().map(|&axis| (steps[axis] as isize - 1) * axes[axis].strides[k].min(0)).sum::<isize>();
        let run = |extents: &dyn Fn(usize) -> usize| {
            within.iter().map(|&axis| (extents(axis) - 1) * axes[axis].strides[k].unsigned_abs()).sum::<usize>()
                + self.slot().size
        };
        let cut = within.iter().filter(|&&axis| steps[axis] < axes[axis].size);
        let moves = cut
            .map(|&axis| steps[axis] as isize * axes[axis].strides[k])
            .chain(across.iter().map(|&axis| axes[axis].strides[k]));
        let ends = [
            (self.space.addresses[k] as usize).wrapping_add_signed(lowest),
            run(&|axis| steps[axis]),
            run(&|axis| axes[axis].size),
        ];
        moves.map(|it| it as usize).chain(ends).any(|it| !it.is_multiple_of(CHUNK))
    }

    /// `steps`, and enough more along this output's runs to fill the last chunk that starts in each, if that saves pieces.
    pub fn overlapping(&self, steps: &Extents) -> Extents {
        let (tile, mut extents) = (self.footprint(steps, false), *steps);
        if let Some(&axis) = self.order[..tile.run_axes].last().filter(|_| tile.has_pieces && tile.span > tile.run) {
            let (size, stride) = (self.space.axes[axis].size, self.space.axes[axis].strides[self.operand] as usize);
            let extent = steps[axis] + (CHUNK - self.slot().align.min(CHUNK - 1)).div_ceil(stride);
            extents[axis] = if extent < size && tile.run >= CHUNK { extent } else { steps[axis] };
        }
        extents
    }

    pub fn footprint(&self, extents: &Extents, overlaps: bool) -> Footprint {
        let (slot, address) = (self.slot(), self.space.addresses[self.operand]);
        let mut tile = Footprint { span: slot.size, run: slot.size, ..Footprint::default() };
        // What lies together in global memory, and the number of such pieces. A run may be less.
        let (mut together, mut pieces, mut joins, mut extends) = (slot.size, 1, true, true);
        for (place, &axis) in self.order.iter().enumerate().filter(|&(_, &axis)| extents[axis] > 1) {
            let (size, signed) = (self.space.axes[axis].size, self.space.axes[axis].strides[self.operand]);
            let (stride, steps) = (signed.unsigned_abs(), extents[axis] - 1);
            // A gap of less than a chunk would be read anyway.
            joins &= if slot.role == Role::In { stride < together + CHUNK } else { stride == together };
            let is_padded =
                together > slot.size && (stride | (address as usize % CHUNK)).is_multiple_of(CONFLICTING_STRIDE);
            extends &= joins && !is_padded;
            (together, pieces) =
                if joins { (together + steps * stride, pieces) } else { (together, pieces * (steps + 1)) };
            if extends {
                (tile.run, tile.span, tile.run_axes, tile.shared_strides[axis]) =
                    (together, together, place + 1, signed);
                // Only the last axis of a run may be ragged.
                extends = extents[axis] == size;
            } else {
                // Far enough apart that two runs share no chunk, and an odd number of chunks so that they spread over the banks.
                let least = tile.span + CHUNK - 1;
                let pitch = least + (signed as usize).wrapping_sub(least) % CHUNK;
                let pitch = pitch + if ((pitch + CHUNK / 2) / CHUNK).is_multiple_of(2) { CHUNK } else { 0 };
                (tile.span, tile.shared_strides[axis]) = (tile.span + steps * pitch, pitch as isize);
            }
        }
        let has_pieces = slot.role.writes() && !overlaps && self.has_edges(extents, tile.run_axes);
        let ends = match self.order[..tile.run_axes].last() {
            _ if has_pieces => PIECES_COST,
            Some(&axis) if overlaps && slot.role.writes() => {
                RUN_COST[1] + PIECES_COST * extents[axis] / self.space.axes[axis].size
            }
            _ => RUN_COST[usize::from(slot.role.writes())],
        };
        Footprint { cost: pieces * (together + ends), has_pieces, ..tile }
    }

    /// Completes the operand's image, which starts `offset` bytes into shared memory, and gives the bytes that it takes.
    pub fn place(&self, tiling: &Tiling, threads: usize, offset: usize, image: &mut Image) -> usize {
        let overlaps = self.slot().role.writes() && tiling.extents != tiling.steps;
        let (tile, axes, k) = (self.footprint(&tiling.extents, overlaps), &self.space.axes, self.operand);
        let (address, size) = ((self.space.addresses[k] % CHUNK as u64) as isize, self.space.slots[k].size as isize);
        let (within, across) = self.order.split_at(tile.run_axes);
        // From the first element to the lowest byte and past the highest.
        let reach = |among: &[usize], extent: &dyn Fn(usize) -> usize| {
            let ends = among.iter().map(|&axis| (extent(axis) as isize - 1) * axes[axis].strides[k]);
            ends.fold([0, size], |[low, high], far| [low + far.min(0), high + far.max(0)])
        };
        let last = within.last().copied();
        let own = if overlaps { &tiling.steps } else { &tiling.extents };
        let ragged = |axis| if last == Some(axis) { tiling.side(axis).extents[1] } else { own[axis] };
        let runs = [reach(within, &|axis| own[axis]), reach(within, &ragged)];
        let [lowest, end] = reach(&self.order, &|axis| axes[axis].size).map(|end| address + end);
        let [below, above] = reach(&self.order, &|axis| tiling.extents[axis]);
        let [least, most] = [(lowest + CHUNK as isize - 1, below), (end, above)]
            .map(|(limit, reach)| (limit & -(CHUNK as isize)) - reach - address);

        let has_edges = self.has_edges(&tiling.steps, tile.run_axes) || self.has_edges(&tiling.extents, tile.run_axes);
        // A load takes every chunk that a run touches, and a store only those that it fills.
        let chunks = match self.slot().role.reads() {
            true => (tile.run + if has_edges { CHUNK - 1 } else { 0 }).div_ceil(CHUNK),
            false => (tile.run / CHUNK).max(1),
        };
        let crews = [1, 2, 3, 4].map(|turns| chunks.div_ceil(turns)).into_iter().chain([LEAST_CREW, 64, threads]);
        // A thread for each element of an edge lets one write take it whole.
        let edge = if tile.has_pieces { tile.run.min(CHUNK) / self.slot().align } else { 0 };
        let walks = crews.map(|crew| crew.max(LEAST_CREW).min(chunks).max(edge).min(threads)).map(|crew| {
            let (sides, turns) = (across.iter().map(|&axis| tiling.side(axis)), chunks.div_ceil(crew));
            (
                crew,
                walk::best(sides, threads / crew, &|_| COPY_COST[0] + if turns > 1 { COPY_COST[1] * turns } else { 0 }),
            )
        });
        let (crew, (_, walk)) = walks.min_by_key(|(_, (cost, _))| *cost).expect("there are crews");

        *image = Image {
            strides: image.strides,
            inner: [least as usize, (most + 1 - least).max(0) as usize],
            spans: runs.map(|[low, high]| [low as i32, (high - low) as i32]),
            run_axis: last.map_or(0, |axis| tiling.side(axis).axis as u32),
            base: (offset + runs[0][0].unsigned_abs().next_multiple_of(CHUNK)) as u32,
            edges: match (overlaps, has_edges) {
                (true, _) => Edges::OVERLAP,
                (false, true) => Edges::PIECES,
                (false, false) => Edges::NONE,
            },
            crews: (threads / crew) as u32,
            crew: Small::new(crew),
            runs: walk,
            step: image.strides[walk.axis as usize].wrapping_mul(walk.ways.value as isize),
            turns: chunks.div_ceil(crew) as u32,
            ..Image::zeroed()
        };
        (0..axes.len())
            .for_each(|axis| image.shared_strides[tiling.side(axis).axis] = tile.shared_strides[axis] as i32);
        image.shared_step = walk::shared_step(&walk, image);
        tile.bytes()
    }
}
