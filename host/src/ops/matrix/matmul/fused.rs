//! A call of an `epilogue!`: checks its arrays, and brings them to the form that the planner takes.

use super::launch::{self, Finish, Operands};
use super::plan::Plan;
use super::stack::Stacks;
use super::task::{Fusion, Machine, Task};
use super::{Precision, catalogue, imposed_plan};
use crate::array::{Any, Array, ArrayView, Layout, MAX_AXES, Shape};
use crate::error::require;
use crate::op::{DType, Variant};
use crate::pattern::{Call, Operand, Planner, sealed};
use crate::{Buffer, Device, Error, MatrixView, Program, Result, Stream, TensorMap, View};
use smallvec::SmallVec;
use warpsmith_device::pattern::{Kernels, Left, Role, Slot};
use warpsmith_device::product::Side;
use warpsmith_device::product::fused::{Multiplicand, Steps, squares_in_box};

macro_rules! left_factors {
    ($($argument:ty),*) => {$(
        impl<'a, T: Multiplicand> Operand<'a, Left<T>> for $argument {}

        impl<'a, T: Multiplicand> sealed::One<'a, Left<T>> for $argument {
            fn add_to(self, call: &mut Call<'a>) {
                call.arrays.push(ArrayView::from(self).retyped());
                call.planner = Some(&Precision::Full);
            }
        }
    )*};
}
left_factors!(&'a Array<T>, ArrayView<'a, T>, &'a Buffer<T>, View<'a, T>, MatrixView<'a, T>);

impl<'a, A: Operand<'a, Left<f32>>> Operand<'a, Left<f32>> for (A, Precision) {}

impl<'a, A: Operand<'a, Left<f32>>> sealed::One<'a, Left<f32>> for (A, Precision) {
    fn add_to(self, call: &mut Call<'a>) {
        self.0.add_to(call);
        call.planner = Precision::ALL.iter().find(|&&it| it == self.1).map(|it| it as _);
    }
}

impl Planner for Precision {
    fn variants(&self, device: &Device, kernels: &Kernels) -> Vec<Variant> {
        let (machine, mut listed) = (Machine::of(device), Vec::<&catalogue::Kernel>::new());
        for kernel in catalogue::kernels(machine, Stacks::dtype(fused(kernels).factor, machine), *self) {
            // One kernel stands for the rest of its family, which all leave their sums to the same join.
            let is_new =
                || listed.iter().all(|it| std::mem::discriminant(&it.family) != std::mem::discriminant(&kernel.family));
            if !kernel.is_widened() && (kernel.twin.is_some() || is_new()) {
                listed.push(kernel);
            }
        }
        listed.iter().map(|kernel| Variant::new(kernel.config.clone())).collect()
    }

    fn run(
        &self,
        call: &mut Call<'_>,
        program: &Program,
        stream: &Stream,
        kernels: &Kernels,
        op: (&str, DType),
    ) -> Result<()> {
        call.uniform.check()?;
        let (own, machine, size) = (fused(kernels), Machine::of(stream.device()), call.product_size());
        let [a, b, .., c] = call.arrays[..] else { unreachable!("an epilogue has two factors and a result") };
        let shape = result_shape(kernels.name, [a, b, c], own.group)?;
        let mut arrays = call.arrays[2..].iter();
        let place = |slot: &Slot| strides(kernels.name, slot, arrays.next(), &shape);
        let places = kernels.slots.iter().map(place).collect::<Result<SmallVec<[_; 4]>>>()?;
        if shape.contains(&0) {
            return Ok(());
        }

        // With one matrix on the right, the stack on the left is one tall matrix.
        let rank = shape.len();
        let merged =
            |outer: usize| Option::<SmallVec<[_; 4]>>::from_iter(places.iter().map(|it| steps(&it.1, &shape, outer)));
        let tall = (Shape(&b.shape()[..b.shape().len() - 2]).count() == Some(1)).then(|| merged(0)).flatten();
        let (outer, steps) =
            tall.map(|it| (0, it)).or_else(|| Some((rank - 2, merged(rank - 2)?))).ok_or_else(|| {
                let (name, shape) = (kernels.name, Shape(&shape));
                Error::Invalid(format!(
                    "an operand of {name} does not step evenly through the matrices of {shape}: copy it"
                ))
            })?;
        let [batches, rows] = [&shape[..outer], &shape[outer..rank - 1]].map(|sizes| sizes.iter().product());
        let stacks = Stacks::new(&stream.untuned(), [a, b], (own.factor, machine), (&shape[..rank - 2], batches))?;

        let mut arguments = call.uniform.duplicate();
        for (array, slot) in call.arrays[2..].iter().zip(kernels.slots) {
            arguments.touch(array.memory(), slot.role.writes());
        }
        places.iter().for_each(|&(origin, _)| _ = arguments.value(origin));
        arguments.array(&steps);
        // The way out through boxes reads only operands whose columns have no gaps, or are all the same.
        let is_plain =
            |(steps, slot): (&Steps, &Slot)| !slot.role.reads() || [0, slot.size as isize].contains(&steps.column);
        let boxes = boxes(c, steps[call.arrays.len() - 3], [batches, rows])
            .filter(|_| steps.iter().zip(kernels.slots).all(is_plain));
        let squares_in_box = squares_in_box(c.place.size, own.group) as u32;
        let task = Task {
            dtype: Stacks::dtype(own.factor, machine),
            precision: *self,
            sides: stacks.sides,
            k: stacks.k,
            batches,
            c_stride: 0,
            aligned: stacks.aligned()?,
            plain_c: boxes.is_some() && squares_in_box > 0,
            machine,
            fusion: Some(Fusion { group: own.group as u32, squares_in_box, has_twins: !stacks.is_widened }),
        };
        let too_large = || Error::Unsupported(format!("a product of {size} is too large for an epilogue"));
        let best = Plan::best(&task, None).ok_or_else(too_large)?;
        let [a, b] = stacks.views()?;
        let mut operands = Operands { a, b, finish: Finish::Fused { program, kernels: own, arguments, boxes } };
        stream.configured((op.0, op.1, size), best.kernel.config.clone(), |config| {
            let plan = imposed_plan(&task, Some(best), config).ok_or_else(|| config.unsupported())??;
            launch::launch(stream, &task, &plan, config.grid, &mut operands)
        })
    }
}

