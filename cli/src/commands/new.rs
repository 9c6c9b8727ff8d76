//! `warpsmith new`: a project for the user's own kernels.

mod source;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::console;
use crate::error::{Error, Result};
use crate::globals::Globals;
pub use source::{Origin, Source};

/// Start a project for your own kernels
#[derive(clap::Args)]
pub struct Args {
    /// The folder to make, which must be new or empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Make one crate, with the kernels in a module beside `main`
    #[arg(long)]
    single: bool,
    /// Make a Python package, whose functions take the arrays of NumPy, PyTorch, CuPy and JAX. It is one crate too
    #[arg(long)]
    python: bool,
    #[command(flatten)]
    origin: Origin,
}

macro_rules! files {
    ($($name:literal from $template:literal,)*) => { &[$(($name, include_str!(concat!("../../", $template)))),*] };
}

/// Cargo would take a template called `Cargo.toml` for a package of this repository.
const FILES: &[(&str, &str)] = files![
    "Cargo.toml" from "template/Cargo.toml.in",
    ".gitignore" from "template/gitignore",
    "README.md" from "template/README.md",
    "build.rs" from "template/build.rs",
    "src/lib.rs" from "template/src/lib.rs",
    "src/main.rs" from "template/src/main.rs",
    "tests/kernels.rs" from "template/tests/kernels.rs",
    "examples/tune.rs" from "template/examples/tune.rs",
    "kernels/Cargo.toml" from "template/kernels/Cargo.toml.in",
    "kernels/build.rs" from "../kernels/build.rs",
    "kernels/src/lib.rs" from "template/kernels/src/lib.rs",
    // The project starts on the versions that Warpsmith is tested with. Cargo drops those that it does not use.
    "Cargo.lock" from "../Cargo.lock",
];

const SINGLE_FILES: &[(&str, &str)] = files![
    "Cargo.toml" from "template/single/Cargo.toml.in",
    ".gitignore" from "template/gitignore",
    "README.md" from "template/single/README.md",
    "build.rs" from "template/single/build.rs",
    "src/main.rs" from "template/single/src/main.rs",
    "Cargo.lock" from "../Cargo.lock",
];

const PYTHON_FILES: &[(&str, &str)] = files![
    "Cargo.toml" from "template/python/Cargo.toml.in",
    "pyproject.toml" from "template/python/pyproject.toml.in",
    ".gitignore" from "template/python/gitignore",
    "README.md" from "template/python/README.md",
    "build.rs" from "template/single/build.rs",
    "src/lib.rs" from "template/python/src/lib.rs",
    "tests/test_kernels.py" from "template/python/test_kernels.py.in",
    "Cargo.lock" from "../Cargo.lock",
];

/// Each package that a template names as `@@package@@`, and its folder in this repository.
const PACKAGES: &[(&str, &str)] = &[
    ("warpsmith", "host"),
    ("warpsmith-build", "toolchain/build"),
    ("warpsmith-device", "device"),
    ("warpsmith-python", "python/bridge"),
    ("find_cuda_helper", "toolchain/find-cuda"),
    ("rustc_codegen_nvvm", "toolchain/backend"),
];

/// Names that the project's own crates, or cargo's folders, already have.
const TAKEN: &[&str] = &["kernels", "ops", "build", "deps", "examples", "incremental", "test"];

/// What a module cannot be called besides: Rust's and Python's keywords, and what the project imports.
const NO_MODULES: &str = "abstract and as assert async await become blend box break class const continue core crate def del \
    do dyn elif else enum except export extern false final finally fn for from gen global if impl import in is lambda let \
    loop macro match mod move mut nonlocal not np numpy or override pass priv pub pytest raise ref return self static std \
    struct super tests trait true try type typeof unsafe unsized use virtual where while with yield";

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let source = args.origin.source()?;
    let folder = std::path::absolute(&args.folder).map_err(|cause| Error::writing(&args.folder, cause))?;
    let is_free =
        fs::read_dir(&folder).map_or_else(|_| folder.symlink_metadata().is_err(), |mut it| it.next().is_none());
    if !is_free {
        return Err(Error::input(format!(
            "{} already exists and is not an empty folder: choose another",
            folder.display()
        )));
    }
    let name = package_name(&folder.file_name().unwrap_or_default().to_string_lossy());
    let is_no_module = NO_MODULES.split(' ').any(|word| word == name) || name.starts_with('_') || name.ends_with('_');
    let name = if args.python && is_no_module {
        format!("my-{}", name.trim_matches('_')).trim_end_matches('-').into()
    } else {
        name
    };
    let (files, next) = if args.python {
        (PYTHON_FILES, "There, try `pip install '.[test]'` and `pytest`, and then edit src/lib.rs.")
    } else if args.single {
        (SINGLE_FILES, "There, try `cargo run`, and then edit src/main.rs.")
    } else {
        (FILES, "There, try `cargo run` and `cargo test`, and then edit kernels/src/lib.rs.")
    };
    write_project(&folder, files, &name, &source).map_err(|cause| Error::writing(&args.folder, cause))?;
    if globals.json {
        let folder = folder.to_string_lossy();
        return console::print_json(
            &serde_json::json!({ "folder": folder, "package": name, "from": source.to_string() }),
        );
    }
    let made = format!("Made {name} in {}, on Warpsmith from {source}.", args.folder.display());
    console::print(console::printable(&made))?;
    console::print(next)
}

/// Writes to a folder beside the files' place and then moves them, so that a failure leaves no half of a project.
fn write_project(folder: &Path, files: &[(&str, &str)], name: &str, source: &Source) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let draft = tempfile::tempdir_in(folder)?;
    for (file, template) in files {
        let path = draft.path().join(file);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, fill(template, name, source))?;
    }
    for entry in fs::read_dir(draft.path())?.collect::<io::Result<Vec<_>>>()? {
        fs::rename(entry.path(), folder.join(entry.file_name()))?;
    }
    Ok(())
}

/// The text of one of a new project's files.
pub fn file(path: &str, name: &str, source: &Source) -> String {
    let (_, template) = FILES.iter().find(|(file, _)| *file == path).expect("the template has this file");
    fill(template, name, source)
}

/// Replaces each package's mark, `@@name@@` and `@@module@@`. One pass, so that whatever a path or a URL holds is left alone.
fn fill(template: &str, name: &str, source: &Source) -> String {
    let piece = |(place, text): (usize, &str)| match PACKAGES.iter().find(|(package, _)| *package == text) {
        _ if place % 2 == 0 => text.to_owned(),
        Some((_, folder)) => source.dependency(folder),
        None if text == "module" => name.replace('-', "_"),
        None => name.to_owned(),
    };
    template.split("@@").enumerate().map(piece).collect()
}

/// The nearest name to the folder's that cargo accepts.
fn package_name(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let is_ours = name.starts_with("warpsmith") || PACKAGES.iter().any(|(package, _)| *package == name);
    match name.as_str() {
        "" => "my-kernels".into(),
        _ if is_ours || TAKEN.contains(&name.as_str()) || name.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("my-{name}")
        }
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_name_that_cargo_accepts() {
        let folders = ["My Kernels (v2)", "fast_sum", "3d", "kernels", "warpsmith", "核"];
        let names = ["my-kernels-v2", "fast_sum", "my-3d", "my-kernels", "my-warpsmith", "my-kernels"];
        assert_eq!(folders.map(package_name), names);
    }
}
