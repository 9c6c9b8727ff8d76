//! The compiled kernels, and which of them can serve a product.

use super::Precision;
use super::stack::{E4M3_PAIRS, I8_PAIRS};
use super::task::Machine;
use crate::op::DType;
use crate::{Capability, Config};
use half::{bf16, f16};
use std::sync::LazyLock;
use warpsmith_device::Kernel as Handle;
use warpsmith_device::product::{Divisor, Product, ampere, fused, hopper};
use warpsmith_device::tensor::format::{Bf16, E4m3, F16, F64, I8, Split, Tf32, Widened};
use warpsmith_device::tensor::{Format, LINE_BYTES, wgmma};
use warpsmith_kernels::matrix::matmul::Factor;
use warpsmith_kernels::matrix::matmul::registers::TILINGS;
use warpsmith_kernels::matrix::product::registers::{self, product_registers};
use warpsmith_kernels::matrix::product::thin::{self, product_thin};
use warpsmith_kernels::matrix::product::{
    Arithmetic, Plain, matmul_join_parts, product_ampere, product_double, product_hopper, split,
};

/// A kind of kernel, with what it needs to know for a launch.
#[derive(Clone, Copy, Debug)]
pub(super) enum Family {
    Hopper,
    Ampere(ampere::Tiling),
    /// With its bytes of shared memory.
    Registers(u32),
    Thin,
}

/// Which of an epilogue's own kernels has the same main loop.
#[derive(Clone, Copy, Debug)]
pub(super) enum Twin {
    /// With its place among the widths.
    Hopper(usize),
    Ampere,
}

/// One variant of matmul.
#[derive(Debug)]
pub(super) struct Kernel {
    pub config: Config,
    pub family: Family,
    /// The 8-bit formats have none compiled, but only twins.
    pub handle: Handle<()>,
    pub twin: Option<Twin>,
    /// A block's lines of the left and of the right factor. For a thin kernel, a thread's.
    pub tile: [u32; 2],
    /// The elements along K in a step.
    pub depth: u32,
    /// The blocks that the registers let a multiprocessor hold.
    pub resident: u32,
    pub dtype: DType,
    pub precision: Precision,
    pub sum_bytes: u32,
    needs: Capability,
}

impl Kernel {
    fn new<A: Arithmetic>(
        name: &str,
        (family, handle): (Family, Handle<()>),
        [rows, columns, depth]: [u32; 3],
        threads: u32,
    ) -> Self {
        let name: &str = format!("{name}-{rows}x{columns}").leak();
        Self {
            config: Config::new(name, threads),
            family,
            handle,
            twin: None,
            tile: [rows, columns],
            depth,
            resident: 1,
            dtype: DType::F32,
            precision: Precision::Full,
            sum_bytes: size_of::<A::Total>() as u32,
            needs: Capability::SM_75,
        }
    }

    fn hopper<F: Format, const SQUARES: usize>(groups: u32) -> Self {
        let depth = if F::IS_SPLIT { split::STEP as u32 } else { F::LINE.min(LINE_BYTES / 2) };
        let (family, tile) =
            ((Family::Hopper, product_hopper::<F, SQUARES>().untyped()), [64 * groups, 16 * SQUARES as u32, depth]);
        let kernel = Self::new::<F>("hopper", family, tile, (1 + groups) * wgmma::THREADS);
        Self {
            resident: hopper::resident_threads::<F>(SQUARES) / kernel.config.block.x,
            twin: fused::WIDTHS.iter().position(|&it| it == SQUARES && size_of::<F::Element>() <= 2).map(Twin::Hopper),
            needs: Capability::SM_90,
            ..kernel
        }
    }

