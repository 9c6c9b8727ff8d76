//! The indices that a call runs over, and how each operand moves along them.

use crate::array::{Any, ArrayView, Axes, MAX_AXES, Place, Shape};
use crate::error::require;
use crate::{Error, Result};
use smallvec::SmallVec;
use warpsmith_device::pattern::{Form, Kernels, Role, Slot};

const MAX_OPERANDS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub size: usize,
    pub is_reduced: bool,
    /// For each operand: in bytes for an array, and in its own units for an index.
    pub strides: [isize; MAX_OPERANDS],
}

impl Axis {
    /// Whether every operand steps evenly from its end into the next index of `slow`.
    fn leads_to(&self, slow: &Self) -> bool {
        slow.strides == self.strides.map(|stride| stride.wrapping_mul(self.size as isize))
    }
}

/// The axes run from the fastest to the slowest in the leading array, and none has size 1.
#[derive(Debug)]
pub(super) struct Space {
    pub slots: &'static [Slot],
    /// The elements in a pack.
    pub lanes: usize,
    pub axes: SmallVec<[Axis; 4]>,
    /// Each operand's first element.
    pub addresses: [u64; MAX_OPERANDS],
}

impl Space {
    pub fn new(kernels: &Kernels, arrays: &[ArrayView<'_, Any>], over: Option<&Axes>) -> Result<Self> {
        let mut space = Self::at(kernels, arrays);
        let (slots, mut flat) =
            (kernels.slots, Axis { size: arrays[0].len(), is_reduced: false, strides: [0; MAX_OPERANDS] });
        flat.strides.iter_mut().zip(slots).for_each(|(stride, slot)| *stride = slot.size as isize);
        // The commonest call needs none of what follows.
        let are_alike = arrays.len() == slots.len() && arrays[1..].iter().all(|it| it.layout() == arrays[0].layout());
        if over.is_none() && are_alike && arrays[0].is_packed() && flat.size > 1 {
            space.axes.push(flat);
            return Ok(space);
        }

        space.lay_out(kernels, arrays, over)?;
        // Results are written best in their own order, and a reduction's time goes on reading its largest input.
        let weight = |&k: &usize| match slots[k].role.writes() {
            true => usize::from(over.is_none()) * usize::MAX,
            false => space.axes.iter().filter(|axis| axis.strides[k] != 0).map(|axis| axis.size).product(),
        };
        let leader = (0..arrays.len()).rev().max_by_key(weight).unwrap_or(0);
        space.simplify(leader);
        Ok(space)
    }

    /// For a call that takes its elements in order. The axes run from the last to the first, and those of a scan's lines
    /// count as reduced. The outputs of a selection or of segments are vectors, which step along the first axis.
    pub fn in_order(kernels: &Kernels, arrays: &[ArrayView<'_, Any>], along: Option<&Axes>) -> Result<Self> {
        let mut space = Self::at(kernels, arrays);
        space.lay_out(kernels, arrays, None)?;
        let shape = Vec::from_iter(space.axes.iter().map(|axis| axis.size));
        for axis in Shape(&shape).axes(along.unwrap_or(&(..).into()))? {
            space.axes[axis].is_reduced = true;
        }
        space.axes.retain(|axis| axis.size != 1);
        space.axes.reverse();
        space.merge();
        if space.len() <= 1 {
            space.axes = smallvec::smallvec![Axis { size: space.len(), is_reduced: true, strides: [0; MAX_OPERANDS] }];
        }
        let outputs = arrays.iter().zip(kernels.slots).enumerate().filter(|(_, (_, slot))| slot.role.writes());
        for (k, (array, slot)) in outputs.filter(|_| kernels.form != Form::Scan) {
            let (name, shape) = (kernels.name, Shape(array.shape()));
            require!(shape.0.len() == 1, "{name} gives a vector, which cannot go in {shape}");
            space.axes[0].strides[k] = array.layout().strides[0] * slot.size as isize;
        }
        Ok(space)
    }

    /// All the elements as one axis, if the lines follow one another in it and its strides are short.
    pub fn as_vector(&self) -> Option<Axis> {
        let vector = match self.axes[..] {
            [all] => all,
            [line, lines] if line.is_reduced && !lines.is_reduced && line.leads_to(&lines) => line,
            _ => return None,
        };
        vector.strides.iter().all(|&stride| i32::try_from(stride).is_ok()).then_some(vector)
    }

    /// With no axes yet.
    fn at(&Kernels { name, slots, lanes, .. }: &Kernels, arrays: &[ArrayView<'_, Any>]) -> Self {
        let mut space = Self { slots, lanes, axes: SmallVec::new(), addresses: [0; MAX_OPERANDS] };
        for ((array, slot), address) in arrays.iter().zip(slots).zip(&mut space.addresses) {
            assert_eq!(array.place.size, slot.size, "an array of {name} has another type than its parameter");
            *address = array.place.address;
        }
        space
    }

    /// Broadcasts the arrays, and keeps the axes in their order.
    fn lay_out(&mut self, kernels: &Kernels, arrays: &[ArrayView<'_, Any>], over: Option<&Axes>) -> Result<()> {
        let Kernels { name, slots, form, .. } = *kernels;
        let shape = common_shape(kernels, arrays).map_err(|why| Error::Invalid(format!("{name} {why}")))?;
        Shape(&shape).check()?;
        let reduced = over.map_or(Ok(Vec::new()), |axes| Shape(&shape).axes(axes))?;
        let axis = |(axis, &size)| Axis { size, is_reduced: reduced.contains(&axis), strides: [0; MAX_OPERANDS] };
        self.axes.extend(shape.iter().enumerate().map(axis));
        for (k, slot) in slots.iter().enumerate() {
            let (strides, unit) = match slot.role {
                Role::Index => (self.counting(over.is_some()), 1),
                Role::Coordinate(later) => {
                    require!(
                        later < shape.len(),
                        "{name} takes {} indices, and {} has fewer axes",
                        later + 1,
                        Shape(&shape)
                    );
                    (std::array::from_fn(|axis| (axis + later + 1 == shape.len()).into()), 1)
                }
                role if role.writes() && over.is_none() && !matches!(form, Form::Map | Form::Scan) => continue,
                role => {
                    let place = &arrays[k].place;
                    let strides = if role.writes() { self.of_result(place) } else { place.strides_in(&shape) };
                    (strides.ok_or_else(|| self.misfit(name, place))?, slot.size as isize)
                }
            };
            self.axes.iter_mut().zip(strides).for_each(|(axis, stride)| axis.strides[k] = stride.wrapping_mul(unit));
        }
        Ok(())
    }

    /// The strides of the index that counts the elements row by row: all of them, or those of the reduced axes.
    fn counting(&self, reduced: bool) -> [isize; MAX_AXES] {
        let (mut strides, mut count) = ([0; MAX_AXES], 1);
        for (place, axis) in self.axes.iter().enumerate().rev().filter(|(_, axis)| axis.is_reduced == reduced) {
            strides[place] = count;
            count *= axis.size as isize;
        }
        strides
    }

    /// The strides of an array that has exactly one element for each result.
    fn of_result(&self, place: &Place) -> Option<[isize; MAX_AXES]> {
        let (keeps_all, mut strides) = (place.layout.rank == self.axes.len(), [0; MAX_AXES]);
        let mut own = place.layout.shape().iter().zip(place.layout.strides);
        for (axis, stride) in self.axes.iter().zip(&mut strides).filter(|(axis, _)| keeps_all || !axis.is_reduced) {
            let (&size, own) = own.next().filter(|(size, _)| **size == if axis.is_reduced { 1 } else { axis.size })?;
            *stride = if size > 1 { own } else { 0 };
        }
        own.next().is_none().then_some(strides)
    }

    fn misfit(&self, name: &str, output: &Place) -> Error {
        let result: Vec<_> = self.axes.iter().filter(|axis| !axis.is_reduced).map(|axis| axis.size).collect();
        Error::Invalid(format!("{name} gives {}, which cannot go in {}", Shape(&result), Shape(output.layout.shape())))
    }

    /// Turns and sorts the axes so that `leader` runs forwards, and merges them.
    fn simplify(&mut self, leader: usize) {
        self.axes.retain(|axis| axis.size != 1);
        self.axes.reverse();
        for axis in self.axes.iter_mut().filter(|axis| axis.strides[leader] < 0 && axis.size > 0) {
            for (stride, address) in axis.strides.iter_mut().zip(&mut self.addresses) {
                *address = address.wrapping_add_signed(stride.wrapping_mul(axis.size as isize - 1) as i64);
                *stride = stride.wrapping_neg();
            }
        }
        // Taking 1 from a stride of 0 puts the axes along which the leader is broadcast last.
        self.axes.sort_by_key(|axis| (axis.strides[leader] as usize).wrapping_sub(1));
        self.merge();
    }

    /// Joins the neighbouring axes along which every operand steps evenly.
    fn merge(&mut self) {
        self.axes.dedup_by(|slow, fast| {
            let merges = fast.leads_to(slow) && slow.is_reduced == fast.is_reduced;
            fast.size *= if merges { slow.size } else { 1 };
            merges
        });
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The number of results.
    pub fn results(&self) -> usize {
        self.axes.iter().filter(|axis| !axis.is_reduced).map(|axis| axis.size).product()
    }
}

/// The shape of all the inputs together. A map's and a scan's outputs count too, so that the inputs may broadcast to them.
fn common_shape(kernels: &Kernels, arrays: &[ArrayView<'_, Any>]) -> Result<SmallVec<[usize; MAX_AXES]>> {
    let mut shape = SmallVec::new();
    for writes in [false, true].into_iter().filter(|&writes| !writes || matches!(kernels.form, Form::Map | Form::Scan))
    {
        for (array, _) in arrays.iter().zip(kernels.slots).filter(|(_, slot)| slot.role.writes() == writes) {
            if shape.is_empty() {
                shape.extend_from_slice(array.shape());
            } else if shape[..] != *array.shape() {
                match Shape(&shape).broadcast(Shape(array.shape())) {
                    Ok(both) => shape = both.into(),
                    // An output that does not fit is told so by name.
                    Err(_) if writes => {}
                    Err(misfit) => return Err(misfit),
                }
            }
        }
    }
    Ok(shape)
}
