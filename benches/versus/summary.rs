//! Many comparisons as one figure.

use crate::race::Row;
use serde::Serialize;
use std::fmt;

/// The geometric mean of some ratios, and the least of them.
#[derive(Clone, Serialize)]
pub struct Summary {
    count: usize,
    pub geometric_mean: f64,
    worst: String,
    pub worst_ratio: f64,
}

impl Summary {
    /// `None` for no rows.
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Option<Self> {
        let (count, worst) = (rows.clone().count(), rows.clone().min_by(|a, b| a.ratio.total_cmp(&b.ratio))?);
        let geometric_mean = (rows.map(|row| row.ratio.ln()).sum::<f64>() / count as f64).exp();
        Some(Self { count, geometric_mean, worst: worst.name.clone(), worst_ratio: worst.ratio })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, geometric_mean, worst, worst_ratio } = self;
        write!(f, "{count} shapes, geometric mean {geometric_mean:.3}, worst {worst_ratio:.3} ({worst})")
    }
}
