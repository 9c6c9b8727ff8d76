//! The description of an op, which checking, tuning, the tour and the benches all read.
//!
//! An [`Op`] names its types, its [`Variant`]s with the launch shapes worth trying, and the sizes worth checking. For a
//! [`Problem`] it makes a [`Case`]: inputs on the device, a way to run, and the right answer. A kernel of your own
//! plugs in the same way.

mod case;
mod check;
mod problem;
mod random;
mod sample;
mod scalar;
mod shared;
#[cfg(any(feature = "matmul", feature = "reduction", feature = "select", feature = "sparse"))]
#[cfg_attr(not(any(feature = "matmul", feature = "reduction")), allow(dead_code))]
pub(crate) mod sums;
mod timing;
mod value;
mod variant;

pub(crate) use case::Part;
pub use case::{Case, Expected, Picture, Verdict, Work};
pub use check::{Checked, Depth, Outcome};
pub use problem::{Input, Problem, Size, Storage};
pub use random::random;
pub(crate) use sample::Sample;
pub(crate) use scalar::with_scalar;
pub use scalar::{Bool, DType, Kind, Scalar};
pub use value::Value;
pub(crate) use variant::BLOCKS;
pub use variant::Variant;

use crate::error::require;
use crate::{Device, Result, Stream};
use std::fmt;

type Variants = dyn Fn(&Device, DType) -> Vec<Variant> + Send + Sync;
type Cases = dyn Fn(&Stream, Problem) -> Result<Case> + Send + Sync;

/// An operation, described once for every tool.
pub struct Op {
    name: &'static str,
    family: &'static str,
    dtypes: Vec<DType>,
    storages: Vec<Storage>,
    awkward: Vec<Size>,
    small: Size,
    large: Size,
    quick: Option<Size>,
    variants: Box<Variants>,
    cases: Box<Cases>,
}

impl Op {
    /// An op on vectors of `f32`, until the `with_` methods say otherwise. The first variant is its default.
    pub fn new(
        name: &'static str,
        variants: impl Fn(&Device, DType) -> Vec<Variant> + Send + Sync + 'static,
        cases: impl Fn(&Stream, Problem) -> Result<Case> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            family: name,
            dtypes: vec![DType::F32],
            storages: vec![Storage::Packed, Storage::Offset],
            awkward: [0, 1, 2, 31, 33, 1000, 1025, 9001].map(Size::from).into(),
            small: Size::from(1 << 16),
            large: Size::from(1 << 26),
            quick: None,
            variants: Box::new(variants),
            cases: Box::new(cases),
        }
    }

    /// Sets the family that it is listed under.
    pub fn with_family(self, family: &'static str) -> Self {
        Self { family, ..self }
    }

    /// Sets its element types. The first is the default.
    pub fn with_dtypes(self, dtypes: impl Into<Vec<DType>>) -> Self {
        Self { dtypes: dtypes.into(), ..self }
    }

    /// Sets the ways of storing its operands that a check should try.
    pub fn with_storages(self, storages: impl Into<Vec<Storage>>) -> Self {
        Self { storages: storages.into(), ..self }
    }

    /// Sets the sizes that a check should try, in rising order. They must be small enough for the simulator.
    pub fn with_awkward_sizes<S: Into<Size>>(self, sizes: impl IntoIterator<Item = S>) -> Self {
        Self { awkward: sizes.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets its usual sizes: one that the simulator runs in a moment, and one that fills a GPU.
    pub fn with_usual_sizes(self, small: impl Into<Size>, large: impl Into<Size>) -> Self {
        Self { small: small.into(), large: large.into(), ..self }
    }

    /// Sets a smaller size for a GPU, if the CPU takes long to make and check a case of the usual one.
    pub fn with_quick_size(self, size: impl Into<Size>) -> Self {
        Self { quick: Some(size.into()), ..self }
    }

    /// Its name, such as `matrix-add`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its family, such as `matrix`.
    pub fn family(&self) -> &'static str {
        self.family
    }

    /// Its element types. The first is the default.
    pub fn dtypes(&self) -> &[DType] {
        &self.dtypes
    }

    /// The ways of storing its operands that it can make a case of.
    pub fn storages(&self) -> &[Storage] {
        &self.storages
    }

    /// Its default type, at the usual size for this device.
    pub fn usual_problem(&self, device: &Device) -> Problem {
        let dtype = self.dtypes.first().copied().unwrap_or(DType::F32);
        Problem::new(dtype, if device.is_simulated() { self.small } else { self.large })
    }

    /// The usual problem, or on a GPU a smaller one that is checked in a moment. The tour runs this.
    pub fn quick_problem(&self, device: &Device) -> Problem {
        let usual = self.usual_problem(device);
        Problem { size: self.quick.filter(|_| !device.is_simulated()).unwrap_or(usual.size), ..usual }
    }

    /// The forms of its kernel for this device and type. The first is the default.
    pub fn variants(&self, device: &Device, dtype: DType) -> Vec<Variant> {
        (self.variants)(device, dtype)
    }

    /// Makes seeded random inputs for `problem`, and puts them on the device.
    pub fn case(&self, stream: &Stream, problem: Problem) -> Result<Case> {
        let known = || self.dtypes.iter().map(DType::to_string).collect::<Vec<_>>().join(", ");
        require!(
            self.dtypes.contains(&problem.dtype),
            "{} has no {} form; it has {}",
            self.name,
            problem.dtype,
            known()
        );
        let is_known = problem.storage == Storage::Packed || self.storages.contains(&problem.storage);
        require!(is_known, "{} has no case for {problem}; its storages are {:?}", self.name, self.storages);
        (self.cases)(stream, problem)
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Op").field("name", &self.name).field("dtypes", &self.dtypes).finish_non_exhaustive()
    }
}
