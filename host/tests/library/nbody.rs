use crate::{check, refusal, stream};
use std::f64::consts::TAU;
use warpsmith::Float;
use warpsmith::nbody::{self, Body, Gravity, System};

const G: f64 = 6.674e-11;
const SUN: f64 = 1.989e30;
const EARTH: f64 = 5.972e24;
const DISTANCE: f64 = 1.496e11;

/// The Sun and the Earth in SI units on a circular orbit, and their year.
fn sun_and_earth() -> ([Body; 2], f64) {
    let speed = (G * (SUN + EARTH) / DISTANCE).sqrt();
    let earth = Body { position: [DISTANCE, 0.0, 0.0], velocity: [0.0, 0.6 * speed, 0.8 * speed], mass: EARTH };
    ([Body { mass: SUN, ..Body::default() }, earth], TAU * DISTANCE / speed)
}

/// How far from its start the Earth is after a year of so many steps, in orbit radii, and the energy's drift.
fn orbit<T: Float>(steps: usize) -> (f64, f64) {
    let (stream, (bodies, year)) = (stream(), sun_and_earth());
    let mut system = System::<T>::new(&stream, &bodies, Gravity::default().constant(G).softening(0.0)).unwrap();
    let before = system.energy(&stream).unwrap().total();
    assert!((before / (-G * SUN * EARTH / (2.0 * DISTANCE)) - 1.0).abs() < 1e-6, "{before}");
    for _ in 0..2 {
        system.advance(&stream, steps / 2, year / steps as f64).unwrap();
    }
    let after = system.bodies(&stream).unwrap();
    let miss = (0..3).map(|i| (after[1].position[i] - after[0].position[i] - bodies[1].position[i]).powi(2));
    (miss.sum::<f64>().sqrt() / DISTANCE, (system.energy(&stream).unwrap().total() / before - 1.0).abs())
}

#[test]
fn nbody_matches_the_reference() {
    check("nbody");
}

#[test]
fn a_two_body_orbit_in_si_units_closes_and_keeps_its_energy() {
    let (miss, drift) = orbit::<f32>(100);
    assert!(miss < 0.01 && drift < 1e-5, "missed by {miss}, drifted by {drift}");
}

#[test]
fn halving_the_step_quarters_the_error() {
    let ratio = orbit::<f64>(32).0 / orbit::<f64>(64).0;
    assert!((3.8..4.2).contains(&ratio), "{ratio}");
}

#[test]
fn a_lone_body_coasts() {
    let (stream, body) = (stream(), Body { position: [1.0, 2.0, 3.0], velocity: [0.5, 0.0, -1.0], mass: 7.0 });
    let mut system = System::<f32>::new(&stream, &[body], Gravity::default()).unwrap();
    system.advance(&stream, 4, 0.5).unwrap();
    assert_eq!(system.bodies(&stream).unwrap(), [Body { position: [2.0, 2.0, 1.0], ..body }]);
}

#[test]
fn bodies_that_cannot_be_simulated_are_refused_by_number() {
    let (stream, body) = (stream(), Body { mass: 1.0, ..Body::default() });
    let refused = |bodies: &[Body]| refusal(System::<f32>::new(&stream, bodies, Gravity::default()));
    assert_eq!(refused(&[body, Body { mass: -2.0, ..body }]), "body 2 of 2 has the negative mass -2");
    assert!(refused(&[Body { velocity: [f64::NAN; 3], ..body }]).contains("body 1 of 1"));
    assert!(refused(&[]).contains("at least one body"));
    let (bodies, mut output) = (stream.zeros(2).unwrap(), stream.zeros(2).unwrap());
    assert!(refusal(nbody::accelerations(&stream, &bodies, 0f32, &mut output)).contains("softening"));
}
