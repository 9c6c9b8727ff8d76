//! Planning a reduction: its tiles, and which threads and blocks share each result.

use super::Planned;
use super::plan::Plan;
use super::space::Space;
use super::strips;
use super::tiles::{self, Extents, Tiling};
use super::walk::{self, Side};
use crate::array::MAX_AXES;
use crate::{Config, Device, Launch, Result, Stream};
use warpsmith_device::pack;
use warpsmith_device::pattern::Role;
use warpsmith_device::pattern::plan::{Pair, Team};

/// A thread that would have fewer terms than this in a tile costs more to join than it saves.
const LEAST_TERMS: usize = 4;
/// With this many waves of blocks, a last one that is part full matters little.
const WAVES: usize = 4;

/// Here the items are as for a map's tiles. The grid is the number of blocks to reach by sharing results, and with none
/// that is as many as the device holds at once.
pub(super) fn config(device: &Device, total: usize) -> Config {
    Config::new("tiles", threads(total)).with_items(tiles::config(device).items)
}

/// Each has `total` bytes of shared memory in which to meet.
pub(super) fn threads(total: usize) -> u32 {
    if total <= 256 { 128 } else { 32 }
}

fn volume(sides: impl Iterator<Item = Side>) -> usize {
    sides.map(|side| side.extents[0]).product()
}

/// A thread keeps one total. So a tile has no more results than the block has threads, unless it has all their terms.
fn tiling<'a>(space: &'a Space, config: &Config) -> Tiling<'a> {
    let of_terms: Extents =
        std::array::from_fn(|axis| space.axes.get(axis).filter(|it| it.is_reduced).map_or(1, |it| it.size));
    let bytes = space.slots.iter().filter(|slot| slot.role.reads()).map(|slot| slot.size).sum::<usize>();
    let are_few = of_terms.iter().product::<usize>() <= config.items as usize * pack::BYTES / bytes.max(1);
    let allowed = |extents: &Extents| {
        let sides = || space.axes.iter().zip(extents);
        sides().all(|(axis, &extent)| !axis.is_reduced || extent == axis.size)
            || sides().filter(|(axis, _)| !axis.is_reduced).map(|it| it.1).product::<usize>() <= config.block.x as usize
    };
    Tiling::new(space, Role::reads, config, if are_few { of_terms } else { [1; MAX_AXES] }, &allowed)
}

/// How many blocks share each of `sets` sets of results, which have `steps` tiles each.
pub(super) fn splits(sets: usize, steps: usize, blocks: usize) -> usize {
    let (one_wave, many) = (blocks / sets, (WAVES * blocks).div_ceil(sets).min(steps / WAVES));
    let wanted = if 8 * one_wave * sets >= 7 * blocks || many < 2 * one_wave { one_wave } else { many };
    wanted.min(steps).min(Stream::TICKET_COUNTERS / sets).max(1)
}

/// `blocks` gives the number to reach, from the shared memory of each.
fn plan(space: &Space, config: &Config, blocks: impl Fn(usize) -> Result<u32>) -> Result<Plan> {
    // With no terms, one tile is planned along the other axes, and then nothing of it is read.
    let (has_terms, threads) = (space.len() > 0, config.block.x as usize);
    let space = Space { axes: space.axes.iter().copied().filter(|it| has_terms || !it.is_reduced).collect(), ..*space };
    let strips = if config.variant == "tiles" { None } else { Some(strips::cut(&space, config, blocks(0)? as usize)) };
    let tiling = strips.map_or_else(|| tiling(&space, config), |(extents, _)| Tiling::unstaged(&space, extents));
    let mut plan = tiling.plan(config)?;
    let steps = (0..space.axes.len()).filter(|&axis| space.axes[axis].is_reduced).map(|axis| tiling.count(axis));
    let steps: usize = steps.product();
    let sets = plan.tiles.grid.len as usize / steps;

    let results = volume(tiling.sides(false)).min(threads);
    let parts = (threads / results).min(volume(tiling.sides(true)).div_ceil(LEAST_TERMS));
    let is_alone = parts == 1 && steps == 1;
    let shares = [true, false].map(|results_first| {
        let digits = Pair::new([results, parts], results_first);
        // A thread that shares a result keeps its total to the end, so it can have no other.
        let kept = match is_alone {
            true => walk::through_shared(tiling.sides(false), results, space.slots, &plan.images),
            false => walk::one_each(tiling.sides(false)),
        };
        let (cost, terms) = walk::best(tiling.sides(true), parts, &|terms| {
            walk::access_cost(space.slots, &plan.images, terms, &|lane, image| {
                let (result, part) = digits.split(lane);
                walk::offset(&kept, result % kept.lines, image) + walk::offset(terms, part % terms.lines, image)
            })
        });
        (cost, digits, kept, terms)
    });
    let (_, digits, kept, terms) = shares.into_iter().min_by_key(|it| it.0).expect("there are two");
    plan.tiles.results = kept;
    walk::look_ahead(&terms, &mut plan.images);
    plan.team = Team {
        terms,
        results: results as u32,
        parts: (parts as u32).min(terms.lines),
        digits,
        alone: is_alone.into(),
        sets: sets as u32,
        splits: match strips {
            Some((_, splits)) => splits.min(steps),
            None => splits(sets, steps, blocks(plan.bytes)? as usize),
        } as u32,
    };
    if !has_terms {
        plan.team.terms.extents = [0; 2];
        plan.images.iter_mut().for_each(|image| image.runs.lines = 0);
    }
    Ok(plan)
}

impl Planned<'_, '_> {
    pub(super) fn launch_team(&mut self, stream: &Stream, config: &Config) -> Result<()> {
        let function =
            self.load(stream, if config.variant == "tiles" { self.kernels.tiles } else { self.kernels.direct })?;
        if self.space.results() == 0 {
            return Ok(());
        }
        let multiprocessors = stream.device().properties().multiprocessors;
        let resident = |bytes| Ok(function.resident_blocks(config.block, bytes)? * multiprocessors);
        let make = || plan(&self.space, config, |bytes| config.grid.map_or_else(|| resident(bytes), Ok));
        let Plan { tiles, images, bytes, team } = &Plan::remembered((stream, &function), &self.space, config, make)?;
        let (blocks, total) = ((team.sets * team.splits) as usize, self.kernels.total.size());
        let mut partials =
            stream.scratch::<u8>(if team.splits > 1 { blocks * team.results as usize * total } else { 0 })?;
        let mut counters = stream.ticket_counters()?;
        let mut arguments = self.arguments.duplicate();
        arguments.value(*tiles).array(images).value(*team);
        arguments.pointer_mut(&mut *partials).pointer_mut(&mut *counters);
        let to_meet = if team.parts > 1 { config.block.x as usize * total } else { 0 };
        let shape = Launch::tiles(blocks, 1, config.block).shared(to_meet.max(*bytes));
        // SAFETY: the plan, the images and the team are for these arrays and this launch, which has its slots and counters.
        unsafe { function.launch(stream, shape, &arguments) }
    }
}
