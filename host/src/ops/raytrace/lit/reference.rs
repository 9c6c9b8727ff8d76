//! The lit picture on the CPU: the kernels' own shading, over a tree that shares nothing with the GPU's.

use super::Sphere;
use crate::ops::in_chunks;
use warpsmith_kernels::raytrace::lit::Tracer;
use warpsmith_kernels::raytrace::search::{Hit, NONE, Ray, Search};
use warpsmith_kernels::raytrace::shot::Shot;
use warpsmith_kernels::raytrace::space::Vec3;

/// The most spheres that are tested one by one.
const LEAF_SPHERES: usize = 4;

pub(super) struct CpuScene {
    spheres: Vec<Sphere>,
    shot: Shot,
    /// The spheres' indices, so ordered that each box holds a run of them.
    order: Vec<u32>,
    /// Each box is followed by those inside it.
    boxes: Vec<Bounds>,
}

struct Bounds {
    low: [f32; 3],
    high: [f32; 3],
    /// The part of `order` to test here; empty if smaller boxes hold it.
    spheres: std::ops::Range<usize>,
    /// The next box that is not inside this one.
    after: usize,
}

impl CpuScene {
    pub(super) fn new(spheres: Vec<Sphere>, shot: Shot) -> Self {
        let mut scene = Self { order: (0..spheres.len() as u32).collect(), spheres, shot, boxes: Vec::new() };
        scene.divide(0, scene.order.len());
        scene
    }

    /// Boxes this part of `order`, and halves it across its longest side.
    fn divide(&mut self, start: usize, end: usize) {
        let (mut low, mut high) = (Vec3::splat(f32::INFINITY), Vec3::splat(f32::NEG_INFINITY));
        for sphere in self.order[start..end].iter().map(|&index| &self.spheres[index as usize]) {
            // Far more room than rounding needs, in a scene whose camera is near.
            let (center, reach) = (Vec3(sphere.center), Vec3::splat(sphere.radius + 1e-3));
            (low, high) = (low.zip(center - reach, f32::min), high.zip(center + reach, f32::max));
        }
        let (this, Vec3(sides)) = (self.boxes.len(), high - low);
        self.boxes.push(Bounds { low: low.0, high: high.0, spheres: start..end, after: 0 });
        if end - start > LEAF_SPHERES {
            let axis = (0..3).fold(0, |longest, axis| if sides[axis] > sides[longest] { axis } else { longest });
            let (place, half) = (|&index: &u32| self.spheres[index as usize].center[axis], (end - start) / 2);
            self.order[start..end].select_nth_unstable_by(half, |a, b| place(a).total_cmp(&place(b)));
            self.boxes[this].spheres = 0..0;
            self.divide(start, start + half);
            self.divide(start + half, end);
        }
        self.boxes[this].after = self.boxes.len();
    }

    pub(super) fn draw(&self, width: usize, height: usize, rgba: &mut [u8]) {
        in_chunks(rgba.as_chunks_mut().0, width, &|first, pixels| {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("fma") {
                // SAFETY: the CPU has the feature.
                return unsafe { self.draw_row_fused(first / width, height, pixels) };
            }
            self.draw_row(first / width, height, pixels);
        });
    }

    /// Without the instruction, every multiply-add is a call.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "fma")]
    fn draw_row_fused(&self, row: usize, height: usize, pixels: &mut [[u8; 4]]) {
        self.draw_row(row, height, pixels);
    }

    #[inline(always)]
    fn draw_row(&self, row: usize, height: usize, pixels: &mut [[u8; 4]]) {
        let (tracer, width) = (Tracer { shot: &self.shot, spheres: &self.spheres, search: self }, pixels.len());
        for (column, pixel) in pixels.iter_mut().enumerate() {
            *pixel = tracer.pixel([column, row], [width, height]).to_le_bytes();
        }
    }
}

impl Search for CpuScene {
    #[inline(always)]
    fn find<const ANY: bool>(&self, ray: &Ray) -> u32 {
        let (mut hit, mut next, per_unit) = (Hit::miss(ray), 0, ray.direction.map(f32::recip));
        while let Some(bounds) = self.boxes.get(next).filter(|_| !ANY || hit.sphere == NONE) {
            let (a, b) = ((Vec3(bounds.low) - ray.origin) * per_unit, (Vec3(bounds.high) - ray.origin) * per_unit);
            let (Vec3(enters), Vec3(leaves)) = (a.zip(b, f32::min), a.zip(b, f32::max));
            if enters.into_iter().fold(0.0, f32::max) > leaves.into_iter().fold(hit.distance, f32::min) {
                next = bounds.after;
                continue;
            }
            for &index in &self.order[bounds.spheres.clone()] {
                let sphere = &self.spheres[index as usize];
                hit.consider(ray, index, Vec3(sphere.center), sphere.radius);
            }
            next += 1;
        }
        hit.sphere
    }
}
