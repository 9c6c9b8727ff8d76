// Planted faults, and correct kernels that resemble them. Each runs as one block of 64 threads, with 256 bytes in
// `in`, and 256 in `out` that nothing has written.
#include <cassert>
#include "common.cuh"

#define T threadIdx.x

KERNEL(read_past_the_end) { out[T] = in[T + 1]; }
KERNEL(read_before_the_start) { out[T] = in[int(T) - 1]; }
KERNEL(write_one_byte_past_the_end) { ((char *)out)[193 + T] = 1; }
KERNEL(write_the_last_byte) { ((char *)out)[192 + T] = 1; }
KERNEL(atomic_past_the_end) { out[T] = 0, atomicExch(out + 64, 1); }
KERNEL(write_through_null) { *(uint32_t *)(uint64_t(in[T] & 4)) = 1; }

KERNEL(shared_past_the_end) {
    __shared__ unsigned tile[64];
    tile[T * 16] = in[T];
    __syncthreads();
    out[T] = tile[0];
}

KERNEL(heap_past_the_end) {
    volatile unsigned *mine = (unsigned *)malloc(16);
    mine[T % 5] = 1;
}

KERNEL(use_after_free) {
    volatile unsigned *mine = (unsigned *)malloc(16);
    __syncthreads();
    free((void *)mine);
    mine[0] = 1;
}

KERNEL(misaligned_word) { out[T] = *(const uint32_t *)((const char *)in + T); }
KERNEL(misaligned_vector) { ((uint4 *)(out + 1))[T % 8] = make_uint4(T, 1, 2, 3); }

KERNEL(misaligned_shared) {
    __shared__ unsigned tile[80];
    *(unsigned *)((char *)tile + 4 * T + 2) = in[T];
    __syncthreads();
    out[T] = tile[T + 1];
}

// Each thread writes its own element, and then reads that of thread `T ^ partner`.
template <typename Element, typename Between> __device__ void exchange(const uint32_t *in, uint32_t *out, int partner, Between between) {
    __shared__ Element tile[64];
    tile[T] = in[T];
    between();
    out[T] = tile[T ^ partner];
}

KERNEL(missing_barrier) { exchange<unsigned>(in, out, 32, [] {}); }
KERNEL(missing_warp_barrier) { exchange<unsigned>(in, out, 1, [] {}); }
KERNEL(warp_barrier_across_warps) { exchange<unsigned>(in, out, 32, [] { __syncwarp(); }); }
KERNEL(warp_barrier_within_a_warp) { exchange<unsigned>(in, out, 1, [] { __syncwarp(); }); }
KERNEL(half_warp_barrier_within_a_half) { exchange<unsigned>(in, out, 1, [] { __syncwarp(0xffff << (T & 16)); }); }
KERNEL(half_warp_barrier_across_halves) { exchange<unsigned>(in, out, 16, [] { __syncwarp(0xffff << (T & 16)); }); }
KERNEL(neighbouring_bytes) { exchange<char>(in, out, 33, [] { __syncthreads(); }); }

KERNEL(overwrite_before_all_have_read) {
    __shared__ unsigned tile[64];
    unsigned total = 0;
    for (int round = 0; round < 2; round++) {
        tile[T] = in[T] + round;
        __syncthreads();
        total += tile[63 - T];
    }
    out[T] = total;
}

template <typename Update> __device__ void update_one_word(uint32_t *out, Update update) {
    __shared__ unsigned word;
    if (T == 0) word = 0;
    __syncthreads();
    update(word);
    __syncthreads();
    out[T] = word;
}

KERNEL(writes_of_different_values) { update_one_word(out, [&](unsigned &word) { word = in[T]; }); }
KERNEL(writes_of_one_value) { update_one_word(out, [&](unsigned &word) { word = 7; }); }
KERNEL(atomic_updates) { update_one_word(out, [&](unsigned &word) { atomicAdd(&word, in[T]); }); }

KERNEL(uninitialized_sum) { out[T] += in[T]; }
KERNEL(uninitialized_copy) { if (T < 32) out[T] = out[T + 32]; }
KERNEL(uninitialized_branch) { if (out[T] == 0) out[T] = in[T]; }
KERNEL(uninitialized_atomic) { atomicAdd(out, in[T]); }

KERNEL(initialized_by_another_thread) {
    out[T] = in[T];
    __syncthreads();
    if (T == 0) out[0] = out[63];
}

KERNEL(barrier_in_half_a_warp) {
    if (T < 16) __syncthreads();
    out[T] = in[T];
}

KERNEL(barrier_in_one_warp) {
    if (T < 32) __syncthreads();
    out[T] = in[T];
}

KERNEL(return_before_a_barrier) {
    if (T >= 40) return;
    __syncthreads();
    out[T] = in[T];
}

KERNEL(shuffle_outside_its_mask) { out[T] = __shfl_sync(0xffff, in[T], 0); }
KERNEL(warp_barrier_outside_its_mask) { __syncwarp(in[0] | 1), out[T] = in[T]; }

KERNEL(shuffle_in_half_a_warp) {
    unsigned x = in[T];
    if (T % 32 < 16) x = __shfl_down_sync(FULL, x, 8);
    out[T] = x;
}

KERNEL(failed_assertion) { assert(T != 37); }
