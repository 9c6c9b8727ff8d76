//! `run` gives NumPy's results.

use serde_json::json;

use crate::sandbox::{Sandbox, npy};

#[test]
fn an_array_is_printed_or_saved_in_the_format_that_the_extension_picks() {
    let sandbox = Sandbox::new();
    sandbox.write("a.CSV", "x;y\r\n1,5;2\r\n3;4\r\n").npy("b.npy", "<f4", &[2, 2], &[10f32, 20.0, 30.0, 40.0]);
    assert_eq!(sandbox.stdout("run add a.CSV b.npy"), "11.5 22.0\n33.0 44.0\n");
    assert_eq!(sandbox.stdout("run mul a.CSV b.npy -o c.NPY"), "");
    assert_eq!(sandbox.read("c.NPY"), npy("<f8", false, &[2, 2], &[15f64, 40.0, 90.0, 160.0]));
    sandbox.stdout("run axpy --alpha -2 a.CSV b.npy -o c.csv");
    assert_eq!(sandbox.read("c.csv"), b"7.0,16.0\n24.0,32.0\n");
}

#[test]
fn narrow_integers_wrap_in_their_own_type_and_sum_in_64_bits() {
    let sandbox = Sandbox::new();
    sandbox.npy("i8.npy", "|i1", &[2], &[100i8, -100]).npy("u8.npy", "|u1", &[2], &[200u8, 255]);
    sandbox.npy("i32.npy", "<i4", &[2], &[i32::MAX; 2]).npy("bool.npy", "|b1", &[2], &[1u8, 0]);
    assert_eq!(sandbox.json("run add i8.npy i8.npy"), json!({"dtype": "i8", "shape": [2], "value": [-56, 56]}));
    assert_eq!(sandbox.json("run add i8.npy u8.npy"), json!({"dtype": "i16", "shape": [2], "value": [300, 155]}));
    assert_eq!(sandbox.json("run add bool.npy bool.npy"), json!({"dtype": "bool", "shape": [2], "value": [1, 0]}));
    assert_eq!(sandbox.json("run sum u8.npy"), json!({"dtype": "u64", "shape": [], "value": 455}));
    assert_eq!(sandbox.stdout("run sum i32.npy"), "4294967294\n");
    assert_eq!(sandbox.stdout("run dot i32.npy i32.npy"), "9223372028264841218\n");
}

#[test]
fn u64_keeps_its_order_above_the_range_of_i64() {
    let sandbox = Sandbox::new();
    sandbox.npy("a.npy", "<u8", &[3], &[5, u64::MAX, 1 << 63]);
    let results = ["min", "max", "argmax"].map(|op| sandbox.stdout(&format!("run {op} a.npy")));
    assert_eq!(results, ["5\n", "18446744073709551615\n", "1\n"]);
}

#[test]
fn nan_wins_a_min_or_max_and_argmax_gives_the_first() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1 inf nan 2 nan");
    let results = ["min", "max", "argmax"].map(|op| sandbox.stdout(&format!("run {op} a.txt")));
    assert_eq!(results, ["nan\n", "nan\n", "2\n"]);
    assert_eq!(sandbox.json("run max a.txt")["value"], "nan");
}

#[test]
fn an_empty_sum_is_zero_and_an_empty_min_an_error() {
    let sandbox = Sandbox::new();
    sandbox.npy::<f32>("empty.npy", "<f4", &[0], &[]);
    assert_eq!(sandbox.stdout("run sum empty.npy"), "0.0\n");
    assert_eq!(sandbox.json("run add empty.npy empty.npy")["value"], json!([]));
    sandbox.npy::<f32>("no-columns.npy", "<f4", &[1 << 40, 0], &[]);
    assert_eq!(sandbox.json("run add no-columns.npy no-columns.npy")["value"], json!([]));
    sandbox.refuses("run min empty.npy", "empty.npy is empty");
}

#[test]
fn a_fortran_order_file_gives_what_its_row_major_twin_does() {
    let sandbox = Sandbox::new();
    sandbox.npy("c.npy", "<i4", &[2, 3], &[1, 2, 9, 9, 5, 6]);
    sandbox.write("f.npy", npy("<i4", true, &[2, 3], &[1, 9, 2, 5, 9, 6]));
    for file in ["c.npy", "f.npy"] {
        assert_eq!(sandbox.stdout(&format!("run transpose {file}")), "1 9\n2 5\n9 6\n");
        assert_eq!(sandbox.stdout(&format!("run add {file} f.npy")), "2 4 18\n18 10 12\n");
        assert_eq!(sandbox.stdout(&format!("run argmax {file}")), "2\n");
    }
}

