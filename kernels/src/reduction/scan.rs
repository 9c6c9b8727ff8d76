//! Running totals in a single pass, by decoupled look-back (Merrill and Garland, 2016).
//!
//! Each block sums its tile and posts that at once. It then adds up the posts of the tiles before it, as far back as the
//! first that has posted its whole prefix, and posts its own. So memory is read once and written once.

use core::array::from_fn;
use core::marker::PhantomData;
use cuda_std::thread;
use warpsmith_device::warp::{self, Source};
use warpsmith_device::{Element, Output, atomic, block, kernel, pack, shared, unroll};

/// Sets `output[i]` to the sum of `input` up to `i`, which an `exclusive` scan leaves out.
///
/// # Safety
/// Both must have one length. Launch one block of whole warps for each tile of `ITEMS` packs of `N` a thread. With more
/// than one, `posts` must be [`post_words`] zeros for each.
#[kernel(
    (T, N) in [(f32, 4), (f64, 2), (i32, 4), (u32, 4), (i64, 2)],
    ITEMS in [4, 8, 16],
    max_threads = most_threads(N, ITEMS),
    min_blocks = 1,
)]
pub unsafe fn scan<T: Element, const N: usize, const ITEMS: usize>(
    input: &[T],
    output: Output<T>,
    posts: Output<u64>,
    exclusive: u32,
) {
    // A warp takes `ITEMS` runs of 32 packs that follow one another, so no value has to change threads.
    let run = warp::SIZE as usize * N;
    let tile = thread::block_idx_x() as usize;
    let start = (tile * (block::threads() / warp::SIZE) as usize + warp::index() as usize) * ITEMS * run;
    let first = |item: usize| start + item * run + warp::lane() as usize * N;
    let whole = start + ITEMS * run <= input.len()
        && pack::is_aligned::<T, N>(input.as_ptr())
        && pack::is_aligned::<T, N>(output.as_ptr());

    let mut packs: [[T; N]; ITEMS] = if whole {
        // SAFETY: the warp's runs are in bounds and aligned.
        from_fn(|item| unsafe { pack::load(input.as_ptr().add(first(item))) })
    } else {
        from_fn(|item| from_fn(|lane| input.get(first(item) + lane).copied().unwrap_or(T::ZERO)))
    };
    let mut warp_total = T::ZERO;
    for pack in &mut packs {
        unroll(0);
        warp_total = scan_run(pack, warp_total, exclusive != 0);
    }
    // SAFETY: the caller vouches for the posts.
    let before = before_warp(warp_total, unsafe { Posts::new(posts) });

    for (item, pack) in packs.iter().enumerate() {
        unroll(0);
        let totals: [T; N] = from_fn(|lane| before.plus(pack[lane]));
        if whole {
            // SAFETY: the warp's runs are in bounds and aligned.
            unsafe { output.set_pack(first(item), totals) };
        } else {
            for (lane, &total) in totals.iter().enumerate() {
                if first(item) + lane < input.len() {
                    // SAFETY: the output is as long as the input.
                    unsafe { output.set_unchecked(first(item) + lane, total) };
                }
            }
        }
    }
}

/// The largest block in which [`scan`] has registers for its packs. Elements of 8 bytes, two to a pack, take more.
pub const fn most_threads(lanes: usize, items: usize) -> u32 {
    match (lanes, items) {
        (4, 4) => 1024,
        (2, 16) => 256,
        _ => 512,
    }
}

/// Turns a warp's run of packs into running totals that start from `carry`, and gives the next run's carry.
#[inline(always)]
fn scan_run<T: Element, const N: usize>(pack: &mut [T; N], carry: T, exclusive: bool) -> T {
    let through = warp::scan((1..N).fold(pack[0], |total, lane| total.plus(pack[lane])), T::plus);
    let below = warp::shuffle(through, Source::Up(1));
    let mut total = if warp::lane() == 0 { carry } else { carry.plus(below) };
    for value in pack {
        let next = total.plus(*value);
        *value = if exclusive { total } else { next };
        total = next;
    }
    carry.plus(warp::shuffle(through, Source::Lane(warp::SIZE - 1)))
}

