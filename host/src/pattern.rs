//! Safe calls: of the kernels that the patterns' macros make, and of a [`kernel`] with safe outputs.
//!
//! A function's arrays are broadcast into one [`Space`], whose axes are put in memory order and merged. A planner then
//! divides that among the threads.

mod call;
mod columns;
mod describe;
mod direct;
mod image;
mod kernel;
mod line;
mod own;
mod plan;
mod slices;
mod space;
mod strips;
mod team;
mod tiles;
mod walk;

#[cfg(feature = "matmul")]
pub(crate) use call::sealed;
pub use call::{Operand, Operands};
#[cfg(feature = "array")]
pub(crate) use describe::map_variants;
#[cfg(feature = "reduction")]
pub(crate) use describe::reduce_variants;
pub(crate) use direct::config as map_config;
#[cfg(any(feature = "reduction", feature = "select", feature = "sparse"))]
pub(crate) use line::line_variants;
pub use slices::{Values, Views};

use crate::array::{Any, ArrayView, Axes};
use crate::op::{DType, Size, Variant};
use crate::{Arguments, Config, Device, Function, Program, Result, Stream};
use smallvec::SmallVec;
use space::Space;
use warpsmith_device::Kernel;
use warpsmith_device::handle::{Compiled, Target};
use warpsmith_device::pattern::{Form, Kernels, Slot};

impl Program {
    /// Queues `P`: a `map!`, `reduce!`, `scan!`, `select!` or `epilogue!` function, or a `#[kernel]` with [safe outputs](warpsmith_device::safe).
    ///
    /// `arguments` is a tuple with one for each parameter. A function's are its parameters but for any index, then the
    /// axes or the [segments](crate::array::Segments) of a reduction or a scan, then an array for each result, and last an
    /// array for a selection's count. An epilogue's sum takes two: the factors.
    ///
    /// ```text
    /// KERNELS.run::<gated<bf16>>(&stream, (&x, &bias, &gate, &mut y))?;
    /// KERNELS.run::<variance>(&stream, (&x, [0, 2, 3], &mut variances))?;
    /// KERNELS.run::<rms_norm<bf16>>(&stream, (&x, &weight, 1e-5, &mut y))?;
    /// ```
    ///
    /// A reduction's results have the shape of the other axes, with or without axes of size 1 for the reduced ones. A
    /// float result is the same on every run with the same device, launch shape, strides and alignment.
    pub fn run<'a, P: Compiled>(&self, stream: &Stream, arguments: impl Operands<'a, P::Parameters>) -> Result<()> {
        let mut call = Call::default();
        arguments.add_all_to(&mut call);
        match P::target() {
            Target::Pattern(kernels) => call.run(self, stream, &kernels),
            Target::Kernel(kernel) => call.run_kernel(self, stream, kernel, None),
        }
    }

    /// The same for a kernel that is a built-in op, under whose name tuning files it.
    #[cfg(any(feature = "raytrace", feature = "texture"))]
    pub(crate) fn run_named<'a, P: Compiled>(
        &self,
        stream: &Stream,
        op: &str,
        arguments: impl Operands<'a, P::Parameters>,
    ) -> Result<()> {
        let (mut call, Target::Kernel(kernel)) = (Call::default(), P::target()) else {
            unreachable!("{op} is a kernel")
        };
        arguments.add_all_to(&mut call);
        call.run_kernel(self, stream, kernel, Some(op))
    }
}

/// A call's arguments. Only what has checked them against a function's parameters may fill it in.
#[derive(Debug, Default)]
pub struct Call<'a> {
    /// A function's tables and scalars, or all of a kernel's arguments.
    pub(crate) uniform: Arguments<'a>,
    pub(crate) arrays: SmallVec<[ArrayView<'a, Any>; 4]>,
    /// What a kernel does with each of the arrays.
    claims: SmallVec<[kernel::Claim; 4]>,
    /// The most elements in a slice or an `Input`.
    longest: usize,
    pub(crate) axes: Option<Axes>,
    /// The bounds of segments, or the output for what a selection drops.
    list: Option<ArrayView<'a, Any>>,
    /// Of the segments, or of what a selection keeps.
    count: Option<ArrayView<'a, Any>>,
    is_exclusive: bool,
    /// For an epilogue, whose factors are the first two arrays.
    pub(crate) planner: Option<&'static dyn Planner>,
}

/// What runs an epilogue. It needs the built-in products, so it lies with them, and comes with the left factor.
pub(crate) trait Planner: std::fmt::Debug + Sync {
    fn variants(&self, device: &Device, kernels: &Kernels) -> Vec<Variant>;
    fn run(
        &self,
        call: &mut Call<'_>,
        program: &Program,
        stream: &Stream,
        kernels: &Kernels,
        op: (&str, DType),
    ) -> Result<()>;
}

