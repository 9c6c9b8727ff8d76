//! Solves Poisson's equation on a square. The kernels are in `kernels/src/conjugate_gradients.rs`.

#![forbid(unsafe_code)]

use kernels::conjugate_gradients::{advance, turn};
use warpsmith::{Device, Program, Result, array, sparse::Csr};

static KERNELS: Program = warpsmith::include_kernels!();

/// Under a load of 1 at each of `side²` points, gives the greatest height and the greatest residual.
fn solve(side: usize, steps: usize) -> Result<[f64; 2]> {
    let (stream, n) = (&Device::gpu_or_simulated()?.stream()?, side * side);
    let links = (0..n).flat_map(|i| [(i % side > 0).then(|| [i, i - 1]), (i >= side).then(|| [i, i - side])]).flatten();
    let entries = links.flat_map(|[i, j]| [([i, j], -1.0), ([j, i], -1.0)]).chain((0..n).map(|i| ([i, i], 4.0)));
    let a = Csr::from_entries(stream, [n, n], entries)?;

    let (mut x, mut r) = (stream.zeros(n)?, stream.upload(&vec![1.0; n])?);
    let (mut p, mut rr) = (array::packed(stream, &r)?, array::vecdot(stream, &r, &r, 0)?);
    // A step never waits for the host, so it can be recorded once and replayed.
    let step = stream.capture(|stream| {
        let q = a.matvec(stream, &p)?;
        KERNELS.run::<advance>(stream, (&rr, &array::vecdot(stream, &p, &q, 0)?, &p, &q, &mut x, &mut r))?;
        let new = array::vecdot(stream, &r, &r, 0)?;
        KERNELS.run::<turn>(stream, (&new, &rr, &r, &mut p))?;
        array::copy(stream, &new, &mut rr)
    })?;
    (0..steps).try_for_each(|_| stream.replay(&step))?;

    let residuals = a.matvec(stream, &x)?.to_vec(stream)?.into_iter().map(|load| (load - 1.0).abs());
    Ok([array::max(stream, &x, 0)?.to_vec(stream)?[0], residuals.fold(0.0, f64::max)])
}

fn main() -> Result<()> {
    solve(63, 150)
        .map(|[height, residual]| println!("the middle rises to {height:.4}, with residuals of {residual:.1e}"))
}

#[test]
fn it_finds_the_known_height_of_a_loaded_square() {
    let [height, residual] = solve(15, 50).unwrap();
    assert!((height / 16f64.powi(2) - 0.0736).abs() < 3e-4 && residual < 1e-12, "{height} {residual}");
}
