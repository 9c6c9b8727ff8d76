//! The vector steps of conjugate gradients. Their lengths are quotients of scalars on the device.

use warpsmith_device::prelude::*;

map! {
    /// Moves the solution along the direction `p`, and its residual along `q = A p`.
    pub fn advance(rr: f64, pq: f64, p: f64, q: f64, x: &mut f64, r: &mut f64) {
        let length = if pq > 0.0 { rr / pq } else { 0.0 };
        (*x, *r) = (*x + length * p, *r - length * q);
    }
}

map! {
    /// The next direction.
    pub fn turn(new: f64, old: f64, r: f64, p: &mut f64) { *p = if old > 0.0 { r + new / old * *p } else { r } }
}
