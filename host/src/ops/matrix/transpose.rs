//! Matrix transposition.

use crate::error::require;
use crate::op::{Case, Expected, Input, Op, Problem, Variant, Work};
use crate::ops::{Element, KERNELS, for_elements, in_chunks};
use crate::{Config, Device, Launch, MatrixView, MatrixViewMut, Result, Stream, View, ViewMut};
use bytemuck::Pod;
use warpsmith_device::matrix::Layout;
use warpsmith_kernels::matrix::transpose as kernels;

/// Queues `to = fromᵀ`, which moves the elements. [`Matrix::transposed`](crate::Matrix::transposed) only relabels them.
#[inline(never)]
pub fn transpose<T: Element>(stream: &Stream, from: MatrixView<'_, T>, to: MatrixViewMut<'_, T>) -> Result<()> {
    let ((rows, columns), room) = (from.shape(), to.shape());
    require!(
        room == (columns, rows),
        "the transpose of a {rows}×{columns} matrix cannot go in a {}×{} one",
        room.0,
        room.1
    );
    if rows == 0 || columns == 0 {
        return Ok(());
    }
    let turns = from.order() == to.order();
    let ((from, layout), (mut to, Layout { stride, .. })) = (from.into_parts(), to.into_parts());
    stream.configured(("transpose", T::DTYPE, [rows, columns].into()), default_config(), |config| {
        let config = turns.then_some(config);
        if size_of::<T>() == size_of::<u32>() {
            move_words::<u32, 4>(stream, config, (from.cast()?, layout), (to.view_mut().cast()?, stride))
        } else {
            move_words::<u64, 2>(stream, config, (from.cast()?, layout), (to.view_mut().cast()?, stride))
        }
    })
}

/// Transposes as `config` says. With none it copies, since a transpose in the other order lies just as its source does.
fn move_words<W: Pod, const N: usize>(
    stream: &Stream,
    config: Option<&Config>,
    (from, layout): (View<'_, W>, Layout),
    (to, stride): (ViewMut<'_, W>, usize),
) -> Result<()> {
    let Layout { rows, columns, .. } = layout;
    let (kernel, shape) = match config {
        None => (kernels::matrix_copy::<W>(), Launch::covering(columns, rows, (64, 4))),
        Some(config @ Config { block, items: 1, .. }) if config.variant == "textbook" && block.z == 1 => {
            (kernels::transpose_textbook(), Launch::covering(columns, rows, *block))
        }
        Some(config) => {
            let (kernel, side) = match (&*config.variant, config.block.x) {
                _ if *config != Config::new(config.variant.clone(), config.block.x) => return Err(config.unsupported()),
                ("small-tiles", 64) => (kernels::transpose::<W, N, 32, 64>(), 32),
                ("small-tiles", 128) => (kernels::transpose::<W, N, 32, 128>(), 32),
                ("tuned", 128) => (kernels::transpose::<W, N, 64, 128>(), 64),
                ("tuned", 256) => (kernels::transpose::<W, N, 64, 256>(), 64),
                ("tuned", 512) => (kernels::transpose::<W, N, 64, 512>(), 64),
                _ => return Err(config.unsupported()),
            };
            // A number too large for the grid is refused by the launch.
            let tiles = u32::try_from(rows.div_ceil(side) * columns.div_ceil(side)).unwrap_or(u32::MAX);
            (kernel, Launch::new(tiles, config.block))
        }
    };
    // SAFETY: each of these shapes gives an element one thread, and the views hold their matrices.
    unsafe { KERNELS.launch(stream, kernel, shape, (from, layout, to, stride)) }
}

fn default_config() -> Config {
    Config::new("tuned", 512)
}

pub(crate) fn describe() -> Op {
    let variants = |_: &Device, _| {
        vec![
            Variant::new(default_config()).with_blocks([128, 256, 512], &[1]),
            Variant::new(Config::new("small-tiles", 64)).with_blocks([64, 128], &[1]),
            Variant::new(Config::new("textbook", (16, 16))).with_blocks(super::blocks_2d(), &[1]),
        ]
    };
    super::in_family(Op::new("transpose", variants, for_elements!(case)))
}

fn case<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
    let [rows, columns] = problem.size.extents()?;
    let from = problem.matrix::<T>(stream, 1, rows, columns)?;
    let (len, on_device, reference) = (rows * columns, from.clone(), from.clone());
    let case = Case::new(
        stream,
        problem,
        (len, Work::new(2 * len * size_of::<T>(), 0)),
        move |stream, to| transpose(stream, on_device.matrix(), to.matrix(columns, rows)?),
        move |i| Expected::Exactly(reference.at(i % rows, i / rows)),
    )?;
    let on_cpu =
        move |to: &mut [T]| in_chunks(to, TILE * rows, &|first, band| fill_band(&from, first / rows, rows, band));
    Ok(case.with_cpu(on_cpu).with_peer("blocked loops"))
}

/// The side of the squares that the CPU turns. It reads and writes whole cache lines.
const TILE: usize = 16;

/// Fills `band` with the columns of `from` that start at `left`.
fn fill_band<T: Element>(from: &Input<T>, left: usize, rows: usize, band: &mut [T]) {
    let (width, mut tile) = (band.len() / rows, [[T::ZERO; TILE]; TILE]);
    for top in (0..rows).step_by(TILE) {
        let height = TILE.min(rows - top);
        for row in 0..height {
            tile[..width].iter_mut().zip(left..).for_each(|(turned, column)| turned[row] = from.at(top + row, column));
        }
        for (line, turned) in band.chunks_mut(rows).zip(&tile) {
            line[top..][..height].copy_from_slice(&turned[..height]);
        }
    }
}
