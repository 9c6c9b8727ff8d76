//! The cargo that runs the build script.

use std::{
    env, fs,
    os::unix::process::parent_id,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, Serialize};

/// Cargo tells a build script nothing of how it was started, so this is read from `/proc`.
#[derive(Default, Serialize, Deserialize)]
pub struct Outer {
    /// Where it was started, which decides the `.cargo/config.toml` files that apply.
    pub folder: PathBuf,
    arguments: Vec<String>,
}

impl Outer {
    pub fn of_this_build_script() -> Option<Self> {
        let process = PathBuf::from(format!("/proc/{}", parent_id()));
        let line = fs::read(process.join("cmdline")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let arguments = line.split('\0').take_while(|&argument| argument != "--").map(String::from).collect();
        Some(Self { folder: fs::read_link(process.join("cwd")).ok()?, arguments })
    }

    pub fn is_offline(&self) -> bool {
        self.arguments.iter().any(|argument| argument == "--offline" || argument == "--frozen")
    }

    /// Its `--config` options, which may say where vendored packages are.
    pub fn configuration(&self) -> Vec<String> {
        let absolute = |value: &String| Some(self.folder.join(value)).filter(|file| file.is_file());
        let option = |value| format!("--config={}", absolute(&value).map_or(value, |file| file.display().to_string()));
        take_values(&mut self.arguments.clone(), "--config").into_iter().map(option).collect()
    }

    /// The root folder of the workspace that it builds.
    pub fn workspace(&self) -> Option<PathBuf> {
        let value = |option| take_values(&mut self.arguments.clone(), option).pop().map(|path| self.folder.join(path));
        let beside_manifest = value("--manifest-path").and_then(|manifest| Some(manifest.parent()?.to_owned()));
        // `cargo install` takes the second.
        workspace_of(&beside_manifest.or_else(|| value("--path")).unwrap_or_else(|| self.folder.clone()))
    }
}

/// The same program, to put questions to.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn workspace_of(folder: &Path) -> Option<PathBuf> {
    let question = ["locate-project", "--workspace", "--message-format=plain"];
    let answer = String::from_utf8(cargo().args(question).current_dir(folder).output().ok()?.stdout).ok()?;
    Some(Path::new(answer.trim_end_matches('\n')).parent()?.to_owned())
}

/// Removes each `OPTION VALUE` and `OPTION=VALUE` from cargo's `arguments`, and gives the values.
pub fn take_values(arguments: &mut Vec<String>, option: &str) -> Vec<String> {
    let (mut values, mut rest) = (Vec::new(), std::mem::take(arguments).into_iter());
    while let Some(argument) = rest.next() {
        match argument.strip_prefix(option) {
            Some("") => values.extend(rest.next()),
            Some(value) if value.starts_with('=') => values.push(value[1..].to_owned()),
            _ => arguments.push(argument),
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_taken_in_both_spellings_and_a_longer_one_is_left() {
        let mut arguments = ["--config", "a=1", "--configure", "--config=b=2", "run"].map(String::from).to_vec();
        assert_eq!(take_values(&mut arguments, "--config"), ["a=1", "b=2"]);
        assert_eq!(arguments, ["--configure", "run"]);
    }
}
