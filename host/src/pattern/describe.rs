//! Ready-made descriptions of `map!` and `reduce!` functions, with the function itself as the CPU reference.

use super::{Call, direct, strips, team, tiles};
use crate::array::{ArrayViewMut, Shape};
use crate::error::require;
use crate::op::{BLOCKS, Case, DType, Expected, Op, Part, Problem, Sample, Scalar, Storage, Value, Variant, Work};
use crate::{Device, Program, Result, Stream, ViewMut};
use smallvec::SmallVec;
use std::ops::Range;
use std::ptr::without_provenance_mut;
use std::sync::Arc;
use warpsmith_device::handle::Compiled;
use warpsmith_device::pattern::{Form, Kernels, Operands, Pattern, Role, Slot};

/// Runs the function on the CPU over some elements, given the addresses of each, and leaves the results at the last.
type Compute = dyn Fn(Range<usize>, &dyn Fn(usize) -> Cursor, &[*mut u8]) + Send + Sync;
type Cursor = SmallVec<[*mut u8; 10]>;

impl Program {
    /// Describes the `map!` or `reduce!` function `P` for checking, tuning and explaining. `uniform` is a tuple of its
    /// tables and scalars.
    ///
    /// Every array has the problem's shape, and a reduction is along its last axis. Inputs are random: floats from −1 to
    /// 1, and any integers, so integer arithmetic should wrap. Where there are tables, integers are indices into the
    /// shortest. `S` is the number type that any structs among the elements are made of.
    ///
    /// An integer result must equal the CPU's. A float may differ by `tolerance`, times its size if that is above 1, as
    /// the GPU fuses what the CPU rounds twice. For a reduction with no `finish`, that size is at least the root of the sum
    /// of the terms' squares, which is the size of a sum's rounding errors even where the terms cancel.
    pub fn describe<P: Pattern<Uniform: Send + Sync> + Compiled, S: Scalar>(
        &'static self,
        uniform: P::Uniform,
        tolerance: f64,
    ) -> Op {
        let mut values = Vec::new();
        P::each_uniform(uniform, &mut |bytes, len| values.push((bytes.to_vec(), len)));
        let compute = Box::new(move |terms, locate: &dyn Fn(usize) -> Cursor, results: &[*mut u8]| {
            // SAFETY: a `Subject` gives the addresses of elements of the function's types, and any bits are such a value.
            unsafe {
                let mut values = std::mem::zeroed();
                let total = fold_in_halves::<P>(terms, &mut |term| {
                    [values] = P::Operands::load(&locate(term), &[0; 10]);
                    P::apply(&mut values, uniform)
                });
                P::finish(total, &mut values, uniform);
                P::Operands::store(results, [values]);
            }
        });
        Subject { program: self, kernels: P::kernels(), uniform: values, number: S::DTYPE, tolerance, compute }
            .into_op()
    }
}

/// Folding in halves keeps the reference's own rounding error far below a tolerance that suits the GPU.
fn fold_in_halves<P: Pattern>(range: Range<usize>, term: &mut dyn FnMut(usize) -> P::Total) -> P::Total {
    let middle = range.start.midpoint(range.end);
    match range.len() {
        0 => P::identity(),
        1 => term(range.start),
        _ => P::combine(fold_in_halves::<P>(range.start..middle, term), fold_in_halves::<P>(middle..range.end, term)),
    }
}

/// The type under which tuning files a function: its first result's, or bytes for a struct.
pub(super) fn dtype(kernels: &Kernels) -> DType {
    kernels.slots.iter().find(|slot| slot.role.writes()).and_then(|slot| DType::of(slot.element)).unwrap_or(DType::U8)
}

pub(super) fn variants(device: &Device, kernels: &Kernels) -> Vec<Variant> {
    if kernels.folds() { reduce_variants(device, kernels.total.size()) } else { map_variants(device) }
}

/// The launch shapes worth trying for a map.
pub(crate) fn map_variants(device: &Device) -> Vec<Variant> {
    let resident = device.properties().multiprocessors * 8;
    let direct = Variant::new(direct::config()).with_blocks(BLOCKS, &[1, 2, 4]).with_grids([None, Some(resident)]);
    vec![direct, Variant::new(tiles::config(device)).with_blocks([64, 128, 256], &[4, 6, 8, 12, 16])]
}

