//! Descriptions for checking and tuning on the user's own arguments, with the default launch's output as the reference.

use super::kernel::{Job, siblings, variant_name};
use super::{Call, Operands, describe, line};
use crate::array::{Any, ArrayView, Place};
use crate::config::Policy;
use crate::error::require;
use crate::op::{Case, DType, Expected, Op, Part, Problem, Size, Storage, Value, Variant, Work};
use crate::runtime::Snapshot;
use crate::{ArgumentList, Arguments, Buffer, Config, Device, Dim3, Launch, Program, Result, Stream, View, ViewMut};
use smallvec::SmallVec;
use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;
use warpsmith_device::Kernel;
use warpsmith_device::handle::{Compiled, Target};
use warpsmith_device::pattern::Form;

/// A copy lies as the original does within so many bytes, so it takes the same paths.
const ALIGNMENT: usize = 256;

type Variants = dyn Fn(&Device) -> Vec<Variant> + Send + Sync;
/// Queues the work, given its arguments and the copy of each region.
type Run = dyn for<'a> Fn(&Stream, Arguments<'a>, &[View<'a, u8>]) -> Result<()> + Send + Sync;

impl Program {
    /// Describes one [`run`](Self::run) for checking, tuning and benchmarks. It takes copies, so `arguments` stay as
    /// they are.
    ///
    /// The op tries other blocks and grids, and every listed instance that differs from `P` only in its integer
    /// constants. Each must give the default's output: a float within `tolerance`, times its size if that is above 1,
    /// and anything else bit for bit. A stream [with the winner](Stream::with_winners) then uses it for `run::<P>`.
    pub fn describe_run<'a, P: Compiled>(
        &'static self,
        stream: &Stream,
        arguments: impl Operands<'a, P::Parameters>,
        tolerance: f64,
    ) -> Result<Op> {
        let mut call = Call { uniform: Arguments::noting(), ..Call::default() };
        arguments.add_all_to(&mut call);
        self.subject(stream, call, P::target())?.into_op(stream, tolerance)
    }

    /// The same for a [`launch`](Self::launch), in each of `blocks`, of which the first is the default. `shape` gives
    /// the launch for a block and an instance's integer constants.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), in all those shapes and instances.
    pub unsafe fn describe_launch<'a, P>(
        &'static self,
        stream: &Stream,
        (kernel, arguments): (Kernel<P>, impl ArgumentList<'a, P>),
        blocks: impl IntoIterator<Item: Into<Dim3>>,
        shape: impl Fn(Dim3, &[usize]) -> Launch + Send + Sync + 'static,
        tolerance: f64,
    ) -> Result<Op> {
        let (mut list, blocks) = (Arguments::noting(), blocks.into_iter().map(Into::into).collect());
        arguments.add_all_to(&mut list);
        self.raw_subject(stream, (kernel.untyped(), list), blocks, Box::new(shape))?.into_op(stream, tolerance)
    }

    fn subject(&'static self, stream: &Stream, mut call: Call<'_>, target: Target) -> Result<Subject> {
        let kernels = match target {
            Target::Pattern(kernels) => kernels,
            Target::Kernel(kernel) => {
                let job = Job::new(&mut call, kernel)?;
                return Ok(Subject {
                    key: job.key(),
                    snapshot: call.uniform.snapshot(stream, &[])?,
                    variants: Box::new(move |device| job.variants(device)),
                    run: Box::new(move |stream, arguments, _| job.run(self, stream, &arguments, None)),
                });
            }
        };
        let factors = kernels.fused.into_iter().flat_map(|fused| [(fused().factor, false); 2]);
        let kinds = Vec::from_iter(factors.chain(kernels.slots.iter().map(|slot| (slot.element, slot.role.writes()))));
        let arrays = call.arrays.iter().zip(&kinds).map(|(array, &(element, writes))| (*array, element, writes));
        let (selects, results, planner) = (kernels.form == Form::Select, kinds[call.arrays.len() - 1].0, call.planner);
        let others = [(call.list, results), (call.count, TypeId::of::<i64>())];
        let arrays = Vec::from_iter(arrays.chain(others.iter().filter_map(|it| Some((it.0?, it.1, selects)))));
        let regions = arrays.iter().map(|&(array, element, writes)| Ok((array.span()?, element, writes)));
        let regions = regions.collect::<Result<Vec<_>>>()?;
        let from_start = |((array, ..), (span, ..)): (&(ArrayView<'_, Any>, _, _), &(View<'_, u8>, _, _))| Place {
            address: array.place.address - span.address(),
            ..array.place
        };
        let places = Vec::from_iter(arrays.iter().zip(&regions).map(from_start));
        let (axes, is_exclusive, has) = (call.axes.clone(), call.is_exclusive, others.map(|it| it.0.is_some()));
        let (snapshot, is_in_order) = (call.uniform.snapshot(stream, &regions)?, call.is_in_order(&kernels));
        let size = match planner {
            Some(_) => call.product_size(),
            None if is_in_order => call.size_in_order(&kernels)?,
            None => call.plan(self, &kernels)?.size(),
        };
        Ok(Subject {
            snapshot,
            key: (kernels.name, describe::dtype(&kernels), size),
            variants: Box::new(move |device| match planner {
                Some(planner) => planner.variants(device, &kernels),
                None if is_in_order => line::line_variants(kernels.form),
                None => describe::variants(device, &kernels),
            }),
            run: Box::new(move |stream, uniform, copies| {
                let copies = copies[copies.len() - places.len()..].iter().zip(&places);
                let mut arrays: SmallVec<_> = copies.map(|(&copy, &place)| ArrayView::within(copy, place)).collect();
                let [count, list] = [has[1], has[0]].map(|has| has.then(|| arrays.pop()).flatten());
                let mut call =
                    Call { uniform, arrays, axes: axes.clone(), list, count, is_exclusive, planner, ..Call::default() };
                call.run(self, stream, &kernels)
            }),
        })
    }

    #[allow(clippy::type_complexity)]
    fn raw_subject(
        &'static self,
        stream: &Stream,
        (kernel, arguments): (Kernel<()>, Arguments<'_>),
        blocks: Vec<Dim3>,
        shape: Box<dyn Fn(Dim3, &[usize]) -> Launch + Send + Sync>,
    ) -> Result<Subject> {
        self.function(stream.device(), kernel)?;
        let (name, path) = (kernel.name().expect("it has been loaded"), kernel.path());
        require!(!blocks.is_empty(), "there is no block to try `{path}` in");
        let family: Vec<_> = match kernel.instances().iter().find(|it| it.name == name) {
            Some(own) => siblings(kernel, own).map(|it| (variant_name(it), it.name, it.constants)).collect(),
            None => vec![("tuned", name, &[])],
        };
        let variants =
            family.iter().map(|it| Variant::new(Config::new(it.0, blocks[0])).with_blocks(blocks.clone(), &[1]));
        let (variants, snapshot): (Vec<_>, _) = (variants.collect(), arguments.snapshot(stream, &[])?);
        let output = snapshot.regions.iter().find(|(region, ..)| region.writes);
        let dtype = output.and_then(|(region, ..)| DType::of(region.element)).unwrap_or(DType::U8);
        let (key, default) = (
            (name, dtype, output.map_or(0, |it| it.2.len() / dtype.bytes()).into()),
            variants[0].default_config().clone(),
        );
        let run = move |stream: &Stream, arguments: Arguments<'_>, _: &[View<'_, u8>]| {
            stream.configured(key, default.clone(), |config| {
                let found = family.iter().find(|it| it.0 == config.variant && blocks.contains(&config.block));
                let &(_, entry, constants) = found.ok_or_else(|| config.unsupported())?;
                let function = self.load(stream.device(), entry, path, kernel.layouts())?;
                // SAFETY: it is one of the instances and the blocks that the caller has vouched for.
                unsafe { function.launch(stream, shape(config.block, constants), &arguments) }
            })
        };
        Ok(Subject { key, snapshot, variants: Box::new(move |_| variants.clone()), run: Box::new(run) })
    }
}

