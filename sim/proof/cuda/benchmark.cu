// The kernels that the simulator's own speed is measured on.
#include "common.cuh"

constexpr int N = 128, TILE = 16;

KERNEL(tiled_matmul) {
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    const float *left = (const float *)in, *right = left + N * N;
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < N; start += TILE) {
        a[y][x] = left[row * N + start + x], b[y][x] = right[(start + y) * N + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum = fmaf(a[y][k], b[k][x], sum);
        __syncthreads();
    }
    out[row * N + column] = __float_as_uint(sum);
}

KERNEL(copy) { out[thread_in_grid()] = in[thread_in_grid()]; }
