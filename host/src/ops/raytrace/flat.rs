//! The textbook picture, which has no camera and no lights.

mod reference;

use super::{Sphere, extents, picture_case, pixels, random_fractions};
use crate::error::supported;
use crate::op::{Case, DType, Expected, Op, Problem, Variant};
use crate::ops::KERNELS;
use crate::{Config, Device, Launch, MatrixViewMut, Result, Stream, View, ViewMut};
use warpsmith_device::matrix::Layout;
use warpsmith_kernels::raytrace::flat::{self as kernels, CONSTANT_CAPACITY};

/// Queues the textbook picture of `spheres`.
///
/// Pixel (column, row) of a W×H picture looks along −z from x = column + 0.5 − W/2, y = H/2 − row − 0.5. The hit with
/// the largest z wins, its colour is scaled by (hit z − centre z) / radius, and a miss is black.
pub fn render<'a>(
    stream: &Stream,
    spheres: impl Into<View<'a, Sphere>>,
    picture: MatrixViewMut<'_, u32>,
) -> Result<()> {
    let (spheres, (mut picture, layout)) = (spheres.into(), pixels(picture)?);
    if picture.is_empty() {
        return Ok(());
    }
    let size = [layout.columns, layout.rows, spheres.len()].into();
    stream.configured(("render", DType::U8, size), default_config(), |config| {
        launch(stream, config, spheres, picture.view_mut(), layout)
    })
}

fn launch(
    stream: &Stream,
    config: &Config,
    spheres: View<'_, Sphere>,
    picture: ViewMut<'_, u32>,
    layout: Layout,
) -> Result<()> {
    let shape = Launch::covering(layout.columns, layout.rows.div_ceil(config.items.max(1) as usize), config.block);
    let whole_warps = config.block.x.is_multiple_of(32);
    let kernel = match (&*config.variant, config.items) {
        _ if config.block.z != 1 => return Err(config.unsupported()),
        ("tuned", 4) if whole_warps => kernels::render::<4>(),
        ("tuned", 8) if whole_warps => kernels::render::<8>(),
        ("tuned", 16) if whole_warps => kernels::render::<16>(),
        ("global", 1) => kernels::render_global(),
        ("constant", 1) => {
            let count = spheres.len();
            supported!(count <= CONSTANT_CAPACITY, "constant memory holds {CONSTANT_CAPACITY} spheres, not {count}");
            let mut scene = KERNELS.constant(stream, "CONSTANT_SPHERES")?;
            scene.write(spheres)?;
            // SAFETY: as below, and `scene` keeps other writers out until the kernel is queued.
            return unsafe { KERNELS.launch(stream, kernels::render_constant(), shape, (count, picture, layout)) };
        }
        _ => return Err(config.unsupported()),
    };
    // SAFETY: a flat block gives each pixel one thread, and the kernels check their bounds.
    unsafe { KERNELS.launch(stream, kernel, shape, (spheres, picture, layout)) }
}

fn default_config() -> Config {
    Config::new("tuned", (32, 4)).with_items(16)
}

pub(crate) fn describe() -> Op {
    let variants = |_: &Device, _| {
        let blocks = [(16, 16), (8, 8), (32, 1), (32, 8), (32, 32), (256, 1)];
        let textbook = |name| Variant::new(Config::new(name, (16, 16))).with_blocks(blocks, &[1]);
        let warps = [(32, 1), (32, 2), (32, 4), (32, 8), (64, 1), (64, 2), (128, 1), (128, 2)];
        vec![Variant::new(default_config()).with_blocks(warps, &[4, 8, 16]), textbook("constant"), textbook("global")]
    };
    let awkward =
        [[0, 3, 1], [1, 1, 1], [7, 5, 0], [2, 1025, 2], [9, 7, CONSTANT_CAPACITY + 1], [33, 31, 33], [70, 45, 100]];
    super::in_family(Op::new("render", variants, case))
        .with_awkward_sizes(awkward)
        .with_usual_sizes([384, 256, 100], [4096, 4096, USUAL_SPHERES])
        .with_quick_size([2048, 2048, USUAL_SPHERES])
}

const USUAL_SPHERES: usize = 1024;

fn case(stream: &Stream, problem: Problem) -> Result<Case> {
    let extents @ [width, height, count] = extents(stream, problem.size, USUAL_SPHERES)?;
    // Radii of 20 to 120 for 1,024 spheres in 4096×4096 pixels, and as much of any other picture covered.
    let scale = ((width * height) as f32 / count as f32).sqrt().max(8.0) / 128.0;
    let sphere = |[x, y, z, radius, red, green, blue]: [f32; 7]| {
        let center = [(x - 0.5) * width as f32, (y - 0.5) * height as f32, (z - 0.5) * width as f32];
        Sphere::new(center, (20.0 + 100.0 * radius) * scale, [red, green, blue])
    };
    let spheres: Vec<_> = random_fractions(count).into_iter().map(sphere).collect();
    let on_device = stream.upload(&spheres)?;

    let levels = reference::levels(&spheres, width, height);
    let expected = move |byte: usize| {
        let [least, most] = levels[byte / 4].map(|pixel| f64::from(pixel[byte % 4]));
        Expected::Between(least, most)
    };
    let case =
        picture_case(stream, problem, extents, move |stream, picture| render(stream, &on_device, picture), expected)?;
    Ok(case.with_cpu(move |rgba| reference::draw(&spheres, width, height, rgba)))
}
