use crate::{check, refusal, stream};
use warpsmith::sparse::Csr;

#[test]
fn the_product_matches_its_reference() {
    check("spmv");
}

#[test]
fn entries_come_in_any_order_and_repeated_ones_add_up() {
    let stream = &stream();
    let mut a =
        Csr::from_entries(stream, [4, 2], [([2, 1], 3.0), ([0, 0], 1.0), ([2, 0], 2.0), ([2, 1], 0.5)]).unwrap();
    let x = stream.upload(&[10.0, f64::NAN, 100.0]).unwrap();
    let x = warpsmith::array::ArrayView::from(&x).step(0, 2).unwrap();
    assert_eq!(a.matvec(stream, x).unwrap().to_vec(stream).unwrap(), [10.0, 0.0, 370.0, 0.0]);
    warpsmith::array::copy(stream, &stream.upload(&[1.0]).unwrap(), a.values_mut()).unwrap();
    assert_eq!(a.matvec(stream, x).unwrap().to_vec(stream).unwrap(), [10.0, 0.0, 210.0, 0.0]);
    assert_eq!(
        refusal(a.matvec(stream, &stream.zeros(4).unwrap())),
        "cannot multiply 4×2 by 4 values: it takes a vector of 2"
    );
}

#[test]
fn a_malformed_matrix_is_refused_when_it_is_made() {
    let stream = &stream();
    let make = |offsets: &[i32], columns: &[i64]| {
        Csr::new(stream, [2, 3], &stream.upload(offsets)?, &stream.upload(columns)?, &stream.upload(&[1.0f32, 2.0])?)
    };
    assert_eq!(refusal(make(&[0, 2], &[0, 1])), "a matrix of 2×3 with 2 entries needs 3 offsets, not 2 values");
    assert_eq!(refusal(make(&[1, 2, 3], &[0, 1])), "the offsets must run from 0 to 2, not from 1 to 3");
    assert_eq!(refusal(make(&[0, 3, 2], &[0, 1])), "row 1 ends at 2, before its start at 3");
    assert_eq!(refusal(make(&[0, 1, 2], &[0, 3])), "the entry at [1, 3] is outside a matrix of 2×3");
    assert_eq!(refusal(make(&[0, 1, 2], &[-1, 0])), "the entry at [0, -1] is outside a matrix of 2×3");
    assert_eq!(
        refusal(Csr::from_entries(stream, [2, 3], [([2, 0], 1.0f32)])),
        "the entry at [2, 0] is outside a matrix of 2×3"
    );
}
