//! Added to `cuda_std`: the functions of Rust's `libm` that `compiler_builtins` does not export as libdevice has them.
//! The back end calls them where there is no libdevice.

use vek::num_traits::Float;

macro_rules! export {
    ($float:ident, $suffix:literal, $lgamma_r:ident) => {
        export! { $suffix:
            // libm's gives a number for some negative arguments.
            acosh(x: $float) -> $float { if x < 1.0 { $float::NAN } else { Float::acosh(x) } }
            asinh(x: $float) -> $float { Float::asinh(x) }
            atanh(x: $float) -> $float { Float::atanh(x) }
            lgamma(x: $float) -> $float { $lgamma_r(x, &mut 0) }
            powi(x: $float, n: i32) -> $float { Float::powi(x, n) }
            sincos(x: $float, sine: &mut $float, cosine: &mut $float) -> () { (*sine, *cosine) = Float::sin_cos(x) }
        }
    };
    ($suffix:literal: $($name:ident $operands:tt -> $result:ty $body:block)*) => {
        const _: () = {$(
            #[export_name = concat!("__warpsmith_", stringify!($name), $suffix)]
            extern "C" fn $name $operands -> $result $body
        )*};
    };
}

unsafe extern "C" {
    safe fn lgammaf_r(x: f32, sign: &mut i32) -> f32;
    safe fn lgamma_r(x: f64, sign: &mut i32) -> f64;
}

export!(f32, "f", lgammaf_r);
export!(f64, "", lgamma_r);
