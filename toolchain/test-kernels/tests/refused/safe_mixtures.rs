use warpsmith_device::{Output, prelude::*};

#[kernel]
fn with_a_raw_output(_y: Elements<f32>, _raw: Output<f32>) {}

#[kernel]
fn divided_in_two_ways(_y: Elements<f32>, _z: Tiles<f32, 8, 32>) {}

fn main() {}
