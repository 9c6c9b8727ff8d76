//! Matmul on the tensor cores, in every kernel and by every route to C.

use crate::trial::{PLAIN, Trial, Way, tensor_stream};
use crate::{check, refusal};
use warpsmith::matrix::{Gemm, Precision};
use warpsmith::op::{DType, random};
use warpsmith::{Config, Device, Order, Stream, TensorMap};
use warpsmith_device::tensor::format::Tf32;

/// Runs in each kernel of each format, limited to `grid` blocks, and gives what each launched.
fn in_every_kernel(trial: Trial, grid: u32) -> Vec<Vec<String>> {
    let (stream, mut launches) = (tensor_stream(), Vec::new());
    for (op, dtype, run) in trial.in_each_format() {
        launches.extend(
            configs(&stream, op, dtype).map(|config| run(&stream.with_config(config.with_grid(grid)), Way::Usual)),
        );
    }
    launches
}

/// One for each kernel that the planner has.
pub fn configs(stream: &Stream, op: &str, dtype: DType) -> impl Iterator<Item = Config> + use<> {
    let op = warpsmith::built_in().into_iter().find(|described| described.name() == op).unwrap();
    let all = op.variants(stream.device(), dtype).into_iter().map(|variant| variant.default_config().clone());
    all.filter(|config| !["tiled", "textbook"].contains(&&*config.variant))
}

#[test]
fn tf32_and_split_match_the_reference() {
    check("matmul-tf32");
    check("matmul-f32-split");
}

#[test]
fn aligned_operands_are_read_in_place_in_every_order() {
    for orders in
        [0, 1, 2, 3].map(|bits| [1, 2].map(|bit| [Order::RowMajor, Order::ColumnMajor][usize::from(bits & bit != 0)]))
    {
        for names in in_every_kernel(Trial { sizes: [40, 72, 70], orders, ..PLAIN }, 2) {
            let is_32_bit = names.iter().any(|name| name.contains("tf32") || name.contains("split"));
            assert!(is_32_bit || names.iter().all(|name| !name.contains("pack")), "{names:?}");
        }
    }
}

#[test]
fn a_block_takes_job_after_job_across_ragged_tiles_and_batches() {
    in_every_kernel(Trial { sizes: [260, 264, 8], ..PLAIN }, 2);
    in_every_kernel(Trial { sizes: [9, 8, 200], batches: 5, ..PLAIN }, 1);
}

/// The `f32` product of a `side × k` and a `k × side` matrix.
fn product(stream: &Stream, precision: Precision, [a, b]: &[Vec<f32>; 2], side: usize) -> Vec<f32> {
    let (k, mut c) = (a.len() / side, stream.alloc(side * side).unwrap());
    let (a, b) = (stream.upload(a).unwrap(), stream.upload(b).unwrap());
    let (a, b) = (a.matrix(side, k).unwrap(), b.matrix(k, side).unwrap());
    Gemm::new().precision(precision).run(stream, a, b, c.matrix_mut(side, side).unwrap()).unwrap();
    stream.download(&c).unwrap()
}

#[test]
fn a_split_products_error_is_at_most_twice_that_of_f32() {
    let (stream, side, k) = (tensor_stream(), 24, 256);
    // The first three are split into f16, the third only just. The others have too wide a range, or lie too far out.
    let kinds: [fn(f32, f32) -> f32; 6] = [
        |x, _| x,
        |x, _| 1e9 * x.abs(),
        |x, y| x * (4.0 * y).exp2(),
        |x, y| x * (30.0 * y).exp2(),
        |x, y| if y > 0.99 { x } else { 1e-9 * x },
        |x, _| 1e-15 * x,
    ];
    for (kind, shape) in kinds.into_iter().enumerate() {
        let input = |seed| random(seed, side * k).into_iter().zip(random(seed + 2, side * k)).map(|(x, y)| shape(x, y));
        let inputs: [Vec<f32>; 2] = [1, 2].map(|seed| input(seed).collect());
        let terms = |i: usize| (0..k).map(move |j| (i / side * k + j, j * side + i % side));
        let exact = |i| terms(i).map(|(a, b)| f64::from(inputs[0][a]) * f64::from(inputs[1][b])).sum::<f64>();
        let error = |c: Vec<f32>| (0..c.len()).map(|i| (f64::from(c[i]) - exact(i)).powi(2)).sum::<f64>().sqrt();
        let full =
            error(product(&stream.with_config(Config::new("textbook", (32, 8))), Precision::Full, &inputs, side));
        for config in configs(&stream, "matmul-f32-split", DType::F32) {
            let split = error(product(&stream.with_config(config.clone()), Precision::Split, &inputs, side));
            assert!(split <= 2.0 * full, "inputs of kind {kind}, {config}: {split:e} against {full:e}");
        }
    }
}

#[test]
fn a_split_product_keeps_infinities_and_the_largest_numbers() {
    let (stream, inf) = (tensor_stream(), f32::INFINITY);
    let inputs = [vec![inf, 2f32.powi(127) * 1.999_999, f32::NAN], vec![0.5, -inf, 0.0]];
    for config in configs(&stream, "matmul-f32-split", DType::F32) {
        let c = product(&stream.with_config(config), Precision::Split, &inputs, 3);
        assert_eq!([c[0], c[1], c[4], c[5]], [inf, -inf, -inf, 0.0]);
        assert!(
            (c[3] / inputs[0][1] - 0.5).abs() < 1e-6 && c[2].is_nan() && c[6..].iter().all(|c| c.is_nan()),
            "{c:?}"
        );
    }
}

#[test]
fn tf32_rounds_its_operands_to_nearest() {
    let (stream, step) = (tensor_stream(), 2f32.powi(-10));
    for config in configs(&stream, "matmul-tf32", DType::F32) {
        let c = product(&stream.with_config(config), Precision::Tf32, &[vec![1.0 + 0.75 * step], vec![1.0]], 1);
        assert_eq!(c, [1.0 + step]);
    }
}

#[test]
fn an_unknown_precision_is_told_the_known_ones() {
    assert_eq!("f32-split".parse::<Precision>().unwrap(), Precision::Split);
    assert_eq!(
        refusal("fast".parse::<Precision>()),
        "`fast` is not a precision; the precisions are f32, f32-split, tf32"
    );
}

#[test]
fn a_tensor_map_of_unaligned_rows_is_refused_with_the_way_out() {
    let stream = Device::simulated().unwrap().stream().unwrap();
    let matrix = stream.zeros::<f32>(14).unwrap();
    let map = TensorMap::for_loads::<Tf32>(stream.device(), matrix.matrix(2, 7).unwrap(), 1, 8);
    assert!(refusal(map).contains("multiple of 16 bytes"));
}
