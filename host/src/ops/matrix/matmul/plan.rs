//! The planner: every way in which the kernels could run a product, and the one that should finish first.

use super::catalogue::{self, Family, Kernel};
use super::task::Task;
use super::{Precision, cost, thin};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use warpsmith_device::product::Deal;
use warpsmith_device::product::hopper::{PRODUCERS, Ring};
use warpsmith_device::tensor::{LINE_BYTES, Pipeline};
use warpsmith_kernels::matrix::product::thin::Cut;

/// The most memory for the parts of cut tiles.
const MOST_PARTS_BYTES: u64 = 32 << 20;
/// A shorter `f32` sum has so little error of its own that splitting the operands would more than double it.
const LEAST_SPLIT_DEPTH: usize = 256;
/// The kernels count jobs, steps and the copy engine's coordinates in 32 bits.
const LIMIT: usize = 1 << 29;
/// The shared memory that the driver takes for itself in each block.
const RESERVED_BYTES: u32 = 1024;
/// The plans that a thread remembers.
const REMEMBERED: usize = 4096;

/// What is done to an operand before the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    /// Nothing: it is read where it lies.
    None,
    /// Its rows are copied to aligned ones.
    Align,
    /// It is transposed, to run along K.
    Turn,
    /// It is split into high and low parts.
    Split,
}

/// The settings that only one family of kernels has.
#[derive(Clone, Copy, Debug)]
pub(super) enum Settings {
    None,
    Ring(Ring),
    Cut(Cut),
}

/// One way to run a product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub kernel: &'static Kernel,
    /// Whether B is the kernel's left factor and A its right, so that it computes the transpose of C.
    pub swapped: bool,
    /// For A and for B.
    pub packing: [Packing; 2],
    /// Whether a split product tries parts in `f16`.
    pub halves: bool,
    pub settings: Settings,
    /// The elements along K in a step.
    pub depth: u32,
    pub deal: Deal,
    /// Whether the kernel is an epilogue's twin. If a task has an epilogue and this is not, every tile goes by way of parts.
    pub is_fused: bool,
    /// Unless 0, the deal's whole tiles are launched so many at a time, each as a part.
    pub round: u32,
    /// The blocks in a cluster.
    pub cluster: u32,
    /// The blocks that a multiprocessor holds at once.
    pub resident: u32,
    /// Dynamic shared memory for a block.
    pub shared: u32,
}

impl Plan {
    /// The plan that should finish first, for that kernel or for any. There is none if the kernel cannot count so high.
    pub fn best(task: &Task, kernel: Option<&'static Kernel>) -> Option<Self> {
        type Question = (Task, Option<usize>);
        thread_local!(static KNOWN: RefCell<HashMap<Question, Option<Plan>>> = RefCell::default());
        let search = || {
            let mut best: Option<(f64, Self)> = None;
            Self::each(task, kernel, &mut |plan| {
                let cycles = cost::cycles(task, &plan);
                if best.is_none_or(|(least, _)| cycles < least) {
                    best = Some((cycles, plan));
                }
            });
            best.map(|(_, plan)| plan)
        };
        KNOWN.with_borrow_mut(|known| {
            if known.len() > REMEMBERED {
                known.clear();
            }
            *known.entry((*task, kernel.map(|kernel| std::ptr::from_ref(kernel).addr()))).or_insert_with(search)
        })
    }

    /// Visits every plan for that kernel, or for any.
    pub fn each(task: &Task, only: Option<&'static Kernel>, visit: &mut dyn FnMut(Self)) {
        let suits = |kernel: &&Kernel| match only {
            Some(only) => std::ptr::eq(*kernel, only),
            None => kernel.precision != Precision::Split || task.k >= LEAST_SPLIT_DEPTH,
        };
        for kernel in catalogue::kernels(task.machine, task.dtype, task.precision).filter(suits) {
            let is_split = kernel.precision == Precision::Split;
            let is_fused = kernel.twin.is_some() && task.fusion.is_some_and(|fusion| fusion.has_twins);
            let draft = Draft {
                task,
                plan: Self {
                    kernel,
                    swapped: false,
                    packing: [if is_split { Packing::Split } else { Packing::None }; 2],
                    halves: false,
                    settings: Settings::None,
                    depth: kernel.depth,
                    deal: bytemuck::Zeroable::zeroed(),
                    is_fused,
                    round: 0,
                    cluster: 1,
                    resident: kernel.resident,
                    shared: 0,
                },
            };
            // The packing kernels give each matrix a layer of their grid.
            if is_split && (task.batches > usize::from(u16::MAX) || task.k >= LIMIT) {
                continue;
            }
            // All but the thin kernel reckon the rows of C in 32 bits.
            let is_far = task.c_stride.saturating_mul(task.dtype.bytes()) > u32::MAX as usize;
            // An epilogue's join takes `f32` sums.
            if is_far && !matches!(kernel.family, Family::Thin) || task.fusion.is_some() && kernel.is_widened() {
                continue;
            }
            draft.settings(visit);
            if is_fused && kernel.handle.name().is_some() {
                Draft { plan: Self { is_fused: false, ..draft.plan }, ..draft }.settings(visit);
            }
        }
    }

