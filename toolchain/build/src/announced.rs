//! What a crate of kernels says of itself. With a `links` key and a short build script, a crate can pass values to the
//! build scripts of those that depend on it, and cargo then runs those again whenever its features change.

use std::{env, path::Path};

pub struct Announced {
    pub name: String,
    pub version: String,
    /// Those of its host build, with commas between them.
    pub features: String,
}

impl Announced {
    /// What the crate in `folder` has said, if anything.
    pub fn by(folder: &Path) -> Option<Self> {
        env::vars_os().find_map(|(name, value)| {
            let prefix = name.to_str()?.strip_suffix("CARGO_MANIFEST_DIR").filter(|it| it.starts_with("DEP_"))?;
            Path::new(&value).canonicalize().ok().filter(|announcer| announcer == folder)?;
            let said = |key| env::var(format!("{prefix}CARGO_{key}")).ok();
            Some(Self { name: said("PKG_NAME")?, version: said("PKG_VERSION")?, features: said("CFG_FEATURE")? })
        })
    }
}
