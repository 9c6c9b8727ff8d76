//! `run`'s sorts, scans along an axis, and sparse products.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn rows_are_sorted_stably_with_nan_last() {
    let sandbox = Sandbox::new();
    sandbox.write("m.csv", "2,nan,-1,2\n0,-0.0,5,-3\n").write("column.txt", "3\n1\n3\n2\n");
    assert_eq!(sandbox.stdout("run sort m.csv"), "-1.0 2.0 2.0 nan\n-3.0 0.0 -0.0 5.0\n");
    assert_eq!(sandbox.stdout("run sort m.csv --descending --indices"), "0 3 2 1\n2 0 1 3\n");
    assert_eq!(sandbox.stdout("run top-k m.csv --k 2"), "2.0 2.0\n5.0 0.0\n");
    assert_eq!(
        sandbox.json("run top-k column.txt --k 3 --indices"),
        json!({"dtype": "i64", "shape": [3], "value": [0, 2, 3]})
    );
    assert_eq!(sandbox.stdout("run unique m.csv"), "-3.0\n-1.0\n0.0\n2.0\n5.0\nnan\n");
    sandbox.refuses("run top-k m.csv --k 5", "--k is 5, but the rows of m.csv (2×4) have only 4");
}

#[test]
fn a_scan_follows_an_axis_and_counts_truth_values() {
    let sandbox = Sandbox::new();
    sandbox.write("m.csv", "1,2,3\n4,5,6\n").npy("mask.npy", "|b1", &[3], &[1u8, 1, 1]);
    assert_eq!(sandbox.stdout("run scan m.csv --axis 0"), "1 2 3\n5 7 9\n");
    assert_eq!(sandbox.stdout("run scan m.csv --axis -1 --exclusive"), "0 1 3\n0 4 9\n");
    assert_eq!(sandbox.stdout("run scan mask.npy"), "1\n2\n3\n");
    sandbox.refuses("run scan m.csv --axis 2", "cannot scan m.csv (2×3) along axis 2");
}

#[test]
fn a_matrix_market_file_is_a_matrix_to_every_op() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.mtx", "\u{feff}%%MatrixMarket matrix coordinate real symmetric\r\n3 3 2\r\n1 1 1E1\r\n3 1 0.5\r\n");
    sandbox.write("x.mtx", "%%MatrixMarket matrix array integer general\n3 1\n2\n3\n4\n").write("m.csv", "1,2,3\n");
    assert_eq!(sandbox.stdout("run matvec a.mtx x.mtx"), "22.0\n0.0\n1.0\n");
    assert_eq!(sandbox.json("run matvec a.mtx m.csv --dtype f32")["dtype"], "f32");
    assert_eq!(sandbox.stdout("run matvec m.csv m.csv"), "14\n");
    assert_eq!(sandbox.stdout("run sum a.mtx"), "11.0\n");
    sandbox.write("short.txt", "1 2\n").write("bare.mtx", "3 3 1\n1 1 5\n");
    sandbox.refuses(
        "run matvec a.mtx short.txt",
        "cannot multiply a.mtx (3×3) by short.txt (2 values): it takes a vector of 3",
    );
    sandbox.refuses("run matvec a.mtx x.mtx --dtype i32", "a sparse matrix is f32 or f64, not i32");
    sandbox.refuses("run sum bare.mtx", "does not start with %%MatrixMarket");
}
