//! Slices and projections of a volume.

mod describe;

pub(crate) use describe::describe;

use super::{covering, pixels_for, sin_cos};
use crate::error::require;
use crate::op::DType;
use crate::ops::KERNELS;
use crate::{Config, Filter, MatrixViewMut, Order, Result, Sampling, Stream, Texture, View};
use std::array::from_fn;
use warpsmith_kernels::texture::volume::{self as kernels, Rays};

/// The most that one side of a voxel may exceed another.
const MAX_ASPECT: f64 = 1000.0;

/// Where a [`Volume`] is seen from. The default looks along the first index, so a picture's rows and columns are the
/// volume's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewpoint {
    azimuth: f64,
    elevation: f64,
    fill: f32,
}

impl Viewpoint {
    /// Turns the line of sight by `azimuth` toward the last column, and then by `elevation` toward the last row.
    pub fn degrees(azimuth: f64, elevation: f64) -> Self {
        Self { azimuth, elevation, ..Self::default() }
    }

    /// Sets the value of a pixel that misses the volume. The default is zero.
    pub fn fill(self, fill: f32) -> Self {
        Self { fill, ..self }
    }

    /// The picture's right, its down and the line of sight, as `[x, y, z]`.
    fn axes(self) -> [[f64; 3]; 3] {
        let ([sin_a, cos_a], [sin_e, cos_e]) = (sin_cos(self.azimuth), sin_cos(self.elevation));
        [[cos_a, 0.0, -sin_a], [-sin_e * sin_a, cos_e, -sin_e * cos_a], [cos_e * sin_a, sin_e, cos_e * cos_a]]
    }
}

/// A three-dimensional array in a trilinear texture, whose weights have 8 bits.
#[derive(Debug)]
pub struct Volume {
    texture: Texture<f32, 3>,
    /// A voxel's sides along x, y and z.
    spacing: [f64; 3],
}

impl Volume {
    /// Copies a row-major array of `[layers, rows, columns]`. One beyond the device's 3D textures is refused.
    pub fn new<'a>(
        stream: &Stream,
        voxels: impl Into<View<'a, f32>>,
        [layers, rows, columns]: [usize; 3],
    ) -> Result<Self> {
        let mut texture = stream.texture([columns, rows, layers], Sampling::default().filter(Filter::Linear))?;
        texture.write(stream, voxels)?;
        Ok(Self { texture, spacing: [1.0; 3] })
    }

    /// Sets the distances between layers, between rows and between columns, as a scanner gives them. The default is 1.
    pub fn with_spacing(self, [layers, rows, columns]: [f64; 3]) -> Result<Self> {
        let spacing = [columns, rows, layers];
        let is_fit = |side: &f64| side.is_normal() && spacing.iter().all(|other| *other <= MAX_ASPECT * side);
        require!(
            spacing.iter().all(is_fit),
            "the spacing {layers}, {rows}, {columns} must be positive, with none over {MAX_ASPECT} times another"
        );
        Ok(Self { spacing, ..self })
    }

    /// The rows and columns of a picture that shows all of it, with pixels as fine as its finest spacing.
    pub fn picture_shape(&self, viewpoint: Viewpoint) -> (usize, usize) {
        let finest = self.spacing.into_iter().fold(f64::INFINITY, f64::min);
        let [columns, rows, _] = viewpoint.axes().map(|axis| pixels_for(self.extent(axis) / finest));
        (rows, columns)
    }

    /// Queues the plane that faces `viewpoint`, `offset` beyond the centre in the units of the spacing.
    ///
    /// The volume is scaled to fit `picture`, which must be row-major.
    pub fn slice(
        &self,
        stream: &Stream,
        viewpoint: Viewpoint,
        offset: f64,
        picture: MatrixViewMut<'_, f32>,
    ) -> Result<()> {
        require!(offset.is_finite(), "a slice cannot lie {offset} from the centre");
        self.cast(stream, viewpoint, self.rays(viewpoint, Some(offset), picture.shape()), picture)
    }

    /// Queues a maximum-intensity projection: the greatest value on each line of sight, sampled every half voxel.
    ///
    /// The volume is scaled to fit `picture`, which must be row-major.
    pub fn project(&self, stream: &Stream, viewpoint: Viewpoint, picture: MatrixViewMut<'_, f32>) -> Result<()> {
        self.cast(stream, viewpoint, self.rays(viewpoint, None, picture.shape()), picture)
    }

    /// How long it is along a direction.
    fn extent(&self, direction: [f64; 3]) -> f64 {
        (0..3).map(|i| direction[i].abs() * self.spacing[i] * self.texture.size()[i] as f64).sum()
    }

    /// Rays with one sample at `offset`, or else with samples all the way through.
    fn rays(&self, viewpoint: Viewpoint, offset: Option<f64>, (rows, columns): (usize, usize)) -> Rays {
        let ([width, height, depth], size) = (viewpoint.axes().map(|axis| self.extent(axis)), self.texture.size());
        let pixel = (width / columns as f64).max(height / rows as f64);
        let [right, down, forward]: [[f64; 3]; 3] = viewpoint.axes().map(|axis| from_fn(|i| axis[i] / self.spacing[i]));
        // Half voxels counted from the middle meet every voxel's centre, in a view along an axis.
        let step = 0.5 / forward.into_iter().map(f64::abs).fold(0.0, f64::max);
        let each_way = if offset.is_some() { 0.0 } else { (depth / 2.0 / step).ceil() };
        let [left, top] = [columns, rows].map(|pixels| pixel * (1.0 - pixels as f64) / 2.0);
        let near = offset.unwrap_or(-each_way * step);
        let scaled = |axis: [f64; 3], by: f64| axis.map(|part| (part * by) as f32);
        Rays {
            size: size.map(|side| side as f32),
            origin: from_fn(|i| (size[i] as f64 / 2.0 + left * right[i] + top * down[i] + near * forward[i]) as f32),
            right: scaled(right, pixel),
            down: scaled(down, pixel),
            forward: scaled(forward, step),
            samples: (2.0 * each_way + 1.0) as u32,
        }
    }

    fn cast(&self, stream: &Stream, viewpoint: Viewpoint, rays: Rays, picture: MatrixViewMut<'_, f32>) -> Result<()> {
        let Viewpoint { azimuth, elevation, fill } = viewpoint;
        require!(azimuth.is_finite() && elevation.is_finite(), "cannot look from {azimuth} and {elevation} degrees");
        require!(picture.order() == Order::RowMajor, "a picture must be a row-major matrix");
        let ((mut pixels, layout), [columns, rows, layers]) = (picture.into_parts(), self.texture.size());
        stream.configured(("volume", DType::F32, [layers, rows, columns].into()), default_config(), |config| {
            if config.variant != default_config().variant {
                return Err(config.unsupported());
            }
            let launch = covering(config, layout.columns, layout.rows)?;
            // SAFETY: each pixel has one thread, and the kernel checks its bounds.
            unsafe {
                KERNELS.launch(
                    stream,
                    kernels::project(),
                    launch,
                    (&self.texture, rays, fill, pixels.view_mut(), layout),
                )
            }
        })
    }
}

/// A warp that covers a patch of the picture reads fewer of the texture's cache lines than one that covers a row.
const BLOCK: (u32, u32) = (8, 16);

fn default_config() -> Config {
    Config::new("texture", BLOCK)
}
