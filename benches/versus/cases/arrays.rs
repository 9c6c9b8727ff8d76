//! The array ops on any layout, against a device copy that moves as many bytes.

mod families;

pub use families::{FAMILIES, draw};

use crate::bench::Bench;
use crate::race::{Entry, GIGABYTES, Race, Timed, Work};
use anyhow::{Result, ensure};
use half::{bf16, f16};
use std::{cell::RefCell, rc::Rc};
use warpsmith::array::{self, Any, Array, ArrayView, Item};
use warpsmith::op::{Bool, DType, Scalar, Value, random};
use warpsmith::{Stream, built_in};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Add,
    Copy,
    Sum,
    Max,
    Argmax,
    Matvec,
}

/// Where an input's elements lie in its part of the bench's random numbers.
#[derive(Clone)]
struct Operand {
    first: usize,
    strides: Vec<isize>,
}

/// An op on inputs of one type and shape, which has a packed result.
#[derive(Clone)]
pub struct Job {
    op: Op,
    dtype: DType,
    shape: Vec<usize>,
    inputs: Vec<Operand>,
    /// Those that it reduces.
    axes: Vec<usize>,
}

impl Job {
    fn result(&self) -> (DType, Vec<usize>) {
        let dtype = match self.op {
            Op::Sum => self.dtype.of_sum(),
            Op::Argmax => DType::I64,
            _ => self.dtype,
        };
        (dtype, self.kept().map(|axis| self.shape[axis]).collect())
    }

    fn kept(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.shape.len()).filter(|axis| !self.axes.contains(axis))
    }

    /// Each element that it reads or writes counts once.
    fn bytes(&self) -> usize {
        let distinct = |input: &Operand| -> usize {
            self.shape.iter().zip(&input.strides).filter(|(_, stride)| **stride != 0).map(|(size, _)| size).product()
        };
        let (dtype, shape) = self.result();
        self.inputs.iter().map(distinct).sum::<usize>() * self.dtype.bytes()
            + shape.iter().product::<usize>() * dtype.bytes()
    }

    fn run(&self, stream: &Stream, inputs: &[ArrayView<'_, Any>], result: &mut Array<Any>) -> warpsmith::Result<()> {
        let axes: Vec<_> = self.axes.iter().map(|&axis| axis as isize).collect();
        match self.op {
            Op::Add => array::add_into(stream, inputs[0], inputs[1], result),
            Op::Copy => array::copy(stream, inputs[0], result),
            Op::Sum => array::sum_into(stream, inputs[0], &axes[..], result),
            Op::Max => array::max_into(stream, inputs[0], &axes[..], result),
            Op::Argmax => array::argmax_into(stream, inputs[0], &axes[..], result),
            Op::Matvec => array::vecdot_into(stream, inputs[0], inputs[1], &axes[..], result),
        }
    }

    /// Shows, in row-major order, where the first and the last input have each element of `axes`, counted from `at`.
    fn each_term(&self, axes: &[usize], at: [isize; 2], visit: &mut impl FnMut([isize; 2])) {
        let Some((&axis, later)) = axes.split_first() else { return visit(at) };
        (0..self.shape[axis]).for_each(|index| self.each_term(later, self.moved(at, axis, index), visit));
    }

    fn moved(&self, at: [isize; 2], axis: usize, steps: usize) -> [isize; 2] {
        [0, 1].map(|k| at[k] + steps as isize * self.inputs[k % self.inputs.len()].strides[axis])
    }

    /// Whether result number `index` may be `found`.
    fn allows<T: Scalar>(&self, values: &[T], mut index: usize, found: Value) -> bool {
        let mut at = [0, 1].map(|k| self.inputs[k % self.inputs.len()].first as isize);
        for axis in self.kept().rev() {
            (at, index) = (self.moved(at, axis, index % self.shape[axis]), index / self.shape[axis]);
        }
        let (mut sum, mut lost, mut squares, mut best, mut terms) = (0.0, 0.0, 0.0, (f64::MIN, 0), 0);
        self.each_term(&self.axes, at, &mut |[a, b]| {
            let term =
                values[a as usize].to_f64() * if self.op == Op::Matvec { values[b as usize].to_f64() } else { 1.0 };
            best = if term > best.0 { (term, terms) } else { best };
            // A plain sum of millions of `f64` would err by more than the GPU's may, so what is lost is carried on.
            let (term, next) = (term + lost, sum + (term + lost));
            (sum, lost, squares, terms) = (next, term - (next - sum), squares + term * term, terms + 1);
        });
        match (self.op, at.map(|at| values[at as usize].to_value())) {
            (Op::Add, [Value::Int(a), Value::Int(b)]) => found == T::from_value(Value::Int(a + b)).to_value(),
            (Op::Add, [a, b]) => found == T::from_value(Value::Float(a.to_f64() + b.to_f64())).to_value(),
            (Op::Copy, [a, _]) => found == a,
            (Op::Max, _) => found.to_f64() == best.0,
            (Op::Argmax, _) => found == Value::Int(best.1),
            // The sum's own errors, as `warpsmith check` allows them, and then one rounding.
            _ => {
                let epsilon = T::EPSILON.min(f32::EPSILON.into());
                (found.to_f64() - sum).abs()
                    <= 4.0 * epsilon * (terms.min(1 << 16) as f64 * squares).sqrt() + T::EPSILON * sum.abs()
            }
        }
    }
}

