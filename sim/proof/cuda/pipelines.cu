// Asynchronous copies, mbarriers, clusters and the warp matrix API.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <mma.h>
#include "common.cuh"

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__device__ unsigned shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

struct Barrier {
    uint64_t state;
    __device__ void init(unsigned count) { PTX("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;", "r"(shared(this)), "r"(count)); }
    __device__ void expect(unsigned bytes) { PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared(this)), "r"(bytes)); }
    __device__ void arrive() { PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(this))); }
    __device__ void wait(unsigned parity) {
        PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }", "r"(shared(this)), "r"(parity));
    }
};

// Two stages in flight, with short copies filled out with zeros.
template <int GROUPS_LEFT> __device__ void copy_in_stages(const uint32_t *in, uint32_t *out) {
    __shared__ uint4 stages[2][64];
    unsigned t = threadIdx.x;
    Digest d;
    for (int round = 0; round <= 4; round++) {
        if (round < 4) PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", "r"(shared(&stages[round % 2][t])), "l"(in + 256 * round + 4 * t), "r"(t % 17));
        PTX("cp.async.commit_group; cp.async.wait_group %0;", "n"(GROUPS_LEFT));
        __syncthreads();
        if (round > 0) d.add(stages[(round - 1) % 2][63 - t].x), d.add(stages[(round - 1) % 2][t ^ 5].w);
        __syncthreads();
    }
    out[t] = d.state;
}

KERNEL(async_copies) { copy_in_stages<1>(in, out); }
KERNEL(async_copies_read_early) { copy_in_stages<2>(in, out); }

// One thread produces with bulk copies, and a warp consumes.
template <bool WAITS_FOR_FULL> __device__ void ring(const uint32_t *in, uint32_t *out) {
    __shared__ alignas(16) unsigned stages[2][32];
    __shared__ Barrier full[2], empty[2];
    if (threadIdx.x < 2) full[threadIdx.x].init(1), empty[threadIdx.x].init(32);
    __syncthreads();
    Digest d;
    for (unsigned round = 0; round < 7; round++) {
        unsigned stage = round % 2, parity = round / 2 % 2;
        if (threadIdx.x == 0) {
            empty[stage].wait(parity ^ 1);
            full[stage].expect(128);
            PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];", "r"(shared(stages[stage])),
                "l"(in + 32 * round), "r"(shared(full + stage)));
        } else if (threadIdx.x >= 32) {
            if (WAITS_FOR_FULL) full[stage].wait(parity);
            d.add(stages[stage][63 - threadIdx.x]);
            PTX("fence.proxy.async.shared::cta;");
            empty[stage].arrive();
        }
    }
    out[threadIdx.x] = d.state;
}

KERNEL(bulk_ring) { ring<true>(in, out); }
KERNEL(bulk_ring_read_early) { ring<false>(in, out); }

extern "C" __global__ void __cluster_dims__(4) cluster_exchange(const uint32_t *in, uint32_t *out) {
    __shared__ alignas(16) unsigned mine[32], broadcast[32];
    __shared__ Barrier landed;
    auto cluster = cooperative_groups::this_cluster();
    unsigned t = threadIdx.x, rank = cluster.block_rank();
    mine[t] = in[thread_in_grid()];
    if (t == 0) landed.init(1), landed.expect(128);
    cluster.sync();
    if (rank == 1 && t == 0)
        PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 128, [%2], 15;",
            "r"(shared(broadcast)), "l"(in + 32 * blockIdx.x), "r"(shared(&landed)));
    unsigned theirs = *cluster.map_shared_rank(mine + 31 - t, (rank + 1) % 4);
    landed.wait(0);
    cluster.sync();
    atomicAdd(cluster.map_shared_rank(mine + t, 0), theirs);
    cluster.sync();
    out[thread_in_grid()] = mine[t] + 3 * broadcast[t] + cluster.num_blocks() * rank;
}

// `map` describes the first 16 KiB of `out`. Boxes are loaded from inside it, across its edges and outside it, and
// each is written out raw. The last is then stored back across an edge. Dynamic shared memory is the size of a box.
extern "C" __global__ void tensor_boxes(const uint32_t *in, uint32_t *out, const void *map) {
    __shared__ alignas(1024) unsigned box[1024];
    __shared__ Barrier landed;
    const int corners[5][3] = {{0, 0, 0}, {-16, -3, 1}, {32, 12, 2}, {0, 100, 0}, {16, 2, 0}};
    unsigned bytes, t = threadIdx.x;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    for (unsigned i = t; i < 4096; i += 32) out[i] = (in[i] & 0xbfffffff) >> (i % 5 == 0 ? 12 : 0) << (i % 5 == 0 ? 12 : 0);
    if (t == 0) landed.init(1);
    for (int round = 0; round < 5; round++) {
        PTX("fence.proxy.async;");
        __syncthreads();
        if (t == 0) {
            landed.expect(bytes);
            PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];", "r"(shared(box)),
                "l"(map), "r"(corners[round][0]), "r"(corners[round][1]), "r"(corners[round][2]), "r"(shared(&landed)));
        }
        landed.wait(round % 2);
        for (unsigned i = t; i < bytes / 4; i += 32) out[4096 + 1024 * round + i] = box[i];
    }
    if (t == 0)
        PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {32, 12, 2}], [%1];"
            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;", "l"(map), "r"(shared(box)));
}

// The factors are small integers, so the sums are exact.
template <typename Stored, typename Factor, typename Sum, int M, int N, int K, typename LeftOrder, typename RightOrder>
__device__ void warp_matrices(const uint32_t *in, uint32_t *out, nvcuda::wmma::layout_t order) {
    using namespace nvcuda::wmma;
    __shared__ alignas(32) Stored factors[2][32 * 32];
    __shared__ alignas(32) Sum sums[32 * 32];
    for (unsigned i = threadIdx.x; i < 32 * 32; i += 32)
        factors[0][i] = Stored(int(in[i] % 7) - 3), factors[1][i] = Stored(int(in[i] / 7 % 5) - 2), sums[i] = Sum(int(in[i] >> 28));
    __syncwarp();
    fragment<matrix_a, M, N, K, Factor, LeftOrder> a;
    fragment<matrix_b, M, N, K, Factor, RightOrder> b;
    fragment<accumulator, M, N, K, Sum> c;
    load_matrix_sync(a, factors[0], 32), load_matrix_sync(b, factors[1], 32), load_matrix_sync(c, sums, 32, mem_row_major);
    mma_sync(c, a, b, c);
    for (Sum &value : c.x) value += value;
    store_matrix_sync((Sum *)out, c, 32, order);
    __syncthreads();
}

KERNEL(wmma) {
    using namespace nvcuda::wmma;
    warp_matrices<half, half, float, 16, 16, 16, row_major, col_major>(in, out, mem_row_major);
    warp_matrices<half, half, half, 32, 8, 16, col_major, row_major>(in, out + 1024, mem_col_major);
    warp_matrices<nv_bfloat16, nv_bfloat16, float, 8, 32, 16, row_major, row_major>(in, out + 2048, mem_col_major);
    warp_matrices<signed char, signed char, int, 16, 16, 16, col_major, col_major>(in, out + 3072, mem_row_major);
}

KERNEL(wmma_wide) {
    using namespace nvcuda::wmma;
    warp_matrices<float, precision::tf32, float, 16, 16, 8, row_major, row_major>(in, out, mem_row_major);
    warp_matrices<double, double, double, 8, 8, 4, row_major, col_major>(in, out + 1024, mem_row_major);
}