    fn ampere<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32>() -> Self {
        let tiling = ampere::Tiling::of::<F, ROWS, COLUMNS, DEPTH>();
        let (family, depth) = ((Family::Ampere(tiling), product_ampere::<F, ROWS, COLUMNS, DEPTH>().untyped()), DEPTH);
        let depth = if F::SUMS_OUTSIDE { depth / 2 } else { depth };
        let kernel = Self::new::<F>("ampere", family, [ROWS, COLUMNS, depth], tiling.threads());
        let twin = ([ROWS, COLUMNS, DEPTH] == fused::TILE && size_of::<F::Element>() <= 2).then_some(Twin::Ampere);
        Self { resident: tiling.resident, twin, needs: Capability::SM_80, ..kernel }
    }

    fn double<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32>() -> Self {
        let tiling = ampere::Tiling::of::<F, ROWS, COLUMNS, DEPTH>();
        let family = (Family::Ampere(tiling), product_double::<F, ROWS, COLUMNS, DEPTH>().untyped());
        let kernel = Self::new::<F>("double", family, [ROWS, COLUMNS, DEPTH], tiling.threads());
        Self { resident: tiling.resident, needs: Capability::SM_90, ..kernel }
    }

    fn registers<T: Factor, const TILING: usize>() -> Self {
        let tiling = TILINGS[TILING];
        let shared = (registers::shared_totals(tiling) * size_of::<T::Total>()) as u32;
        let family = (Family::Registers(shared), product_registers::<T, TILING>().untyped());
        let tile = [tiling.block[0], tiling.block[1], tiling.depth].map(|size| size as u32);
        let kernel = Self::new::<Plain<T>>("registers", family, tile, tiling.threads() as u32);
        let config = kernel.config.with_items((tiling.thread[0] * tiling.thread[1]) as u32);
        Self { config, resident: registers::resident(tiling), ..kernel }
    }

    fn thin<T: Factor, const COLUMNS: usize>() -> Self {
        let (family, tile) =
            ((Family::Thin, product_thin::<Plain<T>, COLUMNS>().untyped()), [thin::SIDE as u32, COLUMNS as u32, 0]);
        Self {
            resident: thin::resident::<Plain<T>>(COLUMNS),
            ..Self::new::<Plain<T>>("thin", family, tile, thin::THREADS)
        }
    }

    /// The kernel that adds up its parts.
    pub fn join(&self) -> Handle<(*mut u8, *mut u8, Product, Divisor)> {
        match self.dtype {
            DType::Bf16 => matmul_join_parts::<Plain<bf16>>(),
            DType::F16 => matmul_join_parts::<Plain<f16>>(),
            DType::F32 if self.is_widened() => matmul_join_parts::<Widened>(),
            DType::F32 => matmul_join_parts::<Plain<f32>>(),
            DType::F64 => matmul_join_parts::<Plain<f64>>(),
            DType::I64 => matmul_join_parts::<Plain<i64>>(),
            _ => matmul_join_parts::<Plain<u32>>(),
        }
    }

    /// Whether it sums `f32` in `f64`.
    pub fn is_widened(&self) -> bool {
        self.dtype == DType::F32 && self.sum_bytes == 8
    }

    /// Whether its instructions are Hopper's alone, or fast only there.
    pub fn is_hoppers(&self) -> bool {
        self.needs == Capability::SM_90
    }

    fn runs_on(&self, machine: &Machine) -> bool {
        let is_built =
            if self.is_hoppers() { machine.capability == self.needs } else { machine.capability >= self.needs };
        is_built && !(self.is_widened() && machine.f64_slowdown > 2)
    }
}

/// Adds every kernel for one type in memory and one precision, by its generic arguments. A Hopper kernel is listed once
/// for each number of consumer warpgroups.
macro_rules! kernels {
    ($all:ident, $dtype:expr, $precision:ident:
        $($family:ident $format:ty [$(($($generic:literal),* $(; $groups:literal)?)),*];)*) => {
        let kernels = [$($(Kernel::$family::<$format, $($generic),*>($($groups)?),)*)*];
        $all.extend(kernels.map(|kernel| Kernel { dtype: $dtype, precision: Precision::$precision, ..kernel }));
    };
}

