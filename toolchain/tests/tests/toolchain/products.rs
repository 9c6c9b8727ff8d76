//! A user's epilogues and typed tiles. The factors are small integers, so every sum is exact.

use crate::{KERNELS, assert_refused};
use bytemuck::Pod;
use warpsmith::array::Array;
use warpsmith::matrix::Precision;
use warpsmith::op::random;
use warpsmith::{Capability, Config, Device, Error, Launch, Simulator, Stream};
use warpsmith_device::handle::Compiled;
use warpsmith_device::pattern;
use warpsmith_device::real::{bf16, e4m3, f16};
use warpsmith_device::tensor::format::Multiplicand;
use warpsmith_device::tensor::typed::{Crew, SharedTile};
use warpsmith_test_kernels::products::{looked_up, own_product, placed, triple};

/// A stream for each generation that the device can stand for, the newest first.
fn generations() -> Vec<Stream> {
    let device = Device::open(0).unwrap_or_else(|_| Simulator::new().multiprocessors(6).open().unwrap());
    let limited = [Capability::SM_90, Capability::SM_80, Capability::SM_75].map(|it| device.limited_to(it));
    limited.into_iter().flatten().map(|device| device.stream().unwrap()).collect()
}

/// A batch of M×K matrices, and one of N×K.
struct Factors {
    values: [Vec<i8>; 2],
    sizes: [usize; 4],
}

impl Factors {
    fn new(sizes @ [batches, m, n, k]: [usize; 4]) -> Self {
        let small = |seed, len| Vec::from_iter(random::<i8>(seed, len).into_iter().map(|value| value % 3));
        Self { values: [small(1, batches * m * k), small(2, batches * n * k)], sizes }
    }

    /// A and B. B runs along K.
    fn upload<T: Pod>(&self, stream: &Stream, convert: fn(f32) -> T) -> [Array<T>; 2] {
        let [batches, m, n, k] = self.sizes;
        let converted = |index: usize| Vec::from_iter(self.values[index].iter().map(|&value| convert(value.into())));
        let b = stream.array_from(&converted(1), &[batches, n, k]).unwrap().permute([0, 2, 1]).unwrap();
        [stream.array_from(&converted(0), &[batches, m, k]).unwrap(), b]
    }

    /// Each sum in row-major order, with its row and its column.
    fn sums(&self) -> Vec<(i32, [usize; 2])> {
        let ([batches, m, n, k], [a, b]) = (self.sizes, &self.values);
        let sum = |row: usize, column: usize| (0..k).map(|i| i32::from(a[row * k + i] * b[column * k + i])).sum();
        Vec::from_iter((0..batches * m * n).map(|i| (sum(i / n, i / (m * n) * n + i % n), [i / n % m, i % n])))
    }
}

/// Checks `placed`, into a result that may be stored transposed, and gives the names of the kernels.
fn run_placed<T>(
    stream: &Stream,
    factors: &Factors,
    convert: fn(f32) -> T,
    is_turned: bool,
) -> warpsmith::Result<String>
where
    T: Multiplicand<Sum = f32>,
    placed<T>: Compiled<Parameters = PlacedParameters<T>>,
{
    let ([batches, m, n, _], [a, b]) = (factors.sizes, factors.upload(stream, convert));
    let (by_column, anywhere) = (Vec::from_iter((0..n).map(|it| it as f32)), random::<i16>(3, batches * m * n));
    let operands = (stream.upload(&by_column)?, stream.array_from(&anywhere, &[batches, m, n])?);
    let mut c =
        if is_turned { stream.array(&[n, m, batches])?.transposed() } else { stream.array(&[batches, m, n])? };
    let launches =
        stream.trace(|stream| KERNELS.run::<placed<T>>(stream, (&a, &b, &operands.0, &operands.1, &mut c)))?;
    let expected =
        factors.sums().into_iter().zip(anywhere).map(|((sum, at), x)| placed::<T>(sum as f32, at[1] as f32, x, at));
    let names = Vec::from_iter(launches.iter().map(|launch| launch.function.name())).join(" ");
    assert!(c.to_vec(stream)?.into_iter().eq(expected), "{:?} by {names}", factors.sizes);
    Ok(names)
}

type PlacedParameters<T> = (pattern::Left<T>, pattern::In<T>, pattern::In<f32>, pattern::In<i16>, pattern::Out<i32>);

#[test]
fn an_epilogue_sees_each_sum_with_its_place_and_operands_on_every_generation() {
    let shapes = [[1, 70, 136, 40], [2, 64, 64, 33], [1, 3, 5, 2100], [3, 9, 1, 0], [1, 0, 4, 4]];
    for (stream, sizes) in generations().iter().flat_map(|stream| shapes.map(|sizes| (stream, sizes))) {
        let factors = Factors::new(sizes);
        run_placed(stream, &factors, bf16::from_f32, false).unwrap();
        run_placed(stream, &factors, e4m3::from_f32, sizes[0] > 1).unwrap();
        run_placed(stream, &factors, |value| value, true).unwrap();
    }
}

#[test]
fn every_kernel_serves_an_epilogue_whole_or_cut() {
    let (stream, mut seen) = (&generations()[0], String::new());
    let matmul = warpsmith::built_in().into_iter().find(|op| op.name() == "matmul").unwrap();
    for factors in [[1, 140, 264, 24], [1, 20, 18, 1500]].map(Factors::new) {
        for variant in matmul.variants(stream.device(), warpsmith::op::DType::Bf16) {
            match run_placed(&stream.with_config(variant.default_config().clone()), &factors, bf16::from_f32, false) {
                Err(Error::Unsupported(_)) if ["tiled", "textbook"].contains(&variant.name()) => {}
                outcome => seen += &outcome.unwrap(),
            }
        }
    }
    let on_hopper = ["placed_wide", "placed_middle", "placed_narrow", "product_hopper"];
    let expected = on_hopper.into_iter().filter(|_| stream.device().capability() == Capability::SM_90);
    for kernel in expected.chain(["placed_join", "product_registers", "product_thin"]) {
        assert!(seen.contains(kernel), "{kernel} never ran");
    }
}

