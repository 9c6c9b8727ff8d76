use crate::{check, refusal, stream};
use warpsmith::matrix::{self, Gemm};
use warpsmith::op::DType;
use warpsmith::{Buffer, MatrixView, Order, Stream};

#[test]
fn matmul_matches_the_reference() {
    check("matmul");
}

/// Small integers, whose products and sums are exact in `f32`.
fn entry(seed: usize, batch: usize, row: usize, column: usize) -> f32 {
    ((seed * 3 + batch * 5 + row * 7 + column * 11 + row * column) % 9) as f32 - 4.0
}

/// A batch of matrices of `entry`s, stored in some order.
struct Stack {
    values: Vec<f32>,
    shape: (usize, usize),
    order: Order,
    stride: usize,
}

impl Stack {
    fn new(
        batches: usize,
        (rows, columns): (usize, usize),
        order: Order,
        entry: impl Fn(usize, usize, usize) -> f32,
    ) -> Self {
        let by_rows = order == Order::RowMajor;
        let (lines, stride) = if by_rows { (rows, columns) } else { (columns, rows) };
        let value = |i: usize| {
            let (batch, line, along) = (i / (lines * stride), i / stride % lines, i % stride);
            if by_rows { entry(batch, line, along) } else { entry(batch, along, line) }
        };
        let shape = if by_rows { (batches * rows, columns) } else { (rows, batches * columns) };
        Self { values: (0..batches * rows * columns).map(value).collect(), shape, order, stride }
    }

    fn view<'a>(&self, buffer: &'a Buffer<f32>) -> MatrixView<'a, f32> {
        buffer.view().strided_matrix(self.shape, self.order, self.stride).unwrap()
    }
}

/// Checks C = 2 · A · B − 3 · C.
fn assert_gemm(stream: &Stream, batches: usize, [m, n, k]: [usize; 3], orders: [Order; 3]) {
    let shapes = [(m, k), (k, n), (m, n)];
    let [a, b, c] =
        [0, 1, 2].map(|i| Stack::new(batches, shapes[i], orders[i], |batch, row, column| entry(i, batch, row, column)));
    let expected = Stack::new(batches, (m, n), orders[2], |batch, row, column| {
        let product: f32 = (0..k).map(|k| entry(0, batch, row, k) * entry(1, batch, k, column)).sum();
        2.0 * product - 3.0 * entry(2, batch, row, column)
    });
    let [on_a, on_b, mut on_c] = [&a, &b, &c].map(|stack| stream.upload(&stack.values).unwrap());
    let output = on_c.view_mut().strided_matrix(c.shape, c.order, c.stride).unwrap();
    Gemm::new().alpha(2.0).beta(-3.0).batches(batches).run(stream, a.view(&on_a), b.view(&on_b), output).unwrap();
    assert!(stream.download(&on_c).unwrap() == expected.values, "wrong for {m}×{n}×{k} in {orders:?}");
}

fn every_order() -> impl Iterator<Item = [Order; 3]> {
    (0..8).map(|bits| [1, 2, 4].map(|bit| if bits & bit == 0 { Order::RowMajor } else { Order::ColumnMajor }))
}

fn each_variant() -> Vec<Stream> {
    let stream = stream();
    let op = warpsmith::built_in().into_iter().find(|op| op.name() == "matmul").unwrap();
    let variants = op.variants(stream.device(), DType::F32);
    variants.iter().map(|variant| stream.with_config(variant.default_config().clone())).collect()
}

#[test]
fn every_variant_scales_and_batches_in_every_order() {
    for stream in each_variant() {
        every_order().for_each(|orders| assert_gemm(&stream, 2, [33, 17, 5], orders));
        assert_gemm(&stream, 3, [1, 4, 1], [Order::ColumnMajor; 3]);
    }
}

#[test]
fn whole_tiles_meet_ragged_ones_in_every_order() {
    for stream in each_variant().iter().rev().skip(2) {
        every_order().take(4).for_each(|orders| assert_gemm(stream, 1, [260, 260, 20], orders));
    }
}

#[test]
fn more_rows_of_tiles_than_a_band_are_all_multiplied() {
    assert_gemm(&stream(), 1, [1100, 70, 3], [Order::RowMajor; 3]);
}

#[test]
fn inner_sizes_that_differ_are_refused_by_number() {
    let stream = stream();
    let (a, b, mut c) = (stream.zeros::<f32>(12).unwrap(), stream.zeros(10).unwrap(), stream.zeros(6).unwrap());
    let product =
        matrix::matmul(&stream, a.matrix(3, 4).unwrap(), b.matrix(5, 2).unwrap(), c.matrix_mut(3, 2).unwrap());
    assert_eq!(refusal(product), "cannot multiply a 3×4 matrix by a 5×2 one: the inner sizes 4 and 5 differ");
}
