//! Planning tiles: the box of indices that a block takes at once.

use super::image::Staged;
use super::plan::Plan;
use super::space::{Axis, Space};
use super::walk::{self, SECTOR, Side};
use super::{Planned, direct};
use crate::array::MAX_AXES;
use crate::{Config, Device, Error, Launch, Result, Stream};
use bytemuck::Zeroable;
use smallvec::{SmallVec, smallvec};
use warpsmith_device::pack;
use warpsmith_device::pattern::plan::{Image, MAX_VOLUME, Tiles};
use warpsmith_device::pattern::{Role, Slot};

/// The most shared memory for a block's tile, which every GPU gives without being asked.
const MAX_BYTES: usize = 48 << 10;
/// Tiles that share a cache line should run within about this many of each other, while it is still in the L2 cache.
const NEAR: usize = 256;
/// An axis of so many elements is longer than the side of a square tile.
const LONG: usize = 128;
/// What it costs a block to find a tile and its lines, in bytes of memory traffic.
const TILE_COST: f32 = 8192.0;

pub(super) type Extents = [usize; MAX_AXES];

/// Here the items are the packs of shared memory for each thread, in all the operands together. Larger tiles
/// spread the cost of finding them, but a multiprocessor needs several, so that some load while others compute.
pub(super) fn config(device: &Device) -> Config {
    Config::new("tiles", 128).with_items(if device.properties().shared_per_multiprocessor >= 160 << 10 {
        12
    } else {
        6
    })
}

/// The same for a map of `space`. Where an array is turned, both sides of a tile are runs, which a larger tile lengthens.
/// That does not pay for bytes, whose time goes more on instructions.
pub(super) fn config_for(space: &Space, device: &Device) -> Config {
    let (usual, [row, others @ ..]) = (config(device), &space.axes[..]) else { return config(device) };
    let is_turned = |k: usize| {
        let is_faster = |axis: &Axis| (1..row.strides[k].unsigned_abs()).contains(&axis.strides[k].unsigned_abs());
        let Slot { role, size, .. } = space.slots[k];
        role.is_array() && size > 1 && others.iter().any(|axis| axis.size >= LONG && is_faster(axis))
    };
    if row.size >= LONG && (0..space.slots.len()).any(is_turned) {
        Config::new("tiles", 192).with_items(usual.items * 5 / 6)
    } else {
        usual
    }
}

pub(super) struct Tiling<'a> {
    space: &'a Space,
    staged: SmallVec<[Staged<'a>; 4]>,
    /// From each tile to the next, and how far each reaches.
    pub steps: Extents,
    pub extents: Extents,
    /// The kernel's number for each axis: its place in the order in which blocks take tiles.
    numbers: [usize; MAX_AXES],
}

impl<'a> Tiling<'a> {
    /// Grows a tile from `least`, each time along the axis that leaves the least memory traffic for each element, while
    /// it fits the shared memory of `config` and is `allowed`.
    pub fn new(
        space: &'a Space,
        is_staged: fn(Role) -> bool,
        config: &Config,
        least: Extents,
        allowed: &dyn Fn(&Extents) -> bool,
    ) -> Self {
        let staged = (0..space.slots.len()).filter(|&k| is_staged(space.slots[k].role));
        let staged: SmallVec<[_; 4]> = staged.map(|k| Staged::new(space, k)).collect();
        // The quarter on top is for padding.
        let room = (config.block.x as usize * config.items as usize * pack::BYTES * 5 / 4).min(MAX_BYTES);
        let cost = |steps: &Extents, may_overlap: bool| {
            let volume = |extents: &Extents| {
                extents.iter().try_fold(1, |it: usize, &side| it.checked_mul(side).filter(|&it| it <= MAX_VOLUME))
            };
            let (own, extents) = (volume(steps)?, &if may_overlap { overlapping(&staged, steps) } else { *steps });
            volume(extents)?;
            let tiles = staged.iter().map(|operand| operand.footprint(extents, extents != steps));
            let (cost, bytes) = tiles.fold((0, 0), |(cost, bytes), tile| (cost + tile.cost, bytes + tile.bytes()));
            (bytes <= room && allowed(extents)).then_some((cost as f32 / own as f32, (*steps, *extents)))
        };
        let cheaper = |a: &(f32, _), b: &(f32, _)| a.0.total_cmp(&b.0);
        let grow = |(seed, may_overlap): (Extents, bool)| {
            let mut tile = cost(&seed, may_overlap)?;
            for quarters in [8, 5] {
                let larger = |steps| {
                    (0..space.axes.len())
                        .filter_map(|axis| grown(&staged, space, steps, axis, quarters))
                        .filter_map(|it| cost(&it, may_overlap))
                        .min_by(cheaper)
                };
                while let Some(larger) = larger(tile.1.0) {
                    tile = larger;
                }
            }
            let sides = space.axes.iter().zip(tile.1.0);
            let mean_volume: f32 =
                sides.map(|(axis, step)| axis.size as f32 / axis.size.div_ceil(step) as f32).product();
            Some((tile.0 + TILE_COST / mean_volume, tile.1))
        };
        // Growth stops short of a whole axis once another has taken the room, so it also starts from each operand's first.
        let mut seeds = vec![least, std::array::from_fn(|axis| space.axes.get(axis).map_or(1, |axis| axis.size))];
        for operand in &staged {
            let mut seed = least;
            for &axis in &operand.order {
                seed[axis] = space.axes[axis].size;
                seeds.extend((!seeds.contains(&seed)).then_some(seed));
            }
        }
        let ways = if is_staged(Role::Out) { &[false, true][..] } else { &[false] };
        let tiles =
            ways.iter().flat_map(|&may_overlap| seeds.iter().map(move |&seed| (seed, may_overlap))).filter_map(grow);
        let best = tiles.min_by(cheaper).or_else(|| grow(([1; MAX_AXES], false)));
        Self::ordered(space, best.map_or(([1; MAX_AXES], [1; MAX_AXES]), |it| it.1), staged)
    }

