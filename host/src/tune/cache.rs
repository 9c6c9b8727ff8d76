//! The file in which winners are kept.

use super::Winner;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const FORMAT: u64 = 1;

/// A file of winners, which any number of processes may read and write at once.
///
/// ```no_run
/// # let stream = warpsmith::Device::open(0)?.stream()?;
/// let cache = warpsmith::tune::Cache::for_user().expect("the user has a home");
/// let stream = stream.with_winners(cache.read().winners, []);
/// # Ok::<(), warpsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cache {
    path: PathBuf,
}

/// What a [`Cache`] holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Contents {
    /// The winners, for every device.
    pub winners: Vec<Winner>,
    /// What the user should be told, if the file could not be used.
    pub note: Option<String>,
}

/// A cache could not be changed. It is as it was.
#[derive(Debug, thiserror::Error)]
#[error("cannot update the tuning cache {}: {cause}", path.display())]
pub struct CacheError {
    path: PathBuf,
    cause: io::Error,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u64,
    winners: Vec<Winner>,
}

enum Unusable {
    Damaged(String),
    /// Not ours to replace: unreadable, or a later version's.
    Foreign(io::Error),
}

impl Cache {
    /// `warpsmith/tuning.json` in the user's cache folder, unless the user has none.
    pub fn for_user() -> Option<Self> {
        Some(Self::at(directories::BaseDirs::new()?.cache_dir().join("warpsmith/tuning.json")))
    }

    /// A cache in this file, which need not exist yet.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads it. This never fails: a damaged file is set aside, and the note says so.
    pub fn read(&self) -> Contents {
        let contents = match self.parse() {
            Ok(winners) => Ok(Contents { winners, note: None }),
            // Another process may have replaced it meanwhile, so it is read again under the lock.
            Err(Unusable::Damaged(why)) => self
                .locked(|| self.read_or_set_aside())
                .map_err(|cause| io::Error::other(format!("it is damaged ({why}) and cannot be set aside: {cause}"))),
            Err(Unusable::Foreign(cause)) => Err(cause),
        };
        contents.unwrap_or_else(|cause| Contents {
            winners: Vec::new(),
            note: Some(format!("the tuning cache {} is not used: {cause}", self.path.display())),
        })
    }

    /// Adds `winner`, in place of any for the same device, op, type and size class, and gives the new contents.
    pub fn keep(&self, winner: Winner) -> Result<Contents, CacheError> {
        self.change(|| {
            let Contents { mut winners, note } = self.read_or_set_aside()?;
            winners.retain(|old| old.device != winner.device || !old.serves(&winner.op, winner.dtype, winner.size));
            winners.push(winner);
            let stored = Stored { format: FORMAT, winners };
            // Readers take no lock, so the file must change in one step.
            let mut new = File::create(self.beside("new"))?;
            new.write_all(&serde_json::to_vec_pretty(&stored)?)?;
            new.sync_all()?;
            fs::rename(self.beside("new"), &self.path)?;
            Ok(Contents { winners: stored.winners, note })
        })
    }

    /// Forgets every winner.
    pub fn clear(&self) -> Result<(), CacheError> {
        if self.path.exists() { self.change(|| absent_as_default(fs::remove_file(&self.path))) } else { Ok(()) }
    }

    fn parse(&self) -> Result<Vec<Winner>, Unusable> {
        let Some(bytes) = absent_as_default(fs::read(&self.path).map(Some)).map_err(Unusable::Foreign)? else {
            return Ok(Vec::new());
        };
        let damaged = |cause: serde_json::Error| Unusable::Damaged(cause.to_string());
        let document: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if let Some(format) = document["format"].as_u64().filter(|&format| format > FORMAT) {
            let why = format!("a later Warpsmith wrote it, in format {format}; upgrade, or clear the cache");
            return Err(Unusable::Foreign(io::Error::other(why)));
        }
        match Stored::deserialize(document).map_err(damaged)? {
            Stored { format: FORMAT, winners } if winners.iter().all(Winner::is_sound) => Ok(winners),
            _ => Err(Unusable::Damaged("it holds values that no sweep writes".into())),
        }
    }

    /// Needs the lock.
    fn read_or_set_aside(&self) -> io::Result<Contents> {
        match self.parse() {
            Ok(winners) => Ok(Contents { winners, note: None }),
            Err(Unusable::Foreign(cause)) => Err(cause),
            Err(Unusable::Damaged(why)) => {
                let aside = self.beside("damaged");
                fs::rename(&self.path, &aside)?;
                let note = format!("the tuning cache was damaged ({why}), so it is set aside as {}", aside.display());
                Ok(Contents { winners: Vec::new(), note: Some(note) })
            }
        }
    }

    fn change<T>(&self, change: impl FnOnce() -> io::Result<T>) -> Result<T, CacheError> {
        self.locked(change).map_err(|cause| CacheError { path: self.path.clone(), cause })
    }

    /// The lock is a file of its own, since the cache's is replaced by every change.
    fn locked<T>(&self, action: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let lock = File::create(self.beside("lock"))?;
        lock.lock()?;
        action()
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.path.with_added_extension(extension)
    }
}

fn absent_as_default<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(cause) })
}
