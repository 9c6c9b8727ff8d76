// Each thread fetches at the coordinates that `in` gives it, and writes the four channels.
#include "common.cuh"

#define FETCH(name, ...)                                                                 \
    extern "C" __global__ void name(const float4 *in, float4 *out, cudaTextureObject_t texture) { \
        float4 at = in[thread_in_grid()];                                                \
        auto texel = __VA_ARGS__;                                                        \
        out[thread_in_grid()] = *(float4 *)&texel;                                       \
    }

FETCH(fetch_buffer, tex1Dfetch<float4>(texture, int(at.x)))
FETCH(fetch_1d, tex1D<float4>(texture, at.x))
FETCH(fetch_2d, tex2D<float4>(texture, at.x, at.y))
FETCH(fetch_3d, tex3D<float4>(texture, at.x, at.y, at.z))
FETCH(fetch_integers, tex2D<int4>(texture, at.x, at.y))
FETCH(fetch_level, tex2DLod<float4>(texture, at.x, at.y, 0))
FETCH(gather, tex2Dgather<float4>(texture, at.x, at.y, 1))