struct Subject {
    key: (&'static str, DType, Size),
    snapshot: Snapshot,
    variants: Box<Variants>,
    run: Box<Run>,
}

impl Subject {
    fn into_op(self, stream: &Stream, tolerance: f64) -> Result<Op> {
        let ((name, dtype, size), stream) = (self.key, &stream.with_policy(Policy::Default));
        let (inputs, mut outputs) = (self.uploaded(stream, false)?, self.uploaded(stream, true)?);
        self.run(stream, &inputs, outputs.view_mut())?;
        let (reference, subject) = (Arc::new(stream.download(&outputs)?), Arc::new(self));
        let variants = subject.clone();
        let cases = move |stream: &Stream, problem: Problem| {
            require!(problem.size == size, "{name} was described on arguments of size {size}, and has no other");
            subject.clone().case(stream, &reference, tolerance)
        };
        let op = Op::new(name, move |device, _| (variants.variants)(device), cases);
        Ok(op
            .with_dtypes([dtype])
            .with_storages([Storage::Packed])
            .with_awkward_sizes([size])
            .with_usual_sizes(size, size))
    }

    /// Where each region lies: the inputs in one buffer, and the outputs in another.
    fn places(&self) -> impl Iterator<Item = (bool, Range<usize>, &[u8])> {
        self.snapshot.regions.iter().scan([0usize; 2], |ends, (region, address, contents)| {
            let end = &mut ends[usize::from(region.writes)];
            let start = end.next_multiple_of(ALIGNMENT) + *address as usize % ALIGNMENT;
            *end = start + contents.len();
            Some((region.writes, start..*end, &contents[..]))
        })
    }

