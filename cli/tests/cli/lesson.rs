//! `lesson` reports what the hardware's rules predict.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The sections of a lesson that have `kind`: `text`, `table` or `printed`.
fn sections(lesson: &str, kind: &str) -> Vec<Value> {
    let report = Sandbox::new().json(&format!("lesson {lesson}"));
    report["sections"].as_array().unwrap().iter().filter_map(|section| section.get(kind).cloned()).collect()
}

fn column(table: &Value, heading: &str) -> Value {
    table.as_array().unwrap().iter().map(|row| row[heading].clone()).collect()
}

#[test]
fn every_lesson_passes_and_gives_the_simulator_no_time() {
    let sandbox = Sandbox::new();
    let lessons = sandbox.json("lesson");
    assert_eq!(lessons.as_array().unwrap().len(), 10);
    for lesson in lessons.as_array().unwrap() {
        let page = sandbox.stdout(&format!("lesson {}", lesson["name"].as_str().unwrap()));
        assert!(page.contains("simulator's counts"), "{page}");
        assert!(["µs", " ms", "B/s", "× the time"].iter().all(|time| !page.contains(time)), "{page}");
    }
    sandbox.refuses("lesson coalesce", "coalescing");
}

#[test]
fn what_kernels_print_is_part_of_the_report() {
    assert_eq!(sections("first-kernel", "printed")[0], json!(["Hello from thread 0 of block 0"]));
    let printed = sections("indexing", "printed");
    let lines = printed[0].as_array().unwrap();
    assert_eq!(lines.len(), 48);
    assert!(lines.contains(&json!("thread (3, 1)  block (1, 2)  coordinate (7, 5)  offset 47  value 68")));
}

#[test]
fn a_branch_within_a_warp_idles_half_of_its_lanes() {
    let busy = column(&sections("divergence", "table")[0], "lanes at work");
    let [parity, halves, warps] = [0, 1, 2].map(|row| busy[row].as_f64().unwrap());
    assert!((0.5..0.52).contains(&parity) && halves == parity && warps == 1.0, "{busy}");
}

#[test]
fn strides_cost_sectors_and_bank_conflicts() {
    let tables = sections("coalescing", "table");
    assert_eq!(column(&tables[0], "sectors a load"), json!([4, 5, 8, 16, 32, 32]));
    assert_eq!(column(&tables[1], "passes a load"), json!([1, 2, 8, 32, 1, 1]));
}

#[test]
fn each_table_is_read_from_the_memory_that_its_row_names() {
    for row in sections("memory", "table")[0].as_array().unwrap() {
        for kind in ["local", "shared", "texture", "global"] {
            assert_eq!(row[kind].as_u64() >= Some(512), row["table in"].as_str().unwrap().starts_with(kind), "{row}");
        }
    }
}

#[test]
fn one_block_too_many_costs_a_wave() {
    assert_eq!(column(&sections("scheduling", "table")[2], "waves"), json!([1, 1, 2, 2]));
}

#[test]
fn a_map_loads_as_widely_as_the_library_does() {
    assert_eq!(column(&sections("three-ways", "table")[0], "bytes a thread loads at once"), json!([16, 16, 4]));
}
