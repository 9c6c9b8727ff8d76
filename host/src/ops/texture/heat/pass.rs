//! Dividing steps among launches, and shaping each launch.

use crate::op::DType;
use crate::ops::{Float, KERNELS};
use crate::{Config, Dim3, Launch, MatrixView, MatrixViewMut, Result, Stream, View};
use bytemuck::Pod;
use warpsmith_device::matrix::Layout;
use warpsmith_device::{Kernel, Output, warp};
use warpsmith_kernels::texture::heat::{self as kernels, QUAD, Shape};

type Step<T> = Kernel<(&'static [T], &'static [T], Output<T>, Shape, T)>;
type Steps<T> = Kernel<(&'static [T], &'static [T], Output<T>, Shape, T, u32)>;

/// The numbers of steps that a launch can fuse, most first. Sources and `f64` take more registers for each.
pub(super) fn depths(dtype: DType, has_sources: bool) -> &'static [u32] {
    match (dtype, has_sources) {
        (DType::F32, false) => &[12, 8, 4],
        (DType::F32, true) => &[8, 4],
        _ => &[4],
    }
}

pub(super) fn fused_config(dtype: DType) -> Config {
    Config::new("fused", 64).with_items(if dtype == DType::F32 { 8 } else { 4 })
}

pub(super) fn packed_config() -> Config {
    Config::new("packed", (128, 1)).with_items(4)
}

/// One launch over the plate.
pub(super) enum Pass<T: 'static> {
    /// One step, in which a thread takes so many columns and rows.
    Single { kernel: Step<T>, block: Dim3, cells: [usize; 2] },
    /// Several, in at most so many blocks of so many warps.
    Fused { kernel: Steps<T>, steps: usize, warps: u32, blocks: usize },
}

/// What all the passes of one call share.
pub(super) struct Stepper<'a, T> {
    pub(super) stream: &'a Stream,
    pub(super) sources: Option<MatrixView<'a, T>>,
    pub(super) alpha: T,
}

impl<'a, T: Float> Stepper<'a, T> {
    /// The passes that make up `steps`, each with its number of runs. A fused config's `items` is the most steps in one.
    pub(super) fn plan(&self, config: &Config, mut steps: usize) -> Result<Vec<(Pass<T>, usize)>> {
        if config.variant != "fused" {
            return Ok(vec![(single(config)?, steps)]);
        }
        let Dim3 { x: threads @ 1.., y: 1, z: 1 } = config.block else { return Err(config.unsupported()) };
        if !threads.is_multiple_of(warp::SIZE) || !depths(T::DTYPE, false).contains(&config.items) {
            return Err(config.unsupported());
        }
        let mut plan = Vec::new();
        for &depth in depths(T::DTYPE, self.sources.is_some()).iter().filter(|&&depth| depth <= config.items) {
            let times = steps / depth as usize;
            if times > 0 {
                plan.push((self.fused(config, depth)?, times));
            }
            steps %= depth as usize;
        }
        plan.push((single(&packed_config())?, steps));
        Ok(plan)
    }

    fn fused(&self, config: &Config, steps: u32) -> Result<Pass<T>> {
        let kernel = match (steps, self.sources.is_some()) {
            (4, false) => kernels::heat_fused::<T, 4, false, 4>(),
            (8, false) => kernels::heat_fused::<T, 8, false, 4>(),
            (12, false) => kernels::heat_fused::<T, 12, false, 4>(),
            // The registers have room for only one row of these and of their sources.
            (4, true) if T::DTYPE == DType::F64 => kernels::heat_fused::<T, 4, true, 1>(),
            (4, true) => kernels::heat_fused::<T, 4, true, 4>(),
            (8, true) => kernels::heat_fused::<T, 8, true, 4>(),
            _ => return Err(config.unsupported()),
        };
        // Bands overlap, so few are best: by default, just the blocks that the device holds at once.
        let device = self.stream.device();
        let resident = KERNELS.function(device, kernel)?.resident_blocks(config.block, 0)?;
        let blocks = config.grid.unwrap_or(resident * device.properties().multiprocessors) as usize;
        Ok(Pass::Fused { kernel, steps: steps as usize, warps: config.block.x / warp::SIZE, blocks })
    }

    pub(super) fn run(&self, pass: &Pass<T>, from: MatrixView<'_, T>, to: MatrixViewMut<'_, T>) -> Result<()> {
        let ((from, layout), (to, to_layout)) = (from.into_parts(), to.into_parts());
        let (sources, shape) = self.operands((from, layout), to_layout)?;
        let (Shape { rows, columns, .. }, &Self { stream, alpha, .. }) = (shape, self);
        match *pass {
            Pass::Single { kernel, block, cells: [across, down] } => {
                let launch = Launch::covering(columns.div_ceil(across), rows.div_ceil(down), block);
                // SAFETY: in a two-dimensional launch each cell has one thread. The shape comes from the matrices
                // themselves, and `heat` has checked its sides.
                unsafe { KERNELS.launch(stream, kernel, launch, (from, sources, to, shape, alpha)) }
            }
            Pass::Fused { kernel, steps, warps, blocks } => {
                let across = columns.div_ceil(kernels::strip_width(steps) * warps as usize);
                // A band much shorter than its overlap would only repeat its neighbours' work.
                let band = rows.div_ceil((blocks / across).clamp(1, u16::MAX.into())).max(2 * steps);
                let launch = Launch::tiles(across, rows.div_ceil(band), warps * warp::SIZE);
                // SAFETY: each cell is kept by one warp, and the kernel checks its bounds.
                unsafe { KERNELS.launch(stream, kernel, launch, (from, sources, to, shape, alpha, band as u32)) }
            }
        }
    }

    /// The sources, which are an empty slice if there are none, and the shape of a step between these plates.
    pub(super) fn operands<'v, U: Pod>(&self, from: (View<'v, U>, Layout), to: Layout) -> Result<(View<'v, U>, Shape)>
    where
        'a: 'v,
    {
        let (plate, Layout { rows, columns, stride }) = from;
        let (sources, sources_stride) = match self.sources.map(MatrixView::into_parts) {
            Some((sources, layout)) => (sources.cast()?, layout.stride),
            None => (plate.slice(..0)?, 0),
        };
        Ok((sources, Shape { rows, columns, from: stride, sources: sources_stride, to: to.stride }))
    }
}

fn single<T: Float>(config: &Config) -> Result<Pass<T>> {
    let (kernel, cells) = match (&*config.variant, config.items) {
        _ if config.block.z != 1 => return Err(config.unsupported()),
        ("global", 1) => (kernels::heat_global::<T>(), [1, 1]),
        ("packed", 2) => (kernels::heat_packed::<T, 2>(), [QUAD, 2]),
        ("packed", 4) => (kernels::heat_packed::<T, 4>(), [QUAD, 4]),
        ("packed", 8) => (kernels::heat_packed::<T, 8>(), [QUAD, 8]),
        _ => return Err(config.unsupported()),
    };
    Ok(Pass::Single { kernel, block: config.block, cells })
}
