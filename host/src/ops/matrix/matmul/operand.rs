//! Making A and B readable: where they lie if the kernel can, and otherwise packed into scratch memory.

use super::Precision;
use super::plan::{Packing, Plan};
use super::task::Task;
use crate::ops::KERNELS;
use crate::runtime::Loan;
use crate::{Dim3, Launch, Order, Result, Stream, TensorMap, View};
use bytemuck::Zeroable;
use warpsmith_device::matrix::Layout;
use warpsmith_device::product::{Divisor, Side};
use warpsmith_device::tensor::format::{F16, F64, Tf32};
use warpsmith_device::tensor::{self, Format, LINE_BYTES};
use warpsmith_kernels::matrix::product::pack::{self, matmul_pack_rows};
use warpsmith_kernels::matrix::product::split::{self, RANGE_SIDE, matmul_range, matmul_split};
use warpsmith_kernels::matrix::tensor::Batch;
use warpsmith_kernels::matrix::tensor::pack::{SQUARE, SQUARE_BLOCK_ROWS, matmul_pack_along_k};

/// A batch of matrices as a kernel reads it.
pub(super) struct Operand<'a> {
    pub side: Side,
    given: View<'a, u8>,
    copy: Option<Loan<u8>>,
}

/// A and B, with what packing has made of them.
pub(super) struct Packed<'a> {
    pub operands: [Operand<'a>; 2],
    /// The length of their lines.
    pub k: usize,
    /// For a split product, its form and its lines' scales.
    pub ranges: Option<Loan<u32>>,
}

impl<'a> Operand<'a> {
    pub fn given(given: View<'a, u8>, side: Side) -> Self {
        Self { side, given, copy: None }
    }

    pub fn view(&self) -> View<'_, u8> {
        self.copy.as_ref().map_or(self.given, |copy| copy.view())
    }

    /// Its map for boxes of so many `lines`, or for square ones if it does not run along K.
    pub fn map(&self, stream: &Stream, task: &Task, plan: &Plan, k: usize, lines: u32) -> Result<tensor::TensorMap> {
        match plan.kernel.precision {
            // With this format the copy engine rounds, where the tensor core would truncate.
            Precision::Tf32 => self.map_as::<Tf32>(stream, task.batches, [k, 1], lines),
            _ if task.dtype.bytes() == 8 => self.map_as::<F64>(stream, task.batches, [k, 1], lines),
            // Any other is copied as it is, so it goes as 16-bit words.
            _ => self.map_as::<F16>(stream, task.batches, [k, task.dtype.bytes() / 2], lines),
        }
    }

    /// The same as a format's, with so many of its `words` for each element.
    pub fn map_as<F: Format>(
        &self,
        stream: &Stream,
        count: usize,
        [k, words]: [usize; 2],
        lines: u32,
    ) -> Result<tensor::TensorMap> {
        let [rows, columns] = self.side.as_stored([self.side.lines, k]);
        let shape = (count * rows, columns * words);
        let stack = self.view().cast()?.strided_matrix(shape, Order::RowMajor, self.side.stride * words)?;
        let box_rows = if self.side.is_k_major() { lines } else { F::LINE };
        Ok(TensorMap::for_loads::<F>(stream.device(), stack, count, box_rows)?.encoded)
    }
}

/// The bytes from one packed row to the next. Long rows start on a line, so that loading one touches one cache line.
pub(super) fn packed_stride(row_bytes: usize) -> usize {
    row_bytes.next_multiple_of(if row_bytes >= LINE_BYTES as usize {
        LINE_BYTES as usize
    } else {
        TensorMap::ALIGNMENT
    })
}

