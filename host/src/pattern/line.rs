//! Calls that take their elements in order: scans, selections, and reductions over segments.

use super::space::{Axis, Space};
use super::{Call, columns};
use crate::array::{Along, Segments, Shape};
use crate::error::{require, supported};
use crate::op::{BLOCKS, DType, Size, Variant};
use crate::{Arguments, Config, Device, Dim3, Launch, Program, Result, Stream};
use bytemuck::Zeroable;
use warpsmith_device::pattern::plan::{Line, MAX_SHARE};
use warpsmith_device::pattern::{Form, Kernels, MAX_TILES, MAX_TOTAL, RELAYS, parked_bytes, post_words, strip_items};

const WARP: usize = 32;
/// The most elements for a warp, whose places a selection keeps in 16 bits.
const MAX_PLACES: usize = 1 << 16;

/// The launch shapes worth trying. A `Config`'s items are the strips for each warp, and in a reduction the least.
pub(crate) fn line_variants(form: Form) -> Vec<Variant> {
    vec![Variant::new(config(form)).with_blocks(BLOCKS.into_iter().chain([768]), &[1, 2, 4])]
}

fn config(form: Form) -> Config {
    Config::new("tuned", if form == Form::Reduce { 256 } else { 768 }).with_items(2)
}

impl<'a> Call<'a> {
    pub(crate) fn set_segments(&mut self, segments: Segments<'a>) {
        (self.list, self.count) = (Some(segments.bounds), segments.count);
    }

    pub(crate) fn set_along(&mut self, along: Along<'a>) {
        (self.axes, self.is_exclusive) = (Some(along.axes), along.is_exclusive);
        along.segments.into_iter().for_each(|segments| self.set_segments(segments));
    }

    /// For a selection: the output for what it drops, and that for its count.
    #[cfg(feature = "select")]
    pub(crate) fn set_tally(
        &mut self,
        dropped: Option<crate::array::ArrayView<'a, crate::array::Any>>,
        count: crate::array::ArrayView<'a, crate::array::Any>,
    ) {
        (self.list, self.count) = (dropped, Some(count));
    }

    /// What tuning files it under.
    pub(super) fn size_in_order(&self, kernels: &Kernels) -> Result<Size> {
        Ok(size(&Space::in_order(kernels, &self.arrays, self.axes.as_ref())?))
    }

    pub(super) fn run_in_order(
        &mut self,
        program: &Program,
        stream: &Stream,
        kernels: &Kernels,
        (op, dtype): (&str, DType),
    ) -> Result<()> {
        self.uniform.check()?;
        let (space, name) = (Space::in_order(kernels, &self.arrays, self.axes.as_ref())?, kernels.name);
        for (array, slot) in self.arrays.iter().zip(kernels.slots) {
            self.uniform.touch(array.memory(), slot.role.writes());
        }
        for array in self.list.iter().chain(&self.count) {
            self.uniform.touch(array.memory(), kernels.form == Form::Select);
        }
        space.addresses[..kernels.slots.len()].iter().for_each(|&address| _ = self.uniform.value(address));

        let (line, vector) = (self.line(kernels, &space)?, space.as_vector());
        let is_one_line = space.axes.iter().filter(|axis| axis.is_reduced).count() <= 1;
        require!(
            vector.is_some() || kernels.form == Form::Scan && line.list == 0 && is_one_line,
            "{name} takes its elements row by row, and those of these arrays are not evenly spaced: copy them first"
        );
        let default = match vector {
            Some(_) => fitted(stream.device(), kernels, line.len),
            None => Config::new("tuned", 256),
        };
        stream.configured((op, dtype, size(&space)), default, |config| {
            let is_warps =
                matches!(config.block, Dim3 { x: 1..=1024, y: 1, z: 1 }) && config.block.x.is_multiple_of(32);
            if config.variant != "tuned" || !is_warps || config.items == 0 {
                return Err(config.unsupported());
            }
            match vector {
                Some(vector) => launch((program, kernels, &self.uniform), stream, config, (line, &vector)),
                None => columns::launch((program, kernels, &self.uniform), stream, config, (&space, self.is_exclusive)),
            }
        })
    }

