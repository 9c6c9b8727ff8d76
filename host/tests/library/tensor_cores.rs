//! Matmul on the tensor cores, in every kernel and by every route to C.

use crate::{check, refusal};
use half::{bf16, f16};
use warpsmith::matrix::{Factor, Gemm, Precision};
use warpsmith::op::random;
use warpsmith::{Capability, Config, Device, Order, Simulator, Stream, TensorMap};
use warpsmith_device::tensor::format::Tf32;

/// What lies in the gaps between rows, and in a C that must not be read.
const POISON: f32 = f32::NAN;

/// `C = 2 · A · B + beta · C` on small integers, whose sums are exact in every format.
#[derive(Clone, Copy, Debug)]
struct Trial {
    sizes: [usize; 3],
    batches: usize,
    /// Those of A and B.
    orders: [Order; 2],
    /// Every stride is the next multiple of this above the row's length.
    alignment: usize,
    beta: f32,
}

const PLAIN: Trial = Trial { sizes: [70, 72, 70], batches: 1, orders: [Order::RowMajor; 2], alignment: 8, beta: 0.0 };

fn entry(seed: usize, [batch, row, column]: [usize; 3]) -> f32 {
    ((seed * 3 + batch * 5 + row * 7 + column * 11 + row * column + row / 7 + column / 5) % 7) as f32 - 3.0
}

impl Trial {
    /// A stack of matrices in memory, with its shape and stride.
    fn stack(
        &self,
        (rows, columns): (usize, usize),
        order: Order,
        value: &dyn Fn([usize; 3]) -> f32,
    ) -> (Vec<f32>, (usize, usize), usize) {
        let by_rows = order == Order::RowMajor;
        let (lines, len) = if by_rows { (rows, columns) } else { (columns, rows) };
        let stride = (len + 1).next_multiple_of(self.alignment);
        let at = |i: usize| match (i / stride / lines, i / stride % lines, i % stride) {
            (_, _, along) if along >= len => POISON,
            (batch, line, along) => value(if by_rows { [batch, line, along] } else { [batch, along, line] }),
        };
        let shape = if by_rows { (self.batches * rows, columns) } else { (rows, self.batches * columns) };
        ((0..self.batches * lines * stride).map(at).collect(), shape, stride)
    }

    /// Asserts that the product is exact and the gaps in C untouched, and names the kernels that ran.
    fn run<T: Factor<Total: From<f32>>>(&self, stream: &Stream, gemm: Gemm<T>) -> Vec<String> {
        let ([m, n, k], narrow) = (self.sizes, |value: &f32| T::narrow((*value).into()));
        let old = |at| if self.beta == 0.0 { POISON } else { entry(2, at) };
        let (a, a_shape, a_stride) = self.stack((m, k), self.orders[0], &|at| entry(0, at));
        let (b, b_shape, b_stride) = self.stack((k, n), self.orders[1], &|at| entry(1, at));
        let (c, c_shape, c_stride) = self.stack((m, n), Order::RowMajor, &old);
        let [a, b, mut c] =
            [a, b, c].map(|values| stream.upload(&values.iter().map(narrow).collect::<Vec<_>>()).unwrap());
        let gemm = gemm.alpha(2.0.into()).beta(self.beta.into()).batches(self.batches);
        let launches = stream.trace(|stream| {
            let a = a.view().strided_matrix(a_shape, self.orders[0], a_stride)?;
            let b = b.view().strided_matrix(b_shape, self.orders[1], b_stride)?;
            gemm.run(stream, a, b, c.view_mut().strided_matrix(c_shape, Order::RowMajor, c_stride)?)
        });
        let names: Vec<_> = launches.unwrap().iter().map(|launch| launch.function.name().to_owned()).collect();

        let (expected, ..) = self.stack((m, n), Order::RowMajor, &|at @ [batch, row, column]| {
            let product: f32 = (0..k).map(|k| entry(0, [batch, row, k]) * entry(1, [batch, k, column])).sum();
            2.0 * product + self.beta * entry(2, at)
        });
        let found = stream.download(&c).unwrap_or_else(|error| panic!("{self:?} by {names:?}: {error}"));
        for (i, (found, expected)) in found.iter().zip(expected.iter().map(narrow)).enumerate() {
            let (same, place) = (
                *found == expected || found.to_f64().is_nan() && expected.to_f64().is_nan(),
                (i / c_stride, i % c_stride),
            );
            assert!(same, "{self:?} by {names:?}: {found:?} for {expected:?} at {place:?}");
        }
        names
    }

    /// Runs in each tensor-core kernel of each format, limited to `grid` blocks, and gives what each launched.
    fn in_every_kernel(&self, stream: &Stream, grid: u32) -> Vec<Vec<String>> {
        let f32_in = |precision| Gemm::new().precision(precision);
        let runs = [
            self.in_kernels_of(stream, grid, "matmul", Gemm::<bf16>::new()),
            self.in_kernels_of(stream, grid, "matmul", Gemm::<f16>::new()),
            self.in_kernels_of(stream, grid, "matmul", Gemm::<f64>::new()),
            self.in_kernels_of(stream, grid, "matmul-tf32", f32_in(Precision::Tf32)),
            self.in_kernels_of(stream, grid, "matmul-f32-split", f32_in(Precision::Split)),
        ];
        runs.concat()
    }