/// Queues whatever packing `plan` calls for.
pub(super) fn pack<'a>(stream: &'a Stream, task: &Task, plan: &Plan, given: [View<'a, u8>; 2]) -> Result<Packed<'a>> {
    let operands = [0, 1].map(|index| Operand::given(given[index], task.sides[index]));
    let mut packed = Packed { operands, k: task.k, ranges: None };
    if plan.packing == [Packing::None; 2] {
        return Ok(packed);
    }
    let size = task.dtype.bytes();
    for (operand, packing) in packed.operands.iter_mut().zip(plan.packing) {
        let k_major = operand.side.is_k_major() || packing != Packing::Align;
        let side = Side { k_major: k_major.into(), ..operand.side };
        let [rows, columns] = side.as_stored([side.lines, task.k]);
        let stride = match packing {
            Packing::None => continue,
            Packing::Split => 2 * columns.next_multiple_of(split::STEP),
            _ => packed_stride(columns * size) / size,
        };
        operand.side = Side { stride, batch: rows * stride, ..side };
        operand.copy = Some(stream.scratch(task.batches * rows * stride * size)?);
    }
    if plan.packing[0] == Packing::Split {
        split(stream, task, plan, &mut packed)?;
    }
    if let Some(index) = plan.packing.iter().position(|&packing| packing == Packing::Turn) {
        turn(stream, task, task.sides[index], &mut packed.operands[index])?;
    }
    if plan.packing.contains(&Packing::Align) {
        align(stream, task, plan, &mut packed.operands)?;
    }
    Ok(packed)
}

fn align<'a>(stream: &'a Stream, task: &Task, plan: &Plan, operands: &mut [Operand<'a>; 2]) -> Result<()> {
    let size = task.dtype.bytes();
    let [a_packing, b_packing] = [0, 1].map(|index| {
        let (source, in_row) = (task.sides[index], operands[index].side.stride * size / TensorMap::ALIGNMENT);
        let [rows, columns] = source.as_stored([source.lines, task.k]);
        if plan.packing[index] != Packing::Align {
            return Zeroable::zeroed();
        }
        let packs = (task.batches * rows * in_row) as u32;
        let (in_row, blocks) = (Divisor::new(in_row as u32), packs.div_ceil(pack::THREADS * pack::ITEMS));
        pack::Packing { stride: source.stride, columns: columns as u32, packs, in_row, blocks }
    });
    let ([a, b], mut nothing) = (operands, stream.scratch::<u8>(0)?);
    let (a_copy, b_copy) = match (&mut a.copy, &mut b.copy) {
        (Some(a), Some(b)) => (a, b),
        (Some(a), None) => (a, &mut nothing),
        (None, b) => (&mut nothing, b.as_mut().expect("one of them is packed")),
    };
    let kernel = match size {
        2 => matmul_pack_rows::<u16, 8>(),
        4 => matmul_pack_rows::<u32, 4>(),
        _ => matmul_pack_rows::<u64, 2>(),
    };
    let shape = Launch::new(a_packing.blocks + b_packing.blocks, pack::THREADS);
    let arguments = (a.given, a_copy.view_mut(), a_packing, b.given, b_copy.view_mut(), b_packing);
    // SAFETY: the packings describe the operands and their copies, and the planner keeps the packs below 2³¹.
    unsafe { KERNELS.launch(stream, kernel, shape, arguments) }
}

/// A block for each square of `count` matrices, as far as CUDA's limits allow.
fn squares(k: usize, lines: usize, count: usize) -> Launch {
    let most = |blocks: usize| blocks.min(usize::from(u16::MAX)) as u32;
    let grid = Dim3 { x: k.div_ceil(SQUARE) as u32, y: most(lines.div_ceil(SQUARE)), z: most(count) };
    Launch::new(grid, (SQUARE as u32, SQUARE_BLOCK_ROWS as u32))
}

fn turn(stream: &Stream, task: &Task, source: Side, operand: &mut Operand<'_>) -> Result<()> {
    let batch = |side: Side| {
        let [rows, columns] = side.as_stored([side.lines, task.k]);
        Batch { layout: Layout { rows, columns, stride: side.stride }, stride: side.batch }
    };
    let to = operand.copy.as_mut().expect("it is packed").view_mut().cast::<f32>()?;
    let arguments = (operand.given.cast::<f32>()?, batch(source), to, batch(operand.side), task.batches);
    let shape = squares(task.k, source.lines, task.batches);
    // SAFETY: the views hold their batches, and the block is the kernel's.
    unsafe { KERNELS.launch(stream, matmul_pack_along_k::<true, false>(), shape, arguments) }
}

fn split<'a>(stream: &'a Stream, task: &Task, plan: &Plan, packed: &mut Packed<'a>) -> Result<()> {
    let firsts = [0, task.batches * task.sides[0].lines];
    let mut ranges = stream.scratch::<u32>(1 + firsts[1] + task.batches * task.sides[1].lines)?;
    stream.fill_bytes(ranges.slice_mut(..1)?, u8::from(!plan.halves))?;
    // SAFETY: the shapes are the kernels' own, the planner keeps the batch within a grid, and the views hold it all.
    unsafe {
        for index in (0..2).filter(|_| plan.halves) {
            let (side, from) = (task.sides[index], packed.operands[index].given);
            let grid = (side.lines.div_ceil(RANGE_SIDE as usize) as u32, task.batches as u32);
            let arguments = (from, side, task.k, ranges.view_mut(), firsts[index]);
            KERNELS.launch(stream, matmul_range(), Launch::new(grid, (RANGE_SIDE, RANGE_SIDE)), arguments)?;
        }
        for (index, operand) in packed.operands.iter_mut().enumerate() {
            let (side, to) = (task.sides[index], operand.copy.as_mut().expect("it is packed").view_mut());
            let arguments = (operand.given, side, task.k, ranges.view(), firsts[index], to.cast::<f32>()?);
            KERNELS.launch(stream, matmul_split(), squares(task.k, side.lines, task.batches), arguments)?;
        }
    }
    (packed.k, packed.ranges) = (2 * task.k.next_multiple_of(plan.depth as usize), Some(ranges));
    Ok(())
}
