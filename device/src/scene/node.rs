//! Four boxes in 64 bytes, and how far each is from a ray's origin or from a point.

#![allow(missing_docs, reason = "the module is hidden")]

use super::vector::{Vector, each, fma, magnitude};
use super::{NONE, Ray};
use crate::pack::permute;
use bytemuck::{Pod, Zeroable};
use cuda_std::GpuFloat;

/// The bit of a link that makes it a primitive's number and not a node's.
pub const LEAF: u32 = 1 << 31;

/// Boxes and queries are each widened by this share of their coordinates. It is more than rounding can cost a box's test and
/// a primitive's together, so a box hides nothing that testing every primitive would find.
const SLACK: f32 = 16.0 * f32::EPSILON;

/// A byte becomes a float, in one instruction, as the second byte of this one, to which it then adds itself.
const BIAS: f32 = 32768.0;

/// Each side of a box is at `origin + (BIAS + byte) · step`, with a byte for each child.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Node {
    origin: Vector,
    step: Vector,
    low: [u32; 3],
    high: [u32; 3],
    /// Those that are [`NONE`] come last.
    pub links: [u32; 4],
}

/// A box's low corner and its high one.
#[derive(Clone, Copy, Debug)]
pub struct Bounds(pub Vector, pub Vector);

impl Bounds {
    pub const EMPTY: Self = Self([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);

    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        Self(each(|i| self.0[i].min(other.0[i])), each(|i| self.1[i].max(other.1[i])))
    }

    /// With its slack; or empty if it is not finite, since it would spoil all the boxes above it.
    #[inline(always)]
    fn widened(self) -> Self {
        let size = magnitude(self.0) + magnitude(self.1);
        let slack = fma(SLACK / 2.0, size, 1e-30);
        if size < 1e32 { Self(each(|i| self.0[i] - slack), each(|i| self.1[i] + slack)) } else { Self::EMPTY }
    }
}

impl Node {
    #[inline(always)]
    pub fn new(links: [u32; 4], boxes: [Bounds; 4]) -> Self {
        let boxes = boxes.map(Bounds::widened);
        let Bounds(least, most) = boxes[0].with(boxes[1]).with(boxes[2].with(boxes[3]));
        let step = each(|i| (most[i] - least[i]) * (1.0 / 254.0));
        let origin = each(|i| fma(-BIAS - 0.5, step[i], least[i]));
        // The bias costs each later sum up to 1/128 of a step, which this margin covers.
        const MARGIN: f32 = 1.0 / 16.0;
        let steps = |i: usize, side: f32| (side - fma(BIAS, step[i], origin[i])) / step[i];
        let low = |i: usize| u32::from_le_bytes(boxes.map(|it| (steps(i, it.0[i]) - MARGIN) as u8));
        let high = |i: usize| u32::from_le_bytes(boxes.map(|it| GpuFloat::ceil(steps(i, it.1[i]) + MARGIN) as u8));
        Self { origin, step, low: [low(0), low(1), low(2)], high: [high(0), high(1), high(2)], links }
    }

    /// A box around all four, which is not finite if they are empty.
    #[inline(always)]
    pub fn bounds(&self) -> Bounds {
        let side = |steps: f32| each(|i| fma(BIAS + steps, self.step[i], self.origin[i]));
        Bounds(side(0.25), side(254.75))
    }
}

#[inline(always)]
fn biased(bytes: u32, child: usize) -> f32 {
    f32::from_bits(permute(bytes, BIAS.to_bits(), 0x7604 | (child as u32) << 4))
}

/// What looks for primitives.
pub(super) trait Probe {
    /// For each child, a distance that nothing in it is nearer than; or infinity if nothing in it is within `reach`.
    fn distances(&self, node: &Node, reach: f32) -> [f32; 4];
}

/// A ray made ready for boxes: on each axis, the distance at which it crosses a plane is one multiply-add.
pub(super) struct Slabs {
    per_unit: Vector,
    /// At the coordinate 0, less the slack and plus it.
    at_zero: [Vector; 2],
}

impl Slabs {
    #[inline(always)]
    pub fn new(Ray { origin, direction }: Ray) -> Self {
        // A ray along an axis would give 0 · ∞.
        let (least, slack) = (1e-10 * magnitude(direction), SLACK * magnitude(origin));
        let per_unit = direction.map(|step| 1.0 / if step.abs() < least { least } else { step });
        let at_zero = [-slack, slack].map(|slack| each(|i| fma(slack, per_unit[i].abs(), -origin[i] * per_unit[i])));
        Self { per_unit, at_zero }
    }
}

impl Probe for Slabs {
    #[inline(always)]
    fn distances(&self, node: &Node, reach: f32) -> [f32; 4] {
        let (mut enters, mut leaves) = ([0.0f32; 4], [reach; 4]);
        for (i, per_unit) in self.per_unit.into_iter().enumerate() {
            crate::unroll(0);
            let (near, far) = if per_unit < 0.0 { (node.high[i], node.low[i]) } else { (node.low[i], node.high[i]) };
            let (step, [before, after]) =
                (node.step[i] * per_unit, self.at_zero.map(|it| fma(node.origin[i], per_unit, it[i])));
            enters = [0, 1, 2, 3].map(|child| enters[child].max(fma(biased(near, child), step, before)));
            leaves = [0, 1, 2, 3].map(|child| leaves[child].min(fma(biased(far, child), step, after)));
        }
        let is_met = |child: usize| (enters[child] <= leaves[child]) & (node.links[child] != NONE);
        [0, 1, 2, 3].map(|child| if is_met(child) { enters[child] } else { f32::INFINITY })
    }
}

/// A point, with its slack. Its distances are squared.
pub(super) struct Gaps([Vector; 2]);

impl Gaps {
    #[inline(always)]
    pub fn new(point: Vector) -> Self {
        Self([-SLACK, SLACK].map(|share| each(|i| fma(share, magnitude(point), point[i]))))
    }
}

impl Probe for Gaps {
    #[inline(always)]
    fn distances(&self, node: &Node, reach: f32) -> [f32; 4] {
        let mut squares = [0.0f32; 4];
        for i in 0..3 {
            crate::unroll(0);
            let ([least, most], step) = (self.0.map(|point| node.origin[i] - point[i]), node.step[i]);
            squares = [0, 1, 2, 3].map(|child| {
                let before = fma(biased(node.low[i], child), step, most).to_bits() as i32;
                let beyond = fma(biased(node.high[i], child), -step, -least).to_bits() as i32;
                // Above zero, floats are in the order of their bits, and Hopper has one instruction for this.
                let gap = f32::from_bits(before.max(beyond).max(0) as u32);
                fma(gap, gap, squares[child])
            });
        }
        let is_near = |child: usize| (squares[child] <= reach) & (node.links[child] != NONE);
        [0, 1, 2, 3].map(|child| if is_near(child) { squares[child] } else { f32::INFINITY })
    }
}
