//! The `warpsmith` binary from the outside, on the simulator.

mod algorithms;
mod bad_input;
mod check;
mod doctor;
mod extremes;
mod init;
mod launch;
mod lesson;
mod limits;
mod meshes;
mod nbody;
mod new;
mod outputs;
mod pictures;
mod render;
mod run;
mod sandbox;
mod tour;
mod tune;
