//! From a mesh to a scene that has its looks.

use glam::Vec3;
use warpsmith::raytrace::{Paint, Scene, Sphere};
use warpsmith::{Address, Filter, Sampling, Stream, texture};

use crate::error::Result;
use crate::files::scene::mesh::Mesh;

/// Faces that meet at a greater angle than this, in degrees, keep their edge.
const CREASE: f32 = 40.0;
/// A corner looks at no more of the faces around it than so many on each side.
const NEIGHBOURS: usize = 32;

pub fn scene(stream: &Stream, spheres: &[Sphere], mesh: &Mesh) -> Result<Scene> {
    // Each corner becomes a vertex, since it may have a normal of its own.
    let corners = mesh.triangles.as_flattened();
    let places = Vec::from_iter(corners.iter().map(|&vertex| mesh.vertices[vertex as usize]));
    let mut paint = Vec::from_iter(corners.iter().map(|&vertex| mesh.paint[vertex as usize]));
    smooth(&places, &mut paint);
    let sampling = Sampling::default().filter(Filter::Linear).address(Address::Wrap);
    let pictures = mesh.pictures.iter().map(|picture| {
        let texels = stream.upload(&picture.opaque())?;
        texture::mipmap(stream, texels.view().cast()?.matrix(picture.height(), 4 * picture.width())?, sampling)
    });
    let triangles = Vec::from_iter(0..corners.len() as u32);
    let scene = build(stream, spheres, &places, triangles.as_chunks().0)?;
    Ok(scene.painted(stream, &paint, pictures.collect::<warpsmith::Result<_>>()?)?)
}

pub fn build(stream: &Stream, spheres: &[Sphere], vertices: &[[f32; 3]], triangles: &[[u32; 3]]) -> Result<Scene> {
    let vertices = stream.array_from(vertices.as_flattened(), &[vertices.len(), 3])?;
    let triangles = stream.array_from(triangles.as_flattened(), &[triangles.len(), 3])?;
    Ok(Scene::of_spheres_and_mesh(stream, &stream.upload(spheres)?, &vertices, &triangles)?)
}

/// Gives each corner that has no normal the mean of the faces at its place, weighted by their angles there.
fn smooth(places: &[[f32; 3]], paint: &mut [Paint]) {
    let facing = |corner: usize| {
        let edge = |step: usize| {
            (Vec3::from(places[corner / 3 * 3 + (corner + step) % 3]) - Vec3::from(places[corner])).normalize_or_zero()
        };
        (edge(1).cross(edge(2)).normalize_or_zero(), edge(1).dot(edge(2)).clamp(-1.0, 1.0).acos())
    };
    // Adding zero makes the two zeros one.
    let key = |&corner: &usize| places[corner].map(|x| (x + 0.0).to_bits());
    let mut lacking =
        Vec::from_iter((0..places.len()).filter(|&it| Vec3::from(paint[it].normal).try_normalize().is_none()));
    lacking.sort_by_key(key);
    for corners in lacking.chunk_by(|a, b| key(a) == key(b)) {
        let faces = Vec::from_iter(corners.iter().map(|&corner| facing(corner)));
        for (i, &corner) in corners.iter().enumerate() {
            let near = faces[i.saturating_sub(NEIGHBOURS)..faces.len().min(i + NEIGHBOURS)].iter();
            let alike = near.filter(|(normal, _)| normal.dot(faces[i].0) >= CREASE.to_radians().cos());
            paint[corner].normal = alike.fold(Vec3::ZERO, |sum, &(normal, angle)| sum + normal * angle).into();
        }
    }
}

#[test]
fn a_gentle_fold_is_smoothed_and_a_sharp_one_is_kept() {
    let normal_at_the_fold = |rise: f32| {
        let places = [[0.0; 3], [0.0, 1.0, 0.0], [-1.0, 0.0, rise], [0.0; 3], [1.0, 0.0, rise], [0.0, 1.0, 0.0]];
        let mut paint = [Paint::default(); 6];
        smooth(&places, &mut paint);
        Vec3::from(paint[0].normal).normalize()
    };
    assert!(normal_at_the_fold(0.2).abs_diff_eq(Vec3::Z, 1e-6));
    assert!(normal_at_the_fold(1.0).abs_diff_eq(Vec3::new(1.0, 0.0, 1.0).normalize(), 1e-6));
}
