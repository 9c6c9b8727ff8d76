use cuda_std::{thread, warp};
use warpsmith_device::{Output, kernel};

#[kernel]
pub fn positions(output: Output<[u32; 8]>) {
    let (flat, space) = (thread::index(), thread::index_3d());
    let (blocks, threads) = (thread::grid_dim().product(), thread::block_dim().product());
    let sizes = [blocks, threads, thread::warp_size()];
    let row = [space.x, space.y, space.z, sizes[0], sizes[1], sizes[2], warp::lane_id(), thread::first().into()];
    output.set(flat as usize, row);
}

#[kernel]
pub fn block_votes(output: Output<[u32; 4]>) {
    let me = thread::thread_idx_x();
    // SAFETY: the launch has whole warps, and all their threads are here.
    unsafe { warp::sync_warp(u32::MAX) };
    let votes = [
        thread::sync_threads_count(me % 3),
        thread::sync_threads_and(me),
        thread::sync_threads_and(me + 1),
        thread::sync_threads_or((me == 40).into()),
    ];
    output.set(me as usize, votes);
}
