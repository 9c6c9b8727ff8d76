use cuda_std::{GpuFloat, thread};
use warpsmith_device::{Output, float, kernel, real};

/// Each method whose result has one right answer, by name, called through `$with`.
#[macro_export]
macro_rules! exact_functions {
    ($with:ident, $x:ident, $y:ident) => {
        $crate::named![
            $with: floor($x), ceil($x), round($x), trunc($x), fract($x), abs($x), signum($x), copysign($y, $x),
            mul_add($x, $y, $x), div_euclid($x, $y), rem_euclid($x, $y), sqrt($y)
        ]
    };
}

/// The rest of `GpuFloat`, for `$x` between 0 and 1 and `$y` above 1.
#[macro_export]
macro_rules! library_functions {
    ($with:ident, $x:ident, $y:ident) => {
        $crate::named![
            $with: powi($y, 3), powf($y, $x), exp($x), exp2($x), ln($y), log($y, $x), log2($y), log10($y), cbrt($y),
            hypot($x, $y), sin($y), cos($y), tan($x), asin($x), acos($x), atan($y), atan2($x, $y), exp_m1($x),
            ln_1p($x), sinh($x), cosh($x), tanh($x), asinh($y), acosh($y), atanh($x)
        ]
    };
}

#[macro_export]
macro_rules! named {
    ($with:ident: $($name:ident($($argument:expr),*)),*) => { [$((stringify!($name), $with::$name($($argument),*))),*] };
}

#[kernel(T in [f32, f64])]
pub fn exact<T: GpuFloat>(pairs: &[[T; 2]], output: Output<[T; 12]>) {
    let index = thread::index_1d() as usize;
    let [x, y] = pairs[index];
    output.set(index, exact_functions!(GpuFloat, x, y).map(|(_, value)| value));
}

#[cfg(feature = "libdevice")]
#[kernel(T in [f32, f64], local_memory)]
pub fn library<T: GpuFloat>(x: T, y: T, output: Output<[T; 25]>, sin_cos: Output<[T; 2]>) {
    output.set(0, library_functions!(GpuFloat, x, y).map(|(_, value)| value));
    sin_cos.set(0, GpuFloat::sin_cos(y).into());
}

/// Every function of `Float`, by name, for `x` between 0 and 1 and `y` above 1.
pub fn all_of_float<T: float::Float>(x: T, y: T) -> [(&'static str, T); 49] {
    use float::Float;
    let (exact, library) = (exact_functions!(Float, x, y), library_functions!(Float, x, y));
    let more = named![
        Float: min(x, y), max(x, y), clamp(y, x, x), round_ties_even(y), recip(y), rsqrt(y), erf(x), erfc(x), gamma(y)
    ];
    let pairs = [("ln_gamma", y.ln_gamma().0), ("sin_cos.0", y.sin_cos().0), ("sin_cos.1", y.sin_cos().1)];
    let mut all = exact.into_iter().chain(library).chain(more).chain(pairs);
    core::array::from_fn(|_| all.next().unwrap())
}

#[cfg(feature = "libdevice")]
#[kernel(T in [real::f16, f32, f64], local_memory)]
pub fn of_float<T: float::Float>(x: T, y: T, output: Output<[T; 49]>) {
    output.set(0, all_of_float(x, y).map(|(_, value)| value));
}

#[kernel(T in [real::bf16, f32, f64])]
pub fn plain_of_float<T: float::Float>(x: T, y: T, output: Output<[T; 6]>) {
    output.set(0, [y.sqrt(), y.rsqrt(), x.abs(), x.min(y), x.max(y), x.mul_add(y, y)]);
}

#[kernel(T in [f32, f64])]
pub fn divide<T: Copy + core::ops::Div<Output = T> + core::ops::Rem<Output = T>>(
    pairs: &[[T; 2]],
    output: Output<[T; 2]>,
) {
    let index = thread::index_1d() as usize;
    let [x, y] = pairs[index];
    output.set(index, [x / y, x % y]);
}

pub fn to_integers(whole: u128, real: f32) -> [u128; 5] {
    let double = f64::from(real) * 1.25;
    [real as u128, real as i128 as u128, double as u128, double as i128 as u128, whole / (real as u128 >> 40 | 1)]
}

#[kernel]
pub fn wide_casts(whole: u128, real: f32, wholes: Output<u128>, reals: Output<f64>) {
    to_integers(whole, real).into_iter().enumerate().for_each(|(index, value)| wholes.set(index, value));
    reals.set(0, (whole as f32).into());
    reals.set(1, -(whole as i128) as f64);
}

/// Stores the low bits of floats that an instruction has just made.
#[kernel]
pub fn low_bits(single: f32, double: f64, bytes: Output<u8>, halves: Output<u16>, words: Output<u32>) {
    bytes.set(0, (single + 1.0).to_bits() as u8);
    halves.set(0, (single + 2.0).to_bits() as u16);
    words.set(0, (double + 1.0).to_bits() as u32);
}
