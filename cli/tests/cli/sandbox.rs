//! A scratch folder to run the binary in.

use std::path::PathBuf;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use bytemuck::Pod;
use tempfile::TempDir;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes a row-major `.npy`; `descr` is NumPy's type string, such as `<f4`.
    pub fn npy<T: Pod>(&self, name: &str, descr: &str, shape: &[usize], values: &[T]) -> &Self {
        self.write(name, npy(descr, false, shape, values))
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `warpsmith` with these space-separated arguments, on the simulator unless they name a device.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpsmith"));
        if !arguments.contains("--device") {
            command.arg("--device=sim");
        }
        command.args(arguments.split_whitespace()).current_dir(&self.0).env("XDG_CACHE_HOME", self.path(".cache"));
        command
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn stdout(&self, arguments: &str) -> String {
        String::from_utf8(self.command(arguments).assert().success().get_output().stdout.clone()).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.stdout(&format!("{arguments} --json"))).unwrap()
    }

    /// Asserts exit 2, nothing on stdout, and `cause` on stderr.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let outcome = self.command(arguments).assert().code(2).stdout("");
        let message = String::from_utf8_lossy(&outcome.get_output().stderr);
        assert!(message.contains(cause), "`{arguments}` should say {cause:?}, but said: {message}");
    }
}

/// The bytes that NumPy would save.
pub fn npy<T: Pod>(descr: &str, fortran_order: bool, shape: &[usize], values: &[T]) -> Vec<u8> {
    let sizes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let (comma, fortran_order) =
        (if shape.len() == 1 { "," } else { "" }, if fortran_order { "True" } else { "False" });
    let dictionary = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': ({sizes}{comma}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{dictionary:<117}\n").as_bytes(), bytemuck::cast_slice(values)].concat()
}
