// CUB's block and warp algorithms. The partial tiles load shared memory that nothing has written, and discard it.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include "common.cuh"

KERNEL(cub_reduce) {
    using Block = cub::BlockReduce<float, 96>;
    using Raking = cub::BlockReduce<unsigned, 96, cub::BLOCK_REDUCE_RAKING>;
    using Warp = cub::WarpReduce<unsigned, 12>;
    __shared__ Block::TempStorage block;
    __shared__ Raking::TempStorage raking;
    __shared__ Warp::TempStorage warp;
    unsigned x = in[thread_in_grid()];
    float sum = Block(block).Sum(real(x), 41);
    unsigned total = Raking(raking).Sum(x, 77), few = threadIdx.x < 12 ? Warp(warp).Sum(x) : 0;
    if (threadIdx.x == 0) out[3 * blockIdx.x] = __float_as_uint(sum), out[3 * blockIdx.x + 1] = total, out[3 * blockIdx.x + 2] = few;
}

KERNEL(cub_scan) {
    using Load = cub::BlockLoad<unsigned, 64, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<unsigned, 64>;
    using Store = cub::BlockStore<unsigned, 64, 3, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } storage;
    unsigned items[3];
    Load(storage.load).Load(in, items, 150, 0);
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, items);
    __syncthreads();
    Store(storage.store).Store(out, items, 150);
}

KERNEL(cub_sorts) {
    using Radix = cub::BlockRadixSort<unsigned, 64, 2>;
    using Merge = cub::BlockMergeSort<int, 64, 2>;
    __shared__ Radix::TempStorage radix;
    __shared__ Merge::TempStorage merge;
    unsigned t = 2 * threadIdx.x, keys[2] = {in[t], in[t + 1]};
    int others[2] = {int(in[t + 128]), int(in[t + 129])};
    Radix(radix).Sort(keys);
    Merge(merge).Sort(others, [](int a, int b) { return a > b; });
    out[t] = keys[0], out[t + 1] = keys[1], out[t + 128] = others[0], out[t + 129] = others[1];
}