impl<'a> Call<'a> {
    /// Tuning files it under the function's name and the type of its first result.
    fn run(&mut self, program: &Program, stream: &Stream, kernels: &Kernels) -> Result<()> {
        self.run_as(program, stream, kernels, (kernels.name, describe::dtype(kernels)))
    }

    pub(crate) fn run_as(
        &mut self,
        program: &Program,
        stream: &Stream,
        kernels: &Kernels,
        (op, dtype): (&str, DType),
    ) -> Result<()> {
        if let Some(planner) = self.planner {
            return planner.run(self, program, stream, kernels, (op, dtype));
        }
        if self.is_in_order(kernels) {
            return self.run_in_order(program, stream, kernels, (op, dtype));
        }
        let mut planned = self.plan(program, kernels)?;
        let (size, default) = (planned.size(), planned.default_config(stream.device()));
        stream.configured((op, dtype, size), default, |config| planned.launch(stream, config))
    }

    /// What tuning files an epilogue under: M×N×K, with the rows of all the matrices in M.
    pub(crate) fn product_size(&self) -> Size {
        let last = |array: &ArrayView<'_, Any>| array.shape().last().copied().unwrap_or(1);
        let rows = self.arrays.last().map_or(0, |result| result.shape().iter().rev().skip(1).product());
        [rows, last(&self.arrays[1]), last(&self.arrays[0])].into()
    }

    /// Whether it takes its elements in their order, and not in that of memory.
    fn is_in_order(&self, kernels: &Kernels) -> bool {
        matches!(kernels.form, Form::Scan | Form::Select) || self.list.is_some()
    }

    /// Checks the shapes, and queues nothing.
    pub(crate) fn plan<'c>(&'c mut self, program: &'c Program, kernels: &'c Kernels) -> Result<Planned<'c, 'a>> {
        self.uniform.check()?;
        let space = Space::new(kernels, &self.arrays, self.axes.as_ref())?;
        for (array, slot) in self.arrays.iter().zip(kernels.slots) {
            self.uniform.touch(array.memory(), slot.role.writes());
        }
        space.addresses[..kernels.slots.len()].iter().for_each(|&address| _ = self.uniform.value(address));
        Ok(Planned { program, kernels, space, arguments: &self.uniform })
    }
}

/// A call that lacks only its launch shape.
pub(crate) struct Planned<'c, 'a> {
    program: &'c Program,
    kernels: &'c Kernels,
    space: Space,
    /// All but the plan.
    arguments: &'c Arguments<'a>,
}

impl Planned<'_, '_> {
    /// What tuning files it under: its length if all its axes merge, and otherwise its rows and their length.
    fn size(&self) -> Size {
        match &self.space.axes[..] {
            [row, _, ..] => [self.space.len() / row.size.max(1), row.size].into(),
            _ => self.space.len().into(),
        }
    }

    pub(crate) fn default_config(&self, device: &Device) -> Config {
        match self.kernels.folds() {
            true if strips::suits(&self.space, device) => strips::config(self.kernels.total.size()),
            true => team::config(device, self.kernels.total.size()),
            false if direct::suits(&self.space) => map_config(),
            false => tiles::config_for(&self.space, device),
        }
    }

    /// For an op whose default is [`map_config`], which then stands for whatever suits the arrays.
    #[cfg(feature = "vector")]
    pub(crate) fn launch_unless_default(&mut self, stream: &Stream, config: &Config) -> Result<()> {
        self.launch(
            stream,
            &if *config == map_config() { self.default_config(stream.device()) } else { config.clone() },
        )
    }

    pub(crate) fn launch(&mut self, stream: &Stream, config: &Config) -> Result<()> {
        if !matches!(config.block, crate::Dim3 { x: 1.., y: 1, z: 1 }) || config.items == 0 {
            return Err(config.unsupported());
        }
        match (&*config.variant, self.kernels.folds()) {
            ("tuned", false) => self.launch_direct(stream, config),
            ("tiles", false) => self.launch_tiles(stream, config),
            ("tuned", true) if !Slot::fold_directly(self.kernels.slots) => {
                self.launch_team(stream, &Config { variant: "tiles".into(), ..config.clone() })
            }
            ("tuned" | "tiles", true) => self.launch_team(stream, config),
            _ => Err(config.unsupported()),
        }
    }

    /// Loading checks the kernel's signature against the function's.
    fn load(&self, stream: &Stream, kernel: Kernel<()>) -> Result<Function> {
        self.program.function(stream.device(), kernel)
    }
}
