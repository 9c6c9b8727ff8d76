//! `run nbody`.

use crate::sandbox::Sandbox;

/// Two unit masses on a circle of radius 1, with a period of 4π.
const PAIR: &str = "x,y,z,vx,vy,vz,mass\n1,0,0,0,0.5,0,1\n-1,0,0,0,-0.5,0,1\n";

#[test]
fn a_pair_swaps_places_in_half_an_orbit_and_the_result_can_be_rendered() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.csv", PAIR);
    let report =
        sandbox.json("run nbody pair.csv --steps 100 --dt 0.0628319 --softening 0 -o seen.npy --state end.csv");
    assert!((report["energy_before"].as_f64().unwrap() + 0.25).abs() < 1e-12, "{report}");
    assert!(report["energy_drift"].as_f64().unwrap().abs() < 1e-6, "{report}");
    let state = String::from_utf8(sandbox.read("end.csv")).unwrap();
    let first = state.lines().next().unwrap().split(',').map(|number| number.parse::<f64>().unwrap());
    assert!(
        first.zip([-1.0, 0.0, 0.0, 0.0, -0.5, 0.0, 1.0]).all(|(found, exact)| (found - exact).abs() < 0.005),
        "{state}"
    );

    sandbox.stdout("run render seen.npy --size 16x12 -o pair.png");
    assert_eq!(image::image_dimensions(sandbox.path("pair.png")).unwrap(), (16, 12));
}

#[test]
fn three_files_give_what_one_does() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.csv", PAIR).write("x.csv", "1,0,0\n-1,0,0\n").write("v.csv", "0,0.5,0\n0,-0.5,0\n");
    sandbox.npy("m.npy", "<f8", &[2], &[1f64, 1.0]);
    let together = sandbox.stdout("run nbody pair.csv --steps 3");
    assert_eq!(together.lines().map(|line| line.split(' ').count()).collect::<Vec<_>>(), [4, 4]);
    assert_eq!(sandbox.stdout("run nbody x.csv v.csv m.npy --steps 3"), together);
}

#[test]
fn what_is_not_a_set_of_bodies_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.csv", PAIR).write("x.csv", "1,0,0\n-1,0,0\n").write("ghost.csv", "0,0,0,0,0,0,-1\n");
    sandbox.refuses("run nbody x.csv", "x.csv (2×3): give one N×7 array");
    sandbox.refuses("run nbody ghost.csv", "negative mass");
    sandbox.refuses("run nbody pair.csv --softening -1", "softening");
    sandbox.refuses("run nbody pair.csv -o a.npy --state a.npy", "different files");
}
