//! Making A and B readable: where they lie if the kernels can, and otherwise packed into scratch memory.

use crate::ops::KERNELS;
use crate::runtime::Scratch;
use crate::{Dim3, Launch, MatrixView, Order, Result, Stream, TensorMap, View, ViewMut};
use bytemuck::Pod;
use warpsmith_device::matrix::Layout;
use warpsmith_device::tensor::{Format, LINE_BYTES};
use warpsmith_kernels::matrix::tensor::pack::{SQUARE, SQUARE_BLOCK_ROWS, matmul_pack_aligned, matmul_pack_along_k};
use warpsmith_kernels::matrix::tensor::{Batch, Operand};

/// A batch of operands that the kernels can read.
pub(super) struct Readable<'a, F: Format> {
    given: View<'a, F::Element>,
    packed: Option<Scratch<'a, F::Element>>,
    count: usize,
    pub(super) operand: Operand,
}

impl<'a, F: Format> Readable<'a, F> {
    /// `count` matrices of `extent` rows or columns and `depth` along K, with these steps along the two axes.
    pub(super) fn new(
        stream: &'a Stream,
        given: View<'a, F::Element>,
        count: usize,
        [extent, depth]: [usize; 2],
        [across, along]: [usize; 2],
    ) -> Result<Self> {
        let k_major = along == 1;
        let (rows, columns, stride) = if k_major { (extent, depth, across) } else { (depth, extent, along) };
        let source = stacked(Layout { rows, columns, stride });
        let (turn, split) = (!k_major && Operand::must_be_k_major::<F>(), F::SUMS_OUTSIDE);
        let operand = |batch| Operand { batch, k_major: usize::from(k_major || turn) };
        if !turn && !split && has_aligned_rows(given, stride) {
            return Ok(Self { given, packed: None, count, operand: operand(source) });
        }

        let target = stacked(match (turn, split) {
            (_, true) => padded::<F>(extent, (2 * depth).next_multiple_of(F::LINE as usize)),
            (true, false) => padded::<F>(extent, depth),
            (false, false) => padded::<F>(rows, columns),
        });
        let mut packed = stream.scratch(count * target.stride)?;
        let packing = Packing { stream, source, target, count };
        let (from, to) = (given.cast()?, packed.view_mut().cast()?);
        match size_of::<F::Element>() {
            _ if turn || split => packing.along_k(from, to, [turn, split], depth)?,
            2 => packing.aligned::<u16, 8>(from, to)?,
            4 => packing.aligned::<u32, 4>(from, to)?,
            _ => packing.aligned::<u64, 2>(from, to)?,
        }
        Ok(Self { given, packed: Some(packed), count, operand: operand(target) })
    }

    pub(super) fn view(&self) -> View<'_, F::Element> {
        self.packed.as_ref().map_or(self.given, |packed| packed.view())
    }

    /// Its map for a block that loads `extent` of its rows or columns at a time.
    pub(super) fn map(&self, stream: &Stream, extent: u32) -> Result<TensorMap<'_>> {
        let box_rows = if self.operand.k_major == 1 { extent } else { F::LINE };
        let stack = stack(self.view(), self.operand.batch.layout, self.count)?;
        TensorMap::for_loads::<F>(stream.device(), stack, self.count, box_rows)
    }
}

/// Matrices that follow one another with no gap.
pub(super) fn stacked(layout: Layout) -> Batch {
    Batch { layout, stride: layout.rows * layout.stride }
}

/// `count` such matrices as one.
pub(super) fn stack<T: Pod>(view: View<'_, T>, layout: Layout, count: usize) -> Result<MatrixView<'_, T>> {
    view.strided_matrix((count * layout.rows, layout.columns), Order::RowMajor, layout.stride)
}

pub(super) fn has_aligned_rows<T: Pod>(view: View<'_, T>, stride: usize) -> bool {
    view.is_aligned_to(TensorMap::ALIGNMENT) && (stride * size_of::<T>()).is_multiple_of(TensorMap::ALIGNMENT)
}

/// A layout with aligned rows. Those of a line or more start on a line, so that loading one touches one cache line.
fn padded<F: Format>(rows: usize, columns: usize) -> Layout {
    let bytes = if columns >= F::LINE as usize { LINE_BYTES as usize } else { TensorMap::ALIGNMENT };
    Layout { rows, columns, stride: columns.next_multiple_of(bytes / size_of::<F::Element>()) }
}

/// A thread for each of `columns × rows` in each of `count` matrices, as far as CUDA's limits allow.
pub(super) fn covering([columns, rows, count]: [usize; 3], per_block: [usize; 2], block: (u32, u32)) -> Launch {
    let blocks = |len: usize, size: usize| len.div_ceil(size).min(usize::from(u16::MAX)) as u32;
    Launch::new(Dim3 { x: blocks(columns, per_block[0]), y: blocks(rows, per_block[1]), z: blocks(count, 1) }, block)
}

struct Packing<'a> {
    stream: &'a Stream,
    source: Batch,
    target: Batch,
    count: usize,
}

impl Packing<'_> {
    fn aligned<Word: Pod, const LANES: usize>(self, from: View<'_, u8>, to: ViewMut<'_, u8>) -> Result<()> {
        let Self { stream, source, target, count } = self;
        let shape = covering([source.layout.columns, source.layout.rows, count], [32 * LANES, 8], (32, 8));
        let arguments = (from.cast::<Word>()?, source, to.cast::<Word>()?, target, count);
        // SAFETY: the views hold their batches, and `padded` made the target's rows whole packs.
        unsafe { KERNELS.launch(stream, matmul_pack_aligned::<Word, LANES>(), shape, arguments) }
    }

    fn along_k(self, from: View<'_, u8>, to: ViewMut<'_, u8>, turn_and_split: [bool; 2], depth: usize) -> Result<()> {
        let Self { stream, source, target, count } = self;
        let kernel = match turn_and_split {
            [true, false] => matmul_pack_along_k::<true, false>(),
            [true, true] => matmul_pack_along_k::<true, true>(),
            [false, _] => matmul_pack_along_k::<false, true>(),
        };
        let shape =
            covering([depth, target.layout.rows, count], [SQUARE; 2], (SQUARE as u32, SQUARE_BLOCK_ROWS as u32));
        // SAFETY: the views hold their batches, the block is the kernel's, and a split target's rows are whole lines.
        unsafe {
            KERNELS.launch(stream, kernel, shape, (from.cast::<f32>()?, source, to.cast::<f32>()?, target, count))
        }
    }
}
