//! Gravity between all pairs of bodies. A body is `[x, y, z, mass]`, in units that make G one.
//!
//! `softening` is the square of the softening length. It is added to every squared distance, so a body's pull on
//! itself is zero and needs no test.

use crate::float::Float;
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::{Output, Shared, block, grid, kernel, unroll};

/// `[x, y, z, mass]`; for a velocity or an acceleration, `[x, y, z, 0]`. Four numbers move in one access.
pub type Vector<T> = [T; 4];

/// The bodies of a tile that one row of a block goes through in [`gravity`].
pub const RUN: usize = 64;

/// The way from `body` to `other`, and the reciprocal of its softened length.
#[inline(always)]
fn separation<T: Float>(body: Vector<T>, other: Vector<T>, softening: T) -> ([T; 3], T) {
    let [x, y, z] = from_fn(|axis| other[axis] - body[axis]);
    ([x, y, z], (softening + x * x + y * y + z * z).reciprocal_root())
}

/// Adds the pull of `other` on `body`: thirteen instructions in `f32`.
#[inline(always)]
fn pull<T: Float>(sum: [T; 3], body: Vector<T>, other: Vector<T>, softening: T) -> [T; 3] {
    let (way, nearness) = separation(body, other, softening);
    let strength = (other[3] * nearness) * (nearness * nearness);
    from_fn(|axis| sum[axis] + strength * way[axis])
}

/// A body, or beyond the last a massless one.
#[inline(always)]
fn body_at<T: Float>(bodies: &[Vector<T>], index: usize) -> Vector<T> {
    bodies.get(index).copied().unwrap_or([T::ZERO; 4])
}

/// Brings all the bodies through `tile`, and calls `visit` with the index of each tile's first.
#[inline(always)]
fn each_tile<T: Float>(bodies: &[Vector<T>], tile: Shared<Vector<T>>, mut visit: impl FnMut(usize)) {
    for first in grid::Stride::new(0, bodies.len(), tile.len()) {
        for place in block::indices(tile.len()) {
            tile.set(place, body_at(bodies, first + place));
        }
        block::sync();
        visit(first);
        block::sync();
    }
}

/// A thread for each body, which reads all the others from global memory.
#[kernel(T in [f32, f64])]
pub fn gravity_global<T: Float>(bodies: &[Vector<T>], softening: T, accelerations: Output<Vector<T>>) {
    for i in grid::indices(bodies.len().min(accelerations.len())) {
        let [x, y, z] = bodies.iter().fold([T::ZERO; 3], |sum, &other| pull(sum, bodies[i], other, softening));
        accelerations.set(i, [x, y, z, T::ZERO]);
    }
}

/// A thread for each body. The block shares each tile of the others, in its dynamic shared memory.
#[kernel(T in [f32, f64])]
pub fn gravity_textbook<T: Float>(bodies: &[Vector<T>], softening: T, accelerations: Output<Vector<T>>) {
    let (tile, i) = (Shared::dynamic(), grid::index());
    let (body, mut sum) = (body_at(bodies, i), [T::ZERO; 3]);
    each_tile(bodies, tile, |_| {
        for place in 0..tile.len() {
            unroll(8);
            sum = pull(sum, body, tile.get(place), softening);
        }
    });
    if i < accelerations.len() {
        accelerations.set(i, [sum[0], sum[1], sum[2], T::ZERO]);
    }
}

/// `ITEMS` bodies for each thread, so that one read of shared memory serves as many pairs.
///
/// That leaves too few threads to fill a GPU, so the rows of a block take the same bodies and share out the others:
/// [`RUN`] of each tile to a row. The dynamic shared memory must hold that tile, and a vector for each thread.
#[kernel((T, ITEMS) in [(f32, 1), (f32, 2), (f32, 4), (f32, 8), (f64, 1), (f64, 2)], max_threads = 512, min_blocks = 1)]
pub fn gravity<T: Float, const ITEMS: usize>(bodies: &[Vector<T>], softening: T, accelerations: Output<Vector<T>>) {
    let (x, width) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize);
    let (y, height) = (thread::thread_idx_y() as usize, thread::block_dim_y() as usize);
    let tile = Shared::<Vector<T>>::dynamic();
    assert!(tile.len() == RUN * height && width <= RUN, "the tile does not suit the block");
    let index = |item: usize| (thread::block_idx_x() as usize * ITEMS + item) * width + x;

    let mine: [_; ITEMS] = from_fn(|item| body_at(bodies, index(item)));
    let mut sums = [[T::ZERO; 3]; ITEMS];
    each_tile(bodies, tile, |_| {
        for place in 0..RUN {
            unroll(16);
            // SAFETY: the tile has a run for each row, and shared memory is aligned for packs.
            let other = unsafe { warpsmith_device::pack::load(tile.as_ptr().add(y * RUN + place).cast()) };
            sums = from_fn(|item| pull(sums[item], mine[item], other, softening));
        }
    });

    // The rows are added in order, so every run gives the same bits.
    for (item, &[ax, ay, az]) in sums.iter().enumerate() {
        unroll(0);
        tile.set(y * width + x, [ax, ay, az, T::ZERO]);
        block::sync();
        if y == 0 && index(item) < accelerations.len() {
            let add = |sum: Vector<T>, row| from_fn(|axis| sum[axis] + tile.get(row * width + x)[axis]);
            accelerations.set(index(item), (0..height).fold([T::ZERO; 4], add));
        }
        block::sync();
    }
}

/// The depth of the well that the other bodies make at each body: Σ mass / distance. It needs a tile as
/// [`gravity_textbook`] does.
///
/// Energy drift is a small difference of such sums, so the tiles' shares are added in `f64`.
#[kernel(T in [f32, f64])]
pub fn potential<T: Float>(bodies: &[Vector<T>], softening: T, depths: Output<f64>) {
    let (tile, i) = (Shared::dynamic(), grid::index());
    let (body, mut depth) = (body_at(bodies, i), 0.0);
    each_tile(bodies, tile, |first| {
        let term = |place| tile.get(place)[3] * separation(body, tile.get(place), softening).1;
        let add = |sum, place| if first + place == i { sum } else { sum + term(place) };
        depth += (0..tile.len()).fold(T::ZERO, add).into();
    });
    if i < depths.len() {
        depths.set(i, depth);
    }
}

/// The parts of a leapfrog step: speeds each body up for the time `kick`, then moves it for the time `drift`.
#[kernel(T in [f32, f64])]
pub fn kick_and_drift<T: Float>(
    accelerations: &[Vector<T>],
    kick: T,
    velocities: Output<Vector<T>>,
    drift: T,
    bodies: Output<Vector<T>>,
) {
    let advance = |[x, y, z, w]: Vector<T>, rate: Vector<T>, time| {
        [x + time * rate[0], y + time * rate[1], z + time * rate[2], w]
    };
    for i in grid::indices(accelerations.len().min(velocities.len()).min(bodies.len())) {
        let velocity = advance(velocities.get(i), accelerations[i], kick);
        velocities.set(i, velocity);
        bodies.set(i, advance(bodies.get(i), velocity, drift));
    }
}