    fn uploaded(&self, stream: &Stream, outputs: bool) -> Result<Buffer<u8>> {
        let places = || self.places().filter(|it| it.0 == outputs);
        let mut buffer = stream.alloc(places().last().map_or(0, |it| it.1.end))?;
        places().try_for_each(|(_, place, contents)| stream.upload_into(contents, buffer.slice_mut(place)?))?;
        Ok(buffer)
    }

    fn run(&self, stream: &Stream, inputs: &Buffer<u8>, outputs: ViewMut<'_, u8>) -> Result<()> {
        let memory = [inputs.view(), outputs.into_view()];
        let copies = self
            .places()
            .map(|(writes, place, _)| memory[usize::from(writes)].slice(place))
            .collect::<Result<Vec<_>>>()?;
        (self.run)(stream, self.snapshot.moved_to(&copies), &copies)
    }

    fn case(self: Arc<Self>, stream: &Stream, reference: &Arc<Vec<u8>>, tolerance: f64) -> Result<Case> {
        let part = |((_, bytes, _), element): ((bool, Range<usize>, _), _)| {
            let (dtype, start, reference) = (DType::of(element).unwrap_or(DType::U8), bytes.start, reference.clone());
            let expected = move |index: usize| match dtype.read(&reference[start + index * dtype.bytes()..]) {
                Value::Float(value) if value.is_finite() => Expected::Within(value, tolerance * value.abs().max(1.0)),
                exact => Expected::Exactly(exact),
            };
            Part { dtype, bytes, expected: Box::new(expected) }
        };
        let elements = self.snapshot.regions.iter().map(|(region, ..)| region.element);
        let parts: Vec<_> = self.places().zip(elements).filter(|(place, _)| place.0).map(part).collect();
        let (outputs, bytes) =
            (Vec::from_iter(parts.iter().map(|part| part.bytes.clone())), self.places().map(|it| it.1.len()).sum());
        let (inputs, initial) = (self.uploaded(stream, false)?, self.uploaded(stream, true)?);
        let run = move |stream: &Stream, outputs: ViewMut<'_, u8>| self.run(stream, &inputs, outputs);
        Ok(Case::of_parts(stream, Work::new(bytes, 0), Box::new(run), parts)?.with_initial(
            move |stream, mut memory: ViewMut<'_, u8>| {
                outputs.iter().try_for_each(|place| {
                    stream.copy(initial.slice(place.clone())?, memory.view_mut().slice(place.clone())?)
                })
            },
        ))
    }
}
