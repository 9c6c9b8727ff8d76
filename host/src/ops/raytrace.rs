//! Pictures of spheres.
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

pub(crate) mod flat;

pub use flat::render;
pub use warpsmith_kernels::raytrace::Sphere;

use crate::error::require;
use crate::op::{Case, DType, Expected, Op, Problem, Size, Storage, Work};
use crate::{MatrixViewMut, Order, Result, Stream, ViewMut};
use warpsmith_device::matrix::Layout;

/// The longest side whose pixel centres an `f32` holds exactly.
const MAX_SIDE: usize = 1 << 23;

/// A picture as the kernels take it.
fn pixels(picture: MatrixViewMut<'_, u32>) -> Result<(ViewMut<'_, u32>, Layout)> {
    let (height, width) = picture.shape();
    require!(picture.order() == Order::RowMajor, "a picture must be row-major; render one so, then transpose it");
    require!(width.max(height) <= MAX_SIDE, "cannot render {width}×{height} pixels: a side has at most {MAX_SIDE}");
    Ok(picture.into_parts())
}

/// A check compares pictures a byte at a time, and pixels cannot start at an odd byte.
fn in_family(op: Op) -> Op {
    op.with_family("raytrace").with_dtypes([DType::U8]).with_storages([Storage::Packed])
}

/// A problem's width, height and number of spheres. A size that leaves the last out has `usual_spheres`.
fn extents(size: Size, usual_spheres: usize) -> Result<[usize; 3]> {
    let [width, height, spheres] = match *size.as_slice() {
        [side] => [side, side, usual_spheres],
        [width, height] => [width, height, usual_spheres],
        _ => size.extents()?,
    };
    require!(width.max(height) <= MAX_SIDE && spheres < 1 << 27, "the size {size} is too large for a made-up scene");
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
