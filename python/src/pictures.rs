//! Pictures, plates, volumes and meshes.

use warpsmith::array::{self, Any, Array, ArrayView, Item};
use warpsmith::op::{DType, Scalar};
use warpsmith::raytrace::{Hit, Scene};
use warpsmith::texture::{self, Diffusion, Interpolation, Resampling, Sample, Viewpoint, Volume};
use warpsmith::{Error, Float, MatrixView, MatrixViewMut, Result, Stream};
use warpsmith_python::export;

/// A picture at another (height, width). It is height × width, or has 1 to 4 channels after those.
///
/// The types are uint8, uint16, float32 and float64, and the filters "nearest", "bilinear" and "bicubic".
#[export]
fn resize(
    stream: &Stream,
    a: ArrayView<Any>,
    shape: [usize; 2],
    #[default("bilinear")] filter: &str,
) -> Result<Array<Any>> {
    resample(stream, a, filter, None, |_| shape.into())
}

/// A picture, as `resize` takes it, turned anticlockwise about its centre. If `expand`, none of it is cut off.
#[export]
fn rotate(
    stream: &Stream,
    a: ArrayView<Any>,
    degrees: f64,
    #[default(false)] expand: bool,
    #[default("bilinear")] filter: &str,
) -> Result<Array<Any>> {
    resample(
        stream,
        a,
        filter,
        Some(degrees),
        |shape| if expand { texture::rotated_shape(shape, degrees) } else { shape },
    )
}

fn resample(
    stream: &Stream,
    a: ArrayView<Any>,
    filter: &str,
    degrees: Option<f64>,
    shape: impl Fn((usize, usize)) -> (usize, usize),
) -> Result<Array<Any>> {
    fn typed<T: Sample + Item>(
        stream: &Stream,
        a: ArrayView<Any>,
        shape: &[usize],
        degrees: Option<f64>,
        how: Resampling,
    ) -> Result<Array<Any>> {
        with_matrices(stream, a.into_typed::<T>()?, shape, |from, to| match degrees {
            Some(degrees) => texture::rotate(stream, from, degrees, to, how),
            None => texture::resize(stream, from, to, how),
        })
    }
    let (&[height, width] | &[height, width, _]) = a.shape() else { return refuse("`a` must be a picture") };
    let how = Resampling::new(a.shape().get(2).copied().unwrap_or(1)).interpolation(match filter {
        "nearest" => Interpolation::Nearest,
        "bilinear" => Interpolation::Bilinear,
        "bicubic" => Interpolation::Bicubic,
        _ => return refuse("`filter` must be nearest, bilinear or bicubic"),
    });
    let typed = match a.dtype() {
        DType::U8 => typed::<u8>,
        DType::U16 => typed::<u16>,
        DType::F32 => typed::<f32>,
        DType::F64 => typed::<f64>,
        _ => return refuse("`a` must be of uint8, uint16, float32 or float64"),
    };
    typed(stream, a, &[&<[_; 2]>::from(shape((height, width))), &a.shape()[2..]].concat(), degrees, how)
}

/// A plate of float32 or float64 after so many steps of u += alpha * (left + right + up + down - 4 * u).
#[export]
fn heat(stream: &Stream, a: ArrayView<Any>, steps: usize, #[default(0.25)] alpha: f64) -> Result<Array<Any>> {
    fn typed<T: Float + Item>(stream: &Stream, a: ArrayView<Any>, steps: usize, alpha: f64) -> Result<Array<Any>> {
        let diffusion = Diffusion::new(steps).alpha(alpha)?;
        with_matrices(stream, a.into_typed::<T>()?, a.shape(), |from, to| texture::heat(stream, from, to, diffusion))
    }
    match (a.dtype(), a.shape()) {
        (DType::F32, [_, _]) => typed::<f32>(stream, a, steps, alpha),
        (DType::F64, [_, _]) => typed::<f64>(stream, a, steps, alpha),
        _ => refuse("`a` must be a matrix of float32 or float64"),
    }
}

/// The greatest value on each line of sight through layers × rows × columns, or the plane `slice` beyond the centre.
///
/// The angles are in degrees. A pixel that misses the volume is `fill`. It waits, as it frees a texture.
#[export]
fn volume(
    stream: &Stream,
    a: ArrayView<f32>,
    slice: Option<f64>,
    #[default(0.0)] azimuth: f64,
    #[default(0.0)] elevation: f64,
    #[default(0.0)] fill: f32,
) -> Result<Array<f32>> {
    let Ok(size) = a.shape().try_into() else { return refuse("`a` must be layers × rows × columns") };
    let volume = Volume::new(stream, array::packed(stream, a)?.view().flat()?, size)?;
    let viewpoint = Viewpoint::degrees(azimuth, elevation).fill(fill);
    let (rows, columns) = volume.picture_shape(viewpoint);
    let mut picture = stream.array(&[rows, columns])?;
    let pixels = picture.view_mut().flat()?.matrix(rows, columns)?;
    match slice {
        Some(offset) => volume.slice(stream, viewpoint, offset, pixels)?,
        None => volume.project(stream, viewpoint, pixels)?,
    }
    Ok(picture)
}

/// How far each ray goes before it meets a mesh, in multiples of its direction; inf if it never does.
///
/// `vertices` is V×3, `triangles` T×3 indices of those, and `rays` N×6: origin, then direction. It waits for the mesh's check.
#[export]
fn cast(
    stream: &Stream,
    vertices: ArrayView<f32>,
    triangles: ArrayView<Any>,
    rays: ArrayView<f32>,
) -> Result<Array<f32>> {
    if triangles.dtype().is_float() {
        return refuse("`triangles` must be of integers");
    }
    let scene = Scene::of_mesh(stream, vertices, &array::cast::<u32, _>(stream, triangles)?)?;
    let count = rays.shape().first().copied().unwrap_or(0);
    let mut hits = stream.array::<Hit>(&[count])?;
    scene.nearest_hits(stream, rays, f32::INFINITY, &mut hits)?;
    // A hit begins with its distance.
    let stride = (size_of::<Hit>() / size_of::<f32>()) as isize;
    array::packed(stream, hits.view().flat()?.cast::<f32>()?.strided(0, &[count], &[stride])?)
}

/// Has `fill` make an array of `shape` from `a`. It sees each as the rows of its first axis.
fn with_matrices<T: Scalar + Item>(
    stream: &Stream,
    a: ArrayView<T>,
    shape: &[usize],
    fill: impl FnOnce(MatrixView<T>, MatrixViewMut<T>) -> Result<()>,
) -> Result<Array<Any>> {
    let (copy, mut result) = ((!a.is_packed()).then(|| array::packed(stream, a)).transpose()?, stream.array(shape)?);
    let [from, to] = [a.shape(), shape].map(|shape| (shape[0], shape[1..].iter().product()));
    let packed = copy.as_ref().map_or(a, Array::view);
    fill(packed.flat()?.matrix(from.0, from.1)?, result.view_mut().flat()?.matrix(to.0, to.1)?)?;
    Ok(result.into_any())
}

fn refuse<T>(why: &str) -> Result<T> {
    Err(Error::Invalid(why.into()))
}
