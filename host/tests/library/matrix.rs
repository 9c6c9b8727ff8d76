use crate::{check, refusal, stream};
use warpsmith::op::{DType, Problem};
use warpsmith::{Config, Order, matrix};

#[test]
fn add_matches_the_reference() {
    check("matrix-add");
}

#[test]
fn transpose_matches_the_reference() {
    check("transpose");
}

#[test]
fn a_sum_into_part_of_a_column_major_matrix_spares_the_rest() {
    let stream = stream();
    let (a, mut whole) = (stream.upload(&[1, 2, 3, 4, 5, 6]).unwrap(), stream.zeros(12).unwrap());
    let b = a.view().strided_matrix((2, 3), Order::ColumnMajor, 2).unwrap();
    let part = whole.view_mut().strided_matrix((3, 4), Order::ColumnMajor, 3).unwrap().submatrix(1.., ..3).unwrap();
    matrix::add(&stream, a.matrix(2, 3).unwrap(), b, part).unwrap();
    assert_eq!(stream.download(&whole).unwrap(), [0, 2, 6, 0, 5, 9, 0, 8, 12, 0, 0, 0]);
}

#[test]
fn a_transpose_into_part_of_a_matrix_spares_the_rest() {
    let stream = stream();
    let (from, mut whole) = (stream.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap(), stream.zeros(9).unwrap());
    let part = whole.matrix_mut(3, 3).unwrap().submatrix(.., 1..).unwrap();
    matrix::transpose(&stream, from.matrix(2, 3).unwrap(), part).unwrap();
    assert_eq!(stream.download(&whole).unwrap(), [0.0, 1.0, 4.0, 0.0, 2.0, 5.0, 0.0, 3.0, 6.0]);
}

#[test]
fn more_rows_than_a_grid_has_are_all_added() {
    let stream = stream();
    let op = warpsmith::built_in().into_iter().find(|op| op.name() == "matrix-add").unwrap();
    let mut case = op.case(&stream, Problem::new(DType::I32, [70_000, 1])).unwrap();
    for variant in ["2d-2d", "2d-1d"] {
        assert_eq!(case.check(&stream.with_config(Config::new(variant, 1))).unwrap().mismatch, None);
    }
}

#[test]
fn shapes_that_differ_are_refused_by_number() {
    let stream = stream();
    let (six, mut output) = (stream.zeros::<f32>(6).unwrap(), stream.zeros(6).unwrap());
    let (wide, tall) = (six.matrix(2, 3).unwrap(), six.matrix(3, 2).unwrap());
    let message = refusal(matrix::add(&stream, wide, tall, output.matrix_mut(2, 3).unwrap()));
    assert_eq!(message, "cannot add a 2×3 matrix and a 3×2 one");
    assert_eq!(refusal(six.matrix(4, 2)), "6 elements do not make a 4×2 matrix");
    assert!(refusal(six.view().strided_matrix((2, 3), Order::RowMajor, usize::MAX)).contains("not 6"));
}
