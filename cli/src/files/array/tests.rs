use proptest::prelude::*;

use super::*;
use crate::files::testing::{arrays, seeded};

#[test]
fn promotion_matches_numpys_table() {
    let table = "
        bool u8   i8   u16  i16  u32  i32  u64  i64  f16  f32  f64
        u8   u8   i16  u16  i16  u32  i32  u64  i64  f16  f32  f64
        i8   i16  i8   i32  i16  i64  i32  f64  i64  f16  f32  f64
        u16  u16  i32  u16  i32  u32  i32  u64  i64  f32  f32  f64
        i16  i16  i16  i32  i16  i64  i32  f64  i64  f32  f32  f64
        u32  u32  i64  u32  i64  u32  i64  u64  i64  f64  f64  f64
        i32  i32  i32  i32  i32  i64  i32  f64  i64  f64  f64  f64
        u64  u64  f64  u64  f64  u64  f64  u64  f64  f64  f64  f64
        i64  i64  i64  i64  i64  i64  i64  f64  i64  f64  f64  f64
        f16  f16  f16  f32  f32  f64  f64  f64  f64  f16  f32  f64
        f32  f32  f32  f32  f32  f64  f64  f64  f64  f32  f32  f64
        f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64";
    let cells: Vec<Dtype> = table.split_whitespace().map(|name| name.parse().unwrap()).collect();
    for row in cells.chunks(12) {
        for (&other, &promoted) in cells.iter().zip(row) {
            assert_eq!(row[0].promote(other), promoted, "{} with {other}", row[0]);
        }
    }
    assert_eq!(Dtype::F16.promote(Dtype::Bf16), Dtype::F32);
}

#[test]
fn a_cast_wraps_and_a_checked_one_names_the_misfit() {
    let wide = Array::from_slice(&[1i32, 300, -1]);
    assert_eq!(wide.clone().cast(Dtype::U8).values::<u8>(), [1, 44, 255]);
    assert_eq!(wide.try_cast(Dtype::U8), Err(Number::Int(300)));
    assert_eq!(Array::from_slice(&[2.9, -2.9]).try_cast(Dtype::I8).unwrap().values::<i8>(), [2, -2]);
    assert!(Array::from_slice(&[f64::NAN]).try_cast(Dtype::I64).is_err());
    assert!(Array::from_slice(&[1e39]).try_cast(Dtype::F32).is_err());
    assert!(Array::from_slice(&[f64::NAN, f64::INFINITY]).try_cast(Dtype::F16).is_ok());
}

#[test]
fn a_double_just_past_a_tie_rounds_up_to_a_half() {
    let just_past = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    assert_eq!(Array::scalar(Dtype::F16, Number::Float(just_past)).get(0), Number::Float(1.0 + 2f64.powi(-10)));
}

#[test]
fn column_major_storage_has_the_first_index_fastest() {
    let rows = Array::from_slice(&(0..12u8).collect::<Vec<_>>()).reshaped(&[2, 3, 2], Order::RowMajor);
    assert_eq!(rows.in_order(Order::ColumnMajor).values::<u8>(), [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]);
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn changing_the_order_twice_changes_nothing(array in arrays(0..5)) {
        let there = array.clone().into_order(Order::RowMajor).into_order(Order::ColumnMajor);
        prop_assert_eq!(there.into_order(array.order()), array);
    }
}
