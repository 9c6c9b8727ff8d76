//! The lit picture.

mod reference;

use super::{Camera, Light, Scene, Shot, Sphere, extents, picture_case, pixels, random_fractions};
use crate::error::require;
use crate::op::{Case, DType, Expected, Op, Problem, Variant};
use crate::ops::KERNELS;
use crate::runtime::Also;
use crate::{Arguments, Config, Device, Launch, MatrixViewMut, Result, Stream};
use std::ops::Range;
use warpsmith_kernels::raytrace::lit as kernels;

/// Queues a lit picture of `scene`, in sRGB.
///
/// ```
/// use warpsmith::raytrace::{self, Camera, Scene, Shot, Sphere};
///
/// let stream = warpsmith::Device::simulated()?.stream()?;
/// let scene = Scene::build(&stream, &stream.upload(&[Sphere::new([0.0; 3], 1.0, [0.8, 0.2, 0.2])])?)?;
/// let shot = Shot::new(Camera::perspective([0.0, 0.0, 6.0], [0.0; 3], 30.0)).samples(4).transparent(true);
/// let mut picture = stream.alloc(9 * 16)?;
/// raytrace::trace(&stream, &scene, &shot, picture.matrix_mut(9, 16)?)?;
/// assert_eq!(stream.download(&picture)?[0].to_le_bytes(), [0, 0, 0, 0]);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn trace(stream: &Stream, scene: &Scene, shot: &Shot, picture: MatrixViewMut<'_, u32>) -> Result<()> {
    let every_row = 0..picture.shape().0;
    trace_rows(stream, scene, shot, picture, every_row)
}

/// Queues some rows of [`trace`]'s picture and leaves the others alone, so that a long run can show its progress.
pub fn trace_rows(
    stream: &Stream,
    scene: &Scene,
    shot: &Shot,
    picture: MatrixViewMut<'_, u32>,
    rows: Range<usize>,
) -> Result<()> {
    let (mut picture, layout) = pixels(picture)?;
    require!(rows.end <= layout.rows, "the rows {rows:?} do not lie within a picture of {}", layout.rows);
    let (shot, Scene { spheres, paint, pictures, handles, .. }) = (shot.for_rows(layout.rows)?, scene);
    if picture.is_empty() || rows.is_empty() {
        return Ok(());
    }
    let size = [layout.columns, layout.rows, scene.len()].into();
    stream.configured(("trace", DType::U8, size), default_config(), |config| {
        let (shape, picture) = (Launch::covering(layout.columns, rows.len(), config.block), picture.view_mut());
        // SAFETY: a flat block gives each pixel one thread, and the spheres and the pictures are the scene's own.
        unsafe {
            match (&*config.variant, config.block.z, config.items) {
                ("tuned", 1, 1) => {
                    let kernel =
                        if scene.has_mesh() { kernels::trace_scene::<true>() } else { kernels::trace_scene::<false>() };
                    let pictures =
                        Also::new(handles, |to: &mut Arguments<'_>| pictures.iter().for_each(|it| it.lend_to(to)));
                    let arguments = (scene, spheres, paint, pictures, shot, picture, layout, [rows.start, rows.len()]);
                    KERNELS.launch(stream, kernel, shape, arguments)
                }
                ("textbook", 1, 1) if !scene.has_mesh() => {
                    let arguments = (spheres, shot, picture, layout, rows.start, rows.len());
                    KERNELS.launch(stream, kernels::trace_textbook(), shape, arguments)
                }
                _ => Err(config.unsupported()),
            }
        }
    })
}

/// Eight across makes a warp a patch of 8×4 pixels, whose rays take nearly the same way through the tree.
fn default_config() -> Config {
    Config::new("tuned", (8, 8))
}

pub(crate) fn describe() -> Op {
    let variants = |_: &Device, _| {
        let blocks = [(4, 8), (8, 4), (8, 8), (8, 16), (16, 4), (16, 8), (16, 16), (32, 1), (32, 4)];
        vec![
            Variant::new(default_config()).with_blocks(blocks, &[1]),
            Variant::new(Config::new("textbook", (16, 16))).with_blocks([(8, 8), (16, 16), (32, 4)], &[1]),
        ]
    };
    super::in_family(Op::new("trace", variants, case))
        .with_awkward_sizes([[0, 3, 1], [1, 1, 1], [3, 2, 0], [1, 33, 2], [3, 3, 2100], [19, 13, 33]])
        .with_usual_sizes([192, 128, 60], [960, 540, USUAL_SPHERES])
}

const USUAL_SPHERES: usize = 2000;

/// A trefoil knot of beads, some of them mirrors, in a shot that uses every feature.
fn knot(count: usize) -> (Vec<Sphere>, Shot) {
    use std::f32::consts::TAU;
    let size = (2.2 / (count as f32).sqrt().cbrt().powi(2).max(4.0)).min(0.5);
    let bead = |(index, [x, y, z, radius]): (usize, [f32; 4])| {
        let t = TAU * index as f32 / count as f32;
        let path = [t.sin() + 2.0 * (2.0 * t).sin(), t.cos() - 2.0 * (2.0 * t).cos(), -(3.0 * t).sin()];
        let center = [path[0] + 0.8 * (x - 0.5), path[1] + 0.8 * (y - 0.5), path[2] + 0.8 * (z - 0.5)];
        let color = [0.0, 1.0, 2.0].map(|third| 0.62 + 0.33 * (t - third * TAU / 3.0).cos());
        let reflectivity = if index % 7 == 0 { 0.6 } else { 0.0 };
        Sphere { center, radius: size * (0.6 + 0.8 * radius), color, reflectivity }
    };
    let lights = [Light::distant([-0.5, 0.7, 0.7]).softness(5.0), Light::point([6.0, 0.0, 6.0]).intensity(0.25)];
    let shot = Shot::new(Camera::perspective([0.0, -0.4, 14.0], [0.0, -0.4, 0.0], 28.0));
    let shot = shot.lights(lights).background([0.09, 0.1, 0.13]).samples(2).occlusion(1, 2.0);
    (random_fractions(count).into_iter().enumerate().map(bead).collect(), shot.ambient(0.25).bounces(2))
}

fn case(stream: &Stream, problem: Problem) -> Result<Case> {
    let extents @ [width, height, count] = extents(stream, problem.size, USUAL_SPHERES)?;
    let (spheres, shot) = knot(count);
    let scene = Scene::build(stream, &stream.upload(&spheres)?)?;
    let (on_cpu, mut rgba) = (reference::CpuScene::new(spheres, shot.for_rows(height)?), vec![0; width * height * 4]);
    on_cpu.draw(width, height, &mut rgba);
    // The rays are the same to the bit. The powers in sRGB are not, which can tip a level that lies on a half.
    let expected = move |byte: usize| Expected::Within(rgba[byte].into(), 1.0);
    let case =
        picture_case(stream, problem, extents, move |stream, picture| trace(stream, &scene, &shot, picture), expected)?;
    Ok(case.with_cpu(move |rgba| on_cpu.draw(width, height, rgba)))
}
