// One warp loads and stores in global and shared memory, at the element that `in` gives for each lane.
#include "common.cuh"

constexpr unsigned ABSENT = FULL, BYTES = 32768;

template <typename T> __device__ void copy(const uint32_t *in, uint32_t *out) {
    __shared__ T tile[BYTES / sizeof(T)];
    unsigned index = in[threadIdx.x];
    // The second index is the same, but the compiler cannot know that, so it must keep the load.
    // It is volatile, or ptxas would load it only in the lanes that use it.
    unsigned again = ((const volatile uint32_t *)in)[32 + threadIdx.x];
    if (index != ABSENT) tile[index] = ((const T *)(in + 64))[index];
    __syncthreads();
    if (index != ABSENT) ((T *)out)[index] = tile[again];
}

KERNEL(copy_1) { copy<uint8_t>(in, out); }
KERNEL(copy_2) { copy<uint16_t>(in, out); }
KERNEL(copy_4) { copy<uint32_t>(in, out); }
KERNEL(copy_8) { copy<uint2>(in, out); }
KERNEL(copy_16) { copy<uint4>(in, out); }
