//! The launch shapes of a kernel with safe outputs.

use super::claims::Extent;
use crate::error::supported;
use crate::op::{BLOCKS, DType, Size, Variant};
use crate::pattern::Call;
use crate::runtime::has_sm_90;
use crate::{Arguments, Config, Device, Dim3, Function, Launch, Program, Result, Stream};
use warpsmith_device::Kernel;
use warpsmith_device::handle::Instance;
use warpsmith_device::parameter::{Access, Division, Needs};
use warpsmith_device::safe::march;

const WARP: usize = 32;
/// The most blocks in a cluster that every GPU with clusters allows. Hopper's 16 are no faster.
const CLUSTER: usize = 8;
const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];

/// A call that lacks only its launch shape.
#[derive(Clone, Copy)]
pub(in crate::pattern) struct Job {
    kernel: Kernel<()>,
    instance: &'static Instance,
    extent: Extent,
    dtype: DType,
    has_input: bool,
}

impl Job {
    pub fn new(call: &mut Call<'_>, kernel: Kernel<()>) -> Result<Self> {
        let instance = kernel.instances().iter().find(|it| Some(it.name) == kernel.name());
        let instance = instance.filter(|it| it.needs.is_safe_output());
        let (path, no_output) = (kernel.path(), "has no output, such as `Elements`, that says how to launch it");
        let instance = instance.ok_or_else(|| crate::Error::Invalid(format!("`{path}` {no_output}")))?;
        let named = |error| match error {
            crate::Error::Invalid(why) => crate::Error::Invalid(format!("cannot run `{path}`: {why}")),
            other => other,
        };
        let mut extent = call.uniform.check().and_then(|()| call.settle(instance.needs.lanes)).map_err(named)?;
        if instance.needs.division == Division::Atomics {
            extent.sizes[2] = call.arrays.iter().map(|array| array.len()).fold(call.longest, usize::max);
        }
        if extent.access as usize >= instance.entries.len() {
            extent.access = Access::Singles;
        }
        let outputs = call.claims.iter().zip(&call.arrays).filter(|(claim, _)| claim.part.writes());
        let dtype = outputs.filter_map(|(_, array)| array.place.dtype).next().unwrap_or(DType::U8);
        Ok(Self { kernel, instance, extent, dtype, has_input: call.longest > 0 })
    }

    /// What tuning files it under.
    pub fn key(&self) -> (&'static str, DType, Size) {
        let size = match self.extent.sizes {
            [1, 1, len] => len.into(),
            [1, rows, len] | [rows, 1, len] => [rows, len].into(),
            sizes => sizes.into(),
        };
        (self.instance.name, self.dtype, size)
    }

    pub fn run(&self, program: &Program, stream: &Stream, arguments: &Arguments<'_>, name: Option<&str>) -> Result<()> {
        let ((entry, dtype, size), own) = (self.key(), self.load(program, stream.device())?);
        stream.configured(
            (name.unwrap_or(entry), dtype, size),
            self.default_config(stream.device(), own.max_threads()),
            |config| {
                let job = self
                    .family()
                    .find(|job| variant_name(job.instance) == config.variant)
                    .ok_or_else(|| config.unsupported())?;
                let function =
                    if std::ptr::eq(job.instance, self.instance) { &own } else { &job.load(program, stream.device())? };
                let Some(shape) = job.shape(stream.device(), config)? else { return Ok(()) };
                // SAFETY: loading has shown that the GPU takes these arguments as safe ones, and the shape suits their division.
                unsafe { function.launch(stream, shape, arguments) }
            },
        )
    }

    /// Itself, and then the same call of each instance that differs only in its constants.
    fn family(self) -> impl Iterator<Item = Self> {
        siblings(self.kernel, self.instance).map(move |instance| Self { instance, ..self })
    }

    /// With the layouts of the instance that the arguments were checked against.
    fn load(&self, program: &Program, device: &Device) -> Result<Function> {
        let name = self.instance.entries[self.extent.access as usize];
        program.load(device, name, self.kernel.path(), self.kernel.layouts())
    }

    /// The accesses in a row.
    fn packs(&self) -> usize {
        self.extent.sizes[2] / self.instance.needs.form(self.extent.access as u8).lanes
    }

    /// The threads whose registers hold a row.
    fn team(&self) -> usize {
        self.packs().div_ceil(self.instance.needs.form(self.extent.access as u8).held)
    }

