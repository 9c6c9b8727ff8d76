//! The launches of a scan whose lines do not follow one another in memory.

use super::space::Space;
use crate::array::MAX_AXES;
use crate::{Arguments, Config, Function, Launch, Program, Result, Stream, View, ViewMut};
use bytemuck::Zeroable;
use warpsmith_device::pattern::Kernels;
use warpsmith_device::pattern::plan::Columns;

/// The fewest elements for a thread, where lines are cut into runs.
const LEAST_RUN: usize = 32;
/// With so many lines for each multiprocessor, a second reading would cost more than the idle threads do.
const ENOUGH_LINES: usize = 384;
/// The threads for each multiprocessor that cutting aims at.
const THREADS: usize = 2048;

pub(super) fn launch(
    (program, kernels, arguments): (&Program, &Kernels, &Arguments<'_>),
    stream: &Stream,
    config: &Config,
    (space, is_exclusive): (&Space, bool),
) -> Result<()> {
    if space.len() == 0 {
        return Ok(());
    }
    let (lines, along) = (space.results(), space.axes.iter().find(|axis| axis.is_reduced));
    let mut plan =
        Columns { len: space.len() / lines, lines, rank: 1, exclusive: is_exclusive.into(), ..Zeroable::zeroed() };
    let mut strides = vec![[0; MAX_AXES]; kernels.slots.len()];
    let mut others = Vec::from_iter(space.axes.iter().filter(|axis| !axis.is_reduced));
    others.sort_by_key(|axis| (axis.strides[0].unsigned_abs()).wrapping_sub(1));
    plan.rank += others.len() as u32;
    for (place, axis) in along.into_iter().map(|axis| (0, axis)).chain((1..).zip(others)) {
        plan.sizes[place] = axis.size;
        strides.iter_mut().zip(axis.strides).for_each(|(strides, stride)| strides[place] = stride);
    }
    let function = program.function(stream.device(), kernels.direct)?;
    let block = config.block.x.min(function.max_threads());
    Scan { stream, function, arguments, strides, block, total: kernels.total.size() }.queue(plan, None)
}

struct Scan<'a, 'b> {
    stream: &'a Stream,
    function: Function,
    arguments: &'a Arguments<'b>,
    strides: Vec<[isize; MAX_AXES]>,
    block: u32,
    /// The bytes in one.
    total: usize,
}

impl Scan<'_, '_> {
    /// Scans the operands, or else `earlier` totals in place.
    fn queue(&self, mut plan: Columns, earlier: Option<View<'_, u8>>) -> Result<()> {
        let multiprocessors = self.stream.device().properties().multiprocessors as usize;
        let runs =
            if plan.lines >= ENOUGH_LINES * multiprocessors { 1 } else { THREADS * multiprocessors / plan.lines };
        plan.run = if earlier.is_some() { LEAST_RUN } else { plan.len.div_ceil(runs).max(LEAST_RUN) };
        plan.earlier = earlier.map_or(0, |totals| totals.address() as usize);
        let runs = plan.len.div_ceil(plan.run);
        let mut totals = self.stream.scratch::<u8>(if runs > 1 { runs * plan.lines * self.total } else { 0 })?;
        let launch = |plan: Columns, totals: ViewMut<'_, u8>| {
            let mut arguments = self.arguments.duplicate();
            earlier.into_iter().for_each(|earlier| arguments.touch(earlier, true));
            arguments.value(plan).array(&self.strides).pointer_mut(totals);
            // SAFETY: the plan is for these arrays, and each run has its total.
            unsafe { self.function.launch(self.stream, Launch::covering(runs * plan.lines, 1, self.block), &arguments) }
        };
        if runs > 1 {
            launch(Columns { folds: 1, ..plan }, totals.view_mut())?;
            self.queue(Columns { len: runs, exclusive: 1, ..plan }, Some(totals.view()))?;
        }
        launch(plan, totals.view_mut())
    }
}
