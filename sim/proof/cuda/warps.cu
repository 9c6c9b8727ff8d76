// Threads that work together: shuffles, votes, barriers, locks and atomics.
#include "common.cuh"

KERNEL(shuffle_modes) {
    unsigned t = thread_in_block(), x = in[t];
    Digest d;
    for (int width : {32, 8, 2}) {
        for (unsigned by : {0u, 1u, 5u, 17u, 35u}) {
            d.add(__shfl_sync(FULL, x, by + t, width)), d.add(__shfl_up_sync(FULL, x, by, width));
            d.add(__shfl_down_sync(FULL, x, by, width)), d.add(__shfl_xor_sync(FULL, x, by, width));
        }
    }
    d.add_wide(__shfl_xor_sync(FULL, 0x100000001ull * x, 3));
    out[t] = d.state;
}

KERNEL(votes) {
    unsigned t = thread_in_block(), x = in[t];
    unsigned odd = __ballot_sync(FULL, x & 1), mine = x & 1 ? odd : ~odd & __ballot_sync(FULL ^ odd, 1);
    int same;
    Digest d;
    d.add(odd), d.add(__all_sync(mine, x & 1)), d.add(__any_sync(mine, x % 16 == 0)), d.add(__uni_sync(mine, x & 2));
    d.add(__match_any_sync(mine, x % 5)), d.add(__match_all_sync(mine, uint64_t(x & 1) << 40, &same)), d.add(same);
    d.add(__reduce_add_sync(mine, x)), d.add(__reduce_min_sync(mine, int(x))), d.add(__reduce_max_sync(mine, x));
    d.add(__reduce_and_sync(mine, x | 0xf0f0)), d.add(__reduce_or_sync(mine, x & 0x1001)), d.add(__reduce_xor_sync(mine, x));
    out[t] = d.state;
}

// The two arms meet at different instructions.
KERNEL(shuffle_across_branches) {
    unsigned t = threadIdx.x, x = in[t];
    if (x & 4) {
        x = __shfl_xor_sync(FULL, x * 3, 1) + in[x % 64];
        __syncwarp();
    } else {
        for (unsigned i = 0; i < t % 4; i++) x += in[x % 32];
        x = __shfl_xor_sync(FULL, x, 2) ^ 0x55;
        __syncwarp();
    }
    out[t] = x;
}

KERNEL(barrier_from_two_places) {
    __shared__ unsigned tile[96];
    unsigned t = threadIdx.x;
    if (in[t] & 1) {
        tile[t] = in[t + 1];
        __barrier_sync(0);
        out[t] = tile[95 - t];
    } else {
        tile[t] = t;
        __barrier_sync(0);
        out[t] = 2 * tile[(t + 40) % 96];
    }
}

KERNEL(barrier_reductions) {
    unsigned x = in[thread_in_grid()];
    out[thread_in_grid()] = __syncthreads_count(x & 1) + 256 * __syncthreads_and(x != 0) + 512 * __syncthreads_or(x % 200 == 0);
}

KERNEL(producer_and_consumer) {
    __shared__ unsigned slot[32];
    unsigned lane = threadIdx.x % 32, total = 0;
    for (int round = 0; round < 5; round++) {
        if (threadIdx.x < 32) {
            slot[lane] = in[32 * round + lane];
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else if (threadIdx.x < 64) {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            total = total * 5 + slot[31 - lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    out[threadIdx.x] = total;
}

KERNEL(early_return) {
    __shared__ unsigned tile[50];
    if (threadIdx.x >= 50) return;
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[49 - threadIdx.x];
}

__device__ void add_under_lock(unsigned *lock, unsigned *total, unsigned value) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += value;
    __threadfence();
    atomicExch(lock, 0);
}

KERNEL(spin_locks) {
    __shared__ unsigned lock, total;
    if (threadIdx.x == 0) lock = total = 0;
    __syncthreads();
    add_under_lock(&lock, &total, in[thread_in_grid()]);
    __syncthreads();
    if (threadIdx.x < 3) add_under_lock(out, out + 1, total);
}

// Each lane waits for the one above it, so the lanes of a warp must take turns.
KERNEL(lane_relay) {
    __shared__ volatile unsigned turn, value;
    if (threadIdx.x == 0) turn = blockDim.x - 1, value = 0;
    __syncthreads();
    while (turn != threadIdx.x) {}
    out[threadIdx.x] = value = value * 3 + in[threadIdx.x];
    __threadfence_block();
    turn = threadIdx.x - 1;
}

// A single-pass scan: each block spins on the one before it.
KERNEL(chained_blocks) {
    volatile uint64_t *links = (uint64_t *)out;
    if (threadIdx.x != 0) return;
    uint64_t before = 0;
    while (blockIdx.x > 0 && (before = links[blockIdx.x - 1]) == 0) __nanosleep(20);
    links[blockIdx.x] = 1ull << 32 | unsigned(before + in[blockIdx.x]);
}

KERNEL(last_block_sums) {
    __shared__ bool is_last;
    unsigned sum = __reduce_add_sync(FULL, in[thread_in_grid()]);
    if (threadIdx.x % 32 == 0) atomicAdd(out + 2 + blockIdx.x, sum);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(out, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last && threadIdx.x < gridDim.x) atomicXor(out + 1, __ldcg(out + 2 + threadIdx.x));
}

KERNEL(histogram) {
    __shared__ unsigned bins[64];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = thread_in_grid(); i < 4000; i += gridDim.x * blockDim.x) atomicAdd(bins + in[i] % 64, 1);
    __syncthreads();
    atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
    atomicMax((long long *)(out + 64), -(long long)in[thread_in_grid()] + (1ll << 33));
    atomicAdd((float *)out + 66, float(bins[threadIdx.x]));
    atomicAdd((double *)(out + 68), double(in[thread_in_grid()]));
}

KERNEL(tiled_matmul) {
    constexpr int N = 48, TILE = 16;
    __shared__ float a[TILE][TILE], b[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < N; start += TILE) {
        a[y][x] = real(in[row * N + start + x]), b[y][x] = real(in[N * N + (start + y) * N + column]);
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum = fmaf(a[y][k], b[k][x], sum);
        __syncthreads();
    }
    out[row * N + column] = __float_as_uint(sum);
}
