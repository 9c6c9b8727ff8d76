// Every test kernel reads pseudo-random words from `in`, and writes its results to `out`, which starts as zeros.
#pragma once
#include <cstdint>
#include <initializer_list>

#define KERNEL(name) extern "C" __global__ void name(const uint32_t *__restrict__ in, uint32_t *out)

constexpr unsigned FULL = 0xffffffff;

__device__ inline unsigned thread_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__device__ inline unsigned thread_in_grid() {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    return block * blockDim.x * blockDim.y * blockDim.z + thread_in_block();
}

// A float from -4 to 4.
__device__ inline float real(uint32_t word) { return __fmaf_rn(float(word >> 8), 0x1p-21f, -4.0f); }

// Folds many results into one word, so that any wrong bit shows.
struct Digest {
    uint32_t state = 1;
    __device__ void add(uint32_t word) { state = (state ^ word ^ (state >> 15)) * 0x9e3779b1u; }
    __device__ void add_wide(uint64_t word) { add(uint32_t(word)), add(uint32_t(word >> 32)); }
    __device__ void add_float(float value) { add(__float_as_uint(value)); }
};
