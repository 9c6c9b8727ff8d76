//! Output files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::interrupt::RemoveOnSignal;
use crate::error::{Error, Result};

/// A place that is known to be writable. Make one before the work, so that a bad path costs no time.
#[derive(Debug)]
pub struct OutputFile {
    /// As the user wrote it.
    path: PathBuf,
    /// With symbolic links followed, so that a link stays a link.
    target: PathBuf,
}

impl OutputFile {
    /// Checks that `path` can be written, and leaves it untouched.
    pub fn new(path: &Path) -> Result<Self> {
        let output = Self { path: path.to_owned(), target: follow_links(path) };
        output.probe().map_err(|cause| Error::writing(path, cause))?;
        Ok(output)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes `content` beside the target, and renames it into place once it is all on disk.
    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = if self.is_pipe_or_device() {
            File::create(&self.path).and_then(|file| fill(&file, content))
        } else {
            self.replace(content)
        };
        written.map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => Error::ClosedPipe,
            _ => Error::writing(&self.path, cause),
        })
    }

    fn replace(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let temporary = self.temporary()?;
        let _cleanup = RemoveOnSignal::new(temporary.path());
        if let Ok(existing) = fs::metadata(&self.target) {
            temporary.as_file().set_permissions(existing.permissions())?;
        }
        fill(temporary.as_file(), content)?;
        temporary.as_file().sync_all()?;
        temporary.persist(&self.target)?;
        Ok(())
    }

    fn probe(&self) -> io::Result<()> {
        if self.target.is_dir() || self.path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::other("it is a folder; name a file in it"));
        }
        if self.is_pipe_or_device() {
            return Ok(());
        }
        if !self.folder().is_dir() {
            return Err(io::Error::other(format!("there is no folder {}; create it first", self.folder().display())));
        }
        match fs::metadata(&self.target) {
            // A rename would replace it regardless.
            Ok(existing) if existing.permissions().readonly() => Err(io::Error::other("it is read-only")),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => self.temporary().map(drop),
        }
    }

    fn is_pipe_or_device(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|existing| !existing.is_file() && !existing.is_dir())
    }

    fn folder(&self) -> &Path {
        self.target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn temporary(&self) -> io::Result<NamedTempFile> {
        // The umask trims these bits, as for any new file.
        let permissions = Permissions::from_mode(0o666);
        tempfile::Builder::new()
            .prefix(".warpsmith-")
            .permissions(permissions)
            .tempfile_in(self.folder())
            .map_err(|cause| io::Error::other(format!("no file can be made in its folder ({})", cause.kind())))
    }
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    content(&mut out)?;
    out.flush()
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    const KERNEL_LINK_LIMIT: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..KERNEL_LINK_LIMIT {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.csv");
        fs::write(&path, "old").unwrap();
        let failed = OutputFile::new(&path).unwrap().write(|out| {
            out.write_all(&[0; 1 << 17])?;
            Err(io::Error::other("disk full"))
        });
        assert!(failed.unwrap_err().to_string().ends_with("out.csv: disk full"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn replacing_a_file_keeps_its_permissions_and_the_link_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::symlink("file", &link).unwrap();
        OutputFile::new(&link).unwrap().write(|out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_place_that_cannot_be_written_is_refused_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let locked = folder.path().join("locked");
        fs::write(&locked, "").unwrap();
        fs::set_permissions(&locked, Permissions::from_mode(0o444)).unwrap();
        let refusal = |path: &Path| OutputFile::new(path).unwrap_err().to_string();
        assert!(refusal(&locked).contains("read-only"));
        assert!(refusal(folder.path()).contains("it is a folder"));
        assert!(refusal(&folder.path().join("missing/out.npy")).contains("there is no folder"));
    }
}