#[test]
fn a_row_and_a_column_of_text_are_the_same_vector_but_different_matrices() {
    let sandbox = Sandbox::new();
    sandbox.write("row.csv", "1,2,3\n").write("column.csv", "4\n5\n6\n");
    assert_eq!(sandbox.stdout("run add row.csv column.csv"), "5\n7\n9\n");
    assert_eq!(sandbox.stdout("run transpose column.csv"), "4 5 6\n");
}

#[test]
fn dtype_converts_the_inputs_first() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "0.1 2.9").write("big.txt", "1 3000000000");
    assert_eq!(sandbox.stdout("run add a.txt a.txt --dtype i32"), "0\n4\n");
    assert_eq!(sandbox.json("run min a.txt --dtype float32"), json!({"dtype": "f32", "shape": [], "value": 0.1}));
    sandbox.stdout("run add a.txt a.txt --dtype bf16 -o b.npy");
    assert_eq!(sandbox.read("b.npy"), npy("<f4", false, &[2], &[205.0f32 / 1024.0, 5.8125]));
    sandbox.refuses("run sum big.txt --dtype i32", "big.txt holds 3000000000, which i32 cannot");
}

#[test]
fn a_fractional_alpha_makes_integers_floats_unless_dtype_forbids_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1 2");
    assert_eq!(sandbox.stdout("run axpy --alpha 3 a.txt a.txt"), "4\n8\n");
    assert_eq!(sandbox.stdout("run axpy --alpha 0.5 a.txt a.txt"), "1.5\n3.0\n");
    sandbox.refuses("run axpy --alpha 0.5 a.txt a.txt --dtype i32", "--alpha 0.5 is not a value of i32");
}

#[test]
fn a_picture_is_an_array_of_its_samples() {
    let sandbox = Sandbox::new();
    sandbox.npy("grey.npy", "<u2", &[2, 3], &[1u16, 2, 3, 4, 5, 60_000]);
    sandbox.stdout("run transpose grey.npy -o grey.png");
    assert_eq!(sandbox.stdout("run transpose grey.png"), "1 2 3\n4 5 60000\n");
}

#[test]
fn matmul_takes_matrices_in_either_order_vectors_and_stacks() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "1,2,3\n4,5,6\n").write("f.npy", npy("<i4", true, &[3, 2], &[1, 2, 3, 4, 5, 6]));
    sandbox.npy("v.npy", "<i4", &[3], &[1, 0, -1]).npy("stack.npy", "|u1", &[2, 1, 1], &[3u8, 20]);
    assert_eq!(sandbox.stdout("run matmul a.csv f.npy"), "14 32\n32 77\n");
    assert_eq!(sandbox.stdout("run matmul a.csv f.npy --dtype bf16"), "14.0 32.0\n32.0 77.0\n");
    assert_eq!(sandbox.json("run matmul a.csv v.npy")["value"], json!([-2, -2]));
    assert_eq!(sandbox.stdout("run matmul v.npy v.npy"), "2\n");
    assert_eq!(sandbox.json("run matmul stack.npy stack.npy")["value"], json!([[[9]], [[144]]]));
    sandbox.refuses(
        "run matmul a.csv a.csv",
        "cannot multiply a.csv (2×3) by a.csv (2×3): the inner sizes 3 and 2 differ",
    );
}

#[test]
fn a_precision_is_for_f32_and_only_tf32_drops_bits() {
    let sandbox = Sandbox::new();
    let mut a = [0f32; 64 * 64];
    a[0] = 4097.0;
    sandbox.npy("a.npy", "<f4", &[64, 64], &a).npy("ones.npy", "<f4", &[64, 64], &[1f32; 64 * 64]);
    for (precision, first) in [("f32", 4097.0), ("f32-split", 4097.0), ("tf32", 4096.0)] {
        let product = sandbox.json(&format!("run matmul a.npy ones.npy --precision {precision}"));
        assert_eq!(product["value"][0][0], json!(first), "{precision}");
    }
    sandbox.refuses("run matmul a.npy a.npy --precision tf32 --dtype f64", "add --dtype f32, or leave it out");
    sandbox.refuses("run matmul a.npy a.npy --precision fast", "the precisions are f32, f32-split, tf32");
}

