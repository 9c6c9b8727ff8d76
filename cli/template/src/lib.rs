//! Launches the kernels in `kernels/src/lib.rs`.

use warpsmith::op::{Case, DType, Expected, Op, Problem, Variant, Work};
use warpsmith::{Config, Device, Error, Program, Result, Stream, View, ViewMut};

/// The PTX that `build.rs` compiled.
pub static KERNELS: Program = warpsmith::include_kernels!();

fn default_config() -> Config {
    Config::new("plain", 256)
}

/// Queues `mixed = a + weight · (b − a)`.
pub fn blend(stream: &Stream, a: View<f32>, b: View<f32>, weight: f32, mut mixed: ViewMut<f32>) -> Result<()> {
    let len = mixed.len();
    if a.len() != len || b.len() != len {
        return Err(Error::Invalid(format!("cannot blend {} and {} elements into {len}", a.len(), b.len())));
    }
    // `configured` lets a check or the tuner choose the launch shape in place of the default.
    stream.configured(("blend", DType::F32, len.into()), default_config(), |config| {
        let arguments = (a, b, weight, mixed.view_mut());
        // SAFETY: in a one-dimensional launch, each element is written by one thread.
        unsafe { KERNELS.launch(stream, kernels::blend(), config.launch(len)?, arguments) }
    })
}

/// What checking and tuning need to know: the shapes worth trying, and how to make inputs and their right answer.
pub fn describe_blend() -> Op {
    let variants = |device: &Device, _| {
        let grids = [None, Some(8 * device.properties().multiprocessors)];
        vec![Variant::new(default_config()).with_blocks([64, 128, 256, 512, 1024], &[1, 4]).with_grids(grids)]
    };
    Op::new("blend", variants, blend_case)
}

fn blend_case(stream: &Stream, problem: Problem) -> Result<Case> {
    let [len] = problem.size.extents()?;
    let (a, b) = (problem.vector::<f32>(stream, 1, len)?, problem.vector::<f32>(stream, 2, len)?);
    let (host_a, host_b) = (a.clone(), b.clone());
    Case::new(
        stream,
        problem,
        (len, Work::new(3 * len * size_of::<f32>(), 3 * len)),
        move |stream, mixed| blend(stream, a.view(), b.view(), 0.25, mixed),
        move |i| Expected::Within(0.75 * f64::from(host_a.values()[i]) + 0.25 * f64::from(host_b.values()[i]), 1e-6),
    )
}
