//! Sums along one axis of a matrix, with or without weights.

use super::describe::total;
use crate::error::require;
use crate::op::{Case, Expected, Input, Op, Problem, Scalar, Storage, Variant, Work, sum_tolerance};
use crate::ops::{Element, ITERATORS, KERNELS, for_elements, in_chunks, matrix};
use crate::{Config, Device, Dim3, Launch, MatrixView, Order, Result, Stream, View, ViewMut};
use warpsmith_device::matrix::Layout;
use warpsmith_device::{Number, pack, warp};
use warpsmith_kernels::reduction::axis as kernels;

/// The fewest elements of a line that are worth a thread of their own, when lines are cut into parts.
const LEAST_SHARE: usize = 32;

/// Queues the sum of each row: NumPy's `sum(axis=1)`. Integers accumulate in 64 bits.
pub fn row_sums<'a, T: Element>(
    stream: &Stream,
    matrix: MatrixView<'_, T>,
    sums: impl Into<ViewMut<'a, T::Sum>>,
) -> Result<()> {
    let (sums, (rows, columns)) = (sums.into(), matrix.shape());
    require!(sums.len() == rows, "a {rows}×{columns} matrix has {rows} row sums, not {}", sums.len());
    weighted_row_sums(stream, ("row-sums", [rows, columns]), matrix, None, sums)
}

/// Queues the sum of each column: NumPy's `sum(axis=0)`. Integers accumulate in 64 bits.
pub fn column_sums<'a, T: Element>(
    stream: &Stream,
    matrix: MatrixView<'_, T>,
    sums: impl Into<ViewMut<'a, T::Sum>>,
) -> Result<()> {
    let (sums, (rows, columns)) = (sums.into(), matrix.shape());
    require!(sums.len() == columns, "a {rows}×{columns} matrix has {columns} column sums, not {}", sums.len());
    weighted_row_sums(stream, ("column-sums", [rows, columns]), matrix.transposed(), None, sums)
}

/// `sums` must have an element for each row, and `weights` one for each column.
#[inline(never)]
pub(crate) fn weighted_row_sums<T: Number + Scalar, S: Number + From<T>>(
    stream: &Stream,
    (op, size): (&str, [usize; 2]),
    matrix: MatrixView<'_, T>,
    weights: Option<View<'_, T>>,
    mut sums: ViewMut<'_, S>,
) -> Result<()> {
    if sums.is_empty() {
        return Ok(());
    }
    let (along_rows, (elements, layout)) = (matrix.order() == Order::RowMajor, matrix.into_parts());
    stream.configured((op, T::DTYPE, size.into()), default_config(stream.device()), |config| {
        let (Dim3 { x: threads @ 32.., y: 1, z: 1 }, 1, Some(blocks)) = (config.block, config.items, config.grid)
        else {
            return Err(config.unsupported());
        };
        if config.variant != "tuned" || !threads.is_power_of_two() {
            return Err(config.unsupported());
        }
        Pass { elements, layout, weights, along_rows, threads, blocks: blocks as usize }.run(stream, sums.view_mut())
    })
}

/// One launch over a row-major matrix, in about `blocks` blocks of `threads`, which is a power of two.
struct Pass<'a, T> {
    elements: View<'a, T>,
    layout: Layout,
    weights: Option<View<'a, T>>,
    along_rows: bool,
    threads: u32,
    blocks: usize,
}

impl<T: Number> Pass<'_, T> {
    fn run<S: Number + From<T>>(&self, stream: &Stream, sums: ViewMut<'_, S>) -> Result<()> {
        let (shape, parts) = self.shape();
        if parts == 1 {
            return self.launch(stream, shape, 1, sums);
        }
        let layout = Layout::packed(parts, sums.len());
        let mut partials = stream.scratch(layout.span())?;
        self.launch(stream, shape, parts, partials.view_mut())?;
        let (threads, blocks) = (self.threads, self.blocks);
        Pass::<S> { elements: partials.view(), layout, weights: None, along_rows: false, threads, blocks }
            .run(stream, sums)
    }

    /// The launch, and the number of parts that it cuts each line into. Narrow matrices get narrow, tall blocks.
    fn shape(&self) -> (Launch, usize) {
        let (Layout { rows, columns, .. }, threads) = (self.layout, self.threads as usize);
        let packs = columns.div_ceil(pack::lanes::<T>());
        let block = |width: usize| (width as u32, (threads / width) as u32);
        if self.along_rows {
            let width = if packs >= 2 * threads { threads } else { packs.next_power_of_two().min(warp::SIZE as usize) };
            let across = rows.div_ceil(kernels::ROWS * threads / width);
            let parts = (self.blocks / across).min(columns / (width * LEAST_SHARE)).clamp(1, u16::MAX.into());
            (Launch::tiles(across, parts, block(width)), parts)
        } else {
            let width = packs.next_power_of_two().min(threads);
            let across = packs.div_ceil(width);
            let parts = ((self.blocks / across).min(u16::MAX.into()) * threads / width).min(rows / LEAST_SHARE).max(1);
            (Launch::tiles(across, parts.div_ceil(threads / width), block(width)), parts)
        }
    }

    fn launch<S: Number + From<T>>(
        &self,
        stream: &Stream,
        shape: Launch,
        parts: usize,
        sums: ViewMut<'_, S>,
    ) -> Result<()> {
        let (along, down) = match (pack::lanes::<T>(), self.weights.is_some()) {
            (4, true) => (kernels::sum_rows::<T, S, 4, true>(), kernels::sum_columns::<T, S, 4, true>()),
            (4, false) => (kernels::sum_rows::<T, S, 4, false>(), kernels::sum_columns::<T, S, 4, false>()),
            (_, true) => (kernels::sum_rows::<T, S, 2, true>(), kernels::sum_columns::<T, S, 2, true>()),
            (_, false) => (kernels::sum_rows::<T, S, 2, false>(), kernels::sum_columns::<T, S, 2, false>()),
        };
        let (elements, weights) = (self.elements, self.weights.unwrap_or(self.elements));
        // SAFETY: `shape` made blocks that the kernels take, and `sums` has a slot for each line of each part.
        unsafe {
            if self.along_rows {
                KERNELS.launch(stream, along, shape, (elements, self.layout, weights, sums))
            } else {
                KERNELS.launch(stream, down, shape, (elements, self.layout, weights, sums, parts))
            }
        }
    }
}

