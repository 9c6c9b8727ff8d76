use cuda_std::{FloatExt, intrinsics};
use warpsmith_device::kernel;

use super::Scratch;

#[kernel(local_memory)]
pub unsafe fn every_intrinsic(scratch: Scratch) {
    call_each!(scratch, intrinsics, (a):
        abs acos acosf acosh acoshf asin asinf asinh asinhf atan atanf atanh atanhf brev brevll cbrt cbrtf ceil ceilf
        clz clzll cos cosf cosh coshf cospi cospif double2float_rd double2float_rn double2float_ru double2float_rz
        double2hiint double2int_rd double2int_rn double2int_ru double2int_rz double2ll_rd double2ll_rn double2ll_ru
        double2ll_rz double2loint double2uint_rd double2uint_rn double2uint_ru double2uint_rz double2ull_rd
        double2ull_rn double2ull_ru double2ull_rz double_as_longlong drcp_rd drcp_rn drcp_ru drcp_rz dsqrt_rd dsqrt_rn
        dsqrt_ru dsqrt_rz erf erfc erfcf erfcinv erfcinvf erfcx erfcxf erff erfinv erfinvf exp exp10 exp10f exp2 exp2f
        expf expm1 expm1f fabs fabsf fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf
        fast_tanf ffs ffsll finitef float2half_rn float2int_rd float2int_rn float2int_ru float2int_rz float2ll_rd
        float2ll_rn float2ll_ru float2ll_rz float2uint_rd float2uint_rn float2uint_ru float2uint_rz float2ull_rd
        float2ull_rn float2ull_ru float2ull_rz float_as_int floor floorf frcp_rd frcp_rn frcp_ru frcp_rz frsqrt_rn
        fsqrt_rd fsqrt_rn fsqrt_ru fsqrt_rz half2float ilogb ilogbf int2double_rn int2float_rd int2float_rn
        int2float_ru int2float_rz int_as_float isfinited isinfd isinff isnand isnanf j0 j0f j1 j1f lgamma lgammaf
        ll2double_rd ll2double_rn ll2double_ru ll2double_rz ll2float_rd ll2float_rn ll2float_ru ll2float_rz llabs
        llrint llrintf llround llroundf log log10 log10f log1p log1pf log2 log2f logb logbf logf longlong_as_double
        nan nanf nearbyint nearbyintf normcdf normcdff normcdfinv normcdfinvf popc popcll rcbrt rcbrtf rint rintf
        round roundf rsqrt rsqrtf saturatef signbitd signbitf sin sinf sinh sinhf sinpi sinpif sqrt sqrtf tan tanf
        tanh tanhf tgamma tgammaf trunc truncf uint2double_rn uint2float_rd uint2float_rn uint2float_ru uint2float_rz
        ull2double_rd ull2double_rn ull2double_ru ull2double_rz ull2float_rd ull2float_rn ull2float_ru ull2float_rz y0
        y0f y1 y1f
    );
    call_each!(scratch, intrinsics, (a b):
        atan2 atan2f copysign copysignf dadd_rd dadd_rn dadd_ru dadd_rz ddiv_rd ddiv_rn ddiv_ru ddiv_rz dmul_rd
        dmul_rn dmul_ru dmul_rz fadd_rd fadd_rn fadd_ru fadd_rz fast_fdividef fast_powf fdim fdimf fdiv_rd fdiv_rn
        fdiv_ru fdiv_rz fmax fmaxf fmin fminf fmod fmodf fmul_rd fmul_rn fmul_ru fmul_rz frexp frexpf fsub_rd fsub_rn
        fsub_ru fsub_rz hadd hiloint2double hypot hypotf jn jnf ldexp ldexpf llmax llmin max min modf modff mul24
        mul64hi mulhi nextafter nextafterf pow powf powi powif remainder remainderf rhadd scalbn scalbnf uhadd ullmax
        ullmin umax umin umul24 umul64hi umulhi urhadd yn ynf
    );
    call_each!(scratch, intrinsics, (a b c):
        byte_perm fast_sincosf fma fma_rd fma_rn fma_ru fma_rz fmaf fmaf_rd fmaf_rn fmaf_ru fmaf_rz remquo remquof sad
        sincos sincosf sincospi sincospif usad
    );
}

#[kernel(T in [f32, f64], local_memory)]
pub unsafe fn every_float_extension<T: FloatExt>(scratch: Scratch) {
    call_each!(scratch, T, (a):
        cospi error_function complementary_error_function inv_complementary_error_function
        scaled_complementary_error_function frexp unbiased_exp j0 j1 log_gamma log1p norm_cdf inv_norm_cdf rcbrt
        saturate sincospi sinpi gamma y0 y1
    );
    call_each!(scratch, T, (a b): jn ldexp scale_by_n yn);
}
