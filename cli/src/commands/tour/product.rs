//! What a Rust program multiplies matrices with. It is here so that the library's users need not compile it.

use warpsmith::op::{Case, DType, Op, Problem, random};

pub const PEER: &str = "matrixmultiply";

/// Gives a product of two `f32` matrices its peer, and leaves any other case as it is.
pub fn add_peer(op: &Op, problem: Problem, case: Case) -> Case {
    match problem.size.extents() {
        Ok([m, n, k]) if op.name().starts_with("matmul") && problem.dtype == DType::F32 && m * n * k > 0 => {
            let (a, b) = (random(1, m * k), random(2, k * n));
            case.with_cpu(move |c| multiply(&a, &b, c, [n, k])).with_peer(PEER)
        }
        _ => case,
    }
}

/// Each of rayon's threads takes a band of rows.
fn multiply(a: &[f32], b: &[f32], c: &mut [f32], [n, k]: [usize; 2]) {
    assert!(b.len() == k * n && a.len() * n == c.len() * k && a.len().is_multiple_of(k));
    let rows = (a.len() / k).div_ceil(rayon::current_num_threads());
    rayon::scope(|scope| {
        for (a, c) in a.chunks(rows * k).zip(c.chunks_mut(rows * n)) {
            let [a_stride, stride] = [k, n].map(usize::cast_signed);
            // SAFETY: by the assertion, the three slices are gapless row-major matrices of these shapes.
            scope.spawn(move |_| unsafe {
                let (m, a, b, c) = (a.len() / k, a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
                matrixmultiply::sgemm(m, k, n, 1.0, a, a_stride, 1, b, stride, 1, 0.0, c, stride, 1);
            });
        }
    });
}

#[test]
fn the_peer_computes_the_whole_product() {
    let [m, n, k] = [37, 5, 9];
    let (a, b, mut c) = (random::<f32>(1, m * k), random::<f32>(2, k * n), vec![f32::NAN; m * n]);
    multiply(&a, &b, &mut c, [n, k]);
    for (i, found) in c.into_iter().enumerate() {
        let exact: f32 = (0..k).map(|j| a[i / n * k + j] * b[j * n + i % n]).sum();
        assert!((found - exact).abs() < 1e-5, "element {i} is {found}, not {exact}");
    }
}
