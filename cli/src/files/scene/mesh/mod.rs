//! Meshes of triangles, from OBJ, STL, PLY and glTF files.

mod gltf;
mod obj;
mod ply;
mod stl;

use std::path::Path;

use warpsmith::raytrace::Paint;

use super::MAX_LENGTH;
use super::toml::Color;
use crate::console;
use crate::error::{Error, Result};
use crate::files::Picture;
use crate::files::source::{Source, inner_name};

/// In one file, or in one scene. A glTF file can repeat a part, and so name far more than it holds.
const MAX_TRIANGLES: usize = 1 << 26;
/// Of a mesh that has none of its own.
const COLOR: u32 = 0x8fb4e6;

type Parsed<T = Mesh> = Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Obj,
    Stl,
    Ply,
    Gltf,
}

#[derive(Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<[f32; 3]>,
    /// For each vertex.
    pub paint: Vec<Paint>,
    pub triangles: Vec<[u32; 3]>,
    pub pictures: Vec<Picture>,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match inner_name(path).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "obj" => Self::Obj,
            "stl" => Self::Stl,
            "ply" => Self::Ply,
            "gltf" | "glb" => Self::Gltf,
            _ => return None,
        })
    }
}

impl Mesh {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Parsed {
            let format = Format::of(path).ok_or("a mesh's name must end in .obj, .stl, .ply, .gltf or .glb")?;
            Self::parse(Source::open(path)?.into_bytes()?, format, path.parent().unwrap_or(path))
        };
        read().map_err(|cause| Error::reading(path, cause))
    }

    fn parse(bytes: Vec<u8>, format: Format, folder: &Path) -> Parsed {
        let mesh = match format {
            Format::Obj => obj::parse(&bytes, folder)?,
            Format::Stl => stl::parse(bytes)?,
            Format::Ply => ply::parse(&bytes)?,
            Format::Gltf => gltf::parse(&bytes, folder)?,
        };
        if mesh.triangles.is_empty() {
            Err("it has no triangles; save bare points as an N×3 array".into())
        } else {
            Ok(mesh)
        }
    }

    /// Checks a part and adds it. Its paint may name its own pictures, or if it has none, those that are here.
    pub fn add(&mut self, part: Self) -> Parsed<()> {
        let (first, count, pictures) = (self.vertices.len(), part.vertices.len(), self.pictures.len() as u32);
        if (self.triangles.len() + part.triangles.len()).max((first + count) / 3) > MAX_TRIANGLES {
            return Err(format!(
                "it has more than the limit of {MAX_TRIANGLES} triangles, or three times as many vertices"
            )
            .into());
        }
        if let Some((index, place)) =
            (first..).zip(&part.vertices).find(|it| !it.1.iter().all(|x| x.abs() <= MAX_LENGTH))
        {
            return Err(format!(
                "vertex {index} (counting from 0) is at {place:?}; it must lie within ±{MAX_LENGTH:e}"
            )
            .into());
        }
        for corners in part.triangles {
            if corners.iter().any(|&corner| corner as usize >= count) {
                let index = self.triangles.len();
                return Err(format!(
                    "triangle {index} (counting from 0) names the vertices {corners:?}, but there are {count}"
                )
                .into());
            }
            self.triangles.push(corners.map(|corner| corner + first as u32));
        }
        let offset = if part.pictures.is_empty() { 0 } else { pictures };
        self.paint.extend(part.paint.into_iter().map(|it| Paint { picture: it.picture.saturating_add(offset), ..it }));
        self.vertices.extend(part.vertices);
        self.pictures.extend(part.pictures);
        Ok(())
    }

    fn checked(self) -> Parsed {
        let mut whole = Self::default();
        whole.add(self).map(|()| whole)
    }

    /// Adds a picture, and gives its number. The shape does not need it, so one that cannot be read is only a warning.
    fn add_picture(&mut self, name: &str, file: Parsed<Vec<u8>>) -> Option<u32> {
        let decode = || -> Parsed<_> {
            let file = file?;
            Ok(Picture::decode(&file, image::guess_format(&file)?)?)
        };
        let picture =
            decode().map_err(|cause| console::warn(format!("the picture {name} is left out: {cause}"))).ok()?;
        self.pictures.push(picture);
        Some(self.pictures.len() as u32 - 1)
    }
}

fn plain() -> Paint {
    Paint { color: Color::from_hex(COLOR).0, ..Paint::default() }
}

/// A file that a mesh names. Windows writes its folders with backslashes.
fn beside(folder: &Path, name: &str) -> Parsed<Vec<u8>> {
    let path = folder.join(name.replace('\\', "/"));
    let read = || {
        if path.is_file() {
            Source::open(&path)?.into_bytes()
        } else {
            Err(std::io::Error::other("there is no such file"))
        }
    };
    Ok(read().map_err(|cause| format!("cannot read {}: {cause}", path.display()))?)
}

/// A convex polygon's triangles.
fn fan(corners: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    (2..corners.len()).map(|last| [corners[0], corners[last - 1], corners[last]])
}

#[cfg(test)]
mod tests;
