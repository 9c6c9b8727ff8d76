//! Results kept on disk under a hash of their inputs. Several builds may share one cache.

use std::{
    fs::{self, File},
    path::PathBuf,
    process, thread,
    time::{Duration, SystemTime},
};

use xxhash_rust::xxh3::xxh3_128;

use crate::{Error, Result};

const KEEP_UNUSED_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Copy)]
pub struct Key(pub [u8; 16]);

impl Key {
    pub fn of(parts: &[&[u8]]) -> Self {
        let hashes: Vec<u8> = parts.iter().flat_map(|part| xxh3_128(part).to_le_bytes()).collect();
        Self(xxh3_128(&hashes).to_le_bytes())
    }
}

pub struct Cache {
    folder: PathBuf,
    settings: String,
}

impl Cache {
    /// Entries made under other `settings` are never returned.
    pub fn open(folder: PathBuf, settings: &str) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        Ok(Self { folder, settings: settings.to_owned() })
    }

    /// The text stored under `key`, which `make` supplies if there is none.
    pub fn text(&self, key: Key, make: impl FnOnce() -> Result<String>) -> Result<String> {
        let name = u128::from_le_bytes(Key::of(&[self.settings.as_bytes(), &key.0]).0);
        let path = self.folder.join(format!("{name:032x}"));
        if let Ok(text) = fs::read_to_string(&path) {
            // An entry that cannot be marked as used is only forgotten sooner.
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(text);
        }
        let text = make()?;
        let draft = path.with_extension(format!("{}-{:?}", process::id(), thread::current().id()));
        fs::write(&draft, &text).and_then(|()| fs::rename(&draft, &path)).map_err(Error::io("write", &path))?;
        Ok(text)
    }

    /// Removes entries that no build has used for a week. One that cannot be removed costs only its space.
    pub fn forget_unused(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let used = entry.metadata().and_then(|metadata| metadata.modified());
            if used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP_UNUSED_FOR)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
