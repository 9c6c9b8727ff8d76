//! The references of the functions of each row.

use super::{Output, case, in_family};
use crate::op::{BLOCKS, Case, DType, Expected, Op, Problem, Sample, Scalar, Size, Variant, with_scalar};
use crate::ops::arrays::rows::Norm;
use crate::{Config, Result, Stream};
use std::sync::{Arc, OnceLock};

const EPSILON: f64 = 1e-5;

pub(crate) fn norms() -> [Op; 3] {
    [Norm::Softmax, Norm::Rms, Norm::Layer].map(|norm| {
        let variants = |_: &_, _| vec![Variant::new(Config::new("tuned", 256)).with_blocks(BLOCKS, &[1])];
        let op = Op::new(norm.name(), variants, move |stream, problem| norm_case(stream, problem, norm));
        // Teams of a thread, part of a warp, a block and a cluster, in packs and not.
        let sizes = ["0x3", "3x0", "1", "67x5", "2x3x7x64", "5x1000", "3x2101", "1x17000"];
        in_family(op, &[DType::F32, DType::F64, DType::Bf16, DType::F16])
            .with_awkward_sizes(sizes.map(|it| it.parse::<Size>().expect("it is a size")))
            .with_quick_size([2048, 4096])
    })
}

fn norm_case(stream: &Stream, problem: Problem, norm: Norm) -> Result<Case> {
    let (dtype, shape) = (problem.dtype, problem.size.as_slice());
    let len = shape[shape.len() - 1];
    let vector =
        |seed| Sample::new(stream, Problem { size: len.into(), ..problem }, seed, (dtype, dtype.bytes()), None);
    let vectors = Arc::new([vector(2)?, vector(3)?]);
    let on_device = vectors.clone();
    let run = move |stream: &Stream, [x]: &[Sample; 1], y: Output<'_>| {
        norm.run(stream, &[x.view(), on_device[0].view(), on_device[1].view()][..=norm as usize], EPSILON, y)
    };
    let rounding = with_scalar!(dtype, T => <T as Scalar>::EPSILON);
    let working = 16.0 * if dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    let known = OnceLock::<Vec<OnceLock<[f64; 2]>>>::new();
    case(stream, problem, (dtype, shape), run, move |[x], index| {
        let row = || (index / len * len..).take(len).map(|index| x.at(index).to_f64());
        let rows = known.get_or_init(|| vec![OnceLock::new(); x.view().len() / len]);
        let [centre, scale] = *rows[index / len].get_or_init(|| {
            let centre = if norm == Norm::Layer { sum(row()) / len as f64 } else { 0.0 };
            let spread = || (sum(row().map(|v| (v - centre).powi(2))) / len as f64 + EPSILON).sqrt();
            [centre, 1.0 / if norm == Norm::Softmax { sum(row().map(f64::exp)) } else { spread() }]
        });
        let (v, [weight, bias]) = (x.at(index).to_f64(), vectors.each_ref().map(|it| it.at(index % len).to_f64()));
        // With the size of what has cancelled in it. Inputs are below 1, so a mean's error is a part of that.
        let (value, cancelled) = match norm {
            Norm::Softmax => (v.exp() * scale, 0.0),
            Norm::Rms => (v * scale * weight, 0.0),
            Norm::Layer => ((v - centre) * scale * weight + bias, scale + 1.0),
        };
        let least_normal = if dtype == DType::F16 { half::f16::MIN_POSITIVE.into() } else { 0.0 };
        Expected::Within(value, working * (value.abs() + cancelled) + rounding * value.abs().max(least_normal))
    })
}

fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    crate::op::sums::sum_and_squares(terms).0
}