    fn default_config(&self, device: &Device, max_threads: u32) -> Config {
        let config = |block: Dim3| Config::new(variant_name(self.instance), block);
        let up_to = |threads: u32| config(threads.min(max_threads).into());
        match self.instance.needs.division {
            Division::Tiles => config(self.instance.needs.threads.into()),
            Division::Atomics => up_to(256).with_grid(8 * device.properties().multiprocessors),
            Division::Rows if self.team() <= WARP => up_to(128),
            Division::Rows if self.team() <= 512 => up_to(512),
            Division::Rows if largest_cluster(device) == 1 => up_to(1024),
            // Reading a row's end again from the cache costs less than a block that has a multiprocessor to itself.
            Division::Rows => up_to(if self.team() <= 256 * CLUSTER { 256 } else { 512 }),
            Division::Cells => {
                let (threads, rows) = (
                    max_threads.min(if self.extent.sizes[1] > 1 { 128 } else { 256 }),
                    self.extent.sizes[1].clamp(1, 4) as u32,
                );
                let across =
                    self.packs().next_power_of_two().min((threads / rows.next_power_of_two()).max(1) as usize) as u32;
                config((across, (threads / across).min(self.extent.sizes[1].clamp(1, 256) as u32)).into())
            }
            // A thread that moves single elements must take several, or starting blocks is what takes the time.
            _ if self.instance.needs.unit == [1; 2] && self.extent.sizes[2] >= 1 << 21 => up_to(128).with_items(4),
            // With nothing to wait for, more turns only spread the cost of a thread's start.
            _ if !self.has_input && self.extent.sizes[2] >= 1 << 24 => up_to(256).with_items(8),
            _ => up_to(256),
        }
    }

    pub fn variants(self, device: &Device) -> Vec<Variant> {
        let variant = |job: Self| {
            let (variant, grids) =
                (Variant::new(job.default_config(device, 1024)), [None, Some(8 * device.properties().multiprocessors)]);
            match job.instance.needs.division {
                Division::Tiles => variant.with_grids(grids),
                Division::Rows => variant.with_blocks(BLOCKS, &[1]),
                Division::Cells if job.extent.axes == 3 => {
                    variant.with_blocks([(32, 4), (32, 8), (32, 16), (64, 4), (128, 1), (128, 4)], &[1, 2])
                }
                _ => variant.with_blocks(BLOCKS, &[1, 2, 4]).with_grids(grids),
            }
        };
        self.family().map(variant).collect()
    }

    /// `None` if there is nothing to do. A config's items are the turns of each thread's loop.
    fn shape(&self, device: &Device, config: &Config) -> Result<Option<Launch>> {
        let (Needs { division, unit, threads, .. }, sizes @ [planes, rows, len]) =
            (self.instance.needs, self.extent.sizes);
        let Dim3 { x: x @ 1.., y: y @ 1.., z: 1 } = config.block else { return Err(config.unsupported()) };
        let suits = match division {
            Division::Cells => true,
            Division::Tiles => (x, y) == (threads, 1),
            Division::Rows => y == 1 && (x as usize).is_multiple_of(WARP),
            _ => y == 1,
        };
        supported!(suits && config.items > 0, "`{}` cannot run as `{config}`", self.kernel.path());
        let (x, y) = (x as usize, y as usize);
        // The grid, the block, and the grid's axis along which the config may have fewer blocks loop.
        let (mut grid, block, looped) = match division {
            Division::Tiles => ([planes * rows.div_ceil(unit[0]) * len.div_ceil(unit[1]), 1, 1], [x, 1], 0),
            Division::Rows if self.team() <= WARP => {
                let team = self.team().next_power_of_two();
                ([1, rows.div_ceil(x / team), 1], [team, x / team], 1)
            }
            Division::Rows => {
                let blocks = self.team().div_ceil(x).min(largest_cluster(device));
                ([blocks, rows, 1], [self.team().div_ceil(blocks).next_multiple_of(WARP).min(x), 1], 1)
            }
            Division::Cells => {
                let grid = [self.packs().div_ceil(x), rows.div_ceil(y), planes.div_ceil(march(self.extent.axes))];
                (grid, [x, y], if self.extent.axes == 1 { 0 } else { 2 })
            }
            _ => ([len.div_ceil(unit[1]).div_ceil(x), 1, 1], [x, 1], 0),
        };
        // A kernel over elements may have `Atomics` too, and work for them however few elements it has.
        if sizes.contains(&0) && !matches!(division, Division::Atomics | Division::Elements) {
            return Ok(None);
        }
        grid[looped] = grid[looped].div_ceil(config.items as usize).min(config.grid.unwrap_or(u32::MAX) as usize);
        let grid: [u32; 3] = std::array::from_fn(|axis| grid[axis].clamp(1, MAX_GRID[axis]) as u32);
        let launch = Launch::new((grid[0], grid[1], grid[2]), (block[0] as u32, block[1] as u32));
        Ok(Some(if division == Division::Rows { launch.cluster(grid[0]) } else { launch }))
    }
}

fn largest_cluster(device: &Device) -> usize {
    if has_sm_90(device.properties()) { CLUSTER } else { 1 }
}

/// `instance`, and then those of `kernel` that differ from it only in their constants.
pub(in crate::pattern) fn siblings(
    kernel: Kernel<()>,
    instance: &'static Instance,
) -> impl Iterator<Item = &'static Instance> {
    let is_sibling = move |other: &&Instance| other.family == instance.family && other.name != instance.name;
    [instance].into_iter().chain(kernel.instances().iter().filter(is_sibling))
}

pub(in crate::pattern) fn variant_name(instance: &Instance) -> &'static str {
    if instance.label.is_empty() { "tuned" } else { instance.label }
}
