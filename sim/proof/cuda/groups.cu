// Cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include "common.cuh"

namespace cg = cooperative_groups;

KERNEL(tiles) {
    auto block = cg::this_thread_block();
    auto eight = cg::tiled_partition<8>(block);
    auto warp = cg::tiled_partition<32>(block);
    unsigned x = in[thread_in_grid()];
    auto alike = cg::labeled_partition(warp, x % 3);
    Digest d;
    d.add(cg::reduce(eight, x, cg::plus<unsigned>())), d.add(cg::inclusive_scan(warp, x)), d.add(eight.shfl(x, 3));
    d.add(alike.size()), d.add(alike.thread_rank()), d.add(alike.shfl(x, 0)), d.add(cg::exclusive_scan(alike, x));
    d.add_float(cg::reduce(warp, real(x), cg::greater<float>()));
    out[thread_in_grid()] = d.state;
}

// A tile of several warps synchronizes through the shared memory that the driver reserves.
KERNEL(wide_tiles) {
    __shared__ unsigned staged[128];
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    staged[threadIdx.x] = in[threadIdx.x];
    tile.sync();
    out[threadIdx.x] = cg::reduce(tile, staged[threadIdx.x ^ 63], cg::plus<unsigned>()) + tile.thread_rank();
}

// Needs a cooperative launch.
KERNEL(grid_barrier) {
    auto grid = cg::this_grid();
    unsigned t = grid.thread_rank(), threads = grid.size();
    out[t] = in[t];
    grid.sync();
    unsigned opposite = out[threads - 1 - t];
    grid.sync();
    out[t] = opposite;
}