    fn in_kernels_of<T>(&self, stream: &Stream, grid: u32, op: &str, gemm: Gemm<T>) -> Vec<Vec<String>>
    where
        T: Factor<Total: From<f32>>,
    {
        configs::<T>(stream, op).map(|config| self.run(&stream.with_config(config.with_grid(grid)), gemm)).collect()
    }
}

fn configs<T: Factor>(stream: &Stream, op: &str) -> impl Iterator<Item = Config> {
    let op = warpsmith::built_in().into_iter().find(|described| described.name() == op).unwrap();
    let all = op.variants(stream.device(), T::DTYPE).into_iter().map(|variant| variant.default_config().clone());
    all.filter(|config| config.variant.starts_with("hopper") || config.variant == "ampere")
}

/// The GPU if it has the tensor cores that these kernels need, and otherwise a simulated one with room to split K.
fn tensor_stream() -> Stream {
    let device = Device::open(0).ok().filter(|device| device.capability() >= Capability::SM_80);
    device.unwrap_or_else(|| Simulator::new().multiprocessors(16).open().unwrap()).stream().unwrap()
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
        for names in (Trial { orders, ..PLAIN }).in_every_kernel(&tensor_stream(), 2) {
            let is_32_bit = names.iter().any(|name| name.contains("tf32") || name.contains("split"));
            assert!(is_32_bit || names.iter().all(|name| !name.contains("pack")), "{names:?}");
        }
    }
}

#[test]
fn unaligned_batches_are_packed_and_added_to_c() {
    let trial = Trial { sizes: [33, 17, 5], batches: 3, alignment: 1, beta: -3.0, ..PLAIN };
    trial.in_every_kernel(&tensor_stream(), 2);
    Trial { sizes: [2, 66, 18], orders: [Order::ColumnMajor; 2], ..trial }.in_every_kernel(&tensor_stream(), 2);
}

#[test]
fn a_block_takes_job_after_job_across_ragged_tiles_and_batches() {
    Trial { sizes: [260, 264, 8], ..PLAIN }.in_every_kernel(&tensor_stream(), 2);
    Trial { sizes: [9, 8, 200], batches: 5, ..PLAIN }.in_every_kernel(&tensor_stream(), 1);
}

#[test]
fn a_long_thin_product_splits_k() {
    let trial = Trial { sizes: [5, 9, 2500], beta: 1.0, ..PLAIN };
    for names in trial.in_every_kernel(&tensor_stream(), 4) {
        assert!(names.last().unwrap().starts_with("matmul_join"), "{names:?}");
    }
}

#[test]
fn each_generation_defaults_to_its_own_kernel() {
    let hopper = Device::simulated().unwrap();
    let generations = [(Capability::SM_90, "hopper"), (Capability::SM_80, "ampere"), (Capability::SM_75, "registers")];
    for (capability, kernel) in generations {
        let names = PLAIN.run(&hopper.limited_to(capability).unwrap().stream().unwrap(), Gemm::<bf16>::new());
        assert!(names[0].contains(kernel), "{capability} ran {names:?}");
    }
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
    let kinds: [fn(f32, f32) -> f32; 3] = [|x, _| x, |x, _| x.abs(), |x, y| x * (30.0 * y).exp2()];
    for (kind, shape) in kinds.into_iter().enumerate() {
        let input = |seed| random(seed, side * k).into_iter().zip(random(seed + 2, side * k)).map(|(x, y)| shape(x, y));
        let inputs: [Vec<f32>; 2] = [1, 2].map(|seed| input(seed).collect());
        let terms = |i: usize| (0..k).map(move |j| (i / side * k + j, j * side + i % side));
        let exact = |i| terms(i).map(|(a, b)| f64::from(inputs[0][a]) * f64::from(inputs[1][b])).sum::<f64>();
        let error = |c: Vec<f32>| (0..c.len()).map(|i| (f64::from(c[i]) - exact(i)).powi(2)).sum::<f64>().sqrt();
        let full = error(product(&stream, Precision::Full, &inputs, side));
        for config in configs::<f32>(&stream, "matmul-f32-split") {
            let split = error(product(&stream.with_config(config.clone()), Precision::Split, &inputs, side));
            assert!(split <= 2.0 * full, "inputs of kind {kind}, {config}: {split:e} against {full:e}");
        }
    }
}

#[test]
fn a_split_product_keeps_infinities_and_the_largest_numbers() {
    let (stream, inf) = (tensor_stream(), f32::INFINITY);
    let inputs = [vec![inf, 2f32.powi(127) * 1.999_999, f32::NAN], vec![0.5, -inf, 0.0]];
    for config in configs::<f32>(&stream, "matmul-f32-split") {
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
    for config in configs::<f32>(&stream, "matmul-tf32") {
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
