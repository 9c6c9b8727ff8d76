//! Times, sizes and rates, to three figures and in the unit that suits them.

/// `12.3 µs`
pub fn time(seconds: f64) -> String {
    scaled(seconds * 1e9, 1000.0, &["ns", "µs", "ms", "s"])
}

/// `79.6 GiB`
pub fn bytes(count: u64) -> String {
    if count < 1024 { format!("{count} B") } else { scaled(count as f64 / 1024.0, 1024.0, &BINARY_SIZES) }
}

const BINARY_SIZES: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// `2.95 TB/s`, for the unit `B`.
pub fn rate(per_second: f64, unit: &str) -> String {
    format!("{}{unit}/s", scaled(per_second, 1000.0, &["", "k", "M", "G", "T", "P"]))
}

/// `exact`, or `1.2e-7`
pub fn error(largest: f64) -> String {
    if largest == 0.0 { "exact".into() } else { format!("{largest:.1e}") }
}

/// `1.23`, `12.3`, `123`, `1234`
pub fn three_figures(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.round() >= step && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    format!("{} {}", three_figures(value), units[unit])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_rounds_up_moves_to_the_next_unit() {
        assert_eq!([time(999.7e-6), time(12.34e-6), time(4000.0)], ["1.00 ms", "12.3 µs", "4000 s"]);
        assert_eq!([bytes(1023), bytes(48 << 10), bytes(u64::MAX)], ["1023 B", "48.0 KiB", "16.0 EiB"]);
        assert_eq!(rate(2.951e12, "B"), "2.95 TB/s");
    }
}
