//! The arrays by which a kernel's work is divided. Their wires are written once all of them are known.

use crate::array::{Any, ArrayView, Shape};
use crate::error::require;
use crate::pattern::Call;
use crate::{Error, Result};
use smallvec::SmallVec;
use std::any::TypeId;
use warpsmith_device::parameter::Access;
use warpsmith_device::pattern::plan::Large;
use warpsmith_device::safe::{Lines, Strides};

/// Which of `warpsmith_device::safe`'s types an array stands for, with a stencil's number of axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Atomics,
    Elements,
    Tiles,
    Rows,
    RowsMut,
    PerRow,
    Neighbours(usize),
    Cells(usize),
}

impl Part {
    pub(super) fn writes(self) -> bool {
        !matches!(self, Self::Rows | Self::Neighbours(_))
    }

    /// Whether it must have the shape that all such parts share.
    fn is_joint(self) -> bool {
        matches!(self, Self::Rows | Self::RowsMut | Self::Neighbours(_) | Self::Cells(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub(super) part: Part,
    /// Where its wire starts among the arguments.
    start: usize,
}

/// What there is to divide.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    /// From the slowest axis to the fastest.
    pub sizes: [usize; 3],
    /// A stencil's.
    pub axes: usize,
    pub access: Access,
}

impl<'a> Call<'a> {
    pub(in crate::pattern) fn claim<T: 'static>(&mut self, array: ArrayView<'a, Any>, part: Part) {
        self.add_claim(array, part, TypeId::of::<T>());
    }

    #[inline(never)]
    fn add_claim(&mut self, array: ArrayView<'a, Any>, part: Part, element: TypeId) {
        let size = match part {
            Part::Atomics | Part::Elements => size_of::<[usize; 2]>(),
            Part::Rows | Part::RowsMut | Part::PerRow => size_of::<Lines>(),
            Part::Tiles | Part::Neighbours(_) | Part::Cells(_) => size_of::<Strides<3>>(),
        };
        self.uniform.lead_to(array.span().expect("an array lies in its memory"), element, part.writes());
        self.claims.push(Claim { part, start: self.uniform.end() });
        self.arrays.push(array);
        let wire = self.uniform.open();
        self.uniform.close(wire, size);
    }

    /// Checks the shapes and writes the wires, for a kernel whose packs have so many `lanes`.
    pub(super) fn settle(&mut self, lanes: usize) -> Result<Extent> {
        let (joint, mut extent) = (self.joint_shape()?, Extent { sizes: [0; 3], axes: 0, access: Access::Singles });
        let mut phases = SmallVec::<[_; 4]>::new();
        for (&Claim { part, start }, &array) in self.claims.iter().zip(&self.arrays) {
            let array = if part.is_joint() { array.broadcast(&joint)? } else { array };
            let mut write = |wire: &[u8]| self.uniform.overwrite(start, wire);
            let sizes = match part {
                Part::Atomics | Part::Elements => {
                    write(bytemuck::bytes_of(&[array.into_bytes()?.address(), array.len() as u64]));
                    [1, 1, if part == Part::Atomics { 0 } else { array.len() }]
                }
                Part::Tiles => {
                    let wire = merged::<3>(array, 2)?;
                    write(bytemuck::bytes_of(&wire));
                    wire.sizes
                }
                Part::Rows | Part::RowsMut => {
                    let wire @ Strides { sizes: [first, second, third, len], .. } = merged::<4>(array, 1)?;
                    write(bytemuck::bytes_of(&lines(wire, array)?));
                    phases.push(phase(&wire, array.place.size, lanes));
                    [1, first * second * third, len]
                }
                Part::PerRow => {
                    let (rows, own) = (&joint[..joint.len().saturating_sub(1)], Shape(array.shape()));
                    let column = [rows, &[1]].concat();
                    let fits = !joint.is_empty() && (own.0 == rows || own.0 == column);
                    require!(fits, "the rows of {} need {} for their results, not {own}", Shape(&joint), Shape(rows));
                    require!(
                        own.count() == Some(0) || !joint.ends_with(&[0]),
                        "the rows of {} are empty",
                        Shape(&joint)
                    );
                    write(bytemuck::bytes_of(&lines(merged(array.reshape(&column)?, 1)?, array)?));
                    [0; 3]
                }
                Part::Neighbours(axes) | Part::Cells(axes) => {
                    require!(joint.len() == axes, "a stencil of {axes} axes cannot take {}", Shape(&joint));
                    let mut wire = merged::<3>(array, 3)?;
                    if axes == 2 {
                        wire.sizes.swap(0, 1);
                        wire.strides.swap(0, 1);
                    }
                    write(bytemuck::bytes_of(&wire));
                    phases.push(phase(&wire, array.place.size, lanes));
                    extent.axes = axes;
                    wire.sizes
                }
            };
            extent.sizes = std::array::from_fn(|axis| extent.sizes[axis].max(sizes[axis]));
        }
        // Each thread takes at most one of a peeled row's single elements, so its team must be as many.
        extent.access = match phases.first().filter(|&first| phases.iter().all(|other| other == first)) {
            Some(Some([0, 0, 0, 0, 0])) => Access::Packs,
            Some(Some(_)) if (8 * lanes * lanes..1 << 31).contains(&extent.sizes[2]) => Access::Peeled,
            _ => Access::Singles,
        };
        Ok(extent)
    }

    /// That of the rows or the cells: of their outputs, or if there are none, of their inputs together.
    fn joint_shape(&self) -> Result<SmallVec<[usize; 8]>> {
        let arrays = |writes| {
            let all = self.claims.iter().zip(&self.arrays);
            all.filter(move |(it, _)| it.part.is_joint() && it.part.writes() == writes).map(|(_, it)| Shape(it.shape()))
        };
        let Some(first) = arrays(true).next() else {
            return arrays(false).try_fold(SmallVec::new(), |all, one| Ok(Shape(&all).broadcast(one)?.into()));
        };
        match arrays(true).find(|&other| other != first) {
            Some(other) => Err(Error::Invalid(format!("the outputs must have one shape, not {first} and {other}"))),
            None => Ok(first.0.into()),
        }
    }
}

/// An array as one of `N` axes, of which the last so many are its own, and the others are merged from the rest.
fn merged<const N: usize>(array: ArrayView<'_, Any>, kept: usize) -> Result<Strides<N>> {
    let (layout, mut wire) =
        (array.layout(), Strides { address: array.place.address as usize, sizes: [1; N], strides: [0; N] });
    let mut axis = N;
    for (later, (&size, &stride)) in layout.shape().iter().zip(&layout.strides).rev().enumerate() {
        let follows =
            later > kept && axis < N - kept && wire.strides[axis].wrapping_mul(wire.sizes[axis] as isize) == stride;
        if follows || (later >= kept && axis < N - kept && layout.is_empty()) {
            wire.sizes[axis] *= size;
        } else if later < kept || size != 1 {
            axis = axis.checked_sub(1).ok_or_else(|| too_uneven(array))?;
            (wire.sizes[axis], wire.strides[axis]) = (size, stride);
        }
    }
    Ok(wire)
}

fn lines(Strides { address, sizes, strides }: Strides<4>, array: ArrayView<'_, Any>) -> Result<Lines> {
    let ([first, second, third, len], [strides @ .., step]) = (sizes, strides);
    let (count, is_uneven) = (first * second * third, first * second > 1);
    let step = i32::try_from(if len > 1 { step * array.place.size as isize } else { 0 }).ok();
    let step = step.filter(|_| !is_uneven || count <= i32::MAX as usize).ok_or_else(|| too_uneven(array))?;
    let sizes = [second, third].map(|size| Large::new(if is_uneven { size.max(1) as u32 } else { 1 }));
    Ok(Lines { address, count, len, strides, sizes, is_uneven: is_uneven.into(), step })
}

fn too_uneven(array: ArrayView<'_, Any>) -> Error {
    Error::Invalid(format!("this view of {} is too scattered for the kernel: copy it", Shape(array.shape())))
}

/// What decides where the rows begin and end within packs of so many elements of `size` bytes: the remainders of their
/// start, their length and their strides. `None` if a row has gaps.
fn phase<const N: usize>(wire: &Strides<N>, size: usize, lanes: usize) -> Option<[usize; 5]> {
    let stride = |axis: usize| if axis < N - 1 && wire.sizes[axis] > 1 { wire.strides[axis] as usize } else { 0 };
    let counts = [wire.address / size, wire.sizes[N - 1], stride(0), stride(1), stride(2)];
    (wire.strides[N - 1] == 1).then(|| counts.map(|count| count % lanes))
}
