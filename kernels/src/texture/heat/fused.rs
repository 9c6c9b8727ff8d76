//! Several steps in one pass over memory.
//!
//! A warp walks down a strip of the plate, 128 columns wide. Each row that it loads falls through a pipeline with a
//! stage for every step. A stage keeps its last two rows in registers and gets its neighbours' columns by shuffles, so
//! there is no shared memory and no barrier. Every step spoils one more column on each side, so strips overlap.
//!
//! No stage knows of the edges. A clamped edge behaves exactly as a mirror does, so the warp loads the plate's mirror
//! image beyond it and treats every cell alike.

use super::Shape;
use super::quad::{Cells, Plates, QUAD, Quad, hold_all, mirror, relax_all};
use crate::float::Float;
use core::array::from_fn;
use warpsmith_device::warp::{self, Source, shuffle_full};
use warpsmith_device::{Output, grid, kernel, unroll};

/// The columns of a strip that are still right after `steps` steps.
pub const fn strip_width(steps: usize) -> usize {
    warp::SIZE as usize * QUAD - 2 * steps
}

/// `STEPS` steps. Along x a warp takes a strip, and along y a block takes `band` rows. `HELD` says if there are sources.
///
/// `BATCH` rows are loaded together, while the pipeline works on the batch before.
#[kernel(
    (T, STEPS, HELD, BATCH) in [
        (f32, 4, false, 4), (f32, 8, false, 4), (f32, 12, false, 4), (f64, 4, false, 4),
        (f32, 4, true, 4), (f32, 8, true, 4), (f64, 4, true, 1),
    ],
    max_threads = 256,
)]
pub fn heat_fused<T: Float, const STEPS: usize, const HELD: bool, const BATCH: usize>(
    from: &[T],
    sources: &[T],
    to: Output<T>,
    shape: Shape,
    alpha: T,
    band: u32,
) {
    const { assert!(STEPS.is_multiple_of(QUAD), "the overlap must be whole lanes") };
    assert!(warp::lanes() == warp::SIZE && HELD != sources.is_empty(), "the launch does not suit the kernel");
    assert!(shape.fits(from.len(), sources.len(), to.len()), "a plate is too short");
    // SAFETY: the line above has checked.
    let plates = unsafe { Plates::new(from, sources, to, shape) };
    let left = grid::index() / warp::SIZE as usize * strip_width(STEPS);
    if left >= shape.columns {
        return;
    }
    let (overlap, place) = (STEPS as i32, warp::lane() as i32 * QUAD as i32 - STEPS as i32);
    let quad = Quad::mirrored(&plates, left as i32 + place);
    let is_kept = (0..strip_width(STEPS) as i32).contains(&place);

    let top = (cuda_std::thread::block_idx_y() * band) as i32;
    let bottom = (top + band as i32).min(shape.rows as i32);
    let mut rows = Bounce::from(top - overlap, shape.rows as i32);
    let mut load = |_| {
        let row = rows.advance();
        (quad.load(row), if HELD { quad.sources(row) } else { [T::ZERO; QUAD] })
    };

    let mut pipeline = Pipeline::<T, STEPS, HELD>::new(alpha);
    let mut ahead: [_; BATCH] = from_fn(&mut load);
    // What leaves the pipeline is `STEPS` rows above what enters it.
    let mut leaving = top - 2 * overlap;
    while leaving < bottom {
        unroll(1);
        for &(cells, sources) in &core::mem::replace(&mut ahead, from_fn(&mut load)) {
            unroll(0);
            let finished = pipeline.push(cells, sources);
            if is_kept & (top..bottom).contains(&leaving) {
                quad.store(leaving, finished);
            }
            leaving += 1;
        }
    }
}

struct Pipeline<T, const STEPS: usize, const HELD: bool> {
    alpha: T,
    stages: [Stage<T>; STEPS],
}

/// The last two rows that entered a stage, and the sources of the later one.
#[derive(Clone, Copy)]
struct Stage<T> {
    up: Cells<T>,
    here: Cells<T>,
    sources: Cells<T>,
}

impl<T: Float, const STEPS: usize, const HELD: bool> Pipeline<T, STEPS, HELD> {
    #[inline(always)]
    fn new(alpha: T) -> Self {
        let zeros = [T::ZERO; QUAD];
        Self { alpha, stages: [Stage { up: zeros, here: zeros, sources: zeros }; STEPS] }
    }

    /// Takes the next row, and gives the one `STEPS` above it, `STEPS` steps later.
    #[inline(always)]
    fn push(&mut self, mut down: Cells<T>, mut sources: Cells<T>) -> Cells<T> {
        for stage in &mut self.stages {
            unroll(0);
            let Stage { up, here, sources: held } = *stage;
            *stage = Stage { up: here, here: down, sources };
            // SAFETY: the kernel has checked that the warp is full.
            let sides =
                unsafe { [shuffle_full(here[QUAD - 1], Source::Up(1)), shuffle_full(here[0], Source::Down(1))] };
            let next = relax_all(self.alpha, [up, here, down], sides);
            (down, sources) = (if HELD { hold_all(next, held) } else { next }, held);
        }
        down
    }
}

/// Successive values of [`mirror`], with no division: a walk that turns round at each edge.
struct Bounce {
    row: i32,
    direction: i32,
    rows: i32,
}

impl Bounce {
    #[inline(always)]
    fn from(first: i32, rows: i32) -> Self {
        let (row, next) = (mirror(first, rows), mirror(first + 1, rows));
        let into_the_edge = if row == 0 { -1 } else { 1 };
        Self { row, direction: if next == row { into_the_edge } else { next - row }, rows }
    }

    #[inline(always)]
    fn advance(&mut self) -> i32 {
        let (row, next) = (self.row, self.row + self.direction);
        if (0..self.rows).contains(&next) {
            self.row = next;
        } else {
            self.direction = -self.direction;
        }
        row
    }
}
