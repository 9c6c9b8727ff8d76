//! Sharing a tile among threads, in the way that takes the fewest instructions and bank conflicts.

use bytemuck::Zeroable;
use smallvec::SmallVec;
use warpsmith_device::pattern::Slot;
use warpsmith_device::pattern::plan::{BATCH, Image, Level, Pair, Small, Walk};

pub(super) const WARP: usize = 32;
/// The instructions that find a line, and those for each of its other axes.
const LINE_COST: [usize; 2] = [36, 18];
/// The instructions that a multiprocessor could have issued in one pass of its shared memory.
const WAVEFRONT_COST: usize = 3;
/// The same for a wait for global memory, which other warps fill in part.
const WAIT_COST: usize = 200;
/// What the caches move at once.
pub(super) const SECTOR: usize = 32;

/// One axis of a tile, by the kernel's number for it. The second extent is that of the last tile along it.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub axis: usize,
    pub extents: [usize; 2],
}

/// The walk over `sides` that costs `threads` the least, and that cost, given the cost of one step along its lines.
pub(super) fn best(sides: impl Iterator<Item = Side>, threads: usize, step: &dyn Fn(&Walk) -> usize) -> (usize, Walk) {
    let sides = moving(sides);
    let volume: usize = sides.iter().map(|side| side.extents[0]).product();
    let walks = (0..sides.len()).flat_map(|inner| {
        let (sides, extent) = (&sides, sides[inner].extents[0]);
        let ways = [1, 2, 3].map(|rounds| (rounds * threads / (volume / extent)).clamp(1, extent));
        ways.into_iter()
            .chain([2, 4, 8, 16].into_iter().filter(move |&it| it < extent))
            .flat_map(move |ways| [inner == 0, inner != 0].map(|is_fast| along(sides, inner, ways, is_fast)))
    });
    let cost = |walk: &Walk| {
        let line = LINE_COST[0] + LINE_COST[1] * walk.rank as usize;
        (walk.lines as usize).div_ceil(threads)
            * (line + walk.extents[0].div_ceil(walk.ways.value) as usize * step(walk))
    };
    walks.map(|walk| (cost(&walk), walk)).min_by_key(|it| it.0).expect("there is a side")
}

/// The walk whose lines have one element each.
pub(super) fn one_each(sides: impl Iterator<Item = Side>) -> Walk {
    let sides = moving(sides);
    along(&sides, 0, sides[0].extents[0], true)
}

/// Those of more than one element, or else a stand-in.
fn moving(sides: impl Iterator<Item = Side>) -> SmallVec<[Side; 8]> {
    let sides: SmallVec<_> = sides.filter(|side| side.extents[0] > 1).collect();
    if sides.is_empty() { smallvec::smallvec![Side { axis: 0, extents: [1; 2] }] } else { sides }
}

/// With `is_fast`, neighbouring lines interleave along their axis. Otherwise they lie side by side.
fn along(sides: &[Side], inner: usize, ways: usize, is_fast: bool) -> Walk {
    let (mut levels, mut places) = (Walk::zeroed().levels, 1);
    for (level, &Side { axis, extents }) in levels.iter_mut().zip(sides[..inner].iter().chain(&sides[inner + 1..])) {
        *level = Level { extent: Small::new(extents[0]), ragged_extent: extents[1] as u32, axis: axis as u32 };
        places *= extents[0];
    }
    Walk {
        lines: (ways * places) as u32,
        axis: sides[inner].axis as u32,
        ways: Small::new(ways),
        extents: sides[inner].extents.map(|extent| extent as u32),
        digits: Pair::new([ways, places], is_fast),
        rank: sides.len() as u32 - 1,
        levels,
    }
}

/// The bytes from a tile's first element to that of a line: in shared memory, or in global if it is not staged.
pub(super) fn offset(walk: &Walk, line: u32, image: &Image) -> isize {
    let stride = |axis| if image.crews > 0 { image.shared_strides[axis] as isize } else { image.strides[axis] };
    let (way, mut rest) = walk.digits.split(line);
    walk.levels[..walk.rank as usize].iter().fold(way as isize * stride(walk.axis as usize), |sum, level| {
        let steps;
        (rest, steps) = level.extent.split(rest);
        sum + steps as isize * stride(level.axis as usize)
    })
}

/// The bytes in shared memory from each element of a walk's lines to the next.
pub(super) fn shared_step(walk: &Walk, image: &Image) -> i32 {
    image.shared_strides[walk.axis as usize] * walk.ways.value as i32
}

/// Has the images look ahead along `walk`.
pub(super) fn look_ahead(walk: &Walk, images: &mut [Image]) {
    images.iter_mut().for_each(|image| image.ahead = [1, 2, 3, 4].map(|steps| steps * shared_step(walk, image)));
}

/// What it costs a warp to take one step of `walk` in each operand, where `offset` gives a lane's place in an image.
pub(super) fn access_cost(
    slots: &[Slot],
    images: &[Image],
    walk: &Walk,
    offset: &dyn Fn(u32, &Image) -> isize,
) -> usize {
    let operands = slots.iter().zip(images).filter(|(slot, image)| image.crews > 0 || slot.role.reads());
    let costs = operands.map(|(slot, image)| {
        // A wide element is one word of fewer, wider banks.
        let width = if image.crews > 0 { slot.align.clamp(4, 16) } else { SECTOR };
        let mut words: [_; WARP] = std::array::from_fn(|lane| offset(lane as u32, image) >> width.ilog2());
        words.sort_unstable();
        let words = words.chunk_by(isize::eq);
        if image.crews == 0 {
            let len = walk.extents[0].div_ceil(walk.ways.value) as usize;
            return WAVEFRONT_COST * words.count() + WAIT_COST * len.div_ceil(BATCH) / len;
        }
        let mut banks = [0; WARP];
        words.for_each(|word| banks[word[0] as usize % (4 * WARP / width)] += 1);
        WAVEFRONT_COST * banks.into_iter().max().unwrap_or(0) * slot.size.div_ceil(width)
    });
    2 * slots.len() + costs.sum::<usize>()
}

/// The best walk for a map.
pub(super) fn through_shared(
    sides: impl Iterator<Item = Side>,
    threads: usize,
    slots: &[Slot],
    images: &[Image],
) -> Walk {
    best(sides, threads, &|walk| {
        access_cost(slots, images, walk, &|lane, image| offset(walk, lane % walk.lines, image))
    })
    .1
}
