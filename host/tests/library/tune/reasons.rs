//! The reasons, from real counts and invented times.

use super::{built_in, with_times};
use warpsmith::tune::Tuner;
use warpsmith::{Config, Device};

/// What is said of `op` at this size when `winner` takes 1 ms and `loser` 3 ms.
fn reasons(op: &str, size: &str, winner: Config, loser: Config) -> String {
    let (op, size) = (built_in(op), size.parse::<warpsmith::op::Size>().unwrap());
    let report =
        Tuner::new(&op).size(size).configs([winner.clone(), loser]).run(&Device::simulated().unwrap()).unwrap();
    with_times(report, |config| if *config == winner { 1e-3 } else { 3e-3 }).reasons().join("\n")
}

#[test]
fn a_block_that_runs_down_a_column_is_blamed_for_its_sectors() {
    let said = reasons("matrix-add", "128x128", Config::new("2d-2d", (32, 8)), Config::new("2d-2d", (1, 32)));
    assert!(said.contains("The winner is `2d-2d, block 32×8`") && said.contains("takes 3 times as long"), "{said}");
    assert!(
        said.contains("Its loads are not coalesced: a warp's request touches 32 sectors where 4 would do"),
        "{said}"
    );
}

#[test]
fn a_grid_of_one_block_is_blamed_for_the_idle_multiprocessors_and_not_for_its_accesses() {
    let said = reasons("matrix-add", "128x128", Config::new("2d-2d", (32, 8)), Config::new("1d-1d", 128));
    assert!(said.contains("leaves 3 of the 4 multiprocessors idle") && !said.contains("not coalesced"), "{said}");
}

#[test]
fn a_block_of_half_a_warp_is_blamed_for_its_idle_lanes() {
    let said = reasons("add", "8192", Config::new("textbook", 256), Config::new("textbook", 16));
    assert!(said.contains("50% of its lanes are idle"), "{said}");
}

#[test]
fn no_cause_is_invented_where_the_figures_show_none() {
    let said = reasons("add", "16384", Config::new("textbook", 256), Config::new("textbook", 512));
    assert!(said.ends_with("show no clear cause."), "{said}");
}

#[test]
fn tied_shapes_have_no_loser() {
    let (op, configs) = (built_in("add"), [Config::new("tuned", 128), Config::new("tuned", 256)]);
    let report = Tuner::new(&op).size(1024).configs(configs).run(&Device::simulated().unwrap()).unwrap();
    let said = with_times(report, |_| 1e-3).reasons().join("\n");
    assert!(said.contains("One other shape is tied") && !said.contains("slowest"), "{said}");
}
