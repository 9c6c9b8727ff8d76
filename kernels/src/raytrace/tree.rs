//! Building a tree of boxes over the spheres, in time and memory proportional to their number.
//!
//! [`survey`] finds where most spheres lie, and [`label`] gives each a key from its place along a Morton curve. Once the
//! keys are sorted, their bits spell out a binary tree, and [`grow`] links it and fits its boxes in one
//! pass from the leaves up, by the method of Apetrei (2014).

use super::Sphere;
use super::space::{Vec3, fma};
use bytemuck::{Pod, Zeroable};
use cuda_std::GpuFloat;
use warpsmith_device::{Output, atomic, block, grid, kernel, shared};

/// The bit of a link that makes it a sphere's index and not a node's.
pub const LEAF: u32 = 1 << 31;

/// Boxes and rays are each widened by this share of their coordinates. It is twice what rounding can cost the box test
/// and the sphere test together, so a box never hides a hit that testing every sphere would find.
pub const SLACK: f32 = 16.0 * f32::EPSILON;

/// The spheres that [`survey`] looks at, and the threads in its block.
pub const SURVEYED: usize = 256;

/// Two boxes in 64 bytes, which a ray tests together.
pub type Node = [Child; 2];

/// A box, and what is in it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Child {
    /// The box's middle. A leaf's is its sphere's centre, so the sphere's test needs no further load.
    pub center: Vec3,
    /// A node's index, or a sphere's with [`LEAF`] set.
    pub link: u32,
    /// Half of the box's sides.
    pub half: Vec3,
    /// A leaf's radius.
    pub radius: f32,
}

impl Child {
    /// A box that no ray enters.
    const EMPTY: Self =
        Self { center: Vec3::splat(0.0), link: LEAF, half: Vec3::splat(f32::NEG_INFINITY), radius: 0.0 };

    #[inline(always)]
    fn new(center: Vec3, half: Vec3, link: u32, radius: f32) -> Self {
        Self { center, link, half: half + Vec3::splat(SLACK * (center.magnitude() + half.magnitude())), radius }
    }

    /// No ray meets a sphere that is not finite, and its box would spoil all those above it.
    #[inline(always)]
    fn leaf(&Sphere { center, radius, .. }: &Sphere, index: u32) -> Self {
        let leaf = Self::new(Vec3(center), Vec3::splat(radius.abs()), LEAF | index, radius);
        if leaf.half.magnitude() < 1e30 { leaf } else { Self::EMPTY }
    }

    #[inline(always)]
    fn around(a: Self, b: Self, link: u32) -> Self {
        let low = (a.center - a.half).zip(b.center - b.half, f32::min);
        let high = (a.center + a.half).zip(b.center + b.half, f32::max);
        Self::new((low + high) * 0.5, (high - low) * 0.5, link, 0.0)
    }
}

/// Writes the low and then the high corner of a box that holds nearly all the centres. It takes one block.
///
/// The true bounds would let one stray particle squeeze all the others into a single cell of the curve.
#[kernel(max_threads = SURVEYED)]
pub fn survey(spheres: &[Sphere], corners: Output<f32>) {
    const STRAYS: usize = SURVEYED / 64;
    let (sample, me) = (shared![f32; SURVEYED], block::rank() as usize);
    for (axis, &mine) in spheres[me * spheres.len() / SURVEYED].center.iter().enumerate() {
        sample.set(me, mine);
        block::sync();
        let is_before = |other: &usize| sample.get(*other).total_cmp(&mine).then(other.cmp(&me)).is_lt();
        let rank = (0..SURVEYED).filter(is_before).count();
        if rank == STRAYS || rank == SURVEYED - 1 - STRAYS {
            corners.set(if rank == STRAYS { axis } else { 3 + axis }, mine);
        }
        block::sync();
    }
}

/// Gives each sphere a key: its place along the curve, with its index in the low `index_bits`.
///
/// So no two keys are equal, and the tree is at most 64 deep however the spheres lie.
#[kernel]
pub fn label(spheres: &[Sphere], corners: &[f32], index_bits: u32, keys: Output<u64>) {
    let &[x0, y0, z0, x1, y1, z1] = corners else { return };
    let (middle, side) = (Vec3([x0 + x1, y0 + y1, z0 + z1]) * 0.5, (x1 - x0).max(y1 - y0).max(z1 - z0));
    let cell = |offset: f32| {
        // This bends the whole axis into −1..1, and hardly at all within the surveyed box.
        let bent = offset / GpuFloat::sqrt(fma(offset, offset, side * side));
        spread((fma(bent, 0.5, 0.5) * (1 << AXIS_BITS) as f32) as u32)
    };
    for index in grid::indices(spheres.len().min(keys.len())) {
        let Vec3([x, y, z]) = Vec3(spheres[index].center) - middle;
        let place = cell(x) << 3 | cell(y) << 2 | cell(z) << 1;
        keys.set(index, place >> index_bits << index_bits | index as u64);
    }
}

const AXIS_BITS: u32 = 21;

/// Moves bit `i` of a cell's number to bit `3 i`.
#[inline(always)]
fn spread(cell: u32) -> u64 {
    let cell = u64::from(cell.min((1 << AXIS_BITS) - 1));
    (0..AXIS_BITS).fold(0, |bits, i| bits | (cell & 1 << i) << (2 * i))
}

/// Makes the tree from sorted keys. Node `i` joins the ranges of keys that meet between `i` and `i + 1`, and the last
/// node holds the root.
///
/// A thread climbs from each leaf. The first to reach a node leaves its box there and stops; the second takes both on.
///
/// # Safety
/// `keys` must be [`label`]'s, sorted. There must be a node, a parent, two `far_ends` and a zeroed counter in
/// `arrivals` for each.
#[kernel]
pub unsafe fn grow(
    spheres: &[Sphere],
    keys: &[u64],
    index_bits: u32,
    children: Output<Child>,
    parents: Output<u32>,
    far_ends: Output<u32>,
    arrivals: *mut u32,
) {
    for leaf in grid::indices(keys.len()) {
        let (top, index) = (keys.len() - 1, keys[leaf] as u32 & ((1 << index_bits) - 1));
        let mut mine = Child::leaf(&spheres[index as usize], index);
        let (mut first, mut last) = (leaf, leaf);
        loop {
            if first == 0 && last == top {
                children.set(2 * top, mine);
                children.set(2 * top + 1, Child::EMPTY);
                if mine.link & LEAF == 0 {
                    parents.set(mine.link as usize, top as u32);
                }
                break;
            }
            // A range joins the neighbour with which it shares more leading bits.
            let joins_later = first == 0 || (last < top && keys[last] ^ keys[last + 1] < keys[first - 1] ^ keys[first]);
            let (node, far_end) = if joins_later { (last, first) } else { (first - 1, last) };
            let slot = 2 * node + usize::from(!joins_later);
            children.set(slot, mine);
            far_ends.set(slot, far_end as u32);
            // SAFETY: the caller gives each node a zeroed counter.
            if unsafe { atomic::take_ticket(arrivals.add(node), 2) } == 0 {
                break;
            }

            let (other, other_end) = (children.get(slot ^ 1), far_ends.get(slot ^ 1) as usize);
            for link in [mine.link, other.link] {
                if link & LEAF == 0 {
                    parents.set(link as usize, node as u32);
                }
            }
            (first, last) = (first.min(other_end), last.max(other_end));
            mine = Child::around(mine, other, node as u32);
        }
    }
}
