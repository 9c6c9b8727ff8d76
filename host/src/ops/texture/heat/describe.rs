//! The `heat` op for checking and tuning. Its size is rows × columns, and perhaps × steps.

use super::pass::{depths, fused_config, packed_config};
use super::{Diffusion, heat};
use crate::op::{Case, DType, Expected, Input, Op, Problem, Variant, Work};
use crate::ops::texture::{color, thread_for_each};
use crate::ops::{Float, in_chunks};
use crate::{Device, Result, Stream};
use warpsmith_kernels::texture::heat::{hold, relax};

const ALPHA: f64 = 0.25;

/// The steps in a size that names none: enough for every depth of fusing to divide them.
const USUAL_STEPS: usize = 24;

/// The usual sizes on the simulator and on a GPU, and the quick one. They start from a picture, and all others from noise.
const USUAL: [[usize; 3]; 3] = [[96, 128, USUAL_STEPS], [3072, 4096, USUAL_STEPS], [1536, 2048, USUAL_STEPS]];

/// Awkward sizes at which some cells are sources.
const HELD: [[usize; 3]; 2] = [[9, 7, 5], [21, 132, 13]];
/// The others: plates narrower than the overlap, several strips and bands, and every remainder of steps.
const FREE: [[usize; 3]; 7] = [[0, 3, 1], [3, 2, 0], [1, 1, 4], [2, 257, 1], [70, 1, 9], [3, 5, 26], [37, 244, 17]];

pub(crate) fn describe() -> Op {
    let variants = |device: &Device, dtype| {
        let waves = [8, 16, 32, 64].map(|blocks| Some(blocks * device.properties().multiprocessors));
        let fused = Variant::new(fused_config(dtype)).with_blocks([32, 64, 128, 256], depths(dtype, false));
        let blocks = [(32, 2), (32, 4), (32, 8), (64, 2), (64, 4), (128, 1), (128, 2), (256, 1)];
        let mut variants = vec![
            fused.with_grids([None].into_iter().chain(waves)),
            Variant::new(packed_config()).with_blocks(blocks, &[2, 4, 8]),
            thread_for_each("global", (32, 8)),
        ];
        variants.extend((dtype == DType::F32).then(|| thread_for_each("texture", (32, 8))));
        variants
    };
    let cases = |stream: &Stream, problem: Problem| match problem.dtype {
        DType::F64 => case::<f64>(stream, problem),
        _ => case::<f32>(stream, problem),
    };
    Op::new("heat", variants, cases)
        .with_family("texture")
        .with_dtypes([DType::F32, DType::F64])
        .with_awkward_sizes(HELD.into_iter().chain(FREE))
        .with_usual_sizes(USUAL[0], USUAL[1])
        .with_quick_size(USUAL[2])
}

fn case<T: Float>(stream: &Stream, problem: Problem) -> Result<Case> {
    let size @ [rows, columns, steps] = match problem.size.extents() {
        Ok([rows, columns]) => [rows, columns, USUAL_STEPS],
        Err(_) => problem.size.extents()?,
    };
    let mut plate = problem.matrix::<T>(stream, 1, rows, columns)?;
    if USUAL.contains(&size) {
        let heat = |row, column, noise| T::from(0.8 * embers(row, column, columns / 4)) + T::from(0.2) * noise;
        plate = plate.painted(stream, &heat)?;
    }
    let sparse = |_, _, noise: T| if noise > T::from(0.8) { noise } else { T::from(f32::NAN) };
    let sources = HELD.contains(&size).then(|| problem.matrix(stream, 2, rows, columns)?.painted(stream, &sparse));
    let inputs = Inputs { plate, sources: sources.transpose()?, size };

    let (len, on_device) = (rows * columns, inputs.clone());
    let mut exact = vec![0.0f64; len];
    inputs.diffuse(&mut exact);
    // Values stay within ±1. A step's roundings add up to less than 3ε, and a stable step magnifies no earlier error.
    let tolerance = 3.0 * T::EPSILON * steps as f64;
    let case = Case::new(
        stream,
        problem,
        (len, Work::new(2 * len * size_of::<T>(), 7 * len * steps)),
        move |stream, to| {
            let diffusion = Diffusion::new(steps).alpha(ALPHA)?;
            let diffusion = on_device.sources.as_ref().map_or(diffusion, |sources| diffusion.sources(sources.matrix()));
            heat(stream, on_device.plate.matrix(), to.matrix(rows, columns)?, diffusion)
        },
        move |i| Expected::Within(exact[i], tolerance),
    )?;
    Ok(case.with_cpu(move |to: &mut [T]| inputs.diffuse(to)).with_picture([columns, rows], color::glow::<T>))
}

/// A lattice of squares of side `cell`. Each holds a hot disc of rings, and the finer they are the sooner they blur.
fn embers(row: usize, column: usize, cell: usize) -> f32 {
    let [down, across] = [row, column].map(|index| (index % cell).abs_diff(cell / 2));
    let (distance, ring) = ((down * down + across * across).isqrt(), 4 + 3 * (4 * (row / cell) + column / cell));
    f32::from(distance < cell * 2 / 5 && (distance / ring).is_multiple_of(2))
}

#[derive(Clone)]
struct Inputs<T> {
    plate: Input<T>,
    sources: Option<Input<T>>,
    size: [usize; 3],
}

impl<T: Float> Inputs<T> {
    /// Takes the steps on the CPU, in the type `R`.
    fn diffuse<R: Float>(&self, to: &mut [R]) {
        let [_, columns, steps] = self.size;
        let widen = |input: &Input<T>, row, column| R::from_f64(input.at(row, column).to_f64());
        let mut other = vec![R::ZERO; to.len()];
        let (mut latest, mut next) = if steps.is_multiple_of(2) { (to, &mut other[..]) } else { (&mut other[..], to) };
        in_chunks(latest, columns, &|first, row| {
            row.iter_mut().enumerate().for_each(|(column, cell)| *cell = widen(&self.plate, first / columns, column));
        });
        for _ in 0..steps {
            in_chunks(next, columns, &|first, row| {
                let starts = [first.saturating_sub(columns), first, (first + columns).min(latest.len() - columns)];
                step_row(starts.map(|start| &latest[start..][..columns]), row);
                if let Some(sources) = &self.sources {
                    (0..columns)
                        .for_each(|column| row[column] = hold(row[column], widen(sources, first / columns, column)));
                }
            });
            std::mem::swap(&mut latest, &mut next);
        }
    }
}

fn step_row<R: Float>([up, here, down]: [&[R]; 3], next: &mut [R]) {
    let (alpha, last) = (R::from_f64(ALPHA), here.len() - 1);
    for i in [0, last] {
        next[i] = relax(alpha, here[i], [here[i.saturating_sub(1)], here[last.min(i + 1)], up[i], down[i]]);
    }
    // With the ends apart, this loop vectorises.
    for i in 1..last {
        next[i] = relax(alpha, here[i], [here[i - 1], here[i + 1], up[i], down[i]]);
    }
}
