//! Where a picture is taken from.

use super::{direction, require_place};
use crate::Result;
use crate::error::require;
use warpsmith_kernels::raytrace::shot;
use warpsmith_kernels::raytrace::space::Vec3;

/// A point of view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    eye: [f32; 3],
    target: [f32; 3],
    up: Option<[f32; 3]>,
    lens: Lens,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Lens {
    Perspective { degrees: f32 },
    Orthographic { height: f32 },
}

impl Camera {
    /// Looks from `eye` at `target`, and sees `degrees` from the picture's bottom to its top.
    pub fn perspective(eye: [f32; 3], target: [f32; 3], degrees: f32) -> Self {
        Self { eye, target, up: None, lens: Lens::Perspective { degrees } }
    }

    /// Looks along parallel rays, and sees `height` units from bottom to top. Nothing behind `eye` shows.
    pub fn orthographic(eye: [f32; 3], target: [f32; 3], height: f32) -> Self {
        Self { eye, target, up: None, lens: Lens::Orthographic { height } }
    }

    /// Sets the direction that is up in the picture. Without it, that is +y, or −z for a camera that looks along y.
    pub fn up(self, up: [f32; 3]) -> Self {
        Self { up: Some(up), ..self }
    }

    /// The picture's right, its up, and the way back to the viewer.
    pub(super) fn axes(&self) -> Result<[Vec3; 3]> {
        require_place("the camera's position", self.eye)?;
        require_place("the camera's target", self.target)?;
        require!(self.eye != self.target, "the camera is at the point that it looks at, {:?}; move one", self.eye);
        let back = direction("the camera's line of sight", (Vec3(self.eye) - Vec3(self.target)).0)?;
        let is_across = |up: Vec3| cross(up, back).length() > 1e-4;
        let up = match self.up {
            Some(up) => direction("the camera's up direction", up)?,
            None if is_across(Vec3([0.0, 1.0, 0.0])) => Vec3([0.0, 1.0, 0.0]),
            None => Vec3([0.0, 0.0, -1.0]),
        };
        require!(is_across(up), "the camera looks along its up direction, {:?}; choose another", up.0);
        let right = cross(up, back).unit();
        Ok([right, cross(back, right), back])
    }

    /// As the kernels take it, for a picture so many pixels high.
    pub(super) fn for_rows(&self, rows: usize) -> Result<shot::Camera> {
        let [right, up, back] = self.axes()?;
        let (height, parallel) = match self.lens {
            Lens::Perspective { degrees } => {
                require!(
                    degrees > 0.0 && degrees < 180.0,
                    "the field of view must be between 0 and 180 degrees, not {degrees}"
                );
                (2.0 * (degrees.to_radians() / 2.0).tan(), false)
            }
            Lens::Orthographic { height } => {
                require!(height > 0.0 && height.is_finite(), "the height of the view must be above 0, not {height}");
                (height, true)
            }
        };
        let pixel = height / rows as f32;
        let (eye, forward, parallel) = (Vec3(self.eye), back * -1.0, parallel.into());
        Ok(shot::Camera { eye, forward, right: right * pixel, down: up * -pixel, parallel })
    }
}

fn cross(Vec3(a): Vec3, Vec3(b): Vec3) -> Vec3 {
    Vec3([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
}