/// The same for a reduction whose total has so many bytes.
pub(crate) fn reduce_variants(device: &Device, total: usize) -> Vec<Variant> {
    let grids = [None, Some(device.properties().multiprocessors * 32)];
    [(strips::config(total), &[4, 16][..]), (team::config(device, total), &[4, 6, 8, 12, 16])]
        .map(|(config, items)| Variant::new(config).with_blocks([64, 128, 256], items).with_grids(grids))
        .into()
}

/// A function, with its types hidden.
struct Subject {
    program: &'static Program,
    kernels: Kernels,
    /// The bytes of each scalar, and of each table with its length.
    uniform: Vec<(Vec<u8>, Option<usize>)>,
    number: DType,
    tolerance: f64,
    compute: Box<Compute>,
}

/// A problem's inputs, by operand.
struct Inputs {
    subject: Arc<Subject>,
    samples: Vec<Option<Sample>>,
    shape: Vec<usize>,
    /// For each result.
    terms: usize,
}

impl Subject {
    fn into_op(self) -> Op {
        let (kernels, subject) = (self.kernels, Arc::new(self));
        let variants = move |device: &Device, _| variants(device, &kernels);
        let rank =
            kernels.slots.iter().map(|slot| if let Role::Coordinate(later) = slot.role { later + 1 } else { 1 }).max();
        let sizes = ["0", "1", "33", "1025", "0x3", "3x0", "5x7", "67x33", "0x2x3x2", "2x3x4x5", "3x2x35x11", "9001"];
        let sizes = sizes.map(|size| size.parse::<crate::op::Size>().expect("it is a size"));
        Op::new(kernels.name, variants, move |stream, problem| subject.clone().case(stream, problem))
            .with_dtypes([dtype(&kernels)])
            .with_storages([Storage::Packed, Storage::Offset, Storage::ColumnMajor])
            .with_awkward_sizes(sizes.into_iter().filter(|size| Some(size.as_slice().len()) >= rank))
            .with_usual_sizes(usual(rank, 16), usual(rank, 26))
    }

    /// What an operand's elements are made of, and their size.
    fn element(&self, slot: &Slot) -> Result<(DType, usize)> {
        let (name, number, size) = (self.kernels.name, DType::of(slot.element).unwrap_or(self.number), slot.size);
        require!(size.is_multiple_of(number.bytes()), "an element of {name}, of {size} bytes, is not made of {number}");
        Ok((number, size))
    }

    fn case(self: Arc<Self>, stream: &Stream, problem: Problem) -> Result<Case> {
        let (slots, shape, folds) = (self.kernels.slots, problem.size.as_slice().to_vec(), self.kernels.folds());
        let name = self.kernels.name;
        require!(matches!(self.kernels.form, Form::Map | Form::Reduce), "describe {name} with `describe_run`");
        let limit = self.uniform.iter().filter_map(|(_, len)| *len).min();
        // An array to update starts as a copy of its sample, byte for byte.
        let storage = |slot: &Slot| if slot.role.writes() { problem.with_storage(Storage::Packed) } else { problem };
        let sample = |(seed, slot): (u64, &Slot)| {
            slot.role.reads().then(|| Sample::new(stream, storage(slot), seed, self.element(slot)?, limit)).transpose()
        };
        let samples = (1..).zip(slots).map(sample).collect::<Result<_>>()?;
        let (kept, terms) =
            (shape[..shape.len() - usize::from(folds)].to_vec(), if folds { shape[shape.len() - 1] } else { 1 });
        let results = Shape(&kept).packed()?.len();
        let inputs = Arc::new(Inputs { subject: self.clone(), samples, shape, terms });

        let (mut parts, mut outputs, mut end, mut bytes) = (Vec::new(), Vec::new(), 0, 0usize);
        for (k, slot) in slots.iter().enumerate() {
            let moves = usize::from(slot.role.reads()) * results * terms + usize::from(slot.role.writes()) * results;
            bytes = bytes.saturating_add(moves.saturating_mul(slot.size));
            if slot.role.writes() {
                let ((dtype, size), inputs) = (self.element(slot)?, inputs.clone());
                let start = usize::next_multiple_of(end, slot.align) + problem.offset() * size;
                end = start.saturating_add(results.saturating_mul(size));
                outputs.push((k, start..end, (dtype, size)));
                parts.push(Part {
                    dtype,
                    bytes: start..end,
                    expected: Box::new(move |number| inputs.expected(k, number)),
                });
            }
        }

        let tables = self.uniform.iter().map(|(bytes, len)| len.map(|_| stream.upload(bytes)).transpose());
        let (tables, old, updates) = (tables.collect::<Result<Vec<_>>>()?, inputs.clone(), outputs.clone());
        let run = move |stream: &Stream, memory: ViewMut<'_, u8>| {
            let mut call = Call { axes: folds.then(|| (-1).into()), ..Call::default() };
            for ((bytes, len), table) in self.uniform.iter().zip(&tables) {
                match table.as_ref().zip(*len) {
                    Some((table, len)) => call.uniform.pointer(table).value(len),
                    None => call.uniform.array(bytes),
                };
            }
            let (memory, packed) = (ArrayViewMut::from(memory).into_operand(), Shape(&kept).packed()?);
            for (k, sample) in inputs.samples.iter().enumerate() {
                match outputs.iter().find(|output| output.0 == k) {
                    Some((_, bytes, element)) => {
                        let strides = &packed.strides[..packed.rank];
                        call.arrays.push(memory.slice(0, bytes.clone())?.laid_out(*element, 0, &kept, strides)?);
                    }
                    None => call.arrays.extend(sample.as_ref().map(Sample::view)),
                }
            }
            call.run(self.program, stream, &self.kernels)
        };
        let case = Case::of_parts(stream, Work::new(bytes, results * terms), Box::new(run), parts)?;
        Ok(case.with_initial(move |stream, mut memory: ViewMut<'_, u8>| {
            let old = updates.iter().filter_map(|(k, bytes, _)| Some((old.samples[*k].as_ref()?, bytes.clone())));
            { old }.try_for_each(|(sample, bytes)| stream.copy(sample.view().span()?, memory.view_mut().slice(bytes)?))
        }))
    }
}

