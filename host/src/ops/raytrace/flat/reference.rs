//! The textbook picture on the CPU, a row at a time.

use super::Sphere;
use crate::ops::in_chunks;

const BLACK: [u8; 4] = [0, 0, 0, 255];
const EPSILON: f64 = f32::EPSILON as f64;

/// The picture as one would draw it on a CPU: each sphere's span of a row, through a depth buffer.
pub(super) fn draw(spheres: &[Sphere], width: usize, height: usize, rgba: &mut [u8]) {
    in_chunks(rgba.as_chunks_mut().0, width, &|first, row| {
        row.fill(BLACK);
        let mut nearest = vec![f64::NEG_INFINITY; width];
        visit_row(spheres, width, height, first / width, |column, sphere, squared| {
            let z = f64::from(sphere.center[2]) + squared.sqrt();
            if z > nearest[column] {
                (nearest[column], row[column]) = (z, shaded(sphere, squared.sqrt()));
            }
        });
    });
}

/// The least and the greatest bytes that `f32` arithmetic may give each pixel.
///
/// They are the same but where rounding decides: at half a level, on an outline, or where two surfaces cross.
pub(super) fn levels(spheres: &[Sphere], width: usize, height: usize) -> Vec<[[u8; 4]; 2]> {
    let mut levels = vec![[[u8::MAX; 4], [0; 4]]; width * height];
    in_chunks(&mut levels, width, &|first, row| {
        let mut surely_reached = vec![f64::NEG_INFINITY; width];
        visit_row(spheres, width, height, first / width, |column, sphere, squared| {
            if let Some(least) = Doubt::of(sphere, squared).least_z {
                surely_reached[column] = surely_reached[column].max(least);
            }
        });
        visit_row(spheres, width, height, first / width, |column, sphere, squared| {
            let doubt = Doubt::of(sphere, squared);
            if doubt.most_z.is_some_and(|most| most >= surely_reached[column]) {
                doubt.bulges.into_iter().for_each(|bulge| admit(&mut row[column], shaded(sphere, bulge)));
            }
        });
        let may_miss = row.iter_mut().zip(surely_reached).filter(|(_, z)| z.is_infinite());
        may_miss.for_each(|(range, _)| admit(range, BLACK));
    });
    levels
}

fn admit([least, most]: &mut [[u8; 4]; 2], pixel: [u8; 4]) {
    for (channel, level) in pixel.into_iter().enumerate() {
        (least[channel], most[channel]) = (least[channel].min(level), most[channel].max(level));
    }
}

/// What rounding leaves open about one sphere at one pixel.
struct Doubt {
    /// The least and the most that the surface stands before the centre.
    bulges: [f64; 2],
    /// `None` if it may be a miss.
    least_z: Option<f64>,
    /// `None` if it must be a miss.
    most_z: Option<f64>,
}

impl Doubt {
    fn of(sphere: &Sphere, squared: f64) -> Self {
        let (radius, z) = (f64::from(sphere.radius), f64::from(sphere.center[2]));
        // r² − dx² − dy² is out by 2.5 ε r² at most. The rest covers the root, the quotient and the products after it.
        let error = 8.0 * EPSILON * radius * radius;
        let (least, most) = (squared - error, squared + error);
        let z_error = EPSILON * (z.abs() + radius);
        Self {
            bulges: [least, most].map(|squared| squared.max(0.0).sqrt()),
            least_z: (least > 0.0).then(|| z + least.sqrt() - z_error),
            most_z: (most > 0.0).then(|| z + most.sqrt() + z_error),
        }
    }
}

/// Calls `visit(column, sphere, r² − dx² − dy²)` for every pixel of the row within a pixel of a sphere's outline.
fn visit_row(spheres: &[Sphere], width: usize, height: usize, row: usize, mut visit: impl FnMut(usize, &Sphere, f64)) {
    let (left, y) = (0.5 - width as f64 / 2.0, height as f64 / 2.0 - row as f64 - 0.5);
    for sphere in spheres {
        let ([x, center_y, _], radius) = (sphere.center.map(f64::from), f64::from(sphere.radius));
        let reach_squared = (radius + 1.0).powi(2) - (y - center_y).powi(2);
        if reach_squared > 0.0 {
            let [first, end] = [-1.0, 1.0].map(|side| (x - left + side * reach_squared.sqrt()).ceil() as usize);
            for column in first..end.min(width) {
                visit(column, sphere, radius * radius - (left + column as f64 - x).powi(2) - (y - center_y).powi(2));
            }
        }
    }
}

fn shaded(sphere: &Sphere, bulge: f64) -> [u8; 4] {
    let scale = 255.0 * bulge / f64::from(sphere.radius);
    let [red, green, blue] = sphere.color.map(|level| (f64::from(level) * scale + 0.5) as u8);
    [red, green, blue, 255]
}
