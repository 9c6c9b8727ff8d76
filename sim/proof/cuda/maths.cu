// libdevice, and the half-precision headers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "common.cuh"

// These build on approximate instructions, so they are compared within a tolerance.
KERNEL(float_functions) {
    float x = real(in[threadIdx.x]), y = fabsf(real(in[threadIdx.x + 32])), *results = (float *)out + 20 * threadIdx.x;
    for (float value : {sinf(x), cosf(x * 1e9f), tanf(x), expf(x), logf(y), powf(y, x), atan2f(x, y), asinf(x / 4), tanhf(x),
                        erff(x), cbrtf(x), hypotf(x, y), expm1f(x), log1pf(y), tgammaf(y), sinpif(x), rsqrtf(y), sinhf(x),
                        exp10f(x), normcdff(x)})
        *results++ = value;
}

KERNEL(double_functions) {
    double x = real(in[threadIdx.x]), y = fabsf(real(in[threadIdx.x + 32])), *results = (double *)out + 12 * threadIdx.x;
    for (double value : {sin(x), cos(x * 1e18), tan(x), exp(x), log(y), pow(y, x), atan2(x, y), acos(x / 4), tanh(x), erf(x),
                         cbrt(x), rsqrt(y)})
        *results++ = value;
}

KERNEL(exact_functions) {
    float x = __fmul_rn(real(in[threadIdx.x]), 1000), y = real(in[threadIdx.x + 64]);
    int exponent;
    Digest d;
    for (float value : {fmodf(x, y), remainderf(x, y), roundf(x), rintf(x), ceilf(x), ldexpf(x, -140), frexpf(x, &exponent),
                        nextafterf(x, y), copysignf(x, y), fdimf(x, y), sqrtf(x), x / y, __saturatef(y), float(fmod(1e30, double(y)))})
        d.add_float(value);
    d.add(exponent), d.add_wide(llround(double(x))), d.add(ilogbf(y));
    out[threadIdx.x] = d.state;
}

template <typename Pair> __device__ void add_pair(Digest &d, Pair value) { d.add(*(uint32_t *)&value); }

template <typename Pair> __device__ void pair_arithmetic(Digest &d, Pair a, Pair b) {
    for (Pair value : {__hadd2_rn(a, b), __hsub2_rn(a, b), __hmul2_rn(a, b), __hfma2(a, b, a), __hfma2_relu(a, b, b), __hneg2(a),
                       __habs2(b), __hmax2(a, b), __hlt2(a, b), __hadd2_sat(a, b), h2floor(a), __lowhigh2highlow(a),
                       __shfl_down_sync(FULL, b, 1)})
        add_pair(d, value);
    d.add(__hgt(a.x, b.y)), d.add(__hbeq2(a, b)), d.add_float(__high2float(a)), d.add(int(a.x));
}

KERNEL(halves) {
    float x = real(in[threadIdx.x]), y = real(in[threadIdx.x + 64]);
    Digest d;
    pair_arithmetic(d, __floats2half2_rn(x, y), __halves2half2(__float2half_rz(y), __int2half_rn(in[threadIdx.x] % 99)));
    pair_arithmetic(d, __floats2bfloat162_rn(x, y), __halves2bfloat162(__float2bfloat16_ru(y), __double2bfloat16(x)));
    out[threadIdx.x] = d.state;
    atomicAdd((__half2 *)out + 64, __floats2half2_rn(1, 2));
    atomicAdd((__nv_bfloat16 *)(out + 65), __float2bfloat16(1));
}
