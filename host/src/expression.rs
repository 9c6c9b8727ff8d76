//! Safe calls of the kernels that `map!` and `reduce!` make.

mod describe;
mod operands;

pub use operands::{Values, Views};

use crate::error::require;
use crate::op::{DType, Scalar};
use crate::skeleton::{Meeting, fetch, map_config, reduce_config};
use crate::{Arguments, Config, Function, Program, Result, Stream, View, ViewMut};
use half::{bf16, f16};
use operands::sealed::Tuple;
use std::any::TypeId;
use warpsmith_device::expression::{Expression, Map, Reduce};
use warpsmith_device::pack;

impl Program {
    /// Queues the `map!` function `M` over `inputs`, a tuple of buffers or views as long as `output`.
    ///
    /// ```text
    /// KERNELS.map::<blend>(&stream, (&a, &b), (0.5,), &mut mixed)?;
    /// KERNELS.map::<axpy>(&stream, (&x,), (2.0,), &mut y)?;
    /// ```
    pub fn map<'a, M: Map<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: impl Views<'a, M::Inputs>,
        scalars: M::Scalars,
        output: impl Into<ViewMut<'a, M::Output>>,
    ) -> Result<()> {
        self.map_bytes::<M>(stream, &inputs.into_bytes()?, scalars, output.into())
    }

    /// Folds the `reduce!` function `R` over `inputs`, a tuple of buffers or views of one length, and waits for the
    /// result. A float result is the same on every run with the same device, launch shape and alignment.
    ///
    /// ```text
    /// let total = KERNELS.reduce::<sum_of_squares>(&stream, (&x,), ())?;
    /// ```
    pub fn reduce<'a, R: Reduce<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: impl Views<'a, R::Inputs>,
        scalars: R::Scalars,
    ) -> Result<R::Output> {
        fetch(stream, |result| self.reduce_into::<R>(stream, inputs, scalars, result))
    }

    /// Queues [`reduce`](Self::reduce), and leaves its value in a buffer of one element.
    pub fn reduce_into<'a, 'b, R: Reduce<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: impl Views<'a, R::Inputs>,
        scalars: R::Scalars,
        result: impl Into<ViewMut<'b, R::Output>>,
    ) -> Result<()> {
        self.reduce_bytes::<R>(stream, &inputs.into_bytes()?, scalars, result.into())
    }

    fn map_bytes<M: Map<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: &[View<'_, u8>],
        scalars: M::Scalars,
        mut output: ViewMut<'_, M::Output>,
    ) -> Result<()> {
        let len = common_len::<M>(inputs)?.unwrap_or(output.len());
        require!(len == output.len(), "{} of {len} elements cannot go in an output of {}", M::NAME, output.len());
        let packs = len.div_ceil(M::Inputs::LANES.min(pack::lanes::<M::Output>()));
        stream.configured((M::NAME, dtype::<M>(), len.into()), map_config(), |config| {
            let mut arguments = operands(inputs, len, scalars);
            arguments.output(output.view_mut());
            // SAFETY: loading checks the signature, and in a one-dimensional launch each element has one thread.
            unsafe { self.entry::<M>(stream, config)?.launch(stream, config.launch(packs)?, &arguments) }
        })
    }

    fn reduce_bytes<R: Reduce<Inputs: Values, Scalars: Values>>(
        &self,
        stream: &Stream,
        inputs: &[View<'_, u8>],
        scalars: R::Scalars,
        mut result: ViewMut<'_, R::Output>,
    ) -> Result<()> {
        let (len, room) = (common_len::<R>(inputs)?.unwrap_or(0), result.len());
        require!(room == 1, "{} gives one value, so its output cannot have {room} elements", R::NAME);
        stream.configured((R::NAME, dtype::<R>(), len.into()), reduce_config(stream.device()), |config| {
            let entry = self.entry::<R>(stream, config)?;
            let Meeting::<R::Output> { shape, mut partials, finished } =
                Meeting::new(stream, config, len.div_ceil(R::Inputs::LANES))?;
            let mut arguments = operands(inputs, len, scalars);
            arguments.output(partials.view_mut()).pointer_mut(finished).output(result.view_mut());
            // SAFETY: loading checks the signature, and a `Meeting` has a slot for each block and a counter at 0.
            unsafe { entry.launch(stream, shape, &arguments) }
        })
    }

    fn entry<E: Expression>(&self, stream: &Stream, config: &Config) -> Result<Function> {
        let entry = E::ENTRIES.iter().find(|(items, _)| config.variant == "tuned" && *items == config.items as usize);
        self.load(stream.device(), entry.ok_or_else(|| config.unsupported())?.1, E::PATH, E::LAYOUTS)
    }
}

/// The number of elements in each of the inputs, if there are any.
fn common_len<E: Expression<Inputs: Values>>(inputs: &[View<'_, u8>]) -> Result<Option<usize>> {
    let lens = || inputs.iter().zip(E::Inputs::SIZES).map(|(bytes, size)| bytes.len() / size);
    require!(lens().min() == lens().max(), "{} needs inputs of one length, not {:?}", E::NAME, Vec::from_iter(lens()));
    Ok(lens().next())
}

fn operands<'a>(inputs: &[View<'a, u8>], len: usize, scalars: impl Values) -> Arguments<'a> {
    let mut arguments = Arguments::new();
    for &input in inputs {
        arguments.pointer(input).value(len);
    }
    scalars.add_to(&mut arguments);
    arguments
}

/// The type under which tuning files the function: its output's, or bytes for a struct.
fn dtype<E: Expression>() -> DType {
    macro_rules! known {
        ($($type:ty)*) => { [$((TypeId::of::<$type>(), <$type>::DTYPE)),*] };
    }
    let mut known = known!(f32 f64 f16 bf16 i32 u32 i64 u64 u16).into_iter();
    known.find(|(id, _)| *id == TypeId::of::<E::Output>()).map_or(DType::U8, |(_, dtype)| dtype)
}
