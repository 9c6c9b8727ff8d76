//! Writes the batches of expressions that `WARPSMITH_FUZZ_SEED` and `WARPSMITH_FUZZ_EXPRESSIONS` ask for.

mod expression;

use std::{env, fs, path::Path};

use expression::Generator;

/// Expressions to a kernel.
const BATCH: usize = 100;
/// LLVM picks other instructions for newer targets.
const TARGETS: [u32; 4] = [75, 90, 75, 80];

fn main() {
    println!("cargo::rerun-if-changed=generator");
    let mut generator = Generator::new(setting("WARPSMITH_FUZZ_SEED", 0) as u64);
    let names = Vec::from_iter(
        (0..setting("WARPSMITH_FUZZ_EXPRESSIONS", 800).div_ceil(BATCH)).map(|number| format!("batch_{number:03}")),
    );
    let mut code = format!(
        "#[macro_export] macro_rules! each_batch {{ ($each:ident) => {{ $each! {{ {} }} }} }}\n",
        names.join(" ")
    );
    for (name, target) in names.iter().zip(TARGETS.iter().cycle()) {
        code += &format!("batch! {{ {name} \"sm_{target}\" {target}\n");
        for place in 0..BATCH {
            // A call and an inlined body reach the back end with different loads, stores and extensions.
            let (inline, (result, body)) = (["always", "never"][place % 2], generator.function());
            code += &format!("    {place} {inline} e{place} |a, b, c| -> {result} {{ {body} }} {body:?}\n");
        }
        code += "}\n";
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("batches.rs"), code).expect("a build script can write to OUT_DIR");
}

fn setting(name: &str, default: usize) -> usize {
    println!("cargo::rerun-if-env-changed={name}");
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not `{text}`"));
    env::var(name).map_or(default, parse)
}
