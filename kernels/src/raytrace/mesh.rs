//! A scene's spheres and triangles, as the lit picture sees them.

use super::Sphere;
use super::lit::from_srgb;
use super::search::{Hit, NONE, Ray, Search, Spot};
use super::space::{Vec3, fma};
use bytemuck::{Pod, Zeroable};
use warpsmith_device::scene::primitive::{Aim, Triangle};
use warpsmith_device::scene::vector::cross;
use warpsmith_device::scene::{self, Scene};
use warpsmith_device::{Texture, fast};

/// How a mesh looks at one vertex. Between vertices these are blended.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Paint {
    /// The way that the smooth surface faces, or zeros for a flat triangle.
    pub normal: [f32; 3],
    /// The share of its light that is a mirror image, from 0 to 1.
    pub reflectivity: f32,
    /// Red, green and blue, from 0 to 1, as a screen shows them.
    pub color: [f32; 3],
    /// The number of the picture whose colours multiply those, if there is such a one. A triangle's first vertex decides.
    pub picture: u32,
    /// Its place in that picture, from 0 to 1 across it and down it.
    pub place: [f32; 2],
    /// Zeros.
    pub padding: [u32; 2],
}

impl Default for Paint {
    /// Flat and light grey, with no picture.
    fn default() -> Self {
        Self { color: [0.8; 3], picture: NONE, ..Self::zeroed() }
    }
}

/// A texture's handle, and the base-2 logarithm of its texels.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Picture(Texture<[f32; 4], 2>, f64);

/// With no `MESH`, the scene has only spheres.
pub(super) struct Solids<'a, const MESH: bool> {
    pub scene: Scene,
    pub spheres: &'a [Sphere],
    /// For each vertex, or for none.
    pub paint: &'a [Paint],
    pub pictures: &'a [Picture],
}

impl Ray {
    #[inline(always)]
    fn line(&self) -> scene::Ray {
        scene::Ray { origin: self.origin.0, direction: self.direction.0 }
    }
}

impl<const MESH: bool> Search for Solids<'_, MESH> {
    #[inline(always)]
    fn find<const ANY: bool>(&self, ray: &Ray) -> u32 {
        let aim = Aim::new(ray.line());
        let distance_to = |primitive| match self.scene.triangle(primitive).filter(|_| MESH) {
            Some(_) if primitive == ray.leaving => f32::NAN,
            Some(triangle) => aim.distance_to(triangle),
            None => {
                // SAFETY: the scene's other primitives are these spheres.
                let (sphere, mut hit) = (unsafe { self.spheres.get_unchecked(primitive as usize) }, Hit::miss(ray));
                hit.consider(ray, primitive, Vec3(sphere.center), sphere.radius);
                if hit.sphere == NONE { f32::NAN } else { hit.distance }
            }
        };
        self.scene.along::<ANY>(ray.line(), ray.reach, distance_to).1
    }

    #[inline(always)]
    fn spot_on_triangle(&self, ray: &Ray, primitive: u32, [width, widening]: [f32; 2]) -> Option<Spot> {
        let triangle @ Triangle(corners) = self.scene.triangle(primitive).filter(|_| MESH)?;
        let scene::Hit { distance, barycentric: [v, w], normal, .. } = Aim::new(ray.line()).hit_on(triangle, primitive);
        let paint = corners.map(|corner| self.paint.get(corner.vertex as usize).copied().unwrap_or_default());
        let blend = |[a, b, c]: [Vec3; 3]| a.plus(v, b - a).plus(w, c - a);
        let facing = |normal: Vec3, side: Vec3| if normal.dot(side) < 0.0 { normal * -1.0 } else { normal };
        let (flat, places) = (facing(Vec3(normal), ray.direction * -1.0), corners.map(|corner| Vec3(corner.place)));
        let (normals, point) = (paint.map(|it| facing(Vec3(it.normal).unit(), flat)), blend(places));

        // Rays leave from the smooth surface that the normals imply, or the facets would shade each other (Hanika, 2021).
        let lift = |i: usize| normals[i] * (places[i] - point).dot(normals[i]).max(0.0);
        let clearance = 8.0 * f32::EPSILON * (places[0].magnitude() + places[1].magnitude() + places[2].magnitude());
        let point = (point + blend([lift(0), lift(1), lift(2)])).plus(clearance, flat);

        let mut color = blend(paint.map(|it| Vec3(it.color).map(from_srgb)));
        if let Some(&Picture(texture, log2_texels)) = self.pictures.get(paint[0].picture as usize) {
            // The level at which a texel is as large as the ray's footprint.
            let in_picture = paint.map(|it| Vec3([it.place[0], it.place[1], 0.0]));
            let area = |[a, b, c]: [Vec3; 3]| Vec3(cross((b - a).0, (c - a).0)).length();
            let (side, slant) = (fma(distance, widening, width), flat.dot(ray.direction).abs().max(0.01));
            let level = 0.5 * (log2_texels as f32 + fast::log2(side * side / slant * area(in_picture) / area(places)));
            let Vec3([across, down, _]) = blend(in_picture);
            let [red, green, blue, _] = texture.fetch_level([across, down], if level > 0.0 { level } else { 0.0 });
            color = color * Vec3([red, green, blue]).map(from_srgb);
        }
        let (smooth, reflectivity) = (blend(normals), blend(paint.map(|it| Vec3::splat(it.reflectivity))).0[0]);
        Some(Spot { point, normal: if smooth.magnitude() > 0.0 { smooth.unit() } else { flat }, color, reflectivity })
    }
}
