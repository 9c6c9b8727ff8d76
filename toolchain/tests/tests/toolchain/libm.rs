//! `sin`, `exp` and the like where there is no libdevice, and where they come through the `libm` crate.

use rustc_codegen_nvvm::install::libdevice;
use warpsmith::{Arguments, Launch, Module};

use crate::{Bench, builds::Build, project::Project};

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
    assert_within::<{ FUNCTIONS.len() }>(4, &build, FUNCTIONS, &inputs());
}

/// Runs the kernels `all_f32` and `all_f64`, which give each of `functions` for each input.
fn assert_within<const N: usize>(units: u64, build: &Build, functions: &[Function], inputs: &[f64]) {
    let bench = Bench::new();
    let singles: Vec<f32> = inputs.iter().map(|&x| x as f32).collect();
    let (singles, doubles) = (bench.upload(&singles), bench.upload(inputs));
    for entry in ["all_f32", "all_f64"] {
        let (mut results, mut arguments) = (bench.zeros::<[f64; N]>(inputs.len()), Arguments::new());
        let is_single = entry == "all_f32";
        if is_single { arguments.slice(&singles) } else { arguments.slice(&doubles) }.output(&mut results);
        let module = Module::load(bench.0.device(), build.file(&format!("ptx/{entry}.ptx"))).unwrap();
        // SAFETY: there is a thread for each input, which writes one result.
        unsafe { module.function(entry).unwrap().launch(&bench.0, Launch::new(1, inputs.len() as u32), &arguments) }
            .unwrap();
        drop(arguments);
        let bits = |y: f64| if is_single { (y as f32).to_bits().into() } else { y.to_bits() };
        for (&x, results) in inputs.iter().zip(bench.read(&results)) {
            for ((call, answer), result) in functions.iter().zip(results) {
                let agrees = bits(result).abs_diff(bits(answer(x))) <= units || (result.is_nan() && answer(x).is_nan());
                assert!(agrees, "{entry}: {call} of {x:e} is {result:e}, not {:e}", answer(x));
            }
        }
    }
}

/// A function or more of each signature. `L` is the crate's functions for one float.
const OF_THE_CRATE: &[Function] = functions! { ;
    "L::sqrt(x)" => f64::sqrt,
    "L::roundeven(x)" => f64::round_ties_even,
    "L::fmin(x, 1.0)" => |x| x.min(1.0),
    "L::fma(x, 3.0, x)" => |x| x.mul_add(3.0, x),
    "L::exp(x)" => f64::exp,
    "L::log(x)" => f64::ln,
    "L::erf(x)" => |x| erf(x),
    "L::pow(x, 3.0)" => |x| x.powi(3),
    "L::ldexp(x, 5)" => |x| x * 32.0,
    "L::ilogb(x) as _" => |x| x.abs().log2().floor(),
    "L::sincos(x).0" => f64::sin,
    "L::sincos(x).1" => f64::cos,
    "L::modf(x).0" => f64::fract,
    "L::modf(x).1" => f64::trunc,
    "L::frexp(x).0" => |x| x / (x.abs().log2().floor() + 1.0).exp2(),
    "L::frexp(x).1 as _" => |x| x.abs().log2().floor() + 1.0,
};

/// `own` calls libdevice for what `through_the_crate` asks of `libm`.
fn with_the_crate(name: &'static str) -> Project {
    let (count, calls) = (OF_THE_CRATE.len(), OF_THE_CRATE.iter().map(|it| it.0).collect::<Vec<_>>().join(", "));
    let all = |float| {
        format!(
            "#[kernel(local_memory)] pub fn all_{float}(xs: &[{float}], ys: Output<[f64; {count}]>) {{
                type L = libm::Libm<{float}>;
                let x = xs[grid::index()];
                ys.set(grid::index(), [{calls}].map(f64::from));
            }}"
        )
    };
    let few = "use float::Float as F;
        #[kernel] pub fn own(x: f32, y: Output<f32>) { y.set(0, F::powf(F::exp(x), F::atan(F::ln(x)))) }
        #[kernel] pub fn through_the_crate(x: f32, y: Output<f32>) {
            y.set(0, libm::powf(libm::expf(x), libm::atanf(libm::logf(x))))
        }
        #[kernel] pub fn plain(x: f32, y: Output<f32>) { y.set(0, libm::floorf(libm::sqrtf(libm::fmaf(x, x, x)))) }";
    Project::new(name, "libm = '0.2'", &(all("f32") + &all("f64") + few))
}

/// The names of the instructions in the module of `entry`.
fn instructions(build: &Build, entry: &str) -> Vec<String> {
    let ptx = build.file(&format!("ptx/{entry}.ptx"));
    let words = ptx.lines().filter(|line| line.ends_with(';')).filter_map(|line| line.split_whitespace().next());
    words.filter(|word| !word.starts_with(['@', '.'])).map(String::from).collect()
}

fn are_plain_instructions(build: &Build) -> bool {
    let found = instructions(build, "plain");
    ["fma.rn.f32", "sqrt.rn.f32", "cvt.rmi.f32.f32"].iter().all(|name| found.iter().any(|it| it == name))
}

const ORDINARY: [f64; 6] = [0.375, -0.875, 2.5, -7.75, 23.5, 80.25];

#[test]
#[cfg_attr(not(libdevice), ignore = "needs libdevice, from a CUDA toolkit or through micromamba")]
fn the_libm_crate_becomes_libdevice_unless_the_builder_says_not() {
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("warpsmith");
    let libdevice = libdevice(&std::env::var_os("WARPSMITH_BUILD_CACHE").map_or(cache, Into::into)).unwrap();
    let (project, variable) = (with_the_crate("overridden"), ("WARPSMITH_LIBDEVICE", libdevice.to_str().unwrap()));
    let build = project.build(&[variable]);
    assert_eq!(instructions(&build, "through_the_crate"), instructions(&build, "own"));
    assert!(!build.file("ptx/through_the_crate.ptx").contains(".local") && are_plain_instructions(&build));
    assert_within::<{ OF_THE_CRATE.len() }>(4, &build, OF_THE_CRATE, &ORDINARY);

    let kept = project.build(&[variable, ("KEEP_LIBM", "")]);
    assert!(kept.file("ptx/through_the_crate.ptx").contains(".local") && !are_plain_instructions(&kept));
}

#[test]
fn without_libdevice_the_libm_crate_stays_rust_but_for_what_is_an_instruction() {
    let build = with_the_crate("not-overridden").build(&[]);
    assert!(are_plain_instructions(&build));
    assert_within::<{ OF_THE_CRATE.len() }>(4, &build, OF_THE_CRATE, &ORDINARY);
}
