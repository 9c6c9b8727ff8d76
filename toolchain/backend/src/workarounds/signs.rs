//! Signed instructions whose results ptxas reasons about wrongly, written in ways that it does not.

use super::{parse, scoped};

pub fn rewrite(line: &str) -> Option<String> {
    let (mnemonic, operands) = parse(line)?;
    let &[result, source] = &operands[..] else { return None };
    let (bits, steps) = match mnemonic.rsplit_once(".s")? {
        // It works in 32 bits and takes the result for one that is already extended, so that `i16::MIN` becomes +32768
        // to a signed comparison or a widening (llvm-project 160482).
        (operation @ ("neg" | "abs"), "16") => {
            ("32", format!("cvt.s32.s16 %t, {source}; {operation}.s32 %t, %t; cvt.u16.u32 {result}, %t"))
        }
        // It takes the result never to be negative, though that of `MIN` is.
        ("abs", bits) => {
            let sign = format!("shr.s{bits} %t, {source}, {}", bits.parse::<u32>().ok()? - 1);
            (bits, format!("{sign}; xor.b{bits} {result}, {source}, %t; sub.s{bits} {result}, {result}, %t"))
        }
        // It extends a function's byte to 32 bits, and then takes the top 16 for zeros in a comparison.
        ("ld.param", "8") if result.starts_with("%rs") => {
            ("32", format!("ld.param.s8 %t, {source}; cvt.u16.u32 {result}, %t"))
        }
        _ => return None,
    };
    Some(scoped(&Vec::from_iter(format!(".reg .b{bits} %t; {steps}").split("; ").map(String::from))))
}