    /// The plan, but for what depends on the launch shape.
    fn line(&self, kernels: &Kernels, space: &Space) -> Result<Line> {
        let (name, len, row) = (kernels.name, space.len(), (space.len() / space.results().max(1)).max(1));
        let outputs = self.arrays.iter().zip(kernels.slots).filter(|(_, slot)| slot.role.writes());
        let room = outputs.clone().map(|(array, _)| array.len()).min().unwrap_or(0);
        let mut line = Line { len, room, row, exclusive: self.is_exclusive.into(), ..Line::zeroed() };
        line.row_heads = (0..u32::BITS as usize).step_by(row).fold(0, |heads, bit| heads | 1 << bit);
        if let Some(count) = self.count {
            require!(count.len() == 1, "the count of {name} is one number, not {}", Shape(count.shape()));
            line.count = count.place.address as usize;
        }
        let Some(list) = self.list else { return Ok(line) };
        let what = if kernels.form == Form::Select { "second output" } else { "offsets" };
        require!(list.shape().len() == 1 && list.is_packed(), "the {what} of {name} must be a vector with no gaps");
        (line.list, line.listed) = (list.place.address as usize, list.len());
        if kernels.form == Form::Select {
            return Ok(line);
        }
        let dtype = list.dtype();
        require!(!dtype.is_float() && dtype.bytes() >= 4, "offsets are integers of 32 or 64 bits, not {dtype}");
        (line.width, line.greatest) =
            (dtype.bytes() as u32, if dtype == DType::I32 { len.min(i32::MAX as usize) } else { len });
        if self.count.is_none() {
            require!(!list.is_empty(), "{name} needs one more offset than it has segments, and there are none");
            let segments = list.len() - 1;
            let misfit = outputs.map(|it| it.0.len()).find(|&len| kernels.folds() && len != segments);
            require!(misfit.is_none(), "{name} gives {segments} results, which cannot go in {}", misfit.unwrap_or(0));
        }
        Ok(line)
    }
}

fn size(space: &Space) -> Size {
    if space.results() > 1 { [space.results(), space.len() / space.results()].into() } else { space.len().into() }
}

/// The elements in a strip, and the bytes of shared memory for each.
fn strip(kernels: &Kernels) -> (usize, usize) {
    let total = kernels.total.size();
    let (held, parked) = if kernels.form == Form::Select { (0, parked_bytes(total)) } else { (total, total) };
    (WARP * strip_items(kernels.slots, held), parked)
}

/// The usual tiles, or smaller ones if those would leave multiprocessors idle.
fn fitted(device: &Device, kernels: &Kernels, len: usize) -> Config {
    let (usual, strips) =
        (config(kernels.form), len.div_ceil(device.properties().multiprocessors as usize * strip(kernels).0));
    let warps = strips.clamp(8, usual.block.x as usize / WARP);
    Config::new("tuned", (warps * WARP) as u32).with_items(strips.div_ceil(warps).clamp(1, usual.items as usize) as u32)
}

fn launch(
    (program, kernels, arguments): (&Program, &Kernels, &Arguments<'_>),
    stream: &Stream,
    config: &Config,
    (mut line, vector): (Line, &Axis),
) -> Result<()> {
    let (name, total, device) = (kernels.name, kernels.total.size(), stream.device().properties());
    supported!(kernels.strips.name().is_some(), "{name} is `#[axes_only]`, so it takes no segments");
    supported!(
        total <= MAX_TOTAL || kernels.form == Form::Select,
        "a total over segments has at most {MAX_TOTAL} bytes, and that of {name} has {total}"
    );
    let function = program.function(stream.device(), kernels.strips)?;
    // A scan or a selection has warps beside those of the config, and room for two tiles.
    let (relays, rooms) = if kernels.folds() { (0, 1) } else { (RELAYS as usize, 2) };
    let ((len, parked), most) = (strip(kernels), (function.max_threads() as usize / WARP).saturating_sub(relays));
    let fitting = (device.max_shared_per_block - function.static_shared() - 4 * 1024) / (rooms * len * parked).max(1);
    let warps = (config.block.x as usize / WARP).min(most).min(fitting).max(1);
    let strips =
        if kernels.folds() { 1 } else { (config.items as usize).min(fitting / warps).clamp(1, MAX_PLACES / len) };
    let threads = (warps + relays) * WARP;
    let (shared, threads) = (4 * threads + rooms * warps * strips * len * parked, threads as u32);
    let resident = (function.resident_blocks(threads, shared)? * device.multiprocessors) as usize;
    let (blocks, merged) = (config.grid.map_or(resident, |grid| grid as usize).max(1), line.len + line.listed);
    let tiles = match kernels.folds() {
        true => merged.div_ceil(warps * len * config.items as usize).min(blocks).max(merged / MAX_SHARE + 1),
        false => line.len.div_ceil(warps * strips * len).max(1),
    };
    supported!(tiles <= MAX_TILES, "{name} has too many elements for `{config}`");
    (line.tiles, line.strips, line.row_step) = (tiles as u32, strips as u32, len % line.row);

    // A total goes with a number: of a segment, or of heads.
    let posted =
        if kernels.form == Form::Select { 8 } else { (8 + total).next_multiple_of(kernels.total.align().max(8)) };
    let mut posts = stream.scratch::<u64>(post_words(tiles, posted))?;
    if tiles > 1 {
        stream.fill_bytes(posts.view_mut(), 0)?;
    }
    let mut arguments = arguments.duplicate();
    arguments.value(line).array(&vector.strides.map(|stride| stride as i32)[..kernels.slots.len()]);
    arguments.pointer_mut(posts.view_mut());
    // SAFETY: the plan is for these arrays and this shape, and the posts are zeros.
    unsafe {
        function.launch(
            stream,
            Launch::tiles(if kernels.folds() { tiles } else { tiles.min(blocks) }, 1, threads).shared(shared),
            &arguments,
        )
    }
}
