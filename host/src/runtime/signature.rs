//! The sizes of a kernel's parameters, read from its PTX. The driver checks no argument, so we do.

/// The size in bytes of each parameter of the kernel `name`, or `None` if the text declares no such kernel.
pub(super) fn parameter_sizes(ptx: &str, name: &str) -> Option<Vec<usize>> {
    let ptx = without_comments(ptx);
    let rest = entries(&ptx).find_map(|(entry, rest)| (entry == name).then_some(rest))?;
    let list = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or("", |(list, _)| list);
    list.split(',').filter(|parameter| !parameter.trim().is_empty()).map(size).collect()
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

/// The size of `.param .u64 .ptr .align 4 x` or `.param .align 8 .b8 x[24]`.
fn size(parameter: &str) -> Option<usize> {
    let (declaration, lengths) = parameter.split_once('[').unwrap_or((parameter, ""));
    let bits = declaration.split('.').skip(1).find_map(|word| match word.split_whitespace().next()? {
        "f16x2" => Some(32),
        word => word.strip_prefix(['b', 's', 'u', 'f'])?.parse::<usize>().ok(),
    })?;
    let mut lengths = lengths.split(['[', ']']).map(str::trim).filter(|len| !len.is_empty());
    lengths.try_fold(bits / 8, |size, len| size.checked_mul(len.parse().ok()?))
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
    fn sizes_cover_pointers_structs_and_scalars() {
        assert_eq!(parameter_sizes(PTX, "add_f32"), Some(vec![8, 48, 4]));
        assert_eq!(parameter_sizes(PTX, "add"), Some(vec![]));
    }

    #[test]
    fn comments_and_strings_declare_no_kernel() {
        assert_eq!(kernel_names(PTX), ["add_f32", "add"]);
        assert_eq!(parameter_sizes(PTX, "commented"), None);
    }
}