#[test]
fn an_inner_size_of_zero_gives_zeros_unless_they_would_not_fit() {
    let sandbox = Sandbox::new();
    sandbox.npy::<f32>("a.npy", "<f4", &[1, 0], &[]).npy::<f32>("b.npy", "<f4", &[0, 2], &[]);
    assert_eq!(sandbox.stdout("run matmul a.npy b.npy"), "0.0 0.0\n");
    sandbox.npy::<f32>("a.npy", "<f4", &[1 << 40, 0], &[]).npy::<f32>("b.npy", "<f4", &[0, 1 << 40], &[]);
    sandbox.refuses("run matmul a.npy b.npy", "does not fit in memory");
}

#[test]
fn a_file_longer_than_one_piece_is_reduced_as_a_whole() {
    const PIECE: usize = 1 << 19;
    let mut values = vec![0i32; PIECE + 3];
    (values[7], values[PIECE + 1], values[PIECE + 2]) = (4, 9, 9);
    let sandbox = Sandbox::new();
    sandbox.npy("a.npy", "<i4", &[values.len()], &values);
    assert_eq!(sandbox.stdout("run sum a.npy"), "22\n");
    assert_eq!(sandbox.stdout("run argmax a.npy"), format!("{}\n", PIECE + 1));
}

#[test]
fn a_scan_is_inclusive_goes_row_by_row_and_keeps_its_type() {
    let sandbox = Sandbox::new();
    sandbox.write("f.npy", npy("|u1", true, &[2, 2], &[1u8, 250, 2, 4]));
    assert_eq!(sandbox.json("run scan f.npy"), json!({"dtype": "u8", "shape": [4], "value": [1, 3, 253, 1]}));
    assert_eq!(sandbox.stdout("run scan f.npy --exclusive"), "0\n1\n3\n253\n");
}

#[test]
fn an_axis_sums_columns_or_rows_in_64_bits() {
    let sandbox = Sandbox::new();
    sandbox.npy("a.npy", "|u1", &[2, 3], &[200u8, 2, 3, 200, 5, 6]);
    assert_eq!(sandbox.json("run sum a.npy --axis 0"), json!({"dtype": "u64", "shape": [3], "value": [400, 7, 9]}));
    assert_eq!(sandbox.stdout("run sum a.npy --axis -1"), "205\n211\n");
    sandbox.refuses("run sum a.npy --axis 2", "cannot sum a.npy (2×3) along axis 2");
}

#[test]
fn any_axes_are_reduced_in_either_order_of_storage() {
    let sandbox = Sandbox::new();
    sandbox.npy("c.npy", "<i2", &[2, 2, 2], &[1i16, 8, 3, 4, 5, 2, 7, 6]);
    sandbox.write("f.npy", npy("<i2", true, &[2, 2, 2], &[1i16, 5, 3, 7, 8, 2, 4, 6]));
    for file in ["c.npy", "f.npy"] {
        let value = |command: &str| sandbox.json(&format!("run {command} {file}"))["value"].clone();
        assert_eq!([value("sum --axis 0,2"), value("max --axis -1,-2")], [json!([16, 20]), json!([8, 7])]);
        assert_eq!([value("mean --axis 2,1"), value("var --axis 1,2")], [json!([4.0, 5.0]), json!([6.5, 3.5])]);
        assert_eq!([value("mean"), value("var"), value("argmin")], [json!(4.5), json!(5.25), json!(0)]);
        assert_eq!(
            [value("min --axis 0"), value("argmax --axis 1")],
            [json!([[1, 2], [3, 4]]), json!([[1, 0], [1, 1]])]
        );
        assert_eq!(value("transpose --axes 2,0,1"), json!([[[1, 3], [5, 7]], [[8, 4], [2, 6]]]));
        assert_eq!(value("transpose"), json!([[[1, 5], [3, 7]], [[8, 2], [4, 6]]]));
    }
    sandbox.refuses("run mean c.npy --axis 1,-2", "axis 1 of 2×2×2 is named twice");
    sandbox.refuses("run argmax c.npy --axis 0,1", "an index is along one axis");
    sandbox.refuses("run transpose c.npy --axes 1,0", "must name all 3 of its axes");
    sandbox.npy::<f32>("empty.npy", "<f4", &[0, 2], &[]);
    sandbox.refuses("run min empty.npy --axis 0", "axis 0 of 0×2 is empty");
}

#[test]
fn shapes_broadcast_as_in_numpy() {
    let sandbox = Sandbox::new();
    sandbox.npy("column.npy", "|u1", &[2, 1], &[1u8, 2]).write("row.csv", "10,20,30\n");
    assert_eq!(sandbox.stdout("run add column.npy row.csv"), "11 21 31\n12 22 32\n");
    assert_eq!(sandbox.stdout("run axpy --alpha 0.5 row.csv column.npy"), "6.0 11.0 16.0\n7.0 12.0 17.0\n");
    sandbox.npy("stack.npy", "<i4", &[2, 1, 2], &[1, 0, 3, 4]).npy("pair.npy", "<i4", &[2], &[1, 1]);
    assert_eq!(sandbox.json("run matmul stack.npy column.npy")["value"], json!([[[1]], [[11]]]));
    sandbox.refuses("run mul pair.npy row.csv", "pair.npy (2 values) and row.csv (3 values)");
}