/// The sum of everything before this warp's runs, in this tile and in all the earlier ones.
#[inline(always)]
fn before_warp<T: Element>(warp_total: T, posts: Posts<T>) -> T {
    let totals = shared![T; warp::SIZE as usize];
    let [lane, index] = [warp::lane(), warp::index() % warp::SIZE].map(|place| place as usize);
    if lane == 0 {
        totals.set(index, warp_total);
    }
    block::sync();
    if index == 0 {
        let mine = if (lane as u32) < block::threads() / warp::SIZE { totals.get(lane) } else { T::ZERO };
        let through = warp::scan(mine, T::plus);
        let (below, tile_total) = (warp::shuffle(through, Source::Up(1)), warp::shuffle(through, Source::Lane(31)));
        let earlier = posts.exchange(tile_total);
        totals.set(lane, if lane == 0 { earlier } else { earlier.plus(below) });
    }
    block::sync();
    totals.get(index)
}

/// The words in one tile's post.
pub const fn post_words<T>() -> usize {
    size_of::<T>() / 4
}

/// The runs of 32 posts that are read at once. The nearest prefix is about as far back as there are blocks running, and
/// each further trip to memory leaves the block idle.
const WINDOWS: usize = 4;

/// What a post holds: nothing yet, the tile's own sum, or the sum of it and all before it.
const EMPTY: u32 = 0;
const OWN: u32 = 1;
const PREFIX: u32 = 2;

/// Each tile's post. A word holds 32 bits of the value beside the state, so that the two arrive together with no fence.
#[derive(Clone, Copy)]
struct Posts<T> {
    words: Output<u64>,
    /// This block's.
    tile: usize,
    value: PhantomData<T>,
}

impl<T: Element> Posts<T> {
    /// # Safety
    /// Unless the grid is one block, `words` must be [`post_words`] for each.
    #[inline(always)]
    unsafe fn new(words: Output<u64>) -> Self {
        Self { words, tile: thread::block_idx_x() as usize, value: PhantomData }
    }

    /// Posts this tile's `total`, and gives the sum of the tiles before it. One whole warp calls it.
    ///
    /// Blocks start in the order of their indices, so every tile waited for is running or done.
    #[inline(always)]
    fn exchange(self, total: T) -> T {
        if thread::grid_dim_x() <= 1 {
            return T::ZERO;
        }
        let (lane, mut earlier, mut nearest) = (warp::lane(), T::ZERO, self.tile as isize - 1);
        self.post(OWN, total);
        'search: loop {
            let read = |window: usize| match usize::try_from(nearest - (window * 32) as isize - lane as isize) {
                // SAFETY: an earlier tile is one of the grid.
                Ok(other) => unsafe { self.read(other) },
                Err(_) => (PREFIX, T::ZERO),
            };
            for (state, value) in from_fn::<_, WINDOWS, _>(read) {
                unroll(0);
                let (missing, complete) = (warp::ballot(state == EMPTY), warp::ballot(state == PREFIX));
                if missing.trailing_zeros() < complete.trailing_zeros() {
                    continue 'search;
                }
                let counts = lane <= complete.trailing_zeros();
                earlier = earlier.plus(warp::reduce(if counts { value } else { T::ZERO }, T::plus));
                if complete != 0 {
                    break 'search;
                }
                nearest -= warp::SIZE as isize;
            }
        }
        self.post(PREFIX, earlier.plus(total));
        earlier
    }

    #[inline(always)]
    fn post(self, state: u32, value: T) {
        let halves: &[u32] = bytemuck::must_cast_slice(core::slice::from_ref(&value));
        if warp::lane() != 0 {
            return;
        }
        for (word, &half) in halves.iter().enumerate() {
            // SAFETY: every block has its words.
            unsafe { atomic::store(self.word(self.tile, word), u64::from(state) << 32 | u64::from(half)) };
        }
    }

    /// A post caught between two states reads as empty.
    #[inline(always)]
    unsafe fn read(self, tile: usize) -> (u32, T) {
        let (mut value, mut states) = (T::ZERO, OWN | PREFIX);
        let halves: &mut [u32] = bytemuck::must_cast_slice_mut(core::slice::from_mut(&mut value));
        for (word, half) in halves.iter_mut().enumerate() {
            // SAFETY: the caller names a tile of the grid.
            let word = unsafe { atomic::load(self.word(tile, word)) };
            (*half, states) = (word as u32, states & (word >> 32) as u32);
        }
        (states, value)
    }

    #[inline(always)]
    fn word(self, tile: usize, word: usize) -> *mut u64 {
        self.words.as_ptr().wrapping_add(tile * post_words::<T>() + word)
    }
}
