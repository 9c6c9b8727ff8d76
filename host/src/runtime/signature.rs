//! The types and sizes of a kernel's parameters, read from its PTX. The driver checks no argument, so we do.

/// A parameter's type, such as `.u32` or `.b8[24]`, and its size in bytes.
pub(super) type Parameter = (String, usize);

/// The parameters of the kernel `name`, or `None` if the text declares no such kernel.
pub(super) fn parameters(ptx: &str, name: &str) -> Option<Vec<Parameter>> {
    let ptx = without_comments(ptx);
    let rest = entries(&ptx).find_map(|(entry, rest)| (entry == name).then_some(rest))?;
    let list = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or("", |(list, _)| list);
    list.split(',').filter(|parameter| !parameter.trim().is_empty()).map(parameter).collect()
}

/// The names of the kernels that the text declares.
pub(super) fn kernel_names(ptx: &str) -> Vec<String> {
    entries(&without_comments(ptx)).map(|(name, _)| name.to_owned()).collect()
}

/// Each kernel's name, with the text that follows it.
fn entries(ptx: &str) -> impl Iterator<Item = (&str, &str)> {
    ptx.split(".entry").skip(1).filter(|rest| rest.starts_with(char::is_whitespace)).map(|rest| {
        let rest = rest.trim_start();
        let (name, rest) =
            rest.split_at(rest.find(|c: char| c.is_whitespace() || "({".contains(c)).unwrap_or(rest.len()));
        (name, rest.trim_start())
    })
}

/// Reads `.param .u64 .ptr .align 4 x` or `.param .align 8 .b8 x[24]`.
fn parameter(text: &str) -> Option<Parameter> {
    let (declaration, lengths) = text.split_at(text.find('[').unwrap_or(text.len()));
    let mut words = declaration.split('.').skip(1).filter_map(|word| word.split_whitespace().next());
    let (element, bits) = words.find_map(|word| match word {
        "f16x2" => Some((word, 32)),
        _ => Some((word, word.strip_prefix(['b', 's', 'u', 'f'])?.parse::<usize>().ok()?)),
    })?;
    let mut counts = lengths.split(['[', ']']).map(str::trim).filter(|len| !len.is_empty());
    let size = counts.try_fold(bits / 8, |size, len| size.checked_mul(len.parse().ok()?))?;
    Some((format!(".{element}{}", lengths.trim_end()), size))
}

fn without_comments(mut ptx: &str) -> String {
    let mut code = String::with_capacity(ptx.len());
    while let Some(start) = ptx.find(['/', '"']) {
        let (before, rest) = ptx.split_at(start);
        let (opening, closing) = match rest.as_bytes() {
            [b'"', ..] => (1, "\""),
            [_, b'/', ..] => (2, "\n"),
            [_, b'*', ..] => (2, "*/"),
            _ => (1, ""),
        };
        code.extend([before, " "]);
        ptx = rest[opening..].split_once(closing).map_or("", |(_, after)| after);
    }
    code + ptx
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = r#"
        .file 1 "a//b .entry fake(.rs"
        // .entry commented(.param .u8 x)
        .visible .entry add_f32(.param .u64 .ptr .global .align 4 a, /* , */ .param .align 16 .b8 b[48],
            .param .f32 c) {}
        .entry add { }
    "#;

    #[test]
    fn parameters_cover_pointers_structs_and_scalars() {
        let expected = [(".u64", 8), (".b8[48]", 48), (".f32", 4)].map(|(name, size)| (name.to_owned(), size));
        assert_eq!(parameters(PTX, "add_f32").unwrap(), expected);
        assert_eq!(parameters(PTX, "add"), Some(vec![]));
    }

    #[test]
    fn comments_and_strings_declare_no_kernel() {
        assert_eq!(kernel_names(PTX), ["add_f32", "add"]);
        assert_eq!(parameters(PTX, "commented"), None);
    }
}
