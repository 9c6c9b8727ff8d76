//! Edits to several files, of which all are made or none.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::{Error, Result};
use crate::files::OutputFile;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Each file's new text, in the order of their first edits.
#[derive(Default)]
pub struct Changes(Vec<(PathBuf, String)>);

impl Changes {
    /// The file's text so far, with no byte order mark and with `\n` between its lines.
    pub fn text(&self, path: &Path) -> Result<String> {
        match self.0.iter().find(|(file, _)| file == path) {
            Some((_, text)) => Ok(text.clone()),
            None => fs::read_to_string(path).map(|text| plain(&text)).map_err(|cause| Error::reading(path, cause)),
        }
    }

    pub fn set(&mut self, path: PathBuf, text: String) {
        match self.0.iter_mut().find(|(file, _)| *file == path) {
            Some((_, earlier)) => *earlier = text,
            None => self.0.push((path, text)),
        }
    }

    /// Writes the files that differ, and gives their paths. If that or `check` fails, all is put back.
    pub fn apply(self, check: impl FnOnce() -> Result<()>) -> Result<Vec<PathBuf>> {
        let mut undo = Undo::default();
        let mut written = Vec::new();
        for (path, text) in self.0 {
            let old = fs::read_to_string(&path).ok();
            if old.as_deref().is_some_and(|old| plain(old).trim_end() == text.trim_end()) {
                continue;
            }
            let folder = path.parent().expect("a file is in a folder");
            undo.made.extend(path.ancestors().take_while(|it| it.symlink_metadata().is_err()).last().map(Into::into));
            fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
            write(&path, &in_style_of(old.as_deref().unwrap_or_default(), &text))?;
            undo.edited.extend(old.map(|old| (path.clone(), old)));
            written.push(path);
        }
        check()?;
        undo.made.clear();
        undo.edited.clear();
        Ok(written)
    }
}

#[derive(Default)]
struct Undo {
    /// Files and folders that were not there.
    made: Vec<PathBuf>,
    /// Files that were, with their text.
    edited: Vec<(PathBuf, String)>,
}

impl Drop for Undo {
    fn drop(&mut self) {
        // Removing comes first, as the disk may be full.
        for path in &self.made {
            match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    crate::console::warn(Error::writing(path, cause))
                }
                _ => {}
            }
        }
        self.edited.iter().filter_map(|(path, text)| write(path, text).err()).for_each(crate::console::warn);
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    OutputFile::new(path)?.write(|out| out.write_all(text.as_bytes()))
}

fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}

/// `text` with the byte order mark of `old`. Its lines keep their endings, and new ones get the commoner ending.
fn in_style_of(old: &str, text: &str) -> String {
    let mark = if old.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let ending = if 2 * old.matches("\r\n").count() > old.matches('\n').count() { "\r\n" } else { "\n" };
    let mut kept = old[mark.len()..].split_inclusive('\n').peekable();
    let restore = |line: &str| kept.next_if(|old| plain(old) == line).map_or(line.replace('\n', ending), String::from);
    mark.to_owned() + &text.split_inclusive('\n').map(restore).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mixed_line_endings_stay_as_they_were() {
        assert_eq!(in_style_of("a\r\nb\nc\r\n", "a\nnew\nb\nc\n"), "a\r\nnew\r\nb\nc\r\n");
    }
}
