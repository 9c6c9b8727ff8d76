//! `render`: a picture of a scene, a mesh, a molecule or particles.

mod framing;
mod look;
mod model;
mod shading;
mod survey;

use std::path::{Path, PathBuf};

use serde::Serialize;
use warpsmith::raytrace::{self, Sphere};
use warpsmith::{Buffer, Stream};

use super::job::{Job, warn_if_slow};
use super::size::PictureSize;
use crate::console;
use crate::error::{Error, Result};
use crate::files::{Array, DType, Picture, PictureOutput};
use look::{Look, Plan};
use model::{Model, Style};
pub(super) use shading::build as build_scene;

const TEXTBOOK_SIZE: [usize; 2] = [1024, 1024];
/// The size and the samples of a lit picture, on a GPU and on the simulator.
const SLIDE: ([usize; 2], u32) = ([1920, 1080], 64);
const DRAFT: ([usize; 2], u32) = ([640, 360], 4);

#[derive(clap::Args)]
pub struct Args {
    /// A .toml scene, an .obj, .stl, .ply, .gltf or .glb mesh, a .pdb, .cif or .xyz molecule, or an N×4 or N×7 array of particles
    file: PathBuf,
    /// The picture's size [default: 1920x1080; 1024x1024 for a scene with no camera]
    #[arg(long, value_name = "WxH")]
    size: Option<PictureSize>,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    look: Look,
}

#[derive(Serialize)]
struct Report<'a> {
    output: &'a str,
    width: usize,
    height: usize,
    spheres: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    triangles: Option<usize>,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let path = job
        .output
        .as_deref()
        .ok_or_else(|| Error::input("render writes a picture; name it with -o, as in -o out.png"))?;
    if job.dtype.is_some() {
        return Err(Error::input("render has no --dtype: it traces in f32 and writes 8-bit pictures"));
    }
    let output = PictureOutput::new(path)?;
    let in_file = |cause: Error| Error::input(format!("cannot render {}: {cause}", args.file.display()));
    let model = Model::new(job.input.read_spheres(&args.file)?, &args.style).map_err(in_file)?;
    let plan = args.look.plan(&model).map_err(in_file)?;
    if plan.as_ref().is_some_and(Plan::is_transparent) && !is_png(path) {
        return Err(Error::writing(path, "JPEG has no transparency; write a .png"));
    }

    let size = args.size.map(|size| [size.width, size.height]);
    let ([width, height], pixels) = match &plan {
        None => draw_flat(job, &model.spheres, size.unwrap_or(TEXTBOOK_SIZE))?,
        Some(plan) => draw_lit(job, &model, plan, size)?,
    };
    output.write(&picture(&pixels, [width, height], plan.as_ref().is_some_and(Plan::is_transparent)))?;
    let triangles = Some(model.mesh.triangles.len()).filter(|&count| count > 0);
    let report = Report { output: &path.to_string_lossy(), width, height, spheres: model.spheres.len(), triangles };
    if job.globals.json { console::print_json(&report) } else { Ok(()) }
}

fn is_png(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
}

fn draw_flat(job: &Job, spheres: &[Sphere], size @ [width, height]: [usize; 2]) -> Result<([usize; 2], Vec<u32>)> {
    let stream = job.stream(width * height * (8 + spheres.len() / 256))?;
    let mut pixels = stream.alloc(width * height)?;
    raytrace::render(&stream, &stream.upload(spheres)?, pixels.matrix_mut(height, width)?)?;
    Ok((size, stream.download(&pixels)?))
}

fn draw_lit(job: &Job, model: &Model, plan: &Plan, size: Option<[usize; 2]>) -> Result<([usize; 2], Vec<u32>)> {
    let stream = job.stream(0)?;
    let simulated = stream.device().is_simulated();
    let (usual_size, usual_samples) = if simulated { DRAFT } else { SLIDE };
    if simulated && (size.is_none() || plan.samples().is_none()) {
        console::note("the simulator draws a draft; --size and --samples ask for more");
    }
    let (size @ [width, height], samples) = (size.unwrap_or(usual_size), plan.samples().unwrap_or(usual_samples));
    // A sample costs the simulator about as much as this many elements of a sum.
    const STEPS: usize = 100;
    warn_if_slow(stream.device(), STEPS * (width * height * samples as usize + model.outline().len()));

    let shot = plan.shot(width as f32 / height as f32, samples)?;
    let scene = shading::scene(&stream, &model.spheres, &model.mesh)?;
    let mut pixels = stream.alloc(width * height)?;
    // A band is enough to fill the device, and little enough to end within a second or so.
    let band = (if simulated { 1 << 15 } else { 1 << 25 } / (width * samples as usize)).max(1).next_multiple_of(8);
    in_bands(&stream, &mut pixels, height, band, |pixels, rows| {
        raytrace::trace_rows(&stream, &scene, &shot, pixels.matrix_mut(height, width)?, rows)
    })?;
    Ok((size, stream.download(&pixels)?))
}

fn in_bands(
    stream: &Stream,
    pixels: &mut Buffer<u32>,
    height: usize,
    band: usize,
    draw: impl Fn(&mut Buffer<u32>, std::ops::Range<usize>) -> warpsmith::Result<()>,
) -> Result<()> {
    let progress = console::progress(height).with_message("rows");
    for rows in (0..height).step_by(band).map(|top| top..height.min(top + band)) {
        draw(pixels, rows.clone())?;
        stream.synchronize()?;
        progress.inc(rows.len() as u64);
    }
    Ok(())
}

/// RGBA if it is transparent, and otherwise RGB.
fn picture(pixels: &[u32], [width, height]: [usize; 2], transparent: bool) -> Picture {
    let channels = if transparent { 4 } else { 3 };
    let mut samples = Array::zeros(DType::U8, &[pixels.len() * channels]);
    for (to, pixel) in samples.bytes_mut().chunks_exact_mut(channels).zip(pixels) {
        to.copy_from_slice(&pixel.to_le_bytes()[..channels]);
    }
    Picture::new(width, height, samples)
}
