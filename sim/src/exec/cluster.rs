//! Blocks that run together. Without a cluster launch, each cluster has one block.

use super::context::Activity;
use super::registers::Registers;
use super::warp::{Frame, Warp};
use super::{Block, Context, Grid, Trouble, first_lane};
use crate::{Counters, FaultKind};

/// The instructions that a cluster runs before its host thread looks at anything else.
const SLICE_STEPS: u64 = 65_536;
/// The rounds of nothing but spinning after which a cluster is taken to be waiting for another.
const IDLE_ROUNDS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// It is polling memory that none of its own threads is about to change.
    Stalled,
    Finished,
}

#[derive(Default)]
pub struct Cluster {
    /// Its linear index in the grid of clusters.
    pub number: u64,
    pub blocks: Vec<Block>,
    /// Those of the first block, then those of the second, and so on. Any beyond that are spare.
    warps: Vec<Warp>,
    idle_rounds: u32,
}

impl Cluster {
    pub fn start(&mut self, number: u64, grid: &Grid) {
        (self.number, self.idle_rounds) = (number, 0);
        self.blocks.resize_with(grid.blocks_in_cluster(), Block::default);
        self.warps.resize_with(self.warps.len().max(self.blocks.len() * grid.warps()), Warp::default);
        let layout = grid.code.functions[grid.kernel.function].frame;
        let frame = Frame {
            function: grid.kernel.function as u32,
            local_floor: layout.size,
            local_end: layout.size,
            gpu_stack: layout.size - layout.locals_start,
            ..Frame::default()
        };
        for (rank, (block, warps)) in self.blocks.iter_mut().zip(self.warps.chunks_mut(grid.warps())).enumerate() {
            block.start(grid.block_index(number, rank), grid);
            for (index, Warp { paths, state, .. }) in warps.iter_mut().enumerate() {
                paths.start(block.live[index], frame);
                state.index = index;
                state.meetings.reset();
                state.undefined.clear();
                state.copies = Default::default();
                state.stack.reserve(layout.size);
                if grid.options.checks {
                    state.stack.forget(block.live[index], &(layout.locals_start..layout.size));
                }
            }
        }
    }

    /// Runs for a while, and adds the instructions that it ran to `steps`.
    ///
    /// A missing barrier often shows first as a read of what another warp has yet to write. So after an uninitialized
    /// read the other lanes run on, and if they find a race, that is reported as the cause.
    pub fn run(&mut self, grid: &Grid, tallies: &mut [Counters], steps: &mut u64) -> Result<Status, Box<Trouble>> {
        let mut suspect = None;
        match (self.run_slice(grid, tallies, steps, &mut suspect), suspect) {
            (Err(race), _) if race.kind == FaultKind::Race => Err(race),
            (_, Some(suspect)) => Err(suspect),
            (result, None) => result,
        }
    }

    fn run_slice(
        &mut self,
        grid: &Grid,
        tallies: &mut [Counters],
        steps: &mut u64,
        suspect: &mut Option<Box<Trouble>>,
    ) -> Result<Status, Box<Trouble>> {
        let deadline = *steps + SLICE_STEPS.min(grid.options.step_limit);
        while *steps <= deadline {
            let mut activity = Activity { suspect: suspect.take(), ..Activity::default() };
            let result = self.round(grid, tallies, &mut activity);
            (*steps, *suspect) = (*steps + activity.steps, activity.suspect);
            result?;
            if self.unfinished(grid).is_none() {
                return Ok(Status::Finished);
            } else if activity.steps == 0 {
                return Err(self.deadlock(grid));
            }
            self.idle_rounds = if activity.advanced { 0 } else { self.idle_rounds + u32::from(activity.spun) };
            if self.idle_rounds >= IDLE_ROUNDS {
                self.idle_rounds = 0;
                return Ok(Status::Stalled);
            }
        }
        Ok(Status::Running)
    }

    fn round(&mut self, grid: &Grid, tallies: &mut [Counters], activity: &mut Activity) -> Result<(), Box<Trouble>> {
        for (rank, warps) in self.warps.chunks_mut(grid.warps()).take(self.blocks.len()).enumerate() {
            for Warp { paths, file, state } in warps.iter_mut().filter(|warp| !warp.paths.0.is_empty()) {
                paths.take_turn(&mut Context {
                    lanes: 0,
                    registers: Registers::new(file, &grid.code.constants),
                    frame: Frame::default(),
                    site: 0,
                    careful: !tallies.is_empty() || !state.undefined.is_empty(),
                    warp: state,
                    blocks: &mut self.blocks,
                    rank,
                    grid,
                    tallies,
                    activity,
                    polled: 0,
                    outermost_call: None,
                })?;
            }
        }
        Ok(())
    }

    /// The index of the first warp that has not ended.
    fn unfinished(&self, grid: &Grid) -> Option<usize> {
        self.warps[..self.blocks.len() * grid.warps()].iter().position(|warp| !warp.paths.0.is_empty())
    }

    /// Blames the first thread that has not ended, preferring one that is not just waiting for the others.
    pub fn blame(
        &self,
        grid: &Grid,
        kind: FaultKind,
        detail: impl FnOnce(&Block, &Warp, u32) -> String,
    ) -> Box<Trouble> {
        let warps = self.warps[..self.blocks.len() * grid.warps()].iter().enumerate();
        let paths =
            warps.flat_map(|(index, warp)| warp.paths.0.iter().map(move |path| (index / grid.warps(), warp, path)));
        let (rank, warp, path) = paths
            .min_by_key(|(rank, warp, path)| {
                self.blocks[*rank].barriers.company(warp.state.index, path.lanes).is_some()
            })
            .expect("only an unfinished cluster is blamed");
        let (thread, sites) = (32 * warp.state.index + first_lane(path.lanes), path.sites(grid.code).collect());
        Box::new(Trouble {
            kind,
            detail: detail(&self.blocks[rank], warp, path.lanes),
            rank,
            thread,
            address: None,
            sites,
        })
    }

    fn deadlock(&self, grid: &Grid) -> Box<Trouble> {
        self.blame(grid, FaultKind::Barrier, |block, Warp { state, .. }, lanes| {
            match (block.barriers.company(state.index, lanes), state.meetings.awaited_by(first_lane(lanes))) {
                (Some(threads), _) => format!("{threads} threads wait at this barrier, and the rest never reach it"),
                (_, Some(mask)) => {
                    format!(
                        "lanes {lanes:#010x} wait here for the rest of the member mask {mask:#010x}, which never come"
                    )
                }
                _ => format!("lanes {lanes:#010x} wait here for threads that never come"),
            }
        })
    }
}
