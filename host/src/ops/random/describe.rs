//! The fills' references: the same generator on the CPU, which must give the same bits.

use super::{Philox, floats, whole_numbers};
use crate::op::{Case, DType, Expected, Op, Problem, Sample, Scalar, Value};
use crate::ops::arrays::Output;
use crate::ops::arrays::describe::{case, element_variants, of_family};
use crate::{Result, Stream};
use warpsmith_device::real::Real;

const SEED: u64 = 0x0123_4567_89ab_cdef;
const SIZES: [&str; 4] = ["0", "1", "5x7", "1025"];

pub(crate) fn all() -> Vec<Op> {
    let (floats, integers) = ([DType::F32, DType::F64, DType::Bf16, DType::F16], [DType::I32, DType::I64]);
    let fill = |name, dtypes: &[DType], cases: fn(&Stream, Problem) -> Result<Case>| {
        of_family(Op::new(name, |device, _| element_variants(device), cases), "random", dtypes, &SIZES)
    };
    vec![
        fill("random-uniform", &floats, |stream, problem| float_case(stream, problem, false)),
        fill("random-normal", &floats, |stream, problem| float_case(stream, problem, true)),
        fill("random-integers", &integers, integer_case),
    ]
}

fn float_case(stream: &Stream, problem: Problem, is_normal: bool) -> Result<Case> {
    fn draw<T: Real + Scalar>(index: usize, is_normal: bool) -> Value {
        let mut random = Philox::new(SEED, index as u64 / 4);
        let mut pair = || if is_normal { random.normals::<T>() } else { [random.uniform(), random.uniform()] };
        [pair(), pair()].as_flattened()[index % 4].to_value()
    }
    let draw = match problem.dtype {
        DType::F16 => draw::<half::f16>,
        DType::Bf16 => draw::<half::bf16>,
        DType::F32 => draw::<f32>,
        _ => draw::<f64>,
    };
    let run = move |stream: &Stream, []: &[Sample; 0], to: Output<'_>| floats(stream, SEED, is_normal, to);
    case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |[], index| {
        Expected::Exactly(draw(index, is_normal))
    })
}

fn integer_case(stream: &Stream, problem: Problem) -> Result<Case> {
    // With three quarters of all 64-bit numbers, a quarter of the draws are made again.
    let count = 3u64 << (8 * problem.dtype.bytes() - 2);
    let least = -i128::from(count / 2);
    let run =
        move |stream: &Stream, []: &[Sample; 0], to: Output<'_>| whole_numbers(stream, SEED, least..=-least - 1, to);
    case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |[], index| {
        let mut random = Philox::new(SEED, index as u64 / 4);
        Expected::Exactly(Value::Int(least + i128::from([(); 4].map(|()| random.below(count))[index % 4])))
    })
}
