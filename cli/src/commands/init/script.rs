//! The call that compiles the kernels, in a new build script or in the package's own.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::changes::Changes;
use super::manifest;
use super::workspace::{self, Package};
use crate::error::{Error, Result};

pub fn add_call(package: &Package, kernels: &str, changes: &mut Changes) -> Result<()> {
    // A whole path, which every edition reads alike.
    let call = format!("warpsmith_build::compile(warpsmith_build::CudaBuilder::new({kernels:?}));");
    let Some(path) = package.build_script() else {
        if manifest::read(&package.manifest_path, changes)?.get("package").is_some_and(|it| it.get("build").is_some()) {
            let manifest = package.manifest_path.display();
            return Err(Error::input(format!("kernels need a build script: remove `build = false` from {manifest}")));
        }
        changes.set(package.folder().join("build.rs"), format!("fn main() {{\n    {call}\n}}\n"));
        return Ok(());
    };
    let mut text = changes.text(path)?;
    let mut lines = vec![call];
    if !text.contains("rerun-if-") {
        let mut inputs = workspace::entries(package.folder());
        inputs.retain(|name| name != "Cargo.lock");
        lines.extend([
            "// That call names its inputs, so cargo no longer watches the whole package for this script.".into(),
            format!("for input in &{inputs:?} {{"),
            "    println!(\"cargo:rerun-if-changed={}\", input);".into(),
            "}".into(),
        ]);
    }
    let places = starts_of_main(&text);
    if places.is_empty() {
        return Err(Error::input(format!(
            "cannot find `fn main` in {}: give it one of its own, and run this again",
            path.display()
        )));
    }
    places.into_iter().rev().for_each(|place| insert(&mut text, place, &lines));
    changes.set(path.to_owned(), text);
    Ok(())
}

/// Where the statements of each `fn main` start. With `cfg` there may be several.
fn starts_of_main(text: &str) -> Vec<usize> {
    let tokens: Vec<TokenTree> = text.parse::<TokenStream>().into_iter().flatten().collect();
    let is = |token: &TokenTree, word: &str| !matches!(token, TokenTree::Group(_)) && token.to_string() == word;
    let start = |place: usize| {
        let body = tokens[place..].iter().find_map(|token| match token {
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => Some(body),
            _ => None,
        })?;
        let inside: Vec<TokenTree> = body.stream().into_iter().collect();
        let attributes = inside.chunks_exact(3).take_while(|tokens| is(&tokens[0], "#") && is(&tokens[1], "!"));
        Some(attributes.last().map_or(body.span_open(), |last| last[2].span()).byte_range().end)
    };
    (1..tokens.len())
        .filter(|&place| is(&tokens[place - 1], "fn") && is(&tokens[place], "main"))
        .filter_map(start)
        .collect()
}

/// Puts `lines` after the line that `place` is on, or at `place` itself if code follows it there.
fn insert(text: &mut String, place: usize, lines: &[String]) {
    let (rest, below) = text[place..].split_once('\n').unwrap_or((&text[place..], ""));
    let indent = if below.starts_with('\t') { "\t" } else { "    " };
    let added: String = lines.iter().map(|line| format!("\n{indent}{line}")).collect();
    if rest.trim().is_empty() || rest.trim().starts_with("//") {
        text.insert_str(place + rest.len(), &added);
    } else {
        text.insert_str(place, &(added + "\n"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_opens_every_main_and_nothing_that_only_looks_like_one() {
        for (before, after) in [
            ("fn main() {}", "fn main() {\n    go();\n}"),
            ("fn main() { // é\n\tx();\n}", "fn main() { // é\n\tgo();\n\tx();\n}"),
            ("// é fn main() {\nfn main()\n{\n}", "// é fn main() {\nfn main()\n{\n    go();\n}"),
            ("fn main() -> R<()> {\n#![allow(x)]\n}", "fn main() -> R<()> {\n#![allow(x)]\n    go();\n}"),
            (
                "#[a] fn main() {\n} #[b] fn main() {\n}",
                "#[a] fn main() {\n    go();\n} #[b] fn main() {\n    go();\n}",
            ),
            (
                "const S: &str = \"fn main() {}\"; mod m { fn main() {} }",
                "const S: &str = \"fn main() {}\"; mod m { fn main() {} }",
            ),
        ] {
            let mut text = before.to_owned();
            starts_of_main(before).into_iter().rev().for_each(|place| insert(&mut text, place, &["go();".into()]));
            assert_eq!(text, after);
        }
    }
}
