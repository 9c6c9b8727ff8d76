//! Kernels that test the toolchain. The tests of the same names in `toolchain/tests` say what each must do.

#![no_std]
#![allow(missing_docs, clippy::missing_safety_doc)]

extern crate alloc;

pub mod atomics;
pub mod attribute;
pub mod collectives;
pub mod every_function;
pub mod expressions;
pub mod failures;
pub mod floats;
pub mod halves;
pub mod memory;
pub mod miscompiles;
pub mod ordered;
pub mod parameters;
pub mod patterns;
pub mod products;
pub mod safe;
pub mod safety;
pub mod signatures;
pub mod speed;
pub mod stack;
pub mod textures;
pub mod threads;
