//! `sin`, `exp` and the like where there is no libdevice.

use warpsmith::{Arguments, Launch, Module};

use crate::{Bench, project::Project};

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
}

/// An expression of `x` for the GPU, and the host's answer.
type Function = (&'static str, fn(f64) -> f64);

macro_rules! functions {
    ($($method:ident)*; $($expression:literal => $answer:expr,)*) => {
        &[$((concat!("x.", stringify!($method), "()"), f64::$method),)* $(($expression, $answer),)*]
    };
}

const FUNCTIONS: &[Function] = functions! {
    acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 exp_m1 ln ln_1p log10 log2 sin sinh tan tanh;
    "x.error_function()" => |x| erf(x),
    "x.complementary_error_function()" => |x| erfc(x),
    "x.gamma()" => |x| tgamma(x),
    "x.abs().log_gamma()" => |x| lgamma(x.abs()),
    "x.sin_cos().0" => f64::sin,
    "x.sin_cos().1" => f64::cos,
    "x.powi(-3)" => |x| x.powi(-3),
    "x.powf(x)" => |x| x.powf(x),
    "x.atan2(x.abs())" => |x| x.atan2(x.abs()),
    "x.hypot(x)" => |x| x.hypot(x),
    "x.ldexp(5)" => |x| x * 32.0,
};

/// Each is exact as an `f32`.
fn inputs() -> Vec<f64> {
    let sizes = [0.0, 1e-20, 1e-4, 0.3, 0.875, 1.0, 1.3, std::f32::consts::PI, 7.7, 23.5, 80.25, 1e5, 3e9, 1e30];
    sizes.into_iter().chain([f32::INFINITY, f32::NAN]).flat_map(|x| [x, -x]).map(f64::from).collect()
}

#[test]
fn without_libdevice_the_maths_library_is_within_four_units_in_the_last_place() {
    let (count, calls) = (FUNCTIONS.len(), FUNCTIONS.iter().map(|it| it.0).collect::<Vec<_>>().join(", "));
    let code = format!(
        "#[kernel(T in [f32, f64], local_memory)]
        pub fn all<T: cuda_std::GpuFloat + cuda_std::FloatExt + Into<f64>>(xs: &[T], ys: Output<[f64; {count}]>) {{
            let x = xs[grid::index()];
            ys.set(grid::index(), [{calls}].map(Into::into));
        }}"
    );
    let build = Project::new("maths", "", &code).build(&[]);
    assert!(!build.stdout.contains("warning="), "the user has asked to do without: {}", build.stdout);
    assert!(!build.file("ptx/all_f32.ptx").contains(" expf("), "a call would cost more than the function");
    let (bench, inputs) = (Bench::new(), inputs());
    let singles: Vec<f32> = inputs.iter().map(|&x| x as f32).collect();
    let (singles, doubles) = (bench.upload(&singles), bench.upload(&inputs));
    for entry in ["all_f32", "all_f64"] {
        let (mut results, mut arguments) = (bench.zeros::<[f64; FUNCTIONS.len()]>(inputs.len()), Arguments::new());
        let is_single = entry == "all_f32";
        if is_single { arguments.slice(&singles) } else { arguments.slice(&doubles) }.output(&mut results);
        let module = Module::load(bench.0.device(), build.file(&format!("ptx/{entry}.ptx"))).unwrap();
        // SAFETY: there is a thread for each input, which writes one result.
        unsafe { module.function(entry).unwrap().launch(&bench.0, Launch::new(1, inputs.len() as u32), &arguments) }
            .unwrap();
        drop(arguments);
        let bits = |y: f64| if is_single { (y as f32).to_bits().into() } else { y.to_bits() };
        for (&x, results) in inputs.iter().zip(bench.read(&results)) {
            for ((call, answer), result) in FUNCTIONS.iter().zip(results) {
                let agrees = bits(result).abs_diff(bits(answer(x))) <= 4 || (result.is_nan() && answer(x).is_nan());
                assert!(agrees, "{entry}: {call} of {x:e} is {result:e}, not {:e}", answer(x));
            }
        }
    }
}
