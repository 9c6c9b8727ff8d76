//! Each way for a `map!` or a `reduce!` function to need other threads.

use warpsmith_device::*;

#[inline(never)]
fn helper(x: u32) -> u32 {
    let tile = shared![u32; 1];
    tile.set(0, x);
    tile.get(0)
}

static HELPERS: [fn(u32) -> u32; 2] = [helper, core::convert::identity];

#[cuda_std::address_space(shared)]
static NEVER_SET: u32 = 0;

map! { pub fn directly(x: u32) -> u32 { shared![u32; 4].get(x as usize) } }
map! { pub fn through_a_helper(x: u32) -> u32 { helper(x) } }
map! { pub fn through_a_pointer(x: u32) -> u32 { HELPERS[x as usize](x) } }
map! { pub fn dynamically(x: u32) -> u32 { Shared::<u32>::dynamic().get(x as usize) } }
map! { pub fn as_in_rust_cuda(x: &mut usize) { *x = cuda_std::shared_array![u32; 4].addr() } }
map! { pub fn through_a_static(x: &mut u32) { *x = *core::hint::black_box(&NEVER_SET) } }
map! { pub fn at_a_barrier(x: &mut u32) { if *x > 0 { block::sync() } } }
map! { pub fn in_a_vote(x: &mut u32) { *x = block::any(*x > 0).into() } }
reduce! { pub fn in_a_term(x: u32) -> u32 { helper(x) } fold(0, |a, b| a | b) }
reduce! { pub fn in_a_fold(x: u32) -> u32 { x } fold(0, |a, b| a | warp::shuffle(b, warp::Source::Xor(1))) }
reduce! { pub fn innocently(x: u32) -> u32 { x + warp::lane() } fold(0, |a, b| a | b) }
