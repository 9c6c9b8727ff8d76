//! Heat diffusion on a plate.

mod describe;
mod pass;

pub(crate) use describe::describe;

use crate::error::{require, supported};
use crate::ops::{Float, KERNELS, matrix};
use crate::{Config, MatrixView, MatrixViewMut, Order, Result, Sampling, Stream, Texture};
use pass::Stepper;
use warpsmith_kernels::texture::heat::{self as kernels, Shape};

/// What [`heat`] does to a plate.
#[derive(Clone, Copy, Debug)]
pub struct Diffusion<'a, T> {
    steps: usize,
    alpha: f64,
    sources: Option<MatrixView<'a, T>>,
}

impl<'a, T> Diffusion<'a, T> {
    /// The largest stable alpha, and the default. Above it a chequerboard grows at every step.
    pub const MAX_ALPHA: f64 = 0.25;

    /// So many steps, with the largest stable alpha and no sources.
    pub fn new(steps: usize) -> Self {
        Self { steps, alpha: Self::MAX_ALPHA, sources: None }
    }

    /// Sets the share of its difference from each neighbour that a cell loses in a step. An unstable one is refused.
    pub fn alpha(self, alpha: f64) -> Result<Self> {
        let limit = Self::MAX_ALPHA;
        require!(
            (0.0..=limit).contains(&alpha),
            "alpha {alpha} is unstable: it must be from 0 to {limit}; to spread the heat further, take more steps"
        );
        Ok(Self { alpha, ..self })
    }

    /// Holds cells at fixed values: after each step, a cell takes its value in `sources`, unless that is NaN.
    pub fn sources(self, sources: MatrixView<'a, T>) -> Self {
        Self { sources: Some(sources), ..self }
    }
}

/// Queues steps of `u += alpha · (left + right + up + down − 4u)`. Edges are clamped, so no heat leaves the plate.
///
/// The matrices must have one shape and one order. Every variant gives the same bits, however the steps are divided
/// among calls. More than one launch takes a second plate of scratch memory.
#[inline(never)]
pub fn heat<T: Float>(
    stream: &Stream,
    from: MatrixView<'_, T>,
    to: MatrixViewMut<'_, T>,
    diffusion: Diffusion<'_, T>,
) -> Result<()> {
    let Diffusion { steps, alpha, sources } = diffusion;
    let ((rows, columns), order) = (from.shape(), from.order());
    for (name, other) in [("result", Some(to.view())), ("sources", sources)] {
        let Some(other) = other else { continue };
        let (other_rows, other_columns) = other.shape();
        require!(
            other.shape() == from.shape(),
            "the {name} of a {rows}×{columns} plate cannot be {other_rows}×{other_columns}"
        );
        require!(other.order() == order, "a plate and its {name} must both be row-major or both column-major");
    }
    supported!(rows.max(columns) <= Shape::MAX_SIDE, "a plate's sides are limited to {} cells", Shape::MAX_SIDE);
    if steps == 0 || rows == 0 || columns == 0 {
        return copy(stream, from, to);
    }

    // A step treats rows and columns alike, so a column-major plate is stepped as its transpose.
    let (from, mut to) = if order == Order::RowMajor { (from, to) } else { (from.transposed(), to.transposed()) };
    let stepper = Stepper { stream, sources, alpha: T::from_f64(alpha) };
    let default = pass::fused_config(T::DTYPE);
    stream.configured(("heat", T::DTYPE, [rows, columns, steps].into()), default, |config| {
        if config.variant == "texture" {
            through_textures(&stepper, config, from, to.view_mut(), steps)
        } else {
            through_memory(&stepper, config, from, to.view_mut(), steps)
        }
    })
}

/// `to = from`: transposing into the other order moves nothing.
fn copy<T: Float>(stream: &Stream, from: MatrixView<'_, T>, to: MatrixViewMut<'_, T>) -> Result<()> {
    matrix::transpose::transpose(stream, from, to.transposed())
}

/// Goes back and forth between `to` and a second plate, starting so that the last pass lands in `to`.
fn through_memory<T: Float>(
    stepper: &Stepper<'_, T>,
    config: &Config,
    from: MatrixView<'_, T>,
    mut to: MatrixViewMut<'_, T>,
    steps: usize,
) -> Result<()> {
    let plan = stepper.plan(config, steps)?;
    let count: usize = plan.iter().map(|(_, times)| times).sum();
    let mut passes = plan.iter().flat_map(|(pass, times)| std::iter::repeat_n(pass, *times));
    let first = passes.next().expect("there is at least one step");
    if count == 1 {
        return stepper.run(first, from, to);
    }
    let (rows, columns) = from.shape();
    let mut scratch = stepper.stream.scratch(rows * columns)?;
    let mut plates = [to.view_mut(), scratch.matrix_mut(rows, columns)?];
    if count.is_multiple_of(2) {
        plates.reverse();
    }
    stepper.run(first, from, plates[0].view_mut())?;
    passes.try_for_each(|pass| {
        plates.reverse();
        let [next, latest] = &mut plates;
        stepper.run(pass, latest.view(), next.view_mut())
    })
}

/// Goes back and forth between two textures. Only the last step writes to `to`.
fn through_textures<T: Float>(
    stepper: &Stepper<'_, T>,
    config: &Config,
    from: MatrixView<'_, T>,
    to: MatrixViewMut<'_, T>,
    steps: usize,
) -> Result<()> {
    supported!(size_of::<T>() == size_of::<f32>(), "a texture cannot hold {}", T::DTYPE);
    let ((rows, columns), stream) = (from.shape(), stepper.stream);
    let launch = super::covering(config, columns, rows)?;
    let ((from, layout), (to, to_layout)) = (from.into_parts(), to.into_parts());
    let from = from.cast()?.strided_matrix((rows, columns), Order::RowMajor, layout.stride)?;
    let to = to.cast()?.strided_matrix((rows, columns), Order::RowMajor, to_layout.stride)?;

    let step = |texture: &Texture<f32, 2>, to: MatrixViewMut<'_, f32>| {
        let (to, to_layout) = to.into_parts();
        let (sources, shape) = stepper.operands(texture.matrix().into_parts(), to_layout)?;
        let alpha = stepper.alpha.to_f64() as f32;
        // SAFETY: each cell has one thread, and the kernel checks its bounds.
        unsafe { KERNELS.launch(stream, kernels::heat_texture(), launch, (texture, sources, to, shape, alpha)) }
    };
    stream.with_scratch_texture([columns, rows], Sampling::default(), |latest| {
        copy(stream, from, latest.matrix_mut())?;
        if steps > 1 {
            stream.with_scratch_texture([columns, rows], Sampling::default(), |next| {
                (1..steps).try_for_each(|_| step(latest, next.matrix_mut()).map(|()| std::mem::swap(latest, next)))
            })?;
        }
        step(latest, to)
    })
}