#[test]
fn a_result_larger_than_the_room_for_parts_takes_several_rounds() {
    let stream = generations().remove(0).with_config(Config::new("registers-128x256", 256).with_items(128));
    let names = run_placed(&stream, &Factors::new([140, 2, 3, 4]), |value| value, false).unwrap();
    assert_eq!(names.matches("placed_join").count(), 2, "{names}");
}

#[test]
fn neighbouring_columns_combine_into_any_type() {
    for stream in generations() {
        for factors in [[1, 133, 432, 34], [2, 5, 6, 901]].map(Factors::new) {
            let ([batches, m, n, _], table) = (factors.sizes, random::<u16>(1, 16));
            let pairs = Vec::from_iter(factors.sums().chunks(2).map(|pair| [pair[0].0, pair[1].0]));
            let ([a, b], mut c) =
                (factors.upload(&stream, |value| value as i8), stream.array(&[batches, m, n / 2]).unwrap());
            KERNELS.run::<looked_up>(&stream, (&a, &b, &stream.upload(&table).unwrap(), 2, &mut c)).unwrap();
            let expected = pairs.iter().enumerate().map(|(index, &pair)| looked_up(pair, index, &table, 2));
            assert!(c.to_vec(&stream).unwrap().into_iter().eq(expected));

            let ([a, b], mut c) = (factors.upload(&stream, f16::from_f32), stream.array(&[batches, m, n / 2]).unwrap());
            KERNELS.run::<triple>(&stream, (&a, &b, &mut c)).unwrap();
            assert!(
                c.to_vec(&stream).unwrap().into_iter().eq(pairs.iter().map(|pair| triple(pair.map(|sum| sum as f32))))
            );
        }
    }
}

#[test]
fn a_stack_times_one_matrix_keeps_each_matrixs_own_row_numbers_in_any_precision() {
    let (stream, factors) = (&generations()[0], Factors::new([1, 24, 16, 300]));
    let ([a, b], zero) = (factors.upload(stream, |value| value), stream.array_from(&[0.0f32], &[]).unwrap());
    let (a, b, none) = (a.reshape(&[2, 3, 4, 300]).unwrap(), b.index(0, 0).unwrap(), stream.upload(&[0i16]).unwrap());
    for precision in [Precision::Full, Precision::Tf32, Precision::Split] {
        let mut c = stream.array(&[2, 3, 4, 16]).unwrap();
        KERNELS.run::<placed<f32>>(stream, ((&a, precision), &b, &zero, &none, &mut c)).unwrap();
        let expected =
            factors.sums().into_iter().map(|(sum, at)| placed::<f32>(sum as f32, 0.0, 0, [at[0] % 4, at[1]]));
        assert!(c.to_vec(stream).unwrap().into_iter().eq(expected), "{precision}");
    }
}

#[test]
fn a_call_of_an_epilogue_is_an_op_to_check_and_tune() {
    let stream = &generations()[0];
    let ([a, b], mut c) =
        (Factors::new([1, 9, 12, 20]).upload(stream, f16::from_f32), stream.array(&[1, 9, 6]).unwrap());
    let op = KERNELS.describe_run::<triple>(stream, (&a, &b, &mut c), 0.0).unwrap();
    assert!(op.variants(stream.device(), op.dtypes()[0]).len() > 1);
    op.assert_correct(stream);
}

#[test]
fn shapes_that_do_not_fit_are_refused_with_their_sizes() {
    let stream = &generations()[0];
    let run = |a: &[usize], b: &[usize], c: &[usize]| {
        KERNELS.run::<triple>(stream, (&stream.array(a)?, &stream.array(b)?, &mut stream.array(c)?))
    };
    assert_refused(run(&[3, 4], &[5, 2], &[3, 1]), &["triple cannot multiply 3×4 by 5×2", "4 and 5 differ"]);
    assert_refused(run(&[3, 4], &[4, 5], &[3, 2]), &["neighbouring columns", "5 is odd"]);
    assert_refused(run(&[3, 4], &[4, 6], &[3, 6]), &["gives 3×3", "3×6"]);
    assert_refused(run(&[4], &[4, 6], &[3]), &["give a vector a second axis"]);
}

#[test]
fn typed_tiles_multiply_arrays_and_refuse_one_that_the_copy_engine_cannot_read() {
    let stream = Device::simulated().unwrap().stream().unwrap();
    let factors = Factors::new([1, 70, 64, 200]);
    let [a, turned] = factors.upload(&stream, bf16::from_f32).map(|it| it.index(0, 0).unwrap());
    let (b, mut c) = (warpsmith::array::packed(&stream, &turned).unwrap(), stream.alloc(70 * 64).unwrap());
    let shape =
        Launch::new(2, Crew::threads(1)).shared(2 * Crew::ring_bytes(2, SharedTile::<bf16, 4, 4>::BYTES) as usize);
    // SAFETY: the launch is the kernel's own, and `c` has all the rows.
    let mut run = |b| unsafe { KERNELS.launch(&stream, own_product(), shape, (&a, b, &mut c, 70, 4)) };
    assert_refused(run(&turned), &["200×64", "last axis must have no gaps"]);
    run(&b).unwrap();
    let expected =
        factors.sums().into_iter().map(|(sum, [_, column])| bf16::from_f32((sum.max(0) + column as i32) as f32));
    assert!(stream.download(&c).unwrap().into_iter().eq(expected));
}