#[test]
fn files_of_one_shape_may_have_more_axes_than_an_array_on_the_device() {
    let sandbox = Sandbox::new();
    sandbox.npy("deep.npy", "<i4", &[2, 1, 1, 1, 1, 1, 1, 1, 1], &[3, 4]);
    assert_eq!(
        ["add", "matmul"].map(|op| sandbox.stdout(&format!("run {op} deep.npy deep.npy"))),
        ["6\n8\n", "9\n16\n"]
    );
    sandbox.refuses("run sum deep.npy --axis 0", "has 9 axes, and an array may have 8");
}

#[test]
fn a_histogram_has_a_bin_for_each_byte_or_else_numpys_bins() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "0 255 255 100").write("nan.txt", "1 nan -1 0.5");
    let mut by_byte = [0; 256];
    (by_byte[0], by_byte[100], by_byte[255]) = (1, 1, 2);
    assert_eq!(sandbox.json("run histogram a.txt --dtype u8")["value"], json!(by_byte[..]));
    assert_eq!(sandbox.json("run histogram a.txt")["value"], json!([1, 0, 0, 1, 0, 0, 0, 0, 0, 2]));
    assert_eq!(sandbox.stdout("run histogram nan.txt --bins 2 --range -1,1"), "1\n2\n");
    sandbox.refuses("run histogram nan.txt", "need --range");
    // NumPy's edges are of the values' own type, and hundredths lie on them.
    sandbox.write("hundredths.txt", String::from_iter((0..=100).map(|k| format!("{}\n", f64::from(k) / 100.0))));
    assert_eq!(
        sandbox.json("run histogram hundredths.txt --dtype f16")["value"],
        json!([10, 10, 10, 10, 10, 10, 10, 10, 10, 11])
    );
    assert_eq!(
        sandbox.json("run histogram hundredths.txt --dtype f32")["value"],
        json!([10, 10, 10, 10, 10, 10, 10, 10, 11, 10])
    );
}

#[test]
fn rows_are_normalised_along_the_last_axis() {
    let sandbox = Sandbox::new();
    sandbox
        .write("x.csv", "-2,2\n7,1\n")
        .write("w.csv", "5\n10\n")
        .write("b.csv", "0.5,0\n")
        .write("same.csv", "3,3,3,3\n");
    let rounded = |line: &str| -> Vec<f64> {
        sandbox.stdout(line).split_whitespace().map(|it| (it.parse::<f64>().unwrap() * 1e7).round() / 1e7).collect()
    };
    assert_eq!(rounded("run softmax same.csv"), [0.25; 4]);
    assert_eq!(rounded("run rms-norm x.csv w.csv --epsilon 0"), [-5.0, 10.0, 7.0, 2.0]);
    assert_eq!(rounded("run layer-norm x.csv w.csv b.csv")[..2], [-4.4999938, 9.9999875]);
    sandbox.refuses("run rms-norm x.csv same.csv", "the rows of 2×2 need 2 values, not 4 values");
    sandbox.refuses("run rms-norm x.csv w.csv --epsilon -1", "must be 0 or more");
}

#[test]
fn attention_averages_the_values_that_each_query_sees() {
    let (sandbox, values) = (Sandbox::new(), [[1.0f32; 64], [3.0; 64]].concat());
    sandbox.npy("q.npy", "<f4", &[1, 1, 2, 64], &[0.0f32; 128]).npy("v.npy", "<f4", &[1, 1, 2, 64], &values);
    let firsts = |flags| {
        let rows = &sandbox.json(&format!("run attention q.npy v.npy v.npy --dtype bf16 {flags}"))["value"][0][0];
        [0, 1].map(|row| rows[row][0].as_f64().unwrap())
    };
    assert_eq!([firsts(""), firsts("--causal")], [[2.0, 2.0], [1.0, 2.0]]);
    sandbox.refuses("run attention q.npy v.npy v.npy", "not f32; add --dtype bf16 or --dtype f16");
    sandbox.npy("odd.npy", "<f4", &[1, 1, 4, 32], &values);
    sandbox.refuses("run attention odd.npy odd.npy odd.npy --dtype f16", "the head size must be 64 or 128, not 32");
}
