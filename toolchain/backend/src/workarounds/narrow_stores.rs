//! Works round a fault of ptxas 13.0, and so of the driver, in stores that are narrower than their register.
//!
//! PTX says that such a store keeps the low bits. If a float instruction wrote the register, ptxas converts its value
//! to an integer instead, so `x.to_bits() as u8` stores `x as u8`. LLVM has one class of register for floats and
//! integers, and so prints that form. A `cvt` to the store's own width is assembled rightly.

/// `line` with each register that is wider than its store first cut to size, or `None` if it has no such register.
pub fn rewrite(line: &str) -> Option<String> {
    let (store, values) = line.trim().strip_suffix(';')?.split_once("],")?;
    let opcode = store.split_whitespace().find(|word| !word.starts_with('@'))?;
    let bits: u32 = opcode.strip_prefix("st.")?.rsplit_once('.')?.1.strip_prefix(['b', 'u', 's'])?.parse().ok()?;

    let (mut cuts, mut operands) = (String::new(), String::new());
    for (index, piece) in values.split_inclusive([',', '{', '}']).enumerate() {
        let value = piece.trim_end_matches([',', '{', '}']).trim();
        match register_bits(value).filter(|&wide| wide > bits) {
            Some(wide) => {
                let cut = format!("%cut{index}");
                cuts += &format!("\t.reg .b{} {cut};\n\tcvt.u{bits}.u{wide} {cut}, {value};\n", bits.max(16));
                operands += &piece.replace(value, &cut);
            }
            None => operands += piece,
        }
    }
    (!cuts.is_empty()).then(|| format!("\t{{\n{cuts}\t{store}],{operands};\n\t}}\n"))
}

/// The width of one of LLVM's registers, which its name tells.
fn register_bits(operand: &str) -> Option<u32> {
    match operand.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "%rs" => Some(16),
        "%r" => Some(32),
        "%rd" => Some(64),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::rewrite;

    #[test]
    fn each_register_wider_than_its_store_is_cut_first() {
        assert_eq!(
            rewrite("\tst.global.b8 [%rd1+2], %r7;\n").unwrap(),
            "\t{\n\t.reg .b16 %cut0;\n\tcvt.u8.u32 %cut0, %r7;\n\tst.global.b8 [%rd1+2], %cut0;\n\t}\n"
        );
        assert_eq!(
            rewrite("\t@%p1 st.v2.u32 [%rd1], {%r1, %rd2};\n").unwrap(),
            "\t{\n\t.reg .b32 %cut2;\n\tcvt.u32.u64 %cut2, %rd2;\n\t@%p1 st.v2.u32 [%rd1], {%r1, %cut2};\n\t}\n"
        );
    }

    #[test]
    fn every_other_line_is_left_alone() {
        for line in ["st.b32 [%rd1], %r1;", "st.b8 [%rd1], 7;", "st.f32 [%rd1], %r1;", "atom.add.u32 %r1, [%rd1], %r2;"]
        {
            assert_eq!(rewrite(line), None, "{line}");
        }
    }
}
