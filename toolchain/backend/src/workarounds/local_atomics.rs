//! PTX has atomics only for global and shared memory, but Rust lets one live in a local variable. No other thread can
//! reach that, so plain loads and stores do there.
//!
//! This works on the text, where LLVM's own atomics and `cuda_std`'s inline ones have the same few forms.

use super::{parse, scoped};

/// An atomic that also works in local memory, or `None` if it cannot be there. Only if `locals_escape` can a generic
/// address lead there.
pub fn rewrite(line: &str, locals_escape: bool) -> Option<String> {
    let (mnemonic, operands) = parse(line)?;
    let parts = Vec::from_iter(mnemonic.split('.'));
    let address = *operands.iter().find(|operand| operand.starts_with('['))?;
    if parts.contains(&"local") {
        return Some(scoped(&plain(&parts, &operands, "", ".local")?));
    }
    let base = address.trim_matches(['[', ']']).split('+').next().filter(|base| base.starts_with('%'))?;
    if !locals_escape || parts.iter().any(|part| *part == "global" || part.starts_with("shared")) {
        return None;
    }
    let mut statements = vec![".reg .pred %is_local".into(), format!("isspacep.local %is_local, {base}")];
    statements.extend(plain(&parts, &operands, "@%is_local ", "")?);
    statements.push(format!("@!%is_local {mnemonic} {}", operands.join(", ")));
    Some(scoped(&statements))
}

/// The instruction's work with no atomicity, under `guard` and in `space`.
fn plain(parts: &[&str], operands: &[&str], guard: &str, space: &str) -> Option<Vec<String>> {
    let &[opcode, .., operation, kind] = parts else { return None };
    if opcode != "atom" {
        return Some(vec![format!("{guard}{opcode}{space}.{kind} {}", operands.join(", "))]);
    }
    let (&[result, address, value, ref swap @ ..], bits @ ("32" | "64")) = (operands, kind.get(1..)?) else {
        return None;
    };
    let update = match (operation, swap) {
        ("cas", [swap]) => {
            vec![format!("setp.eq.{kind} %same, %old, {value}"), format!("selp.{kind} %new, {swap}, %old, %same")]
        }
        ("exch", []) => vec![format!("mov.{kind} %new, {value}")],
        ("add" | "and" | "or" | "xor" | "min" | "max", []) => vec![format!("{operation}.{kind} %new, %old, {value}")],
        _ => return None,
    };
    let steps = [format!("ld{space}.b{bits} %old, {address}")].into_iter().chain(update);
    let steps = steps.chain([format!("st{space}.b{bits} {address}, %new"), format!("mov.b{bits} {result}, %old")]);
    let registers = [format!(".reg .b{bits} %old, %new"), ".reg .pred %same".into()];
    Some(registers.into_iter().chain(steps.map(|step| format!("{guard}{step}"))).collect())
}
