//! Matmul on the tensor cores: which kernels there are, and which one to use.

mod launch;
mod operand;
mod plan;

use super::{Factor, Precision, Product};
use crate::error::supported;
use crate::op::{DType, Scalar, Variant};
use crate::{Capability, Config, Device, Result, Stream};
use launch::Untyped;
use plan::Plan;
use warpsmith_device::tensor::Format;
use warpsmith_device::tensor::format::{Bf16, F16, F64, Split, Tf32};
use warpsmith_kernels::matrix::matmul::Shape;
use warpsmith_kernels::matrix::tensor::ampere;
use warpsmith_kernels::matrix::tensor::hopper::Tiling;

/// Below this many multiply-adds, the launches that pack unaligned operands can cost more than the whole product.
const LEAST_WORK: usize = 64 * 64 * 64;
/// A shorter `f32` sum has so little error of its own that splitting the operands would more than double it.
const LEAST_SPLIT_DEPTH: usize = 256;

/// One compiled kernel.
pub(super) struct Kernel {
    name: &'static str,
    on_hopper: bool,
    tiling: Tiling,
    threads: u32,
    /// The elements along K in a tile.
    depth: u32,
    /// The tensor cores' time for a tile, as a multiple of their time for a 16-bit tile of as many bytes.
    effort: f64,
    sum_bytes: usize,
    run: fn(&Stream, &Plan, Untyped<'_>) -> Result<()>,
}

impl Kernel {
    const fn ampere<F: Format>() -> Self {
        Self {
            name: "ampere",
            on_hopper: false,
            tiling: Tiling { rows: ampere::SIDE, columns: ampere::SIDE, blocks: 1 },
            threads: ampere::THREADS,
            depth: if F::SUMS_OUTSIDE { F::LINE / 2 } else { F::LINE },
            effort: if size_of::<F::Sum>() == 8 { 4.0 } else { F::TERMS.len() as f64 / 4.0 },
            sum_bytes: size_of::<F::Sum>(),
            run: launch::ampere::<F>,
        }
    }

    const fn hopper<F: Format, const GROUPS: u32, const PATCHES: usize, const BLOCKS: u32>(name: &'static str) -> Self {
        let (tiling, run) = (Tiling::new(GROUPS, PATCHES, BLOCKS), launch::hopper::<F, GROUPS, PATCHES, BLOCKS>);
        Self { name, on_hopper: true, tiling, threads: tiling.threads(), run, ..Self::ampere::<F>() }
    }

    fn config(&self) -> Config {
        Config::new(self.name, self.threads)
    }

    /// Queues the product, and whatever packing it needs.
    pub(super) fn launch<T: Factor>(
        &self,
        stream: &Stream,
        config: &Config,
        product: &mut Product<'_, T>,
    ) -> Result<()> {
        let shape @ Shape { m, n, k, .. } = product.shape;
        supported!(
            plan::is_possible(shape),
            "`{config}` cannot multiply {m}×{k} by {k}×{n}: use the CUDA cores' variants"
        );
        let plan = Plan::new(self, shape, stream.device().properties().multiprocessors).with_grid(config.grid);
        let (a, b, c) = (product.a.cast()?, product.b.cast()?, product.c.view_mut().cast()?);
        (self.run)(stream, &plan, Untyped { a, b, c, shape, scales: product.scales.map(Scalar::to_f64) })
    }
}

/// The kernels for a 16-bit format, largest tiles first.
macro_rules! halves {
    ($format:ty) => {
        &[
            Kernel::hopper::<$format, 2, 4, 2>("hopper-2x128x256"),
            Kernel::hopper::<$format, 2, 2, 2>("hopper-2x128x128"),
            Kernel::hopper::<$format, 1, 2, 2>("hopper-2x64x128"),
            Kernel::hopper::<$format, 1, 1, 1>("hopper-64x64"),
            Kernel::ampere::<$format>(),
        ]
    };
}

const BF16: &[Kernel] = halves!(Bf16);
const HALF: &[Kernel] = halves!(F16);
const TF32: &[Kernel] = &[
    Kernel::hopper::<Tf32, 2, 4, 2>("hopper-2x128x256"),
    Kernel::hopper::<Tf32, 1, 2, 1>("hopper-64x128"),
    Kernel::ampere::<Tf32>(),
];
const SPLIT: &[Kernel] = &[
    Kernel::hopper::<Split, 2, 4, 2>("hopper-2x128x256"),
    Kernel::hopper::<Split, 1, 2, 1>("hopper-64x128"),
    Kernel::ampere::<Split>(),
];
const DOUBLE: &[Kernel] = &[
    Kernel::hopper::<F64, 2, 2, 1>("hopper-128x128"),
    Kernel::hopper::<F64, 1, 1, 1>("hopper-64x64"),
    Kernel::ampere::<F64>(),
];

/// The kernels that one device can run for one type and precision. There may be none.
pub(super) struct Kernels {
    kernels: &'static [Kernel],
    least_depth: usize,
    multiprocessors: u32,
}

impl Kernels {
    pub(super) fn of(device: &Device, dtype: DType, precision: Precision) -> Self {
        let all = match (dtype, precision) {
            _ if device.capability() < Capability::SM_80 => &[],
            (DType::Bf16, _) => BF16,
            (DType::F16, _) => HALF,
            (DType::F64, _) => DOUBLE,
            (DType::F32, Precision::Tf32) => TF32,
            (DType::F32, Precision::Split) => SPLIT,
            _ => &[],
        };
        let is_hopper = device.capability() == Capability::SM_90;
        Self {
            kernels: &all[all.partition_point(|kernel| kernel.on_hopper && !is_hopper)..],
            least_depth: if precision == Precision::Split { LEAST_SPLIT_DEPTH } else { 1 },
            multiprocessors: device.properties().multiprocessors,
        }
    }

    pub(super) fn variants(&self) -> Vec<Variant> {
        self.kernels.iter().map(|kernel| Variant::new(kernel.config())).collect()
    }

    pub(super) fn find(&self, config: &Config) -> Option<&'static Kernel> {
        self.kernels.iter().find(|kernel| Config { grid: config.grid, ..kernel.config() } == *config)
    }

    /// The newest generation's kernel that should finish first, unless the CUDA cores suit the product better.
    pub(super) fn default_config(&self, shape: Shape) -> Option<Config> {
        let on_hopper = self.kernels.first()?.on_hopper;
        let work = [shape.m, shape.n, shape.k].into_iter().fold(shape.batches, usize::saturating_mul);
        if !plan::is_possible(shape) || work < LEAST_WORK || shape.k < self.least_depth {
            return None;
        }
        let newest = self.kernels.iter().filter(|kernel| kernel.on_hopper == on_hopper);
        let timed = newest.map(|kernel| (kernel, Plan::new(kernel, shape, self.multiprocessors).cycles));
        timed.min_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(kernel, _)| kernel.config())
    }
}
