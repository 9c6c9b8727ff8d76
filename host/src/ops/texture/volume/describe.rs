//! The `volume` op for checking and tuning: an oblique projection. Its size is layers × rows × columns.

use super::{BLOCK, Viewpoint, Volume};
use crate::op::{Case, Expected, Input, Op, Problem, Storage, Work};
use crate::ops::in_chunks;
use crate::ops::texture::{color, thread_for_each};
use crate::{Device, Result, Stream};
use warpsmith_kernels::texture::volume::Rays;

/// The awkward sizes at which the case is a slice.
const SLICED: [[usize; 3]; 2] = [[1, 7, 1], [9, 12, 7]];
const PROJECTED: [[usize; 3]; 3] = [[1, 1, 1], [2, 1, 257], [8, 11, 13]];

/// The hardware keeps 8 bits of each of the eight weights, as of the fractions that they come from.
const WEIGHT_ERROR: f64 = 1.5 / 256.0;

/// The reference takes a thousand samples for a pixel, so only so many pixels are compared.
const PIXELS: usize = 1 << 16;

pub(crate) fn describe() -> Op {
    Op::new("volume", |_: &Device, _| vec![thread_for_each("texture", BLOCK)], case)
        .with_family("texture")
        .with_storages([Storage::Packed])
        .with_awkward_sizes(SLICED.into_iter().chain(PROJECTED))
        .with_usual_sizes([24; 3], [320; 3])
        .with_quick_size([160; 3])
}

fn case(stream: &Stream, problem: Problem) -> Result<Case> {
    let shape @ [layers, rows, columns] = problem.size.extents()?;
    let voxels = problem.matrix::<f32>(stream, 1, layers.saturating_mul(rows), columns)?;
    let voxels =
        voxels.painted(stream, &|line, x, noise| 0.05 * noise + rings([line / rows, line % rows, x], shape))?;
    let volume = Volume::new(stream, voxels.view(), shape)?;
    let (viewpoint, offset) = (Viewpoint::degrees(35.0, 25.0), SLICED.contains(&shape).then_some(0.3));
    let (height, width) = volume.picture_shape(viewpoint);
    let scan = Scan { voxels, rays: volume.rays(viewpoint, offset, (height, width)), width };

    let (len, reference) = (height * width, scan.clone());
    // A trilinear sample is seven blends of two operations.
    let work = Work::new(4 * (layers * rows * columns + len), 14 * len * scan.rays.samples as usize);
    let case = Case::new(
        stream,
        problem,
        (len, work),
        move |stream, picture| match (offset, picture.matrix(height, width)?) {
            (Some(offset), picture) => volume.slice(stream, viewpoint, offset, picture),
            (None, picture) => volume.project(stream, viewpoint, picture),
        },
        move |pixel| {
            let (value, spread) = reference.greatest(pixel);
            Expected::Within(value, WEIGHT_ERROR * spread + 4.0 * f64::from(f32::EPSILON))
        },
    )?;
    let on_cpu = move |picture: &mut [f32]| {
        in_chunks(picture, width, &|first, row| {
            (first..).zip(row).for_each(|(i, pixel)| *pixel = scan.greatest(i).0 as f32)
        });
    };
    Ok(case.with_sampling(PIXELS).with_cpu(on_cpu).with_picture([width, height], color::glow::<f32>))
}

/// Three glowing rings, one about each axis, each brighter on one side.
fn rings(voxel: [usize; 3], shape: [usize; 3]) -> f32 {
    let point = [0, 1, 2].map(|axis| (2 * voxel[axis] + 1) as f32 / shape[axis] as f32 - 1.0);
    let ring = |axis: usize| {
        let [along, u, v] = [0, 1, 2].map(|turn| point[(axis + turn) % 3]);
        let off = (u * u + v * v).sqrt() - (0.4 + 0.2 * axis as f32);
        (0.75 + 0.2 * u) / (1.0 + 160.0 * (off * off + along * along))
    };
    (0..3).map(ring).fold(0.0, f32::max)
}

#[derive(Clone)]
struct Scan {
    voxels: Input<f32>,
    rays: Rays,
    width: usize,
}

impl Scan {
    /// A pixel's value, and the largest spread of any of its samples.
    fn greatest(&self, pixel: usize) -> (f64, f64) {
        let points =
            (0..self.rays.samples).filter_map(|sample| self.rays.point(pixel / self.width, pixel % self.width, sample));
        points.map(|point| self.trilinear(point)).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))).unwrap_or((0.0, 0.0))
    }

    /// The blend at a point, and the sum of its eight voxels' distances from it, which scales the hardware's error.
    fn trilinear(&self, point: [f32; 3]) -> (f64, f64) {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (at, last) = (f64::from(point[axis]) - 0.5, self.rays.size[axis] as usize - 1);
            let (below, share) = (at.floor(), at - at.floor());
            [(below as usize, 1.0 - share), (((below + 1.0) as usize).min(last), share)]
        });
        let corners: [_; 8] = std::array::from_fn(|corner| {
            let [(x, of_x), (y, of_y), (z, of_z)] = [xs[corner & 1], ys[corner >> 1 & 1], zs[corner >> 2]];
            (of_x * of_y * of_z, f64::from(self.voxels.at(z * self.rays.size[1] as usize + y, x)))
        });
        let value: f64 = corners.iter().map(|(weight, voxel)| weight * voxel).sum();
        (value, corners.iter().map(|(_, voxel)| (voxel - value).abs()).sum())
    }
}
