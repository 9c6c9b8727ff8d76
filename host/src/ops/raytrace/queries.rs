//! A scene's queries, for each row of an array.

pub(crate) mod describe;

use super::scene::rows;
use super::{Hit, Nearest, Scene};
use crate::array::{ArrayView, ArrayViewMut, Shape};
use crate::error::require;
use crate::ops::KERNELS;
use crate::{Result, Stream};
use warpsmith_kernels::raytrace::queries as kernels;

impl Scene {
    /// Queues finding the first surface that each ray meets within `reach`, or [`Hit::MISS`].
    ///
    /// The rays are N×6: an origin, and a direction, in multiples of which distances are counted.
    ///
    /// ```
    /// use warpsmith::raytrace::Scene;
    ///
    /// let stream = &warpsmith::Device::simulated()?.stream()?;
    /// let vertices = stream.array_from(&[0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 4.0, 0.0], &[3, 3])?;
    /// let scene = Scene::of_mesh(stream, &vertices, &stream.array_from(&[0, 1, 2], &[1, 3])?)?;
    /// let (rays, mut hits) = (stream.array_from(&[1.0, 2.0, 5.0, 0.0, 0.0, -1.0], &[1, 6])?, stream.array(&[1])?);
    /// scene.nearest_hits(stream, &rays, f32::INFINITY, &mut hits)?;
    /// let hit = hits.to_vec(stream)?[0];
    /// assert_eq!((hit.distance, hit.barycentric, hit.normal), (5.0, [0.25, 0.5], [0.0, 0.0, 1.0]));
    /// # Ok::<(), warpsmith::Error>(())
    /// ```
    pub fn nearest_hits<'a>(
        &self,
        stream: &Stream,
        rays: impl Into<ArrayView<'a, f32>>,
        reach: f32,
        hits: impl Into<ArrayViewMut<'a, Hit>>,
    ) -> Result<()> {
        let (rays, hits) = (rays.into(), hits.into());
        require_answers(rows("rays", rays, 6)?, reach, hits.shape())?;
        KERNELS.run_named::<kernels::nearest_hits>(stream, "nearest-hit", (self, rays, reach, hits))
    }

    /// Queues finding whether each ray meets any surface within `reach`, as 1 or 0.
    pub fn any_hits<'a>(
        &self,
        stream: &Stream,
        rays: impl Into<ArrayView<'a, f32>>,
        reach: f32,
        hits: impl Into<ArrayViewMut<'a, u8>>,
    ) -> Result<()> {
        let (rays, hits) = (rays.into(), hits.into());
        require_answers(rows("rays", rays, 6)?, reach, hits.shape())?;
        KERNELS.run_named::<kernels::any_hits>(stream, "any-hit", (self, rays, reach, hits))
    }

    /// Queues finding the nearest point of a surface within `reach` of each of N×3 points, or [`Nearest::MISS`].
    pub fn nearest_points<'a>(
        &self,
        stream: &Stream,
        points: impl Into<ArrayView<'a, f32>>,
        reach: f32,
        found: impl Into<ArrayViewMut<'a, Nearest>>,
    ) -> Result<()> {
        let (points, found) = (points.into(), found.into());
        require_answers(rows("points", points, 3)?, reach, found.shape())?;
        KERNELS.run_named::<kernels::nearest_points>(stream, "nearest-point", (self, points, reach, found))
    }
}

fn require_answers(count: usize, reach: f32, shape: &[usize]) -> Result<()> {
    require!(shape == [count], "{count} queries need a vector of as many answers, not {}", Shape(shape));
    require!((0.0..).contains(&reach), "a query's reach must be 0 or more, not {reach}");
    Ok(())
}
