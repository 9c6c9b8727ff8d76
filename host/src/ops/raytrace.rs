//! Rays among spheres and triangles: [`render`] draws the textbook's picture, [`trace`] one with a camera and lights, and
//! a [`Scene`] answers queries.
//!
//! A picture is a row-major matrix of `u32` pixels, whose bytes in memory are red, green, blue and alpha.
//!
//! ```
//! use warpsmith::raytrace::{self, Sphere};
//!
//! let stream = warpsmith::Device::simulated()?.stream()?;
//! let spheres = stream.upload(&[Sphere::new([0.0; 3], 2.0, [1.0, 0.0, 0.0])])?;
//! let mut picture = stream.alloc(5 * 5)?;
//! raytrace::render(&stream, &spheres, picture.matrix_mut(5, 5)?)?;
//! assert_eq!(stream.download(&picture)?[12].to_le_bytes(), [255, 0, 0, 255]);
//! # Ok::<(), warpsmith::Error>(())
//! ```

mod camera;
pub(crate) mod flat;
mod light;
pub(crate) mod lit;
pub(crate) mod queries;
mod scene;
mod shot;

pub use camera::Camera;
pub use flat::render;
pub use light::Light;
pub use lit::{trace, trace_rows};
pub use scene::Scene;
pub use shot::Shot;
pub use warpsmith_device::scene::{Hit, Nearest};
pub use warpsmith_kernels::raytrace::Sphere;
#[doc(inline)]
pub use warpsmith_kernels::raytrace::mesh::Paint;

use crate::error::require;
use crate::op::{Case, DType, Expected, Op, Problem, Size, Storage, Work};
use crate::{MatrixViewMut, Order, Result, Stream, ViewMut};
use warpsmith_device::matrix::Layout;
use warpsmith_kernels::raytrace::lit::from_srgb;
use warpsmith_kernels::raytrace::space::Vec3;

/// The longest side whose pixel centres an `f32` holds exactly.
const MAX_SIDE: usize = 1 << 23;

/// A picture as the kernels take it.
fn pixels(picture: MatrixViewMut<'_, u32>) -> Result<(ViewMut<'_, u32>, Layout)> {
    let (height, width) = picture.shape();
    require!(picture.order() == Order::RowMajor, "a picture must be row-major; render one so, then transpose it");
    require!(width.max(height) <= MAX_SIDE, "cannot render {width}×{height} pixels: a side has at most {MAX_SIDE}");
    Ok(picture.into_parts())
}

/// A point near enough for the squares of distances to fit in an `f32`.
fn require_place(what: &str, place: [f32; 3]) -> Result<Vec3> {
    require!(place.iter().all(|x| x.abs() <= 1e18), "{what} must lie within ±1e18, not at {place:?}");
    Ok(Vec3(place))
}

/// A direction, made of length 1.
fn direction(what: &str, direction: [f32; 3]) -> Result<Vec3> {
    let size = Vec3(direction).magnitude();
    require!(size > 0.0 && size.is_finite(), "{what} must be finite and not zero, but it is {direction:?}");
    Ok(Vec3(direction).map(|x| x / size).unit())
}

/// An sRGB colour as linear light.
fn linear(what: &str, color: [f32; 3]) -> Result<Vec3> {
    require!(
        color.iter().all(|level| (0.0..=1.0).contains(level)),
        "{what} must be three numbers from 0 to 1, not {color:?}"
    );
    Ok(Vec3(color).map(from_srgb))
}

/// A check compares pictures a byte at a time, and pixels cannot start at an odd byte.
fn in_family(op: Op) -> Op {
    op.with_family("raytrace").with_dtypes([DType::U8]).with_storages([Storage::Packed])
}

/// A problem's width, height and number of spheres. A size that leaves the last out has `usual_spheres`.
fn extents(stream: &Stream, size: Size, usual_spheres: usize) -> Result<[usize; 3]> {
    let [width, height, spheres] = match *size.as_slice() {
        [side] => [side, side, usual_spheres],
        [width, height] => [width, height, usual_spheres],
        _ => size.extents()?,
    };
    let (bytes, room) =
        (4.0 * width as f64 * height as f64 + 160.0 * spheres as f64, stream.device().properties().memory);
    require!(bytes as usize <= room, "size {size} needs more than the device's {} MiB", room >> 20);
    Ok([width, height, spheres])
}

/// Seeded numbers from 0 to 1, `N` for each of `count` spheres.
fn random_fractions<const N: usize>(count: usize) -> Vec<[f32; N]> {
    crate::op::random::<f32>(1, count * N).as_chunks().0.iter().map(|draws| draws.map(f32::abs)).collect()
}

/// The case of a picture that `draw` fills, whose bytes should be `expected`.
fn picture_case(
    stream: &Stream,
    problem: Problem,
    [width, height, spheres]: [usize; 3],
    mut draw: impl FnMut(&Stream, MatrixViewMut<'_, u32>) -> Result<()> + Send + 'static,
    expected: impl Fn(usize) -> Expected<u8> + Send + Sync + 'static,
) -> Result<Case> {
    let bytes = width * height * size_of::<u32>();
    let work = Work::new(bytes + spheres * size_of::<Sphere>(), 0);
    let run = move |stream: &Stream, output: ViewMut<'_, u8>| draw(stream, output.cast()?.matrix(height, width)?);
    Ok(Case::new(stream, problem, (bytes, work), run, expected)?.with_picture([width, height], |rgba| rgba))
}
