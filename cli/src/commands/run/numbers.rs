//! Parsers for flags that take real numbers.

/// A number that is neither NaN nor infinite.
pub fn finite(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("give a finite number, such as 30 or -1.5e3")
}

/// `N` such numbers, with commas between them.
pub fn list<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let numbers = text.split(',').map(finite).collect::<Result<Vec<_>, _>>().ok();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or_else(|| format!("give {N} finite numbers, with commas between them"))
}