pub fn entries(seed: u64) -> Vec<Entry> {
    let entry = |(name, job): (_, Job)| Entry::new(name, "copy", GIGABYTES, move |bench| race(bench, &job));
    draw(seed).into_iter().map(entry).collect()
}

/// Each call gives another way to queue the job.
type Runner = Box<dyn Fn() -> Work>;

fn race(bench: &Bench, job: &Job) -> Result<Race> {
    let (stream, ours, half) = (&bench.stream, checked(bench, job)?, job.bytes() / 2);
    let (runs, copy) = copy(bench, half)?;
    let sides = [Timed::new(stream, runs, ours())?, copy];
    Ok(Race::of_timed(bench, job.bytes() as f64, sides, ("device copy", ())))
}

/// The faster way to copy so many bytes, and its runs in a sample.
fn copy(bench: &Bench, bytes: usize) -> Result<(u32, Timed)> {
    let (from, to) = (bench.pool::<u8>(bytes)?, Rc::new(RefCell::new(bench.stream.array::<u8>(&[bytes])?)));
    let work = || -> Work {
        let (from, to) = (from.clone(), to.clone());
        Box::new(move |stream| Ok(stream.copy(from.buffer.slice(..bytes)?, to.borrow_mut().view_mut().flat()?)?))
    };
    let (stream, mut once) = (&bench.stream, work());
    let runs = Timed::runs_for(stream, work())?;
    // In a graph the driver may give a copy to its copy engine, which is slower than its kernel.
    let mut queued = Timed { work: Box::new(move |stream| (0..runs).try_for_each(|_| once(stream))), runs };
    let mut replayed = Timed::new(stream, runs, work())?;
    Ok((runs, if queued.seconds(stream)? < replayed.seconds(stream)? { queued } else { replayed }))
}

/// Prints the job's speed, over a copy's, as it is planned and in each launch shape that tuning would try.
pub fn time_plans(bench: &Bench, name: &str, job: &Job) -> Result<()> {
    let (stream, ours, (runs, mut copy)) = (&bench.stream, checked(bench, job)?, copy(bench, job.bytes() / 2)?);
    let model = built_in().into_iter().find(|op| op.name() == if job.axes.is_empty() { "copy" } else { "mean" });
    let variants = model.expect("both are built in").variants(stream.device(), DType::F32);
    let (peer, configs) = (copy.seconds(stream)?, variants.iter().flat_map(|variant| variant.configs()));
    for config in [None].into_iter().chain(configs.map(Some)) {
        let shaped = config.clone().map_or(stream.clone(), |config| stream.with_config(config));
        let ratio = peer / Timed::new(&shaped, runs, ours())?.seconds(&shaped)?;
        println!("{name}\t{}\t{ratio:.3}", config.map_or("planned".into(), |config| config.to_string()));
    }
    Ok(())
}

/// The job, seen to give the right result at a sample of places.
fn checked(bench: &Bench, job: &Job) -> Result<Runner> {
    macro_rules! for_types {
        ($($type:ty)*) => {$(
            if job.dtype == <$type>::DTYPE {
                return checked_as::<$type>(bench, job.clone());
            }
        )*};
    }
    for_types!(Bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64);
    unreachable!("{} is missing above", job.dtype)
}

fn checked_as<T: Scalar + Item>(bench: &Bench, mut job: Job) -> Result<Runner> {
    /// The terms that the reference may take, unless one result has more.
    const REFERENCE_BUDGET: usize = 1 << 22;
    let mut len = 0;
    for input in &mut job.inputs {
        input.first += usize::next_multiple_of(len, 256);
        len = job
            .shape
            .iter()
            .zip(&input.strides)
            .fold(input.first + 1, |end, (size, &by)| end + (size - 1) * by as usize);
    }
    let (stream, pool, (dtype, shape)) = (&bench.stream, bench.pool::<T>(len)?, job.result());
    let (result, job) = (Rc::new(RefCell::new(stream.array_of(dtype, &shape)?)), Rc::new(job));
    let shared = (job.clone(), pool.clone(), result.clone());
    let runner: Runner = Box::new(move || {
        let (job, pool, result) = shared.clone();
        Box::new(move |stream| {
            let view =
                |input: &Operand| Ok(pool.buffer.view().strided(input.first, &job.shape, &input.strides)?.into_any());
            let inputs = job.inputs.iter().map(view).collect::<Result<Vec<_>>>()?;
            Ok(job.run(stream, &inputs, &mut result.borrow_mut())?)
        })
    });
    runner()(stream)?;

    let (result, mut bytes) = (result.borrow(), vec![0; dtype.bytes()]);
    let samples = (REFERENCE_BUDGET * result.len() / job.shape.iter().product::<usize>()).clamp(1, 256);
    let places = random::<u64>(1, samples - 1).into_iter().map(|bits| bits as usize % result.len());
    for index in places.chain([result.len() - 1]) {
        result.view().reshape(&[result.len()])?.index(0, index)?.download_bytes(stream, &mut bytes)?;
        ensure!(job.allows(&pool.values, index, dtype.read(&bytes)), "our result is wrong at element {index}");
    }
    Ok(runner)
}
