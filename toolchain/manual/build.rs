//! Writes each block of Rust in the manual to files that `examples.rs` includes. `PAGE-N` is that page's Nth, from 1.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let (out, mut names) = (env::var("OUT_DIR").expect("cargo sets it"), Vec::new());
    let write = |file: &str, text: &str| fs::write(Path::new(&out).join(file), text);
    println!("cargo::rerun-if-changed=../../docs\ncargo::rerun-if-changed=../../README.md");
    let pages = fs::read_dir("../../docs")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    // The tutorial is followed in a new project, by the command's tests.
    let is_page = |page: &&Path| page.extension() == Some("md".as_ref()) && !page.ends_with("writing-kernels.md");
    for page in pages.iter().map(Path::new).chain([Path::new("../../README.md")]).filter(is_page) {
        for (block, number) in fs::read_to_string(page)?.split("```rust\n").skip(1).zip(1..) {
            let name = format!("{}-{number}", page.file_stem().unwrap_or_default().display());
            let code = block.split("```").next().unwrap_or_default();
            write(&format!("{name}.rs"), code)?;
            write(&format!("{name}.block"), &format!("{{{code}}}"))?;
            names.push(name);
        }
    }
    write("kernels.rs", "&[]")?;
    write("names", &names.join(" "))
}
