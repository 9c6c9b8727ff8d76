//! Where an instruction came from.

use std::fmt;

/// A line of the Rust or C++ that the PTX was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path, as the PTX's `.file` directive gives it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
}

impl SourceLine {
    /// Whether the file is part of a compiler's or a dependency's library, and so not what a user would edit.
    fn is_in_library(&self) -> bool {
        // The back end names each of its files from the crate's folder on. Other compilers give whole paths.
        const CRATES: [&str; 5] = ["core/", "alloc/", "compiler_builtins/", "cuda_std/", "device/src/"];
        const FOLDERS: [&str; 6] =
            ["/rustc/", "/rustlib/", "/registry/src/", "-linux/include/", "/bin/../", "/usr/include/"];
        CRATES.iter().any(|name| self.file.starts_with(name)) || FOLDERS.iter().any(|name| self.file.contains(name))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An instruction's place in the PTX and in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The line of the PTX text, counted from 1.
    pub ptx_line: u32,
    /// The innermost source line, then each line that it was inlined into or called from, out to the kernel.
    /// Empty if the PTX has no `.loc` directives.
    pub source: Vec<SourceLine>,
}

impl Location {
    /// The innermost line outside `core`, `cuda_std`, `warpsmith-device`, other dependencies and the CUDA headers.
    pub fn user_line(&self) -> Option<&SourceLine> {
        self.source.iter().find(|line| !line.is_in_library()).or(self.source.last())
    }
}

/// Names the innermost line, the user's line and the kernel's line, each once.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<_> =
            [self.source.first(), self.user_line(), self.source.last()].into_iter().flatten().collect();
        lines.dedup();
        let Some((innermost, callers)) = lines.split_first() else {
            return write!(f, "PTX line {}", self.ptx_line);
        };
        write!(f, "{innermost}")?;
        callers.iter().try_for_each(|caller| write!(f, ", from {caller}"))?;
        write!(f, " (PTX line {})", self.ptx_line)
    }
}
