//! Placing a camera so that the spheres fill the picture.

use glam::{DMat3, DVec2, DVec3, Vec3};
use warpsmith::raytrace::{Camera, Sphere};

use super::survey::sample;

/// The share of the picture's width or height that the spheres take.
const FILL: f64 = 0.92;

/// How to frame a picture.
#[derive(Clone, Copy)]
pub struct Framing {
    /// Its columns are the picture's right, its up, and the way back to the viewer.
    pub axes: DMat3,
    /// The field of view from bottom to top, or `None` for an orthographic camera.
    pub degrees: Option<f64>,
    pub zoom: f64,
}

pub fn center(sphere: &Sphere) -> DVec3 {
    Vec3::from(sphere.center).as_dvec3()
}

impl Framing {
    /// The nearest camera that shows all of `framed`, in a picture `aspect` times as wide as it is high.
    pub fn camera<'a>(&self, framed: impl Iterator<Item = &'a Sphere>, aspect: f64) -> Camera {
        let shape = DVec2::new(aspect, 1.0);
        let slope = shape * FILL * self.degrees.map_or(0.0, |degrees| (degrees.to_radians() / 2.0).tan());
        // Each side of the view is a plane. Slid in until it touches a sphere, it crosses z = 0 at `high` or at −`low`.
        let secant = DVec2::new(slope.x.hypot(1.0), slope.y.hypot(1.0));
        let (mut low, mut high, mut front) =
            (DVec2::splat(f64::NEG_INFINITY), DVec2::splat(f64::NEG_INFINITY), f64::NEG_INFINITY);
        for sphere in framed {
            let (place, radius) = (self.axes.transpose() * center(sphere), f64::from(sphere.radius));
            let room = slope * place.z + secant * radius;
            (low, high, front) =
                (low.max(room - place.truncate()), high.max(room + place.truncate()), front.max(place.z + radius));
        }
        if front.is_infinite() {
            (low, high, front) = (DVec2::ONE, DVec2::ONE, 0.0);
        }
        let (middle, half) = ((high - low) / 2.0, (high + low) / 2.0);
        let point = |z: f64| (self.axes * middle.extend(z)).as_vec3().to_array();
        // A step that f32 can tell from nothing, even beside a lone point.
        let step = |from: f64| from.max(1e-3 * middle.extend(front).length()).max(1e-15);

        let camera = match self.degrees {
            Some(degrees) => {
                let distance = step((half / slope).max_element() - front);
                let zoomed = 2.0 * ((degrees.to_radians() / 2.0).tan() / self.zoom).atan().to_degrees();
                Camera::perspective(point(front + distance), point(front), zoomed as f32)
            }
            None => {
                let height = step(2.0 * (half / shape).max_element() / FILL);
                Camera::orthographic(point(front + height), point(front), (height / self.zoom) as f32)
            }
        };
        camera.up(self.axes.y_axis.as_vec3().into())
    }
}

/// The axes that show the most of the spheres: their longest extent across, and their shortest in depth.
pub fn broadside(spheres: &[Sphere]) -> DMat3 {
    let points: Vec<_> = sample(spheres.len()).map(|index| center(&spheres[index])).collect();
    let mean = points.iter().sum::<DVec3>() / points.len() as f64;
    let spread = |offset: DVec3| DMat3::from_cols(offset * offset.x, offset * offset.y, offset * offset.z);
    let covariance = points.iter().fold(DMat3::ZERO, |sum, &point| sum + spread(point - mean));

    // Jacobi's method: turn each pair of axes until they are uncorrelated, with the wider one first.
    let mut axes = [DVec3::X, DVec3::Y, DVec3::Z];
    for (first, second) in [(0, 1), (0, 2), (1, 2)].repeat(12) {
        let (a, b) = (axes[first], axes[second]);
        let angle = (2.0 * a.dot(covariance * b)).atan2(a.dot(covariance * a) - b.dot(covariance * b)) / 2.0;
        let (sin, cos) = angle.sin_cos();
        (axes[first], axes[second]) = (a * cos + b * sin, b * cos - a * sin);
    }
    DMat3::from_cols(axes[0], axes[1], axes[2])
}

/// The axes of a plot: z up and seen from above one corner, or face on if the spheres lie in a plane of two axes.
pub fn plotted(spheres: &[Sphere]) -> DMat3 {
    let centers = || sample(spheres.len()).map(|index| center(&spheres[index]));
    let sides = centers().fold(DVec3::splat(f64::NEG_INFINITY), DVec3::max)
        - centers().fold(DVec3::splat(f64::INFINITY), DVec3::min);
    let from_the_front = DMat3::from_rotation_x(90f64.to_radians());
    match sides.to_array().map(|side| side == 0.0) {
        [_, _, true] => DMat3::IDENTITY,
        [_, true, _] => from_the_front,
        [true, _, _] => turned(from_the_front, [-90.0, 0.0, 0.0]),
        _ => turned(from_the_front, [-30.0, 25.0, 0.0]),
    }
}

/// The axes after the subject turns by these degrees: its front to the right, its top toward the viewer, and anticlockwise.
pub fn turned(axes: DMat3, degrees: [f64; 3]) -> DMat3 {
    let [right, toward, anticlockwise] = degrees.map(|degrees| -degrees.to_radians());
    axes * DMat3::from_rotation_y(right) * DMat3::from_rotation_x(toward) * DMat3::from_rotation_z(anticlockwise)
}
