//! `cast`: where rays first meet a mesh or a scene.

use std::path::PathBuf;

use warpsmith::raytrace::Hit;

use super::job::Job;
use super::render::build_scene;
use crate::error::{Error, Result};
use crate::files::scene::Subject;
use crate::files::{Array, DType};

/// A ray costs the simulator about as much as this many elements of a sum.
const STEPS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// An .obj, .stl, .ply, .gltf or .glb mesh, or a .toml scene
    scene: PathBuf,
    /// N×6: each ray's origin, and its direction, in multiples of which distances are counted
    rays: PathBuf,
    /// Give seven columns: the distance, the primitive's number or −1, two barycentric coordinates, and the normal
    #[arg(long)]
    details: bool,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let (destination, rays) = (job.destination()?, job.input.open_matrix(&args.rays)?);
    let refusal =
        |why: &str| Error::input(format!("cannot cast {} at {}: {why}", args.rays.display(), args.scene.display()));
    if job.dtype.is_some() {
        return Err(refusal("cast has no --dtype: it traces in f32"));
    }
    let &[count, 6] = rays.shape() else {
        return Err(refusal(&format!("rays are N×6, an origin and then a direction, not those of {rays}")));
    };
    // Only f64 holds every primitive's number.
    let (dtype, shape) = if args.details { (DType::F64, &[count, 7][..]) } else { (DType::F32, &[count][..]) };
    destination.accepts(dtype, shape)?;
    let (spheres, mesh) = match job.input.read_spheres(&args.scene)? {
        Subject::Mesh(mesh, _) => (Vec::new(), mesh),
        Subject::Scene(scene) => (scene.spheres(), *scene.mesh),
        _ => return Err(refusal("it is neither a mesh nor a TOML scene")),
    };
    let rays = rays.converted(DType::F32).row_by_row()?.read_all()?;
    let is_sound = |ray: &[f32]| ray.iter().all(|x| x.is_finite()) && ray[3..] != [0.0; 3];
    if let Some(row) = rays.values().chunks(6).position(|ray| !is_sound(ray)) {
        return Err(refusal(&format!("ray {row} (counting from 0) is not finite, or has no direction")));
    }

    let stream = &job.stream(STEPS.saturating_mul(count + spheres.len() + mesh.triangles.len()))?;
    let (scene, mut hits) = (build_scene(stream, &spheres, &mesh.vertices, &mesh.triangles)?, stream.array(&[count])?);
    scene.nearest_hits(stream, &stream.array_from(rays.values(), &[count, 6])?, f32::INFINITY, &mut hits)?;
    let mut result = Array::zeros(DType::F64, shape);
    let rows = result.values_mut::<f64>().chunks_mut(shape.get(1).copied().unwrap_or(1));
    for (row, Hit { distance, primitive, barycentric: [v, w], normal: [x, y, z] }) in rows.zip(hits.to_vec(stream)?) {
        let all = [distance.into(), (primitive as i32).into(), v.into(), w.into(), x.into(), y.into(), z.into()];
        row.copy_from_slice(&all[..row.len()]);
    }
    destination.deliver(&result.cast(dtype))
}
