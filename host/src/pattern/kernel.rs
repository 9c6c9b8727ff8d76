//! Safe calls of a `#[kernel]`. Its arrays are checked against each other, and its outputs decide its launch.
//!
//! The kernel divides its outputs by the shape that it finds itself launched in. So no `Config` can make two threads own
//! one element, so long as the shape is of the kind that its division expects.

mod claims;
mod launch;

pub(super) use claims::{Claim, Part};
pub(super) use launch::{Job, siblings, variant_name};

use super::Call;
use crate::array::{ArrayView, Shape};
use crate::{Error, Program, Result, Stream};
use bytemuck::Pod;
use std::any::TypeId;
use warpsmith_device::Kernel;

impl<'a> Call<'a> {
    /// Tuning files it under `name`, or else under that of its entry.
    pub(crate) fn run_kernel(
        &mut self,
        program: &Program,
        stream: &Stream,
        kernel: Kernel<()>,
        name: Option<&str>,
    ) -> Result<()> {
        Job::new(self, kernel)?.run(program, stream, &self.uniform, name)
    }

    /// For an `unsafe` launch, which cannot give safe outputs the shape that they need.
    pub(super) fn into_arguments(mut self) -> crate::Arguments<'a> {
        if !self.claims.is_empty() {
            self.uniform.or_refuse::<()>(Err(Error::Invalid("a kernel with safe outputs is called by `run`".into())));
        }
        self.uniform
    }

    pub(super) fn add_slice<T: Pod>(&mut self, array: ArrayView<'a, T>) {
        self.longest = self.longest.max(array.len());
        if let Some(elements) = self.uniform.or_refuse(array.flat()) {
            self.uniform.slice(elements);
        }
    }

    pub(super) fn add_reference<T: Pod>(&mut self, array: ArrayView<'a, T>) {
        let misfit = || Error::Invalid(format!("a `&T` takes one value, not {}", Shape(array.shape())));
        if let Some(element) = self.uniform.or_refuse(if array.len() == 1 { array.flat() } else { Err(misfit()) }) {
            self.uniform.pointer(element);
        }
    }

    pub(super) fn add_input<T: Pod>(&mut self, array: ArrayView<'a, T>, rank: usize) {
        let (layout, wire) = (array.layout(), self.uniform.open());
        let misfit = || Error::Invalid(format!("an `Input` of {rank} axes cannot take {}", Shape(array.shape())));
        if let Some(span) = self.uniform.or_refuse(if layout.rank == rank { array.span() } else { Err(misfit()) }) {
            self.longest = self.longest.max(array.len());
            self.uniform.lead_to(span, TypeId::of::<T>(), false);
            self.uniform.value(array.place.address).array(layout.shape()).array(&layout.strides[..rank]);
        }
        self.uniform.close(wire, (1 + 2 * rank) * size_of::<usize>());
    }
}
