//! Where there is no libdevice: its functions that Rust's `libm` has too, as LLVM IR that calls those.

use std::fmt::Write;

use crate::llvm::Context;

/// The symbols' prefix; the result and the operands, where `T` is the float; and the names of the f64 forms.
/// `compiler_builtins` exports those with no prefix, and the port of `cuda_std` the rest.
const FUNCTIONS: &[(&str, &str, &str, &str)] = &[
    ("", "T", "T %x", "acos asin atan cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"),
    ("", "T", "T %x", "tgamma"),
    ("", "T", "T %x, T %y", "atan2 fdim fmod hypot pow"),
    ("", "T", "T %x, i32 %n", "ldexp"),
    ("__warpsmith_", "T", "T %x", "acosh asinh atanh lgamma"),
    ("__warpsmith_", "T", "T %x, i32 %n", "powi"),
    ("__warpsmith_", "void", "T %x, ptr %sine, ptr %cosine", "sincos"),
];

/// These are a thousand lines of PTX or more, too long to copy to every call.
const LONG: &[&str] = &["cos", "sin", "sincos", "tan", "tgamma"];

pub fn bitcode() -> Vec<u8> {
    let mut ir = String::new();
    for (prefix, result, operands, names) in FUNCTIONS {
        for (float, suffix) in [("float", "f"), ("double", "")] {
            let [result, operands] = [result, operands].map(|types| types.replace('T', float));
            let (keep, give) = if result == "void" { ("", "") } else { ("%result = ", "%result") };
            for name in names.split(' ') {
                // The optimiser knows these names, and would make intrinsics of them that NVPTX only approximates.
                let callee = format!("{result} @{prefix}{name}{suffix}({operands}) nobuiltin");
                // Nothing in `compiler_builtins` is inlined unless the call insists.
                let inlining = if LONG.contains(&name) { "" } else { "alwaysinline" };
                let body = format!("{keep}call {callee} {inlining} ret {result} {give}");
                let _ = writeln!(ir, "declare {callee}");
                let _ = writeln!(ir, "define {result} @__nv_{name}{suffix}({operands}) alwaysinline {{ {body} }}");
            }
        }
    }
    Context::with(|context| context.parse_text(&ir).bitcode())
}
