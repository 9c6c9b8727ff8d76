//! The `warpsmith` binary from the outside, on the simulator.

mod bad_input;
mod check;
mod launch;
mod lesson;
mod outputs;
mod render;
mod run;
mod sandbox;
mod tour;
mod tune;