    /// Tiles that stay in global memory.
    pub fn unstaged(space: &'a Space, extents: Extents) -> Self {
        Self::ordered(space, (extents, extents), SmallVec::new())
    }

    fn ordered(space: &'a Space, (steps, extents): (Extents, Extents), staged: SmallVec<[Staged<'a>; 4]>) -> Self {
        let mut this = Self { space, staged, steps, extents, numbers: [0; MAX_AXES] };
        let mut order: SmallVec<[usize; MAX_AXES]> = (0..space.axes.len()).collect();
        order.sort_by_key(|&axis| {
            let (count, cuts_runs) = (this.count(axis), extents[axis] > 1);
            (count == 1, space.axes[axis].is_reduced, !cuts_runs, if cuts_runs { count.max(NEAR) } else { 0 })
        });
        order.iter().enumerate().for_each(|(number, &axis)| this.numbers[axis] = number);
        this
    }

    /// The number of tiles along an axis.
    pub fn count(&self, axis: usize) -> usize {
        1 + (self.space.axes[axis].size - self.extents[axis]).div_ceil(self.steps[axis])
    }

    pub fn side(&self, axis: usize) -> Side {
        let last = self.space.axes[axis].size - (self.count(axis) - 1) * self.steps[axis];
        Side { axis: self.numbers[axis], extents: [self.extents[axis], last] }
    }

    /// The sides that are reduced, or the others.
    pub fn sides(&self, reduced: bool) -> impl Iterator<Item = Side> {
        (0..self.space.axes.len())
            .filter(move |&axis| self.space.axes[axis].is_reduced == reduced)
            .map(|axis| self.side(axis))
    }

    /// All but how the threads share a tile's elements.
    pub fn plan(&self, config: &Config) -> Result<Plan> {
        let (mut counts, mut extents, threads) = ([1; MAX_AXES], [0; MAX_AXES], config.block.x as usize);
        let mut images: SmallVec<[_; 4]> = smallvec![Image::zeroed(); self.space.slots.len()];
        for (axis, &number) in self.numbers[..self.space.axes.len()].iter().enumerate() {
            (counts[number], extents[number]) = (self.count(axis), self.steps[axis] as u32);
            images
                .iter_mut()
                .zip(self.space.axes[axis].strides)
                .for_each(|(image, stride)| image.strides[number] = stride);
        }
        let bytes =
            self.staged.iter().fold(0, |offset, it| offset + it.place(self, threads, offset, &mut images[it.operand]));
        let too_small =
            || Error::Unsupported(format!("`{config}` has too small a tile for {} elements", self.space.len()));
        let grid = direct::grid(counts.into_iter().take_while(|&count| count > 1)).ok_or_else(too_small)?;
        Ok(Plan { tiles: Tiles { grid, extents, ..Tiles::zeroed() }, images, bytes, team: Zeroable::zeroed() })
    }
}

/// How far a tile reaches. Tiles may overlap only if they write one array, and do not read it.
fn overlapping(staged: &[Staged], steps: &Extents) -> Extents {
    let mut written = staged.iter().filter(|operand| operand.slot().role.writes());
    match (written.next(), written.next()) {
        (Some(output), None) if output.slot().role == Role::Out => output.overlapping(steps),
        _ => *steps,
    }
}

/// `extents` with one made about so many `quarters` of what it was, and then evened out among the tiles along that axis.
/// They start on whole sectors, where the arrays allow.
fn grown(staged: &[Staged], space: &Space, mut extents: Extents, axis: usize, quarters: usize) -> Option<Extents> {
    let (size, old) = (space.axes[axis].size, extents[axis]);
    if old == size {
        return None;
    }
    let even = size.div_ceil(size.div_ceil((old * quarters).div_ceil(4)).min(size.div_ceil(old) - 1));
    let strides = staged.iter().map(|it| space.axes[axis].strides[it.operand]);
    let unit = strides.map(|stride| SECTOR >> stride.trailing_zeros().min(SECTOR.ilog2())).max().unwrap_or(1);
    extents[axis] = if 2 * even > unit { even.next_multiple_of(unit).min(size) } else { even };
    Some(extents)
}

impl Planned<'_, '_> {
    pub(super) fn launch_tiles(&self, stream: &Stream, config: &Config) -> Result<()> {
        let (function, threads) = (self.load(stream, self.kernels.tiles)?, config.block.x as usize);
        if self.space.len() == 0 {
            return Ok(());
        }
        let plan = Plan::remembered((stream, &function), &self.space, config, || {
            let tiling = Tiling::new(&self.space, Role::is_array, config, [1; MAX_AXES], &|_| true);
            let mut plan = tiling.plan(config)?;
            plan.tiles.results = walk::through_shared(tiling.sides(false), threads, self.space.slots, &plan.images);
            walk::look_ahead(&plan.tiles.results, &mut plan.images);
            Ok(plan)
        })?;
        let blocks = plan.tiles.grid.len.min(config.grid.unwrap_or(u32::MAX).max(1)) as usize;
        let mut arguments = self.arguments.duplicate();
        arguments.value(plan.tiles).array(&plan.images);
        // SAFETY: the plan and the images are for these arrays and this launch.
        unsafe { function.launch(stream, Launch::tiles(blocks, 1, config.block).shared(plan.bytes), &arguments) }
    }
}
