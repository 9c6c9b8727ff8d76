//! Kernels that hold the simulator to a real GPU's answers.
//!
//! The example `record` runs every [`Case`] on a GPU and writes `answers/`. The tests run them on the simulator.

mod answers;
mod case;
pub mod faults;
mod fixtures;
pub mod instructions;
pub mod programs;
pub mod tensor;
pub mod textures;
pub mod traffic;
mod values;

pub use answers::{Answers, Comparison};
pub use case::Case;
pub use fixtures::ptx;
pub use values::Random;