/// Here the grid is the number of blocks to reach by cutting lines into parts: as many as are resident at once.
fn default_config(device: &Device) -> Config {
    Config::new("tuned", 256).with_grid(device.properties().multiprocessors * 6)
}

/// The variants and sizes that the sums share with the matrix-vector product.
pub(crate) fn describe_with(name: &'static str, cases: fn(&Stream, Problem) -> Result<Case>) -> Op {
    let variants = |device: &Device, _| {
        let grids = [3, 6, 12].map(|each| Some(device.properties().multiprocessors * each));
        vec![Variant::new(default_config(device)).with_blocks(crate::skeleton::BLOCKS, &[1]).with_grids(grids)]
    };
    let sizes = [[0, 3], [3, 0], [1, 1], [5, 7], [33, 17], [2, 4100], [2100, 3], [67, 72]];
    matrix::in_family(Op::new(name, variants, cases)).with_awkward_sizes(sizes)
}

pub(crate) fn describe<const COLUMNS: bool>() -> Op {
    fn rows<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let [rows, columns] = problem.size.extents()?;
        let input = problem.matrix::<T>(stream, 1, rows, columns)?;
        let (terms, a) = (input.clone(), input.clone());
        let run = |stream: &Stream, input: &Input<T>, sums: ViewMut<'_, _>| row_sums(stream, input.matrix(), sums);
        let case =
            case(stream, problem, (input, run), [rows, columns], move |row, column| [terms.at(row, column).widen()])?;
        Ok(with_peer(case, problem, move |sums| {
            in_chunks(sums, 1, &|row, sum| sum[0] = total(a.row(row).iter().map(|x| x.widen())))
        }))
    }
    fn columns<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        let [rows, columns] = problem.size.extents()?;
        let input = problem.matrix::<T>(stream, 1, rows, columns)?;
        let (terms, a) = (input.clone(), input.clone());
        let run = |stream: &Stream, input: &Input<T>, sums: ViewMut<'_, _>| column_sums(stream, input.matrix(), sums);
        let case =
            case(stream, problem, (input, run), [columns, rows], move |column, row| [terms.at(row, column).widen()])?;
        let add_rows = move |first: usize, sums: &mut [T::Sum]| {
            sums.fill(Number::ZERO);
            for row in 0..rows {
                sums.iter_mut().zip(&a.row(row)[first..]).for_each(|(sum, x)| *sum = sum.plus(x.widen()));
            }
        };
        Ok(with_peer(case, problem, move |sums| {
            in_chunks(sums, columns.div_ceil(rayon::current_num_threads()), &add_rows)
        }))
    }
    let op = if COLUMNS {
        describe_with("column-sums", for_elements!(columns))
    } else {
        describe_with("row-sums", for_elements!(rows))
    };
    op.with_family("reduction")
}

/// Gives `case` a peer that reads whole rows, if its matrix is stored so.
pub(crate) fn with_peer<S: Scalar>(case: Case, problem: Problem, peer: impl Fn(&mut [S]) + Send + 'static) -> Case {
    if problem.storage == Storage::ColumnMajor { case } else { case.with_cpu(peer).with_peer(ITERATORS) }
}

/// The case of `lines` sums of `len` terms, each the product of its `factors(line, index)`.
pub(crate) fn case<T: Scalar, S: Number + Scalar, const FACTORS: usize>(
    stream: &Stream,
    problem: Problem,
    (input, run): (Input<T>, impl Fn(&Stream, &Input<T>, ViewMut<'_, S>) -> Result<()> + Send + 'static),
    [lines, len]: [usize; 2],
    factors: impl Fn(usize, usize) -> [S; FACTORS] + Clone + Send + Sync + 'static,
) -> Result<Case> {
    let terms = factors.clone();
    let in_own_type =
        move |line| (0..len).filter_map(|index| terms(line, index).into_iter().reduce(S::times)).fold(S::ZERO, S::plus);
    let on_cpu = in_own_type.clone();
    let expected = move |line| {
        if S::EPSILON == 0.0 {
            return Expected::Exactly(in_own_type(line));
        }
        let terms = (0..len).map(|index| factors(line, index).iter().map(|factor| factor.to_f64()).product());
        let (total, squares) =
            terms.fold((0.0, 0.0), |(total, squares), term: f64| (total + term, squares + term * term));
        Expected::Within(total, sum_tolerance::<S>(len, squares))
    };
    let work = Work::new(lines * len * size_of::<T>(), FACTORS * lines * len);
    let case = Case::new(stream, problem, (lines, work), move |stream, sums| run(stream, &input, sums), expected)?;
    Ok(case.with_cpu(move |sums| in_chunks(sums, 1, &|line, sum| sum[0] = on_cpu(line))))
}
