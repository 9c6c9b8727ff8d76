//! Build-time copies of `cuda_std`, its macros, `half` and `core`, with the fixes that they need.

mod fixes;

use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
    process,
    time::{Duration, SystemTime},
};

use crate::{
    error::{self, Error, Result},
    fingerprint,
};

/// Each copy reads this variable, so cargo rebuilds it, and every kernel, when the fixes change.
pub const VERSION_VARIABLE: &str = "WARPSMITH_PORT";

#[derive(Hash)]
struct Fix {
    file: &'static str,
    reason: &'static str,
    old: &'static str,
    new: &'static str,
}

#[derive(Hash)]
struct Port {
    package: &'static str,
    fixes: &'static [Fix],
    /// Files of our own: the name and the text.
    files: &'static [(&'static str, &'static str)],
    /// Those of them that are modules.
    modules: &'static str,
    /// The fixes only make the GPU's code faster, so a version that they do not fit is left as it is.
    is_optional: bool,
}

const PORTS: &[Port] = &[
    Port {
        package: "cuda_std",
        fixes: fixes::CUDA_STD,
        files: &[
            ("support.rs", include_str!("support.rs")),
            ("record.rs", include_str!("record.rs")),
            ("macros.rs", include_str!("macros.rs")),
            ("maths.rs", include_str!("maths.rs")),
        ],
        modules: "mod maths; mod record; mod support;",
        is_optional: false,
    },
    Port {
        package: "cuda_std_macros",
        fixes: fixes::MACROS,
        files: &[("entry.rs", include_str!("entry.rs")), ("any_bits.rs", include_str!("any_bits.rs"))],
        modules: "mod entry;",
        is_optional: false,
    },
    Port {
        package: "half",
        fixes: fixes::HALF,
        files: &[("halves.rs", include_str!("halves.rs"))],
        modules: "mod halves;",
        is_optional: true,
    },
    Port { package: "core", fixes: fixes::CORE, files: &[], modules: "", is_optional: true },
];

/// Changes with the fixes, and with the flags that crates get on top of cargo's.
pub fn version() -> String {
    fingerprint((PORTS, include_str!("../rustc.rs"), include_str!("../profile.rs")))
}

/// The folder whose `src/lib.rs` is to be compiled in place of `root`, if `package` needs fixes.
pub fn apply(package: &str, root: &Path, cache_folder: &Path, is_for_gpu: bool) -> Result<Option<PathBuf>> {
    let port = PORTS.iter().find(|port| port.package == package && (is_for_gpu || !port.is_optional));
    let (Some(port), Some(source)) = (port, root.parent()) else { return Ok(None) };
    let source = path::absolute(source).map_err(error::io("read", source))?;
    let mut files = Vec::new();
    read_tree(&source, Path::new(""), &mut files).map_err(error::io("read", &source))?;
    files.sort();
    // A package of this name may be any version, from anywhere.
    let folder = cache_folder.join(format!("{package}-{}", fingerprint((version(), &source, &files))));
    if !folder.exists() {
        let draft = folder.with_extension(process::id().to_string());
        match port.write(&source, files, &draft.join("src")) {
            Err(Error::StaleFix { .. }) if port.is_optional => return Ok(None),
            written => written?,
        }
        // The rename fails if another build has just made the same copy.
        fs::rename(&draft, &folder).or_else(|_| fs::remove_dir_all(&draft)).map_err(error::io("write", &folder))?;
    }
    Ok(Some(folder))
}

impl Port {
    fn write(&self, source: &Path, mut files: Vec<(PathBuf, String)>, copy: &Path) -> Result<()> {
        // Through these, cargo sees an edit to the originals.
        let watch = |(path, _): &(PathBuf, _)| format!("const _: &[u8] = include_bytes!({:?});\n", source.join(path));
        let originals: String = files.iter().map(watch).collect();
        for Fix { file, reason, old, new } in self.fixes {
            let found = files.iter_mut().find(|(path, text)| path == Path::new(file) && text.contains(old));
            let (_, text) = found.ok_or(Error::StaleFix { file, reason })?;
            *text = text.replace(old, new);
        }
        // `core` has modules and documents outside its own package.
        let outside = format!("{:?}", source.join("../../"));
        for (_, text) in files.iter_mut().filter(|(path, _)| path.iter().count() == 1) {
            *text = text.replace("\"../../", outside.trim_end_matches('"'));
        }
        if let Some((_, root)) = files.iter_mut().find(|(path, _)| path == Path::new("lib.rs")) {
            root.push_str(&format!("{}\nconst _: &str = env!({VERSION_VARIABLE:?});\n{originals}", self.modules));
        }
        files.extend(self.files.iter().map(|&(name, text)| (name.into(), text.to_owned())));
        files.iter().try_for_each(|(path, text)| write_old(&copy.join(path), text)).map_err(error::io("write", copy))
    }
}

fn read_tree(root: &Path, folder: &Path, files: &mut Vec<(PathBuf, String)>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let path = folder.join(entry?.file_name());
        if root.join(&path).is_dir() {
            read_tree(root, &path, files)?;
        } else {
            let text = fs::read_to_string(root.join(&path))?.replace("\r\n", "\n");
            files.push((path, text));
        }
    }
    Ok(())
}

/// Cargo takes a source file that is newer than the start of its compilation for an edit, and would build it again.
fn write_old(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, text)?;
    File::open(path)?.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000))
}

#[cfg(test)]
mod tests {
    use rustc_codegen_nvvm::install::Choice;

    use super::*;

    #[test]
    fn a_copy_of_one_source_is_never_used_for_another() {
        let folder = tempfile::tempdir().unwrap();
        let (root, cache) = (folder.path().join("src/lib.rs"), folder.path().join("cache"));
        let port = |text: &str| {
            write_old(&root, text).unwrap();
            apply("cuda_std_macros", &root, &cache, false)
                .map(|copy| fs::read_to_string(copy.unwrap().join("src/lib.rs")))
        };
        let published: String = fixes::MACROS.iter().map(|fix| fix.old).collect();
        assert!(port(&published).unwrap().unwrap().contains("mod entry;"));
        assert!(port(&(published + "// edited")).unwrap().unwrap().contains("// edited"));
        assert!(port("// a later version").unwrap_err().to_string().contains("needs cuda_std 0.2.2"));
    }

    #[test]
    fn the_fixes_fit_the_core_of_the_tested_rust() {
        let Some(source) = Choice::installed().and_then(|choice| choice.rust.installed_source()) else {
            return eprintln!("skipped: rust-src is not in the toolchain");
        };
        let cache = tempfile::tempdir().unwrap();
        assert!(apply("core", &source.join("core/src/lib.rs"), cache.path(), true).unwrap().is_some());
    }
}
