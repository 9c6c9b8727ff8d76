//! The entry points, called through cust wherever cust has the call.
//!
//! Tests that take their device from [`support::any_device`] state rules of NVIDIA's driver. They run on a GPU where
//! there is one, which checks the simulated device against the real thing.

mod graphs;
mod kernels;
mod memory;
mod ordering;
mod routing;
mod support;
mod textures;
