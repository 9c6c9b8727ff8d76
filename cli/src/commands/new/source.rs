//! Where a new project gets Warpsmith.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Origin {
    /// Where the project gets Warpsmith: a checkout, or a git URL with an optional #REVISION [default: where this
    /// program came from]
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    from: Option<String>,
}

impl Origin {
    pub fn source(&self) -> Result<Source> {
        self.from.as_deref().map_or_else(Source::of_this_program, Source::parse)
    }
}

#[derive(Debug, PartialEq)]
pub enum Source {
    Folder(String),
    Git { url: String, revision: Option<String> },
}

impl Source {
    fn parse(text: &str) -> Result<Self> {
        if text.contains("://") {
            let (url, revision) = text.split_once('#').map_or((text, None), |(url, revision)| (url, Some(revision)));
            return Ok(Self::Git { url: url.into(), revision: revision.map(Into::into) });
        }
        Self::folder(Path::new(text)).ok_or_else(|| {
            Error::input(format!(
                "{text} is not a checkout of Warpsmith: give the folder that holds toolchain/ and host/, or a URL that \
                 starts with https://, ssh:// or file://"
            ))
        })
    }

    /// The source beside the program in a release archive; else the revision that `cargo install --git` recorded;
    /// else the checkout that the program was built in.
    fn of_this_program() -> Result<Self> {
        let beside = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned())).unwrap_or_default();
        let installed = || Self::installed(&fs::read_to_string(beside.join("../.crates.toml")).ok()?);
        let checkout = || Self::folder(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(".."));
        Self::folder(&beside.join("source")).or_else(installed).or_else(checkout).ok_or_else(|| {
            Error::input("cannot tell where this program came from: give Warpsmith's folder or git URL with --from")
        })
    }

    /// What a manifest says, between the braces, to depend on the package in `folder` of the repository.
    pub fn dependency(&self, folder: &str) -> String {
        // A JSON string is a TOML string too.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Self::Folder(root) => format!("path = {}", quoted(&format!("{root}/{folder}"))),
            Self::Git { url, revision: None } => format!("git = {}", quoted(url)),
            Self::Git { url, revision: Some(revision) } => format!("git = {}, rev = {}", quoted(url), quoted(revision)),
        }
    }

    fn folder(path: &Path) -> Option<Self> {
        let root = path.canonicalize().ok().filter(|root| root.join("toolchain/build/Cargo.toml").is_file())?;
        Some(Self::Folder(root.to_str()?.to_owned()))
    }

    /// Reads cargo's list of installed programs, with lines like `"NAME VERSION (git+URL?branch=B#REVISION)" = [...]`.
    fn installed(list: &str) -> Option<Self> {
        let key = concat!("\"", env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (git+");
        let (origin, _) = list.lines().find_map(|line| line.strip_prefix(key))?.rsplit_once(")\"")?;
        let (address, revision) = origin.rsplit_once('#')?;
        let url = address.split_once('?').map_or(address, |(url, _)| url);
        Some(Self::Git { url: url.into(), revision: Some(revision.into()) })
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(place) | Self::Git { url: place, revision: None } => f.write_str(place),
            Self::Git { url, revision: Some(revision) } => write!(f, "{url}#{revision}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installed_program_pins_the_url_and_revision_that_cargo_recorded() {
        let version = env!("CARGO_PKG_VERSION");
        let list = format!(
            "[v1]\n\"other 1.0.0 (git+https://example.org/other#111)\" = [\"other\"]\n\
             \"warpsmith-cli {version} (git+https://example.org/ws.git?branch=next#abc123)\" = [\"warpsmith\"]\n"
        );
        let source = Source::installed(&list).unwrap();
        assert_eq!(source.dependency("host"), r#"git = "https://example.org/ws.git", rev = "abc123""#);
    }

    #[test]
    fn a_path_stays_text_in_the_manifest() {
        assert_eq!(Source::Folder(r#"/a "b"\c"#.into()).dependency("host"), r#"path = "/a \"b\"\\c/host""#);
    }
}
