//! Prices an option by Monte Carlo, with a random generator of its own. The kernel is in `kernels/src/monte_carlo.rs`.

#![forbid(unsafe_code)]

use kernels::monte_carlo::{Call, moments};
use std::f64::consts::TAU;
use warpsmith::{Device, Program, Result, Stream};

static KERNELS: Program = warpsmith::include_kernels!();

const CALL: Call = Call { spot: 100.0, strike: 105.0, rate: 0.05, volatility: 0.2, years: 1.0 };
const SEED: u64 = 2026;

/// The price and its standard error, from twice `pairs` paths.
fn price(stream: &Stream, call: Call, pairs: usize, blocks: usize) -> Result<(f64, f64)> {
    let mut sums = stream.alloc(blocks)?;
    KERNELS.run::<moments>(stream, (call, SEED, pairs, &mut sums))?;
    let (sums, paths) = (stream.download(&sums)?, 2.0 * pairs as f64);
    let [mean, mean_square] = [0, 1].map(|moment| sums.iter().map(|block| block[moment]).sum::<f64>() / paths);
    let discount = f64::from(-call.rate * call.years).exp();
    Ok((discount * mean, discount * ((mean_square - mean * mean) / paths).sqrt()))
}

/// The exact price, by the Black–Scholes formula.
fn black_scholes(call: Call) -> f64 {
    let [spot, strike, rate, volatility, years] =
        [call.spot, call.strike, call.rate, call.volatility, call.years].map(f64::from);
    let spread = volatility * years.sqrt();
    let d = ((spot / strike).ln() + rate * years) / spread + spread / 2.0;
    spot * normal_cdf(d) - strike * (-rate * years).exp() * normal_cdf(d - spread)
}

/// By the series ½ + φ(x) · (x + x³/3 + x⁵/(3·5) + …).
fn normal_cdf(x: f64) -> f64 {
    let terms = (1..100).scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 1))));
    0.5 + terms.sum::<f64>() * (-x * x / 2.0).exp() / TAU.sqrt()
}

fn main() -> Result<()> {
    let device = Device::gpu_or_simulated()?;
    let (pairs, blocks) = if device.is_simulated() { (1 << 17, 8) } else { (1 << 30, 4096) };
    let (estimate, error) = price(&device.stream()?, CALL, pairs, blocks)?;
    println!("{} paths on {}: {estimate:.4} ± {error:.4}", 2 * pairs, device.properties().name);
    println!("Black–Scholes gives {:.4}.", black_scholes(CALL));
    Ok(())
}

#[test]
fn the_estimate_agrees_with_the_formula_in_any_launch_shape() -> Result<()> {
    let stream = Device::gpu_or_simulated()?.stream()?;
    let ((estimate, error), (again, _)) = (price(&stream, CALL, 1 << 15, 4)?, price(&stream, CALL, 1 << 15, 3)?);
    assert!(error < 0.06 && (estimate - black_scholes(CALL)).abs() < 4.0 * error, "{estimate} ± {error}");
    assert!((estimate - again).abs() < 1e-9);
    Ok(())
}
