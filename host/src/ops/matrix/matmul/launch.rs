//! Queuing a plan: pack, multiply, and join the cut tiles.

use super::catalogue::Family;
use super::operand::{self, Operand};
use super::plan::{Plan, Settings};
use super::task::Task;
use crate::ops::KERNELS;
use crate::{Launch, Result, Stream, TensorMap, View, ViewMut};
use bytemuck::Zeroable;
use warpsmith_kernels::matrix::product::{Divisor, Product, Side, join};

/// The memory of a [`Task`], and its alpha and beta.
pub(super) struct Operands<'a> {
    pub a: View<'a, u8>,
    pub b: View<'a, u8>,
    pub c: ViewMut<'a, u8>,
    /// As the bits of a total.
    pub scales: [u64; 2],
}

/// Queues `plan`, which must be one of `task`'s, in at most `blocks` blocks.
pub(super) fn launch(
    stream: &Stream,
    task: &Task,
    plan: &Plan,
    blocks: Option<u32>,
    given: &mut Operands<'_>,
) -> Result<()> {
    let kernel = plan.kernel;
    let operand::Packed { operands, k, ranges } = operand::pack(stream, task, plan, [given.a, given.b])?;
    let [left, right] = plan.ordered(operands.each_ref());
    let widened = |bits: u64| f64::from(f32::from_bits(bits as u32)).to_bits();
    let product = Product {
        a: left.side,
        b: right.side,
        k,
        batches: task.batches,
        c_stride: task.c_stride,
        scales: if kernel.is_widened() { given.scales.map(widened) } else { given.scales },
        swapped: plan.swapped.into(),
        deal: plan.deal,
    };
    let mut parts = stream.scratch::<u8>(plan.parts_bytes() as usize)?;
    let shape = Launch::new(plan.grid(task, blocks), kernel.config.block).shared(plan.shared as usize);
    let (a, b, c) = (left.view(), right.view(), given.c.view_mut());

    // SAFETY: the plan follows its kernel's rules for this task, and the views hold what the task describes.
    unsafe {
        match (kernel.family, plan.settings) {
            (Family::Hopper(handle), Settings::Ring(ring)) => {
                let maps = |operand: &Operand<'_>, lines: u32| -> Result<_> {
                    let (whole, over) = (operand.map(stream, task, plan, k, lines)?, operand.side.lines as u32 % lines);
                    let has_edge = over > 0 && operand.side.is_k_major();
                    Ok((whole, if has_edge { operand.map(stream, task, plan, k, over)? } else { whole }))
                };
                let (a_map, a_edge) = maps(left, kernel.tile[0] / ring.sharers[0])?;
                let (b_map, b_edge) = maps(right, kernel.tile[1] / ring.sharers[1])?;
                let c_map = if ring.boxes == 0 { Zeroable::zeroed() } else { boxes(stream, task, plan, c.view())? };
                // The launch takes the operands' memory too, and that is what orders it against other streams.
                let (a_map, b_map) = (TensorMap::over(a_map, a), TensorMap::over(b_map, b));
                let ranges = ranges.as_ref().map_or(a.slice(..0)?.cast(), |ranges| Ok(ranges.view()))?;
                let arguments = (a_map, a_edge, b_map, b_edge, c_map, c, parts.view_mut(), product, ring, ranges);
                KERNELS.launch(stream, handle, shape.cluster(plan.cluster), arguments)
            }
            (Family::Ampere(handle, _) | Family::Registers(handle, _), _) => {
                KERNELS.launch(stream, handle, shape, (a, b, c, parts.view_mut(), product))
            }
            (Family::Thin(handle), Settings::Cut(cut)) => {
                KERNELS.launch(stream, handle, shape, (a, b, c, parts.view_mut(), product, cut))
            }
            _ => unreachable!("a plan has its kernel's settings"),
        }?;
    }
    if plan.deal.cut == 0 {
        return Ok(());
    }

    // Where the cut tiles have few elements and many parts, threads share out the parts.
    let (deal, mut down) = (plan.deal, 1);
    let len = deal.tile[0] * deal.tile[1];
    let across = |down: u32| len.div_ceil(join::THREADS / down * join::ITEMS as u32);
    while down < 32 && 4 * down * deal.cut < deal.shares && across(down) * deal.cut < 4 * task.machine.multiprocessors {
        down *= 2;
    }
    let shape = Launch::new((across(down), deal.cut), (join::THREADS / down, down));
    let arguments = (given.c.view_mut(), parts.view_mut(), product, Divisor::new(product.as_stored(deal.tile)[1]));
    // SAFETY: the grid covers the cut tiles, whose parts the product has written.
    unsafe { KERNELS.launch(stream, kernel.join(), shape, arguments) }
}

/// The map by which the copy engine stores C.
fn boxes(stream: &Stream, task: &Task, plan: &Plan, c: View<'_, u8>) -> Result<warpsmith_device::tensor::TensorMap> {
    let [m, n, _] = task.sizes();
    let side = Side { lines: m, batch: m * task.c_stride, stride: task.c_stride, k_major: 1 };
    Operand::given(c, side).map(stream, task, plan, n, if plan.swapped { plan.kernel.tile[1].min(64) } else { 64 })
}
