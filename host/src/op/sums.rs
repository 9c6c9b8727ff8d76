//! Judging a float sum: its reference, and the error that it may have.

use super::Scalar;

/// Adds `term` to a total and what that has lost so far, as Kahan does. A plain sum of millions of `f64` would err by
/// more than [`sum_tolerance`].
pub(crate) fn add_compensated((total, lost): (f64, f64), term: f64) -> (f64, f64) {
    let next = total + (term + lost);
    (next, (term + lost) - (next - total))
}

/// The sum of finite `terms`, and that of their squares.
pub(crate) fn sum_and_squares(terms: impl Iterator<Item = f64>) -> (f64, f64) {
    let add = |(sum, squares), term: f64| (add_compensated(sum, term), squares + term * term);
    let ((total, _), squares) = terms.fold(((0.0, 0.0), 0.0), add);
    (total, squares)
}

/// The error to allow in a float sum of `len` random terms with mean zero, whose squares add up to `squares`.
///
/// The worst-case bound, len · ε · Σ|x|, would exceed the sum itself. Roundings are instead independent, and each is at
/// most ε/2 of a running total that grows as a random walk, so their standard deviation is below ε · √(chain · Σx²) / 4,
/// where `chain` counts the terms added in a row. This allows sixteen of those, and chains of up to 2¹⁶.
pub(crate) fn sum_tolerance<T: Scalar>(len: usize, squares: f64) -> f64 {
    4.0 * T::EPSILON * (len.min(1 << 16) as f64 * squares).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_of_a_long_sum_is_the_exact_sum_rounded() {
        const UNIT: f64 = (1u64 << 52) as f64;
        let counts = crate::op::random::<i64>(1, 1 << 20).into_iter().map(|bits| bits >> 11);
        let exact = counts.clone().map(i128::from).sum::<i128>() as f64 / UNIT;
        let terms = counts.map(|count| count as f64 / UNIT);
        let error = |sum: f64| (sum - exact).abs() / (f64::EPSILON * exact.abs());
        assert!(error(sum_and_squares(terms.clone()).0) <= 1.0 && error(terms.sum()) > 8.0);
    }
}
