//! Files of spheres and triangles: TOML scenes, meshes, molecules and particles.

pub mod mesh;
pub mod molecule;
mod particles;
pub mod toml;

use std::io::BufRead;
use std::path::Path;

use super::source::{Source, inner_name};
use super::{InputOptions, text};
use crate::error::{Error, Result};
use crate::{console, units};
use molecule::Molecule;
pub use particles::Particles;

/// The largest coordinate or radius in a scene or a molecule. Squares of distances then fit in an f32.
const MAX_LENGTH: f32 = 1e15;

/// The TOML parser needs about forty times a file's size in memory.
const MAX_TOML_BYTES: usize = 64 << 20;

/// What a file holds.
pub enum Subject {
    Scene(toml::Scene),
    Molecule(Molecule),
    Particles(Particles),
    Mesh(mesh::Mesh, mesh::Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Toml,
    Molecule(molecule::Format),
    Array,
}

impl InputOptions {
    /// Reads a scene, a mesh, a molecule or particles. The extension picks which; an unknown one leaves it to the first lines.
    pub fn read_spheres(&self, path: &Path) -> Result<Subject> {
        if let Some(format) = mesh::Format::of(path) {
            return Ok(Subject::Mesh(mesh::Mesh::read(path)?, format));
        }
        let mut source = Source::open(path).map_err(|cause| Error::reading(path, cause))?;
        let start = text::decode(source.bytes.fill_buf().unwrap_or_default());
        let format = Format::of(&inner_name(path), start.trim_start_matches('\u{feff}'));
        if format == Format::Array {
            return Particles::read(self.open_with(Ok(source), path, |table| table)?).map(Subject::Particles);
        }
        let bytes = source.into_bytes().map_err(|cause| Error::reading(path, cause))?;
        let mut subject = parse(&bytes, format).map_err(|cause| Error::reading(path, cause))?;
        if let Subject::Scene(scene) = &mut subject {
            scene.load_meshes(path)?;
        }
        if let Subject::Molecule(molecule) = &subject {
            molecule.notes.iter().for_each(|note| console::note(format!("{}: {note}", path.display())));
        }
        Ok(subject)
    }
}

fn as_text(bytes: &[u8]) -> Result<String, String> {
    if !text::is_text(&bytes[..bytes.len().min(4096)]) {
        return Err("it is not text, whatever its name".into());
    }
    Ok(text::decode(bytes).trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').into())
}

fn parse(bytes: &[u8], format: Format) -> Result<Subject, String> {
    if format == Format::Toml && bytes.len() > MAX_TOML_BYTES {
        return Err(format!(
            "a scene is limited to {}; save many spheres as .npy",
            units::bytes(MAX_TOML_BYTES as u64)
        ));
    }
    let text = &as_text(bytes)?;
    match format {
        Format::Molecule(format) => Molecule::parse(text, format).map(Subject::Molecule),
        _ => toml::Scene::parse(text).map(Subject::Scene),
    }
}

impl Format {
    fn of(path: &Path, start: &str) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match extension.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "toml" => Self::Toml,
            "pdb" if extension != "pdb" => Self::Molecule(molecule::Format::Assembly),
            "pdb" | "ent" => Self::Molecule(molecule::Format::Pdb),
            "cif" | "mmcif" | "pdbx" => Self::Molecule(molecule::Format::Cif),
            // Scanners save bare rows of coordinates under this name too.
            "xyz" | "extxyz" if !starts_with_numbers(start) => Self::Molecule(molecule::Format::Xyz),
            "npy" | "csv" | "tsv" => Self::Array,
            _ => Self::guess(start),
        }
    }

    fn guess(start: &str) -> Self {
        let has_line = |starts: &[&str]| start.lines().any(|line| starts.iter().any(|start| line.starts_with(start)));
        if has_line(&["[[", "[camera]", "[render]"]) {
            Self::Toml
        } else if has_line(&["data_", "loop_"]) {
            Self::Molecule(molecule::Format::Cif)
        } else if has_line(&["ATOM  ", "HETATM", "HEADER ", "REMARK ", "CRYST1"]) {
            Self::Molecule(molecule::Format::Pdb)
        } else if molecule::looks_like_xyz(start) {
            Self::Molecule(molecule::Format::Xyz)
        } else {
            Self::Array
        }
    }
}

fn starts_with_numbers(start: &str) -> bool {
    let first = start.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['#', '/'])).unwrap_or_default();
    let cells = first.split([' ', '\t', ',', ';']).filter(|cell| !cell.is_empty());
    cells.take_while(|cell| text::parse_float(cell).is_some()).count() >= 3
}

#[cfg(test)]
mod tests;