fn fused(kernels: &Kernels) -> warpsmith_device::product::fused::Kernels {
    kernels.fused.expect("only an epilogue takes a left factor")()
}

/// The shape that the result must have, and does.
fn result_shape(name: &str, [a, b, c]: [ArrayView<'_, Any>; 3], group: usize) -> Result<Vec<usize>> {
    let (left, right, given) = (Shape(a.shape()), Shape(b.shape()), Shape(c.shape()));
    let refusal =
        |why: &dyn std::fmt::Display| Error::Invalid(format!("{name} cannot multiply {left} by {right}: {why}"));
    if left.0.len().min(right.0.len()) < 2 {
        return Err(refusal(&"it takes matrices, so give a vector a second axis"));
    }
    let mut shape = left.times(right).map_err(|why| refusal(&why))?;
    let columns = shape.last_mut().expect("it has two axes");
    if !columns.is_multiple_of(group) {
        return Err(refusal(&format_args!("it combines neighbouring columns, and {columns} is odd")));
    }
    *columns /= group;
    require!(given.0 == shape, "{name} gives {} here, which cannot go in {given}", Shape(&shape));
    Ok(shape)
}

/// An operand's first address and its strides in bytes, once it is broadcast to the result's shape. An index has no
/// memory: its value is its address.
fn strides(
    name: &str,
    slot: &Slot,
    array: Option<&ArrayView<'_, Any>>,
    shape: &[usize],
) -> Result<(u64, [isize; MAX_AXES])> {
    Ok(match (slot.role, array) {
        (_, Some(array)) => {
            let Layout { strides, .. } = *array.broadcast(shape)?.layout();
            (array.place.address, strides.map(|stride| stride * slot.size as isize))
        }
        (Role::Coordinate(later), _) => {
            require!(later < shape.len(), "{name} takes more indices than {} has axes", Shape(shape));
            (0, std::array::from_fn(|axis| isize::from(axis + later + 1 == shape.len())))
        }
        _ => (0, Shape(shape).packed()?.strides),
    })
}

/// With the `outer` axes as one batch and the next as one run of rows, if each of those steps evenly.
fn steps(strides: &[isize; MAX_AXES], shape: &[usize], outer: usize) -> Option<Steps> {
    let merged = |axes: std::ops::Range<usize>| {
        let mut moving = axes.rev().filter(|&axis| shape[axis] > 1).peekable();
        let step = moving.peek().map_or(0, |&axis| strides[axis]);
        moving.try_fold(step, |next, axis| (strides[axis] == next).then(|| next.wrapping_mul(shape[axis] as isize)))?;
        Some(step)
    };
    let last = shape.len() - 1;
    Some(Steps { batch: merged(0..outer)?, row: merged(outer..last)?, column: strides[last] })
}

/// The result in 16-bit words, with their number in a row, if the copy engine can store it.
fn boxes<'a>(c: ArrayView<'a, Any>, steps: Steps, [batches, rows]: [usize; 2]) -> Option<(View<'a, u8>, Side, usize)> {
    let (row, bytes) = (usize::try_from(steps.row).ok()?, c.shape().last()? * c.place.size);
    let fits = steps.column == c.place.size as isize
        && row >= bytes
        && (row | c.place.address as usize).is_multiple_of(TensorMap::ALIGNMENT)
        && (batches == 1 || steps.batch == rows as isize * steps.row);
    let words = c.span().ok().filter(|_| fits)?;
    let side = Side { lines: rows, batch: rows * row / 2, stride: row / 2, k_major: 1 };
    Some((words.slice(..words.len() / 2 * 2).ok()?, side, bytes / 2))
}
