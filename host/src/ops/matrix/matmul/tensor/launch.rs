//! Queuing a tensor-core product: pack, multiply, and join the parts of a split K.

use super::operand::{Readable, covering, has_aligned_rows, stack, stacked};
use super::plan::Plan;
use crate::ops::KERNELS;
use crate::{Launch, Result, Stream, TensorMap, View, ViewMut};
use bytemuck::Zeroable;
use warpsmith_device::matrix::Layout;
use warpsmith_device::tensor::format::Tf32;
use warpsmith_device::tensor::{self, Format};
use warpsmith_kernels::matrix::matmul::Shape;
use warpsmith_kernels::matrix::tensor::ampere::{self, matmul_ampere};
use warpsmith_kernels::matrix::tensor::hopper::{Tiling, matmul_hopper};
use warpsmith_kernels::matrix::tensor::result::{Destination, matmul_join};

/// A [`Product`](super::Product) as bytes, for the kernel's format to give them their type.
pub(super) struct Untyped<'a> {
    pub(super) a: View<'a, u8>,
    pub(super) b: View<'a, u8>,
    pub(super) c: ViewMut<'a, u8>,
    pub(super) shape: Shape,
    pub(super) scales: [f64; 2],
}

pub(super) fn ampere<F: Format>(stream: &Stream, plan: &Plan, product: Untyped<'_>) -> Result<()> {
    let shape = Launch::new(plan.grid, ampere::THREADS).shared(ampere::SHARED_BYTES as usize);
    around::<F>(stream, plan, product, &|[a, b], c, destination| {
        let arguments = (a.view(), b.view(), a.operand, b.operand, c, destination, plan.schedule);
        // SAFETY: the launch is the kernel's own, the views hold their batches, and readable operands are aligned.
        unsafe { KERNELS.launch(stream, matmul_ampere::<F>(), shape, arguments) }
    })
}

pub(super) fn hopper<F: Format, const GROUPS: u32, const PATCHES: usize, const BLOCKS: u32>(
    stream: &Stream,
    plan: &Plan,
    product: Untyped<'_>,
) -> Result<()> {
    let tiling = Tiling::new(GROUPS, PATCHES, BLOCKS);
    let shape = Launch::new(plan.grid, tiling.threads()).shared(tiling.shared_bytes() as usize);
    around::<F>(stream, plan, product, &|[a, b], c, destination| {
        let (a_map, b_map) = (a.map(stream, tiling.rows)?, b.map(stream, tiling.columns / BLOCKS)?);
        let (c_map, destination) = match boxes::<F>(stream, c.view(), destination, plan.schedule.batches as usize)? {
            Some(map) => (map, Destination { route: Destination::BOXES, ..destination }),
            None => (Zeroable::zeroed(), destination),
        };
        let arguments = (a_map, b_map, c_map, a.operand, b.operand, c, destination, plan.schedule);
        // SAFETY: the launch, the schedule and the boxes all follow the kernel's tiling, and `c` holds its batch.
        unsafe { KERNELS.launch(stream, matmul_hopper::<F, GROUPS, PATCHES, BLOCKS>(), shape, arguments) }
    })
}

/// A map of C, if the copy engine can write it.
fn boxes<F: Format>(
    stream: &Stream,
    c: View<'_, F::Element>,
    Destination { batch, beta, route, .. }: Destination,
    count: usize,
) -> Result<Option<tensor::TensorMap>> {
    let is_plain = size_of::<F::Element>() == 2 && route == Destination::ELEMENTS && beta == 0.0;
    if !(is_plain && has_aligned_rows(c, batch.layout.stride) && has_aligned_rows(c, batch.layout.columns)) {
        return Ok(None);
    }
    // The launch takes `c` itself too, and that is what orders it against other streams.
    Ok(Some(TensorMap::for_loads::<F>(stream.device(), stack(c, batch.layout, count)?, count, 16)?.encoded))
}

type Multiply<'a, F> =
    dyn Fn([&Readable<'_, F>; 2], ViewMut<'_, <F as Format>::Element>, Destination) -> Result<()> + 'a;

/// Does all that comes before and after `multiply`.
fn around<F: Format>(stream: &Stream, plan: &Plan, product: Untyped<'_>, multiply: &Multiply<'_, F>) -> Result<()> {
    let Untyped { a, b, c, shape: shape @ Shape { batches, m, n, k, .. }, scales: [alpha, beta] } = product;
    let a = Readable::new(stream, a.cast()?, batches, [m, k], [shape.a.row, shape.a.column])?;
    let b = Readable::new(stream, b.cast()?, batches, [n, k], [shape.b.column, shape.b.row])?;
    let batch = stacked(Layout { rows: m, columns: n, stride: shape.c.row });
    let destination = Destination { batch, alpha, beta, route: Destination::ELEMENTS };
    let splits = plan.schedule.splits as usize;
    if splits == 1 {
        return multiply([&a, &b], c.cast()?, destination);
    }

    let mut parts = stream.scratch::<F::Sum>(batches * splits * m * n)?;
    let to_parts =
        Destination { batch: stacked(Layout::packed(m, n)), alpha: 1.0, beta: 0.0, route: Destination::PARTS };
    multiply([&a, &b], parts.view_mut().cast()?, to_parts)?;
    // A split product's sums and elements are plain `f32`, as tf32's are.
    let join = if F::SUMS_OUTSIDE { join::<Tf32> } else { join::<F> };
    join(stream, parts.view().cast()?, [batches, splits], c, destination)
}

fn join<F: Format>(
    stream: &Stream,
    parts: View<'_, u8>,
    [batches, splits]: [usize; 2],
    c: ViewMut<'_, u8>,
    destination: Destination,
) -> Result<()> {
    let Layout { rows, columns, .. } = destination.batch.layout;
    let arguments = (parts.cast::<F::Sum>()?, splits, batches, c.cast::<F::Element>()?, destination);
    // SAFETY: `parts` holds every sheet, and `c` its batch.
    unsafe {
        KERNELS.launch(stream, matmul_join::<F>(), covering([columns, rows, batches], [32, 4], (32, 4)), arguments)
    }
}
