//! `warpsmith` with no command.

use crate::sandbox::Sandbox;

#[test]
fn the_tour_checks_every_op_and_gives_the_simulator_no_speed() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("");
    assert_eq!((&report["passed"], &report["simulated"]), (&true.into(), &true.into()));
    let stops = report["ops"].as_array().unwrap();
    let names: Vec<_> = warpsmith::built_in().iter().map(|op| op.name()).collect();
    assert_eq!(stops.iter().map(|stop| stop["op"].as_str().unwrap()).collect::<Vec<_>>(), names);
    for stop in stops {
        assert!(stop["speed"].is_null() && stop["launches"].as_u64() > Some(0), "{stop}");
        if let Some(picture) = stop["picture"].as_str() {
            assert!(picture.starts_with("warpsmith-out/") && sandbox.read(picture).starts_with(b"\x89PNG"));
        }
    }
}
