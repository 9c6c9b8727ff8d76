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
#[doc(hidden)]
pub mod halves;
pub mod memory;
#[doc(hidden)]
pub mod miscompiles;
#[doc(hidden)]
pub mod ordered;
#[doc(hidden)]
pub mod parameters;
#[doc(hidden)]
pub mod patterns;
#[doc(hidden)]
pub mod products;
#[doc(hidden)]
pub mod safe;
#[doc(hidden)]
pub mod safety;
#[doc(hidden)]
pub mod signatures;
pub mod speed;
#[doc(hidden)]
pub mod stack;
#[doc(hidden)]
pub mod textures;
pub mod threads;
