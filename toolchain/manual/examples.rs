//! Every block of Rust in the manual compiles, given the names that its page takes for granted.

#![allow(dead_code, unused_variables, reason = "the examples are compiled, and not run")]

use warpsmith::array::{self, Array};
use warpsmith::attention::Attention;
use warpsmith::op::Op;
use warpsmith::{Buffer, Device, Program, Result, Stream, reduction, streamed, vector};
use warpsmith_device::real::bf16;

macro_rules! example {
    (items $name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
    (statements $name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".block"))
    };
    (text $name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name, ".rs"))
    };
}

static KERNELS: Program = warpsmith::include_kernels!();

mod kernels {
    use warpsmith_device::prelude::*;
    use warpsmith_device::scene::{Ray, Scene};

    example!(items "README-1");
    example!(items "meshes-1");
    example!(items "tensor-cores-1");
}

mod after_init {
    mod kernels {
        use warpsmith_device::prelude::*;

        #[kernel]
        pub fn blend(a: &[f32], b: &[f32], weight: f32, mixed: Elements<f32>) {
            mixed.into_iter().for_each(|(i, mixed)| *mixed = a[i] + weight * (b[i] - a[i]));
        }
    }

    example!(items "command-line-1");
}

mod build_script {
    example!(items "toolchain-1");
}

fn on_arrays(stream: Stream, values: Vec<f32>, [batch, channels, height, width, rows]: [usize; 5]) -> Result<()> {
    use kernels::rms_norm;
    let (xs, weights) = (values.clone(), values.clone());
    example!(statements "README-2");
    example!(statements "arrays-1");
    let (keys, values) = (stream.upload(&[1])?, stream.upload(&values)?);
    example!(statements "algorithms-1");
    Ok(())
}

fn on_buffers(
    stream: Stream,
    [a, b, x, mut c, mut y, mut total]: [Buffer<f32>; 6],
    [m, n, k]: [usize; 3],
) -> Result<()> {
    example!(statements "matmul-1");
    example!(statements "runtime-1");
    example!(statements "runtime-3");
    let (huge, a, b, mut sums) = ([1.0f32], [1.0f32], [1.0f32], [0.0]);
    example!(statements "runtime-2");
    Ok(())
}

fn on_tensor_cores(
    stream: Stream,
    [x, weights, bias, q, k, v]: [Array<bf16>; 6],
    [skip, mut y]: [Array<f32>; 2],
) -> Result<()> {
    use kernels::residual;
    example!(statements "tensor-cores-2");
    example!(statements "tensor-cores-3");
    Ok(())
}

fn tuning(op: Op, device: Device) -> Result<(), Box<dyn std::error::Error>> {
    example!(statements "tuning-1");
    Ok(())
}

#[test]
fn excerpts_are_as_in_the_files_that_are_compiled() {
    for (excerpt, file) in [
        (example!(text "tensor-cores-4"), include_str!("../../kernels/src/attention/hopper.rs")),
        (example!(text "python-1"), include_str!("../../cli/template/python/src/lib.rs")),
    ] {
        let mut lines = file.lines().map(str::trim);
        assert!(excerpt.lines().all(|line| lines.any(|it| it == line.trim())), "{excerpt}");
    }
}

#[test]
fn no_example_is_left_out() {
    for name in include_str!(concat!(env!("OUT_DIR"), "/names")).split(' ') {
        assert!(include_str!("examples.rs").contains(&format!("\"{name}\")")), "add {name} to this file");
    }
}
