//! What LLVM's code generator or ptxas would get wrong, rewritten once the optimiser has finished.

mod instructions;
mod local_atomics;
mod narrow_stores;
mod signs;

pub use instructions::rewrite as before_printing;

/// The text is part of the key to cached PTX.
pub const SOURCE: &str = concat!(
    include_str!("mod.rs"),
    include_str!("instructions.rs"),
    include_str!("local_atomics.rs"),
    include_str!("narrow_stores.rs"),
    include_str!("signs.rs"),
);

/// Rewrites LLVM's PTX, which has one instruction on each line.
pub fn after_printing(assembly: &str) -> String {
    let locals_escape = assembly.contains("cvta.local");
    let mut ptx = String::with_capacity(assembly.len());
    // LLVM labels every change of source line, and nothing refers to those labels.
    for line in assembly.split_inclusive('\n').filter(|line| !line.starts_with("$L__tmp")) {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.trim_start().starts_with(prefix));
        let rewritten = match line.trim_start().as_bytes().first() {
            Some(b'a' | b'l' | b'n') if starts(&["abs.s", "ld.param.s", "neg.s"]) => signs::rewrite(line),
            Some(b'a' | b'l' | b's') if starts(&["atom.", "ld.acquire", "ld.relaxed", "st.rel"]) => {
                local_atomics::rewrite(line, locals_escape)
            }
            _ => None,
        };
        for line in rewritten.as_deref().unwrap_or(line).split_inclusive('\n') {
            ptx += narrow_stores::rewrite(line).as_deref().unwrap_or(line);
        }
    }
    ptx
}

/// The mnemonic and the operands of a line that is one instruction, with no guard.
fn parse(line: &str) -> Option<(&str, Vec<&str>)> {
    let (mnemonic, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    (!operands.contains([';', '{'])).then(|| (mnemonic, operands.split(',').map(str::trim).collect()))
}

/// Statements in a scope of their own, where they may declare registers.
fn scoped(statements: &[String]) -> String {
    format!("\t{{\n\t{};\n\t}}\n", statements.join(";\n\t"))
}
