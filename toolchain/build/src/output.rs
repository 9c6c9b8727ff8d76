//! The files that a build leaves.

use std::{
    collections::HashSet,
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
};

use rustc_codegen_nvvm::{Compiler, Module};

use crate::{
    directive,
    error::{self, Result},
    job::Job,
};

/// Writes the modules and `kernels.rs`, and gives the file to name to `cuda_builder` as its result.
pub fn write(job: &Job, crate_name: &str, compiler: &Compiler) -> Result<PathBuf> {
    let modules = compiler.modules()?;
    compiler.review(&modules)?.iter().for_each(|warning| directive("warning", warning));
    let included = job.out_dir.join("ptx");
    // The second copy is for people and for ptxas, at a path that does not change from build to build.
    for folder in [&included, &job.work_folder.join("ptx").join(crate_name)] {
        write_modules(folder, &modules).map_err(error::io("write", folder))?;
    }
    let whole = if job.whole_crate { compiler.whole_crate()?.ptx } else { "// The modules are in ptx/.\n".into() };
    let result = job.out_dir.join("kernels.ptx");
    for (path, text) in [(&job.out_dir.join("kernels.rs"), table(&included, &modules)), (&result, whole)] {
        write_if_changed(path, &text).map_err(error::io("write", path))?;
    }
    Ok(result)
}

/// Writes a `kernels.rs` that lists no module.
pub fn write_none(job: &Job) -> Result<()> {
    write_if_changed(&job.out_dir.join("kernels.rs"), &table(&job.out_dir, &[]))
        .map_err(error::io("write", &job.out_dir))
}

/// One expression, of type `&[(&str, &str, &[&str], &[&str])]`: each module's PTX, target, entries and statics.
fn table(folder: &Path, modules: &[Module]) -> String {
    let mut text = String::from("&[\n");
    for module in modules {
        let (file, target, Module { entries, statics, .. }) = (path(folder, module), module.target(), module);
        let _ = writeln!(text, "    (include_str!({file:?}), {target:?}, &{entries:?}, &{statics:?}),");
    }
    text + "]\n"
}

fn path(folder: &Path, module: &Module) -> PathBuf {
    folder.join(format!("{}.ptx", module.entries[0]))
}

fn write_modules(folder: &Path, modules: &[Module]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let current: HashSet<PathBuf> = modules.iter().map(|module| path(folder, module)).collect();
    for entry in fs::read_dir(folder)? {
        let file = entry?.path();
        if file.extension() == Some("ptx".as_ref()) && !current.contains(&file) {
            fs::remove_file(file)?;
        }
    }
    modules.iter().try_for_each(|module| write_if_changed(&path(folder, module), &module.ptx))
}

pub fn write_if_changed(path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) { Ok(()) } else { fs::write(path, text) }
}