/// About 2 to the `power` elements, in as few axes as the function needs.
fn usual(rank: Option<usize>, power: usize) -> crate::op::Size {
    match rank {
        Some(2) => [1 << (power / 2); 2].into(),
        Some(3) => [1 << (power / 3); 3].into(),
        Some(4..) => [1 << (power / 4); 4].into(),
        _ => (1 << power).into(),
    }
}

impl Inputs {
    /// The addresses of element number `index`.
    fn cursor(&self, index: usize) -> Cursor {
        let kernels = &self.subject.kernels;
        let along = |later| {
            self.shape.iter().rev().take(later).fold(index, |rest, size| rest / size)
                % self.shape[self.shape.len() - 1 - later]
        };
        let address = |(slot, sample): (&Slot, &Option<Sample>)| match (slot.role, sample) {
            (_, Some(sample)) => sample.bytes_at(index).as_ptr().cast_mut(),
            (Role::Coordinate(later), _) => without_provenance_mut(along(later)),
            _ => without_provenance_mut(if kernels.folds() { index % self.terms } else { index }),
        };
        kernels.slots.iter().zip(&self.samples).map(address).collect()
    }

    /// What output `k` should have as its `number`th number.
    fn expected(&self, k: usize, number: usize) -> Expected<Value> {
        let Subject { kernels, compute, tolerance, .. } = &*self.subject;
        let (dtype, size) = self.subject.element(&kernels.slots[k]).expect("the case has checked it");
        let (result, byte) = (number * dtype.bytes() / size, number * dtype.bytes() % size);
        let words = kernels.slots.iter().map(|slot| slot.size.div_ceil(size_of::<u128>())).max().unwrap_or(1);
        let mut room: SmallVec<[u128; 16]> = smallvec::smallvec![0; 2 * words];
        let mut value_of = |terms: Range<usize>| {
            // The other outputs all go in the second half.
            let first = room.as_mut_ptr();
            let results: Cursor =
                (0..kernels.slots.len()).map(|it| first.wrapping_add(usize::from(it != k) * words).cast()).collect();
            compute(terms, &|term| self.cursor(result * self.terms + term), &results);
            dtype.read(&bytemuck::cast_slice(&room)[byte..])
        };
        match value_of(0..self.terms) {
            Value::Float(value) if value.is_finite() => {
                let terms = (0..self.terms).filter(|_| kernels.folds() && !kernels.finishes);
                let squares = terms.map(|term| value_of(term..term + 1).to_f64().powi(2)).filter(|it| it.is_finite());
                Expected::Within(value, tolerance * squares.sum::<f64>().sqrt().max(value.abs()).max(1.0))
            }
            exact => Expected::Exactly(exact),
        }
    }
}