    /// The launches that make it up.
    pub fn rounds(&self) -> impl Iterator<Item = Self> {
        let (tiles, round) = (self.deal.whole, self.round);
        (0..if round == 0 { 1 } else { tiles.div_ceil(round) }).map(move |index| match round {
            0 => *self,
            _ => Self { deal: self.deal.in_parts(index * round..tiles.min((index + 1) * round)), ..*self },
        })
    }

    /// A pair that is given for A and B, as it applies to the kernel's left and right factors; and back.
    pub fn ordered<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.swapped { [b, a] } else { [a, b] }
    }

    /// The clusters that the device holds at once.
    pub fn slots(&self, task: &Task) -> u32 {
        // A cluster lies within one group of multiprocessors, and most groups have two left over from clusters of four.
        let usable = task.machine.multiprocessors * if self.cluster == 4 { 10 } else { 11 } / 11;
        (usable * self.resident / self.cluster).max(1)
    }

    /// The blocks to launch, though no more than `most` or one cluster.
    pub fn grid(&self, task: &Task, most: Option<u32>) -> u32 {
        let pieces = self.deal.pieces();
        // Hopper's blocks stay, and overlap one job's loads with another's stores. The fewest that need no further wave
        // leave each the most bandwidth and power. The other kernels gain nothing by staying.
        let clusters = match self.settings {
            Settings::Ring(_) if self.deal.cut > 0 => pieces.min(self.slots(task)),
            Settings::Ring(_) => pieces.div_ceil(pieces.div_ceil(self.slots(task))),
            // The thin kernel has much to work out before its first job.
            Settings::Cut(_) => pieces.min(self.slots(task)),
            Settings::None => pieces,
        };
        clusters.min(most.map_or(u32::MAX, |blocks| (blocks / self.cluster).max(1))) * self.cluster
    }

    /// A block's lines of the left and of the right factor.
    pub fn block_tile(&self) -> [u32; 2] {
        if let Settings::Cut(_) = self.settings { self.deal.tile } else { self.kernel.tile }
    }

    /// The elements along K that a step works through, on average. Some kernels cut their last step short.
    pub fn mean_depth(&self, task: &Task) -> f64 {
        match self.settings {
            Settings::None => task.k.next_multiple_of(8) as f64 / f64::from(self.deal.depth),
            _ => f64::from(self.depth),
        }
    }

    /// The kernels that run ahead of the product.
    pub fn packing_launches(&self) -> u32 {
        match self.packing {
            [Packing::Split, _] => 2 + 2 * u32::from(self.halves),
            packing => u32::from(packing.contains(&Packing::Align)) + u32::from(packing.contains(&Packing::Turn)),
        }
    }

    /// The bytes that the parts of its cut tiles take.
    pub fn parts_bytes(&self) -> u64 {
        u64::from(self.deal.parts()) * u64::from(self.deal.tile[0] * self.deal.tile[1] * self.kernel.sum_bytes)
    }
}

/// A plan whose choices are made one after another.
#[derive(Clone, Copy)]
struct Draft<'a> {
    task: &'a Task,
    plan: Plan,
}