macro_rules! sixteen_bit_kernels {
    ($all:ident, $format:ident, $element:ty) => {
        kernels! { $all, DType::$format, Full:
            hopper $format [
                (16; 2), (14; 2), (12; 2), (10; 2), (9; 2), (8; 2), (7; 2),
                (6; 2), (5; 2), (4; 2), (3; 2), (2; 2), (1; 2),
                (16; 1), (14; 1), (12; 1), (10; 1), (9; 1), (8; 1), (7; 1),
                (6; 1), (5; 1), (4; 1), (3; 1), (2; 1), (1; 1)
            ];
            ampere $format [(128, 128, 32), (128, 64, 32), (64, 64, 64), (128, 16, 64), (32, 32, 64)];
            registers $element [(0)];
            thin $element [(4), (1)];
        }
    };
}

static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    let mut all = Vec::new();
    sixteen_bit_kernels!(all, Bf16, bf16);
    sixteen_bit_kernels!(all, F16, f16);
    kernels! { all, DType::F32, Tf32:
        hopper Tf32 [(16; 2), (12; 2), (8; 2), (6; 2), (4; 2), (2; 2)];
        hopper Tf32 [(16; 1), (12; 1), (8; 1), (6; 1), (4; 1), (2; 1)];
        ampere Tf32 [(128, 128, 16), (64, 64, 32)];
    }
    kernels! { all, DType::F32, Split:
        hopper Split [(8; 2), (8; 1)];
        ampere Split [(128, 64, 32)];
    }
    kernels! { all, DType::F32, Full:
        double Widened [(64, 64, 32), (128, 32, 32), (64, 32, 32), (64, 16, 64), (32, 32, 32)];
        registers f32 [(2), (1), (0)];
        thin f32 [(4), (1)];
    }
    kernels! { all, DType::F64, Full:
        hopper F64 [(8; 2), (6; 2), (4; 2), (2; 2), (4; 1), (2; 1), (1; 1)];
        double F64 [(64, 64, 16), (64, 32, 32)];
        ampere F64 [(64, 64, 16)];
        registers f64 [(0)];
        thin f64 [(4), (1)];
    }
    kernels! { all, E4M3_PAIRS, Full: hopper E4m3 [(16; 2), (8; 2), (4; 2), (16; 1), (8; 1), (4; 1)]; }
    kernels! { all, I8_PAIRS, Full:
        hopper I8 [(16; 2), (8; 2), (4; 2), (16; 1), (8; 1), (4; 1)];
        ampere I8 [(128, 128, 32)];
    }
    kernels! { all, DType::U32, Full: registers u32 [(0)]; thin u32 [(4), (1)]; }
    kernels! { all, DType::I64, Full: registers i64 [(0)]; thin i64 [(4), (1)]; }
    all
});

/// The kernels that are at least as precise as asked, those of that very precision first.
pub(super) fn kernels(machine: Machine, dtype: DType, precision: Precision) -> impl Iterator<Item = &'static Kernel> {
    // Wrapping arithmetic does not tell the signs apart.
    let dtype = if dtype == DType::I32 { DType::U32 } else { dtype };
    KERNELS.iter().filter(move |kernel| {
        kernel.dtype == dtype && [precision, Precision::Full].contains(&kernel.precision) && kernel.runs_on(&machine)
    })
}

/// The one of `kernels` that `config` names, whatever its limit on the grid.
pub(super) fn find(kernels: impl Iterator<Item = &'static Kernel>, config: &Config) -> Option<&'static Kernel> {
    let kernels: Vec<_> = kernels.collect();
    let starting = |prefix: &str| kernels.iter().find(|kernel| kernel.config.variant.starts_with(prefix));
    // Programs may use names that leave out the tile, or give a cluster of two. The planner chooses those.
    let found = match config.variant.strip_prefix("hopper-2x") {
        Some(tile) => starting(&format!("hopper-{tile}")).or_else(|| starting("hopper")),
        None if config.variant == "ampere" => starting("ampere"),
        None => kernels.iter().find(|kernel| Config { grid: config.grid, ..kernel.config.clone() } == *config),
    };
    found.copied()
}
