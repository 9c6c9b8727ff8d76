//! The array ops' variants and references, for any type.

#[cfg(feature = "reduction")]
mod folds;
#[cfg(feature = "reduction")]
mod rows;
#[cfg(feature = "reduction")]
mod scans;

#[cfg(feature = "reduction")]
pub(crate) use folds::{fold_case, folds};
#[cfg(feature = "reduction")]
pub(crate) use {rows::norms, scans::scans};

use super::{Output, copy};
use crate::array::{ArrayViewMut, Shape};
use crate::op::{
    BLOCKS, Case, DType, Expected, Op, Part, Problem, Sample, Size, Storage, Value, Variant, Work, random,
};
use crate::pattern::map_variants;
use crate::{Config, Device, Result, Stream, ViewMut};
use std::sync::Arc;

fn in_family(op: Op, dtypes: &[DType]) -> Op {
    op.with_family("array")
        .with_dtypes(dtypes)
        .with_storages([Storage::Packed, Storage::Offset, Storage::ColumnMajor])
        .with_awkward_sizes(
            ["0x3", "1", "5x7", "2x3x4x5", "1100x3", "3x35x41"].map(|it| it.parse::<Size>().expect("it is a size")),
        )
        .with_usual_sizes([128, 256], [8192, 8192])
        .with_quick_size([4096, 4096])
}

/// An op that is checked on packed and unaligned operands of these sizes, and timed on a vector.
pub(crate) fn of_family(op: Op, family: &'static str, dtypes: &[DType], sizes: &[&str]) -> Op {
    let sizes = sizes.iter().map(|it| it.parse::<Size>().expect("it is a size"));
    op.with_family(family).with_dtypes(dtypes).with_awkward_sizes(sizes).with_quick_size(1 << 20)
}

/// The launch shapes worth trying for a kernel whose threads each have their own elements.
pub(crate) fn element_variants(device: &Device) -> Vec<Variant> {
    let grids = [None, Some(8 * device.properties().multiprocessors)];
    vec![Variant::new(Config::new("tuned", 256)).with_blocks(BLOCKS, &[1, 2, 4]).with_grids(grids)]
}

/// The input of a [`case`] that has this seed.
pub(crate) fn sample(stream: &Stream, problem: Problem, seed: u64) -> Result<Sample> {
    Sample::new(stream, problem, seed, (problem.dtype, problem.dtype.bytes()), None)
}

/// Cuts `len` elements into segments of which many are empty or short, and a few have thousands.
pub(crate) fn skewed_offsets(len: usize) -> Vec<u64> {
    let (mut offsets, lengths) = (vec![0], random::<u16>(4, 1 << 16));
    while offsets.len() == 1 || offsets[offsets.len() - 1] < len as u64 {
        let length = (1 << 17) / (u64::from(lengths[offsets.len() % lengths.len()]) + 8);
        offsets.push((offsets[offsets.len() - 1] + length.saturating_sub(2)).min(len as u64));
    }
    offsets
}

/// What terms of this type should add up to. An integer's must be exact in `f64`.
#[cfg(any(feature = "reduction", feature = "sparse"))]
pub(crate) fn sum_of(dtype: DType, terms: &mut dyn Iterator<Item = f64>) -> Expected<Value> {
    use crate::op::sums::{sum_and_squares, sum_tolerance};
    let mut count = 0;
    let (sum, squares) = sum_and_squares(terms.inspect(|_| count += 1));
    match dtype {
        DType::F32 => Expected::Within(sum, sum_tolerance::<f32>(count, squares)),
        DType::F64 => Expected::Within(sum, sum_tolerance::<f64>(count, squares)),
        _ => Expected::Exactly(Value::Int(sum as i128)),
    }
}

/// The case of an op on `N` random inputs, which gives `shape` elements of `dtype`.
pub(crate) fn case<const N: usize>(
    stream: &Stream,
    problem: Problem,
    (dtype, shape): (DType, &[usize]),
    run: impl Fn(&Stream, &[Sample; N], Output<'_>) -> Result<()> + Send + 'static,
    expected: impl Fn(&[Sample; N], usize) -> Expected<Value> + Send + Sync + 'static,
) -> Result<Case> {
    let inputs = (1..=N as u64).map(|seed| sample(stream, problem, seed)).collect::<Result<Vec<_>>>()?;
    let inputs: Arc<[Sample; N]> = Arc::new(inputs.try_into().ok().expect("there are N"));
    let (layout, size, reference) = (Shape(shape).packed()?, dtype.bytes(), inputs.clone());
    let (len, start) =
        (Shape(problem.size.as_slice()).packed()?.len(), usize::from(problem.storage == Storage::Offset) * size);
    let part = Part {
        dtype,
        bytes: start..start + layout.len() * size,
        expected: Box::new(move |index| expected(&reference, index)),
    };
    let run = move |stream: &Stream, memory: ViewMut<'_, u8>| {
        let memory = ArrayViewMut::from(memory.slice(start..)?);
        run(stream, &inputs, memory.laid_out((dtype, size), 0, layout.shape(), &layout.strides[..layout.rank])?)
    };
    Case::of_parts(
        stream,
        Work::new(N * len * problem.dtype.bytes() + layout.len() * size, len),
        Box::new(run),
        vec![part],
    )
}

/// `copy`, and `cast` to `bf16`, or from it to `f32`.
pub(crate) fn copies() -> [Op; 2] {
    let sizes = [DType::F32, DType::F64, DType::Bf16, DType::U8];
    [
        ("copy", (|dtype| dtype) as fn(DType) -> DType),
        ("cast", |dtype| if dtype == DType::Bf16 { DType::F32 } else { DType::Bf16 }),
    ]
    .map(|(name, target)| {
        let cases = move |stream: &Stream, problem: Problem| {
            let run = |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| copy::assign(stream, x.view(), to);
            case(stream, problem, (target(problem.dtype), problem.size.as_slice()), run, |[x], index| {
                Expected::Exactly(x.at(index))
            })
        };
        in_family(Op::new(name, |device, _| map_variants(device), cases), &sizes)
    })
}

/// For a 16-bit float, whose sums and products `f64` holds exactly or as good as.
#[cfg(feature = "vector")]
pub(crate) fn binary_case(stream: &Stream, problem: Problem, op: super::arithmetic::Binary) -> Result<Case> {
    let run = move |stream: &Stream, [a, b]: &[Sample; 2], to: Output<'_>| op.run(stream, [a.view(), b.view()], to);
    case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |inputs, index| {
        let [a, b] = inputs.each_ref().map(|input| input.at(index).to_f64());
        Expected::Exactly(Value::Float(if matches!(op, super::arithmetic::Binary::Add) { a + b } else { a * b }))
    })
}