impl Draft<'_> {
    fn swapped(self, swapped: bool) -> Self {
        Self { plan: Plan { swapped, ..self.plan }, ..self }
    }

    /// Chooses the left factor, and whatever else the kernel's family leaves open.
    fn settings(self, visit: &mut dyn FnMut(Plan)) {
        let (Self { task, plan }, kernel) = (self, self.plan.kernel);
        let orders: &[bool] =
            if kernel.precision == Precision::Split || plan.is_fused { &[false] } else { &[false, true] };
        match kernel.family {
            Family::Hopper => orders.iter().for_each(|&swapped| self.swapped(swapped).rings(visit)),
            Family::Ampere(tiling) => {
                for &swapped in orders.iter().filter(|&&swapped| !swapped || kernel.tile[0] != kernel.tile[1]) {
                    let shared = tiling.shared_bytes(task.k.div_ceil(kernel.depth as usize).min(LIMIT) as u32);
                    self.swapped(swapped).deals(kernel.tile, shared, visit);
                }
            }
            Family::Registers(shared) => self.deals(kernel.tile, shared, visit),
            Family::Thin => {
                let Self { plan, .. } = self.swapped(kernel.tile[1] == 1 && task.sides[0].lines < task.sides[1].lines);
                for (cut, tile) in thin::cuts(plan.ordered(task.sides), task.k, kernel.tile) {
                    let plan = Plan { settings: Settings::Cut(cut), depth: cut.depth(), ..plan };
                    Self { task, plan }.deals(tile, cut.sums(tile) * kernel.sum_bytes, visit);
                }
            }
        }
    }

    /// Chooses the packing, the cluster and the pipeline of a Hopper kernel.
    fn rings(self, visit: &mut dyn FnMut(Plan)) {
        let Self { task, mut plan } = self;
        let (kernel, size, right) = (plan.kernel, task.dtype.bytes() as u32, plan.ordered([0, 1])[1]);
        for (index, side) in task.sides.iter().enumerate() {
            if size == 4 && index == right && !side.is_k_major() && plan.packing[index] == Packing::None {
                plan.packing[index] = Packing::Turn;
            } else if !task.aligned[index] && plan.packing[index] == Packing::None {
                plan.packing[index] = Packing::Align;
            }
            let [rows, columns] = side.as_stored([side.lines, task.k]);
            let packs = task.batches.saturating_mul(rows).saturating_mul((columns * size as usize).div_ceil(128) * 8);
            if side.lines.max(task.k).max(task.batches) >= LIMIT
                || plan.packing[index] == Packing::Align && packs >= 4 * LIMIT
            {
                return;
            }
        }
        let [rows, width] = kernel.tile;
        let in_squares = size == 2 && !task.sides[right].is_k_major();
        let columns = if in_squares { width.next_multiple_of(LINE_BYTES / size) } else { width };
        let fills_boxes = match task.fusion {
            Some(fusion) => plan.is_fused && width >= 16 * fusion.squares_in_box,
            None => size == 2 && (plan.swapped || width >= 64),
        };
        let boxes = u32::from(task.plain_c && fills_boxes);
        let halves: &[bool] = if kernel.precision == Precision::Split { &[true, false] } else { &[false] };

        for (sharers, resident) in [[1, 1], [1, 2], [2, 1], [2, 2]]
            .into_iter()
            .flat_map(|sharers| (1..=kernel.resident).map(move |resident| (sharers, resident)))
        {
            let mut ring = Ring { groups: rows / 64, sharers, columns, stages: 0, boxes };
            let room = task.machine.shared_per_multiprocessor / resident - RESERVED_BYTES;
            ring.stages = ((room - ring.shared_bytes()) / Pipeline::bytes(1, ring.stage_bytes())).min(16);
            let (settings, cluster) = (Settings::Ring(ring), sharers[0] * sharers[1]);
            for &halves in halves.iter().filter(|_| ring.stages >= PRODUCERS && cluster * resident <= 4) {
                let plan = Plan { settings, cluster, resident, halves, ..plan };
                Self { task, plan }.deals([rows * sharers[1], width * sharers[0]], ring.shared_bytes(), visit);
            }
        }
    }

    /// Chooses how the tiles are dealt: all whole, or with those of the last wave cut along K.
    fn deals(self, tile: [u32; 2], shared: u32, visit: &mut dyn FnMut(Plan)) {
        let Self { task, plan } = self;
        let ([left, right], machine) = (plan.ordered(task.sides), task.machine);
        let together = if let Settings::Cut(cut) = plan.settings { cut.products.threads as usize } else { 1 };
        let counts = [
            task.batches.div_ceil(together),
            left.lines.div_ceil(tile[0] as usize),
            right.lines.div_ceil(tile[1] as usize),
        ];
        let (tiles, depth) = (counts.into_iter().fold(1, usize::saturating_mul), task.k.div_ceil(plan.depth as usize));
        if tiles.max(depth) >= 2 * LIMIT || shared > machine.shared_per_block {
            return;
        }
        let (tiles, depth) = (tiles as u32, depth as u32);
        let resident = plan.resident.min(machine.shared_per_multiprocessor / (shared + RESERVED_BYTES)).max(1);
        let whole = Plan { deal: Deal::new(tile, counts.map(|count| count as u32), depth), shared, resident, ..plan };
        let (slots, mut tried) = (whole.slots(task), Vec::new());
        if task.fusion.is_some_and(|fusion| !plan.ordered(tile)[1].is_multiple_of(fusion.group)) {
            return;
        } else if task.fusion.is_none() || plan.is_fused {
            visit(whole);
        } else if together == 1 || task.batches == 1 {
            // A round is whole waves if the memory for parts allows. The join's grid has a row for each tile.
            let part_bytes = u64::from(2 * tile[0] * tile[1] * plan.kernel.sum_bytes);
            let most =
                ((MOST_PARTS_BYTES / part_bytes) as u32).min(u16::MAX.into()).min((2 * LIMIT as u32 - 1) / depth);
            visit(Plan { round: if most > slots { most / slots * slots } else { most }, ..whole });
            if tiles >= slots {
                return;
            }
        }
        let last = tiles % slots;
        if last == 0 || together > 1 || last as usize * depth as usize >= LIMIT {
            return;
        }
        // All the slots may share the last wave, or fewer, which leave less to join.
        for sharers in [slots, slots / resident, slots / resident / 2, slots / resident / 4]
            .into_iter()
            .filter(|&sharers| sharers > last)
        {
            for (span, crossing) in [(depth.div_ceil(sharers / last), false), ((last * depth).div_ceil(sharers), true)]
            {
                if span < depth && !tried.contains(&span) {
                    tried.push(span);
                    let plan = Plan { deal: whole.deal.cutting(last, span, crossing), ..whole };
                    if plan.parts_bytes() <= MOST_PARTS_BYTES {
                        visit(plan);
                    }
                }
            }
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, swapped, packing: [a, b], halves, depth, deal, resident, .. } = self;
        let (name, Deal { tile: [rows, columns], whole, cut, shares, .. }) = (&kernel.config.variant, deal);
        write!(f, "{name} swapped={swapped} packing={a:?},{b:?} halves={halves} tile={rows}x{columns}x{depth} ")?;
        write!(f, "whole={whole} cut={cut} shares={shares} span={} resident={resident}", deal.span())?;
        if self.is_fused || self.round > 0 {
            write!(f, " fused={} round={}", self.is_fused, self.round)?;
        }
        match self.settings {
            Settings::Ring(Ring { sharers: [a, b], stages, boxes, .. }) => {
                write!(f, " sharers={a}x{b} stages={stages} boxes={}", boxes != 0)
            }
            Settings::Cut(Cut { lines: [a, b], slices, products }) => {
                write!(
                    f,
                    " products={} slices={} threads={}x{}",
                    products.threads, slices.threads, a.threads, b.threads
                )
            }
            Settings::None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::task::Machine;
    use super::*;
    use crate::op::DType;
    use crate::{Capability, Device};
    use warpsmith_device::product::Side;

    fn task(machine: Machine, (dtype, precision): (DType, Precision), batches: usize, [m, n, k]: [usize; 3]) -> Task {
        let side = |lines, stride, k_major| Side { lines, batch: lines * k, stride, k_major };
        let (sides, aligned) = ([side(m, k, 1), side(n, n, 0)], [k, n].map(|len| len % 8 == 0));
        Task { dtype, precision, sides, k, batches, c_stride: n, aligned, plain_c: aligned[1], machine, fusion: None }
    }

    #[test]
    fn every_device_has_a_plan_that_fits_it_for_the_most_extreme_shapes() {
        let hopper = Machine::of(&Device::simulated().unwrap());
        let older = |capability, shared: u32| Machine {
            capability,
            multiprocessors: 40,
            shared_per_block: shared << 10,
            shared_per_multiprocessor: (shared + 1) << 10,
            f64_slowdown: 32,
            ..hopper
        };
        let alone = Machine { multiprocessors: 1, ..hopper };
        let plain = [DType::F16, DType::F32, DType::F64, DType::I64].map(|dtype| (dtype, Precision::Full));
        let formats =
            plain.into_iter().chain([Precision::Tf32, Precision::Split].map(|precision| (DType::F32, precision)));
        let long = (1 << 33) + 1;
        let single = [[1; 3], [long, 1, 1], [1, long, 2], [2, 1, long], [70_000; 3]].map(|sizes| (1, sizes));
        for machine in [hopper, alone, older(Capability::SM_80, 99), older(Capability::SM_75, 64)] {
            for format in formats.clone() {
                for (batches, sizes) in single.into_iter().chain([(1 << 32, [2; 3]), (70_000, [8, 8, 300])]) {
                    let (task, mut plans) = (task(machine, format, batches, sizes), 0);
                    Plan::each(&task, None, &mut |plan| {
                        assert!(cost::cycles(&task, &plan).is_finite(), "{plan} for {task:?}");
                        assert!(plan.shared <= machine.shared_per_block && plan.grid(&task, None) > 0, "{plan}");
                        plans += 1;
                    });
                    assert!(plans > 0, "{task:?}");
                }
            }
        }
    }
}
