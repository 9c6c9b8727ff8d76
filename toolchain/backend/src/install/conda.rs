//! Packages from conda-forge.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

/// Written last, so that an interrupted download is started again.
const FINISHED: &str = "finished";

pub fn has(package: &str, cache_folder: &Path) -> bool {
    prefix(package, cache_folder).join(FINISHED).exists()
}

/// The path of `wanted` inside `package`, which is installed under `cache_folder` on first use. Packages that must
/// share its folder follow its name, after spaces.
pub fn fetch(package: &str, wanted: &str, cache_folder: &Path) -> Result<PathBuf, String> {
    let prefix = prefix(package, cache_folder);
    let unwritable = |cause| format!("{} cannot be written ({cause})", cache_folder.display());
    fs::create_dir_all(cache_folder).map_err(unwritable)?;
    let lock = File::create(cache_folder.join("conda.lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    if !has(package, cache_folder) {
        if prefix.exists() {
            fs::remove_dir_all(&prefix).map_err(unwritable)?;
        }
        install(package, &prefix)?;
        fs::write(prefix.join(FINISHED), "").map_err(unwritable)?;
    }
    Ok(prefix.join(wanted))
}

fn prefix(package: &str, cache_folder: &Path) -> PathBuf {
    cache_folder.join(package.split(' ').next().unwrap_or(package).replace('=', "-"))
}

fn install(package: &str, prefix: &Path) -> Result<(), String> {
    let micromamba = super::find_micromamba().ok_or("there is no micromamba to fetch it with")?;
    let output = Command::new(micromamba)
        .args(["create", "--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"])
        .args(super::is_offline().then_some("--offline"))
        .arg("--prefix")
        .arg(prefix)
        .args(package.split(' '))
        .output()
        .map_err(|cause| format!("micromamba does not start ({cause})"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        Ok(())
    } else {
        Err(format!(
            "micromamba cannot fetch {package} ({})",
            complaint.split_whitespace().collect::<Vec<_>>().join(" ")
        ))
    }
}
