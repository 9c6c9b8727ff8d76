//! Where most of a set of points lies. Medians of a sample make it quick, and blind to strays.

use glam::DVec3;

const SAMPLE: usize = 10_000;

/// At most [`SAMPLE`] indices below `len`, spread without a period that a lattice could share.
pub fn sample(len: usize) -> impl Iterator<Item = usize> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let pick =
        move |turn: usize| if len <= SAMPLE { turn } else { ((turn as f64 * GOLDEN).fract() * len as f64) as usize };
    (0..len.min(SAMPLE)).map(pick)
}

/// The value that the share `below` of the others lie under; 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, below: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((below * values.len() as f64) as usize).copied().unwrap_or(0.0)
}

#[derive(Clone, Copy)]
pub struct Survey {
    pub middle: DVec3,
    /// Half of the points lie this near the middle.
    pub core: f64,
    /// Nineteen in twenty lie this near.
    pub bulk: f64,
}

impl Survey {
    pub fn of(len: usize, point: impl Fn(usize) -> DVec3) -> Self {
        let points: Vec<_> = sample(len).map(point).collect();
        let middle = DVec3::from([0, 1, 2].map(|axis| quantile(points.iter().map(|point| point[axis]), 0.5)));
        let [core, bulk] = [0.5, 0.95].map(|share| quantile(points.iter().map(|point| point.distance(middle)), share));
        Self { middle, core, bulk }
    }
}
