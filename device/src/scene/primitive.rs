//! One triangle or sphere against a ray or a point. These run on the CPU too, with the same bits.

#![allow(missing_docs, reason = "the module is hidden")]

use super::vector::{Vector, cross, determinant, dot, each, fma, minus, plus, unit_or};
use super::{Hit, Nearest, Ray};
use bytemuck::{Pod, Zeroable};
use cuda_std::GpuFloat;

/// A vertex's place, with its number, by which a refit finds its new place.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Corner {
    pub place: Vector,
    pub vertex: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Triangle(pub [Corner; 3]);

/// A sphere. The rest is its looks.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Ball {
    pub center: Vector,
    pub radius: f32,
    pub rest: [f32; 4],
}

/// A ray made ready for primitives.
#[derive(Clone, Copy, Debug)]
pub struct Aim {
    ray: Ray,
    /// The rows of a shear that takes the ray to the z axis, with its direction as the unit.
    rows: [Vector; 3],
}

impl Aim {
    #[inline(always)]
    pub fn new(ray: Ray) -> Self {
        let ([x, y, z], [a, b, c]) = (ray.direction, ray.direction.map(f32::abs));
        let (x_leads, y_leads) = ((a > b) & (a > c), b > c);
        let inverse = 1.0
            / if x_leads {
                x
            } else if y_leads {
                y
            } else {
                z
            };
        let [x, y, z] = [-x * inverse, -y * inverse, -z * inverse];
        let rows = if x_leads {
            [[y, 1.0, 0.0], [z, 0.0, 1.0], [inverse, 0.0, 0.0]]
        } else if y_leads {
            [[0.0, z, 1.0], [1.0, x, 0.0], [0.0, inverse, 0.0]]
        } else {
            [[1.0, 0.0, x], [0.0, 1.0, y], [0.0, 0.0, inverse]]
        };
        Self { ray, rows }
    }

    /// The distance, or NaN for a miss, and the barycentric coordinates.
    ///
    /// This is watertight, after Woop, Benthin and Wald (2013). A vertex is sheared to the same place for each triangle that
    /// has it, and which side of an edge the ray passes is then found exactly.
    #[inline(always)]
    fn meet(&self, Triangle(corners): Triangle) -> (f32, [f32; 2]) {
        let [a, b, c] = corners.map(|corner| each(|row| dot(self.rows[row], minus(corner.place, self.ray.origin))));
        let side = |p: Vector, q: Vector| determinant(p[0], q[1], p[1], q[0]);
        let [u, v, w] = [side(b, c), side(c, a), side(a, b)];
        if (u.min(v).min(w) < 0.0) & (u.max(v).max(w) > 0.0) {
            return (f32::NAN, [0.0; 2]);
        }
        // A triangle that shows no area gives NaN.
        let scale = 1.0 / (u + v + w);
        let weights = [v * scale, w * scale];
        let distance = fma(weights[1], c[2] - a[2], fma(weights[0], b[2] - a[2], a[2]));
        (if distance > 0.0 { distance } else { f32::NAN }, weights)
    }

    #[inline(always)]
    pub fn distance_to(&self, triangle: Triangle) -> f32 {
        self.meet(triangle).0
    }

    #[inline(always)]
    pub fn hit_on(&self, triangle: Triangle, primitive: u32) -> Hit {
        let ((distance, barycentric), (_, [first, second])) = (self.meet(triangle), triangle.edges());
        Hit { distance, primitive, barycentric, normal: unit_or(cross(first, second), self.back()) }
    }

    /// It works from the closest approach, which stays accurate for a small sphere far away.
    #[inline(always)]
    pub fn distance_to_ball(&self, Ball { center, radius, .. }: Ball) -> f32 {
        let (Ray { origin, direction }, inverse) = (self.ray, 1.0 / dot(self.ray.direction, self.ray.direction));
        let (to_center, along) = (minus(center, origin), dot(minus(center, origin), direction));
        let across = plus(to_center, -along * inverse, direction);
        let squared = fma(radius, radius, -dot(across, across));
        let half_chord = GpuFloat::sqrt(squared * inverse);
        let [enters, leaves] = [-half_chord, half_chord].map(|half| fma(along, inverse, half));
        match () {
            _ if squared > 0.0 && enters > 0.0 => enters,
            _ if squared > 0.0 && leaves > 0.0 => leaves,
            _ => f32::NAN,
        }
    }

    #[inline(always)]
    pub fn hit_on_ball(&self, ball: Ball, distance: f32, primitive: u32) -> Hit {
        let outward = plus(minus(self.ray.origin, ball.center), distance, self.ray.direction);
        Hit { distance, primitive, barycentric: [0.0; 2], normal: unit_or(outward, self.back()) }
    }

    /// The normal of a surface that is too small to have one.
    #[inline(always)]
    fn back(&self) -> Vector {
        unit_or(self.ray.direction.map(|step| -step), [0.0; 3])
    }
}

impl Triangle {
    /// Its first vertex, and the edges from there.
    #[inline(always)]
    pub fn edges(self) -> (Vector, [Vector; 2]) {
        let [a, b, c] = self.0.map(|corner| corner.place);
        (a, [minus(b, a), minus(c, a)])
    }

    /// With its distance squared. It is the best of a point on each edge and one inside, all of which lie on the triangle
    /// however thin that is.
    #[inline(always)]
    pub fn nearest(self, point: Vector, primitive: u32) -> Nearest {
        let (a, [first, second]) = self.edges();
        let (offset, third) = (minus(point, a), minus(second, first));
        let ([p, q], [aa, ab, bb]) =
            ([dot(offset, first), dot(offset, second)], [dot(first, first), dot(first, second), dot(second, second)]);
        // This also takes the NaN of an edge with no length to 0.
        let within = |share: f32, most: f32| share.max(0.0).min(most);
        let (along_third, scale) =
            (within(dot(minus(offset, first), third) / dot(third, third), 1.0), 1.0 / determinant(aa, bb, ab, ab));
        let inner = within(determinant(p, bb, q, ab) * scale, 1.0);
        let candidates = [
            [0.0, within(q / bb, 1.0)],
            [1.0 - along_third, along_third],
            [inner, within(determinant(q, aa, p, ab) * scale, 1.0 - inner)],
        ];
        let try_at = |[v, w]: [f32; 2]| {
            let gap = plus(plus(offset, -v, first), -w, second);
            (dot(gap, gap), [v, w])
        };
        let mut best = try_at([within(p / aa, 1.0), 0.0]);
        for other in candidates.map(try_at) {
            best = if other.0 < best.0 { other } else { best };
        }
        let (distance, barycentric @ [v, w]) = best;
        Nearest { distance, primitive, barycentric, point: plus(plus(a, v, first), w, second) }
    }
}

impl Ball {
    /// With its distance squared.
    #[inline(always)]
    pub fn nearest(self, point: Vector, primitive: u32) -> Nearest {
        let (offset, radius) = (minus(point, self.center), self.radius.abs());
        let (gap, outward) = (GpuFloat::sqrt(dot(offset, offset)) - radius, unit_or(offset, [1.0, 0.0, 0.0]));
        let distance = if gap.is_finite() { gap * gap } else { f32::NAN };
        Nearest { distance, primitive, barycentric: [0.0; 2], point: plus(self.center, radius, outward) }
    }
}

impl Nearest {
    /// With the root of its distance.
    #[doc(hidden)]
    #[inline(always)]
    pub fn rooted(self) -> Self {
        Self { distance: GpuFloat::sqrt(self.distance), ..self }
    }
}
