//! `exp`, `sqrt`, `erf` and the rest, for every float type, on the GPU and on the host.

use cuda_std::GpuFloat;
use half::{bf16, f16};

/// Declares the trait from a table. A row gives the function's name in C, or its body.
macro_rules! functions {
    ($($name:ident($x:ident $(, $y:ident)*) $how:tt $about:literal;)*) => {
        /// The functions of `f32` and `f64` that `core` lacks, under `std`'s names, for those and for the 16-bit floats.
        ///
        /// They are libdevice's on the GPU, and the C library's on the host. A 16-bit float computes in `f32`, and rounds
        /// once. [`fast`](crate::fast) has quicker forms of a few.
        ///
        /// `std` has unstable methods called `erf`, `erfc`, `gamma` and `ln_gamma`. So where `x` is known to be an `f32`
        /// or an `f64`, the host's compiler warns of `x.erf()` unless `unstable_name_collisions` is allowed. It never
        /// warns of `Float::erf(x)`.
        pub trait Float: crate::Number {
            $(#[doc = $about] #[must_use] fn $name(self $(, $y: Self)*) -> Self;)*
            /// xⁿ.
            #[must_use]
            fn powi(self, n: i32) -> Self;
            /// The sine and the cosine.
            #[must_use]
            fn sin_cos(self) -> (Self, Self);
            /// ln |Γ(x)|, and the sign of Γ(x) as 1 or −1.
            #[must_use]
            fn ln_gamma(self) -> (Self, i32);
        }

        native!(f32, "f": $($name($x $(, $y)*) $how)*);
        native!(f64, "": $($name($x $(, $y)*) $how)*);
        through_f32!(f16: $($name($($y),*))*);
        through_f32!(bf16: $($name($($y),*))*);
    };
}

macro_rules! native {
    ($float:ty, $suffix:literal: $($name:ident($x:ident $(, $y:ident)*) $how:tt)*) => {
        impl Float for $float {
            $(#[inline(always)]
            fn $name(self $(, $y: Self)*) -> Self {
                let $x = self;
                call!($float, $suffix, $how, $x $(, $y)*)
            })*
            #[inline(always)]
            fn powi(self, n: i32) -> Self {
                GpuFloat::powi(self, n)
            }
            #[inline(always)]
            fn sin_cos(self) -> (Self, Self) {
                GpuFloat::sin_cos(self)
            }
            #[inline(always)]
            fn ln_gamma(self) -> (Self, i32) {
                unsafe extern "C" {
                    // The host's `lgamma` writes to a global. libdevice has no `lgamma_r`.
                    #[cfg(not(target_os = "cuda"))]
                    #[link_name = concat!("lgamma", $suffix, "_r")]
                    safe fn lgamma(x: $float, sign: &mut i32) -> $float;
                    #[cfg(target_os = "cuda")]
                    #[link_name = concat!("__nv_lgamma", $suffix)]
                    safe fn lgamma(x: $float) -> $float;
                }
                // Γ is negative from −0 to −1, from −2 to −3, and so on.
                let is_negative = self.is_sign_negative() && Float::fract(self * -0.5) < 0.5;
                (lgamma(self, #[cfg(not(target_os = "cuda"))] &mut 0), if is_negative { -1 } else { 1 })
            }
        }
    };
}

macro_rules! call {
    ($float:ty, $suffix:literal, $name:literal, $($x:ident),*) => {{
        unsafe extern "C" {
            #[cfg_attr(target_os = "cuda", link_name = concat!("__nv_", $name, $suffix))]
            #[cfg_attr(not(target_os = "cuda"), link_name = concat!($name, $suffix))]
            safe fn function($($x: $float),*) -> $float;
        }
        function($($x),*)
    }};
    ($float:ty, $suffix:literal, { $name:literal or $on_host:expr }, $($x:ident),*) => {
        cfg_select! { target_os = "cuda" => call!($float, $suffix, $name, $($x),*), _ => $on_host }
    };
    ($float:ty, $suffix:literal, $body:block, $($x:ident),*) => { $body };
}

macro_rules! through_f32 {
    ($half:ty: $($name:ident($($y:ident),*))*) => {
        impl Float for $half {
            $(#[inline(always)]
            fn $name(self $(, $y: Self)*) -> Self {
                Self::from_f32(Float::$name(self.to_f32() $(, $y.to_f32())*))
            })*
            #[inline(always)]
            fn powi(self, n: i32) -> Self {
                Self::from_f32(Float::powi(self.to_f32(), n))
            }
            #[inline(always)]
            fn sin_cos(self) -> (Self, Self) {
                let (sine, cosine) = Float::sin_cos(self.to_f32());
                (Self::from_f32(sine), Self::from_f32(cosine))
            }
            #[inline(always)]
            fn ln_gamma(self) -> (Self, i32) {
                let (logarithm, sign) = Float::ln_gamma(self.to_f32());
                (Self::from_f32(logarithm), sign)
            }
        }
    };
}

functions! {
    abs(x) { x.abs() } "|x|.";
    signum(x) { x.signum() } "1 with the sign of x, or NaN.";
    copysign(x, sign) { x.copysign(sign) } "|x| with the sign of `sign`.";
    min(x, other) { x.min(other) } "The lesser. A NaN loses.";
    max(x, other) { x.max(other) } "The greater. A NaN loses.";
    clamp(x, min, max) { x.clamp(min, max) } "The nearest value from `min` to `max`. Panics unless `min <= max`.";
    floor(x) "floor" "The whole number at or below x.";
    ceil(x) "ceil" "The whole number at or above x.";
    round(x) "round" "The nearest whole number. A tie goes away from zero.";
    round_ties_even(x) "rint" "The nearest whole number. A tie goes to the even one.";
    trunc(x) "trunc" "The whole part.";
    fract(x) { x - Float::trunc(x) } "x less its whole part.";
    mul_add(x, a, b) "fma" "x · a + b, with no rounding of the product.";
    recip(x) { x.recip() } "1 / x.";
    div_euclid(x, rhs) { GpuFloat::div_euclid(x, rhs) } "The quotient that goes with `rem_euclid`.";
    rem_euclid(x, rhs) { GpuFloat::rem_euclid(x, rhs) } "The remainder that is not negative.";
    sqrt(x) "sqrt" "√x.";
    rsqrt(x) { "rsqrt" or Float::sqrt(x).recip() } "1 / √x, within 2 units in the last place.";
    cbrt(x) "cbrt" "∛x.";
    hypot(x, other) "hypot" "√(x² + other²), with no overflow on the way.";
    powf(x, n) "pow" "xⁿ.";
    exp(x) "exp" "eˣ.";
    exp2(x) "exp2" "2ˣ.";
    exp_m1(x) "expm1" "eˣ − 1, accurate near zero.";
    ln(x) "log" "The natural logarithm.";
    ln_1p(x) "log1p" "ln(1 + x), accurate near zero.";
    log(x, base) { Float::ln(x) / Float::ln(base) } "The logarithm to `base`.";
    log2(x) "log2" "The base-2 logarithm.";
    log10(x) "log10" "The base-10 logarithm.";
    sin(x) "sin" "The sine, of radians.";
    cos(x) "cos" "The cosine, of radians.";
    tan(x) "tan" "The tangent, of radians.";
    asin(x) "asin" "The arcsine.";
    acos(x) "acos" "The arccosine.";
    atan(x) "atan" "The arctangent.";
    atan2(x, other) "atan2" "The angle of the point (`other`, `self`), from −π to π.";
    sinh(x) "sinh" "The hyperbolic sine.";
    cosh(x) "cosh" "The hyperbolic cosine.";
    tanh(x) "tanh" "The hyperbolic tangent.";
    asinh(x) "asinh" "The inverse hyperbolic sine.";
    acosh(x) "acosh" "The inverse hyperbolic cosine.";
    atanh(x) "atanh" "The inverse hyperbolic tangent.";
    erf(x) "erf" "The error function.";
    erfc(x) "erfc" "1 − erf(x), accurate for large x.";
    gamma(x) "tgamma" "Γ(x).";
}
