//! The `libm` crate's functions, which `glam`, `nalgebra` and `num-traits` call, as LLVM IR that calls libdevice's.
//!
//! The crate's own are written for a CPU. They branch, widen `f32` to `f64`, and raise float exceptions by reading a
//! local variable back from memory, which gives a kernel a stack frame.

use std::collections::BTreeSet;

use crate::llvm::Context;

/// What Rust's function returns; what libdevice's returns; the operands; and the names of the f64 forms. `T` is the
/// float. libdevice gives a pair through two pointers, or as its result and one pointer.
type Row = (&'static str, &'static str, &'static str, &'static str);

pub struct Overrides(&'static [Row]);

/// Those that the back end's runtime supplies, as an instruction or a few.
pub const PLAIN: Overrides = Overrides(&[
    ("T", "T", "T %x", "ceil fabs floor rint round roundeven sqrt trunc"),
    ("T", "T", "T %x, T %y", "copysign fmax fmin"),
    ("T", "T", "T %x, T %y, T %z", "fma"),
]);

/// Those that need libdevice. It has no `lgamma_r`, and its `jn`, `yn` and `remquo` promise less than the crate's.
pub const LIBRARY: Overrides = Overrides(&[
    ("T", "T", "T %x", "acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh"),
    ("T", "T", "T %x", "cbrt erf erfc exp exp10 exp2 expm1 j0 j1 lgamma log log10 log1p log2 tgamma y0 y1"),
    ("T", "T", "T %x, T %y", "atan2 fdim fmod hypot nextafter pow remainder"),
    ("T", "T", "T %x, i32 %n", "ldexp scalbn"),
    ("i32", "i32", "T %x", "ilogb"),
    ("{T, T}", "void", "T %x", "sincos"),
    ("{T, T}", "T", "T %x", "modf"),
    ("{T, i32}", "T", "T %x", "frexp"),
]);

impl Overrides {
    /// The function's name, if `symbol` is that of one of these.
    pub fn name_of(&self, symbol: &str) -> Option<String> {
        self.find(symbol).map(|(_, _, name)| name)
    }

    /// Defines those of `symbols` that are among these.
    pub fn bitcode<'a>(&self, symbols: impl Iterator<Item = &'a str>) -> Vec<u8> {
        // Two versions of the crate would declare each callee twice.
        let lines: BTreeSet<String> = symbols.filter_map(|symbol| self.forward(symbol)).flatten().collect();
        Context::with(|context| context.parse_text(&String::from_iter(lines)).bitcode())
    }

    /// A symbol ends in its path, each part after its length: `…_4libm4math4sqrt5sqrtf`.
    fn find(&self, symbol: &str) -> Option<(&Row, &'static str, String)> {
        let (_, path) = symbol.strip_prefix("_RNvNtNtC")?.split_once("_4libm4math")?;
        let names = self.0.iter().flat_map(|row| row.3.split(' ').map(move |name| (row, name)));
        let mut forms =
            names.flat_map(|(row, name)| [(row, "double", name.into()), (row, "float", format!("{name}f"))]);
        forms.find(|(_, _, name)| path.ends_with(&format!("{}{name}", name.len())))
    }

    /// The declaration of libdevice's function, and the definition of `symbol`.
    fn forward(&self, symbol: &str) -> Option<[String; 2]> {
        let (&(result, returned, operands, _), float, name) = self.find(symbol)?;
        let (pointers, keep) = match returned {
            "void" => (", ptr %first, ptr %second", ""),
            _ if returned != result => (", ptr %second", "%value = "),
            _ => ("", "%value = "),
        };
        let callee = format!("{returned} @__nv_{}({operands}{pointers})", name.replace("roundeven", "rint"));
        let body = if pointers.is_empty() {
            format!("{keep}call {callee} ret {result} %value")
        } else {
            let store = if keep.is_empty() { "" } else { "store T %value, ptr %first" };
            format!(
                "%first = alloca {result} %second = getelementptr {result}, ptr %first, i32 0, i32 1 \
                 {keep}call {callee} {store} %pair = load {result}, ptr %first ret {result} %pair"
            )
        };
        let [callee, result, operands, body] = [&callee, result, operands, &body].map(|text| text.replace('T', float));
        Some([
            format!("declare {callee}\n"),
            format!("define {result} @{symbol}({operands}) alwaysinline {{ {body} }}\n"),
        ])
    }
}
