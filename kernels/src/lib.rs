//! Warpsmith's built-in GPU kernels.

#![no_std]

extern crate warpsmith_device;
