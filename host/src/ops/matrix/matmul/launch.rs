//! Queuing a plan: pack, multiply, and join the cut tiles.

use super::catalogue::{Family, Twin};
use super::operand::{self, Operand, Packed};
use super::plan::{Plan, Settings};
use super::task::Task;
use crate::ops::KERNELS;
use crate::{Arguments, Function, Launch, Program, Result, Stream, View, ViewMut};
use bytemuck::Zeroable;
use warpsmith_device::product::hopper::Maps;
use warpsmith_device::product::{Divisor, Product, Side, fused, join};
use warpsmith_device::tensor::TensorMap;
use warpsmith_device::tensor::format::F16;

/// The memory of a [`Task`].
pub(super) struct Operands<'a> {
    pub a: View<'a, u8>,
    pub b: View<'a, u8>,
    pub finish: Finish<'a>,
}

/// What becomes of the sums.
#[allow(clippy::large_enum_variant, reason = "a call has one")]
pub(super) enum Finish<'a> {
    /// They go to `c`, with alpha and beta as the bits of totals.
    Blend { c: ViewMut<'a, u8>, scales: [u64; 2] },
    /// They go through an epilogue, whose kernels start with these `arguments`. `boxes` is its result as the copy engine
    /// sees it, with the 16-bit words in a row.
    Fused {
        program: &'a Program,
        kernels: fused::Kernels,
        arguments: Arguments<'a>,
        boxes: Option<(View<'a, u8>, Side, usize)>,
    },
}

/// Queues `plan`, which must be one of `task`'s, in at most `blocks` blocks.
pub(super) fn launch(
    stream: &Stream,
    task: &Task,
    plan: &Plan,
    blocks: Option<u32>,
    given: &mut Operands<'_>,
) -> Result<()> {
    let packed = operand::pack(stream, task, plan, [given.a, given.b])?;
    let [a, b] = plan.ordered(packed.operands.each_ref().map(|operand| operand.side));
    let widened = |bits: u64| f64::from(f32::from_bits(bits as u32)).to_bits();
    let scales = match given.finish {
        Finish::Blend { scales, .. } if plan.kernel.is_widened() => scales.map(widened),
        Finish::Blend { scales, .. } => scales,
        Finish::Fused { .. } => [0; 2],
    };
    let (k, batches, c_stride, swapped) = (packed.k, task.batches, task.c_stride, plan.swapped.into());
    for plan in plan.rounds() {
        let mut parts = stream.scratch::<u8>(plan.parts_bytes() as usize)?;
        let product = Product { a, b, k, batches, c_stride, scales, swapped, deal: plan.deal };
        let mut step = Step { stream, task, plan: &plan, product, parts: parts.view_mut(), finish: &mut given.finish };
        step.multiply(&packed, blocks)?;
        if plan.deal.cut > 0 {
            step.join()?;
        }
    }
    Ok(())
}

/// One launch of the product, and one of its join.
struct Step<'s, 'a> {
    stream: &'s Stream,
    task: &'s Task,
    plan: &'s Plan,
    product: Product,
    parts: ViewMut<'s, u8>,
    finish: &'s mut Finish<'a>,
}

impl Step<'_, '_> {
    /// Loads a `built_in` kernel, or else an epilogue's `own`, and gives the arguments that all of those start with.
    fn begin(
        &mut self,
        built_in: warpsmith_device::Kernel<()>,
        own: impl Fn(&fused::Kernels) -> Option<warpsmith_device::Kernel<()>>,
    ) -> Result<(Function, Arguments<'_>)> {
        let (device, mut arguments) = (self.stream.device(), Arguments::new());
        let function = match &mut *self.finish {
            Finish::Blend { c, .. } => (arguments.pointer_mut(c.view_mut()), KERNELS.function(device, built_in)).1,
            Finish::Fused { program, kernels, arguments: first, .. } => match own(kernels) {
                Some(kernel) => (arguments = first.duplicate(), program.function(device, kernel)).1,
                // All its sums are parts, so it has no C.
                None => (arguments.value(0u64), KERNELS.function(device, built_in)).1,
            },
        };
        arguments.pointer_mut(self.parts.view_mut()).value(self.product);
        Ok((function?, arguments))
    }

    fn multiply(&mut self, packed: &Packed<'_>, blocks: Option<u32>) -> Result<()> {
        let (&Self { stream, task, plan, .. }, kernel) = (&*self, self.plan.kernel);
        let [left, right] = plan.ordered(packed.operands.each_ref());
        let c_map = self.c_map()?;
        let twin = |own: &fused::Kernels| match kernel.twin.filter(|_| plan.is_fused)? {
            Twin::Hopper(width) => Some(own.hopper[width]),
            Twin::Ampere => Some(own.ampere),
        };
        let (function, mut arguments) = self.begin(kernel.handle, twin)?;
        if let Settings::Ring(ring) = plan.settings {
            let maps = |operand: &Operand<'_>, lines: u32| -> Result<_> {
                let map = |lines| operand.map(stream, task, plan, packed.k, lines);
                let (whole, over) = (map(lines)?, operand.side.lines as u32 % lines);
                Ok([whole, if over > 0 && operand.side.is_k_major() { map(over)? } else { whole }])
            };
            let factors =
                [maps(left, kernel.tile[0] / ring.sharers[0])?, maps(right, kernel.tile[1] / ring.sharers[1])?];
            arguments.value(Maps { factors, c: c_map }).value(ring);
            [left, right].iter().for_each(|operand| arguments.touch(operand.view(), false));
            match &packed.ranges {
                _ if plan.is_fused => &mut arguments,
                Some(ranges) => arguments.pointer(ranges.view()),
                None => arguments.value(0u64),
            };
        } else {
            arguments.pointer(left.view()).pointer(right.view());
        }
        if let (Family::Thin, Settings::Cut(cut)) = (kernel.family, plan.settings) {
            arguments.value(cut);
        }
        let shape = Launch::new(plan.grid(task, blocks), kernel.config.block).shared(plan.shared as usize);
        // SAFETY: the plan follows its kernel's rules for this task, and the views hold what the task describes.
        unsafe { function.launch(stream, shape.cluster(plan.cluster), &arguments) }
    }

    fn join(&mut self) -> Result<()> {
        // Where the cut tiles have few elements and many parts, threads share out the parts.
        let (&Self { stream, task, plan, product, .. }, deal, mut down) = (&*self, self.plan.deal, 1);
        let len = deal.tile[0] * deal.tile[1];
        let across = |down: u32| len.div_ceil(join::THREADS / down * join::ITEMS as u32);
        while down < 32
            && 4 * down * deal.cut < deal.shares
            && across(down) * deal.cut < 4 * task.machine.multiprocessors
        {
            down *= 2;
        }
        let shape = Launch::new((across(down), deal.cut), (join::THREADS / down, down));
        let (function, mut arguments) = self.begin(plan.kernel.join().untyped(), |own| Some(own.join))?;
        arguments.value(Divisor::new(product.as_stored(deal.tile)[1]));
        // SAFETY: the grid covers the cut tiles, whose parts the product has written.
        unsafe { function.launch(stream, shape, &arguments) }
    }

    /// The map by which the copy engine stores C, if the plan has it do so.
    fn c_map(&self) -> Result<TensorMap> {
        let (&Self { stream, task, plan, .. }, [m, n, _]) = (self, self.task.sizes());
        let (c, side, words) = match (&*self.finish, plan.settings) {
            (_, Settings::None | Settings::Cut(_)) => return Ok(Zeroable::zeroed()),
            (_, Settings::Ring(ring)) if ring.boxes == 0 => return Ok(Zeroable::zeroed()),
            (Finish::Fused { boxes, .. }, _) => boxes.expect("the task says that it has them"),
            (Finish::Blend { c, .. }, _) => {
                (c.view(), Side { lines: m, batch: m * task.c_stride, stride: task.c_stride, k_major: 1 }, n)
            }
        };
        let rows = if plan.swapped { plan.kernel.tile[1].min(64) } else { 64 };
        Operand::given(c, side).map_as::<F16>(stream, task.batches, [words, 1], rows)
    }
}
