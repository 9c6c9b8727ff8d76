//! glTF 2, as JSON or in binary: the triangles of its default scene, at rest, with their base colours.

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use glam::{Mat3, Mat4, Vec3};
use gltf::accessor::DataType::{F32, U8, U16, U32};
use gltf::accessor::Dimensions;
use gltf::mesh::{Mode, Semantic};
use gltf::{Gltf, Primitive, buffer, image};
use warpsmith::raytrace::Paint;

use super::{Mesh, Parsed, beside, fan, plain};

struct Reader<'a> {
    folder: &'a Path,
    buffers: Vec<Vec<u8>>,
    /// What each of the file's pictures has become.
    pictures: HashMap<usize, Option<u32>>,
    whole: Mesh,
}

pub fn parse(bytes: &[u8], folder: &Path) -> Parsed {
    let Gltf { document, mut blob } =
        Gltf::from_slice_without_validation(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
    let root = document.into_json();
    // The crate's validation would panic at this.
    let mut attributes = root.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|it| it.attributes.values());
    if let Some(index) = attributes.find(|index| index.value() >= root.accessors.len()) {
        return Err(format!("it names accessor {index}, which it does not have").into());
    }
    let document = gltf::Document::from_json(root)?;
    let buffers = document.buffers().map(|buffer| match buffer.source() {
        buffer::Source::Bin => Ok(blob.take().ok_or("its binary part is missing")?),
        buffer::Source::Uri(uri) => fetch(folder, uri),
    });
    let mut reader =
        Reader { folder, buffers: buffers.collect::<Parsed<_>>()?, pictures: HashMap::new(), whole: Mesh::default() };
    let scene = document.default_scene().or(document.scenes().next()).ok_or("it has no scene")?;
    let mut waiting = Vec::from_iter(scene.nodes().map(|node| (node, Mat4::IDENTITY)));
    waiting.reverse();
    for _ in 0..=document.nodes().len() {
        let Some((node, outer)) = waiting.pop() else { return Ok(reader.whole) };
        let transform = outer * Mat4::from_cols_array_2d(&node.transform().matrix());
        node.mesh()
            .iter()
            .flat_map(|mesh| mesh.primitives())
            .try_for_each(|primitive| reader.add(&primitive, transform))?;
        waiting.extend(Vec::from_iter(node.children()).into_iter().rev().map(|child| (child, transform)));
    }
    Err("its nodes do not form a tree".into())
}

/// Data that the address holds, or a file that it names.
fn fetch(folder: &Path, uri: &str) -> Parsed<Vec<u8>> {
    match uri.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((_, data)) => Ok(base64::prelude::BASE64_STANDARD.decode(data)?),
        None => beside(folder, &percent_encoding::percent_decode_str(uri).decode_utf8()?),
    }
}

/// The crate's readers panic at an accessor that is empty, or of a type that glTF does not allow in its place.
fn is_readable(primitive: &Primitive<'_>) -> bool {
    let is_whole = |it: &gltf::Accessor<'_>| {
        let stride = it.view().and_then(|view| view.stride()).unwrap_or(it.size());
        (1..=3 * super::MAX_TRIANGLES).contains(&it.count()) && stride >= it.size()
    };
    let attributes = primitive.attributes().all(|(meaning, it)| match (meaning, it.dimensions(), it.data_type()) {
        (Semantic::Positions | Semantic::Normals, Dimensions::Vec3, F32)
        | (Semantic::Colors(_), Dimensions::Vec3 | Dimensions::Vec4, U8 | U16 | F32)
        | (Semantic::TexCoords(_), Dimensions::Vec2, U8 | U16 | F32) => is_whole(&it),
        (meaning, ..) => matches!(meaning, Semantic::Tangents | Semantic::Joints(_) | Semantic::Weights(_)),
    });
    let is_list = |it: gltf::Accessor<'_>| {
        matches!((it.dimensions(), it.data_type()), (Dimensions::Scalar, U8 | U16 | U32)) && is_whole(&it)
    };
    attributes && primitive.indices().is_none_or(is_list)
}

impl Reader<'_> {
    fn add(&mut self, primitive: &Primitive<'_>, transform: Mat4) -> Parsed<()> {
        if !is_readable(primitive) {
            return Err("one of its accessors is empty, too long or of the wrong type".into());
        }
        let material = primitive.material().pbr_metallic_roughness();
        let texture = material.base_color_texture();
        let picture = texture.as_ref().and_then(|it| self.picture(&it.texture().source()));

        let (data, short) =
            (primitive.reader(|it| self.buffers.get(it.index()).map(Vec::as_slice)), "its buffers are truncated");
        let vertices = Vec::from_iter(
            data.read_positions().ok_or(short)?.map(|it| transform.transform_point3(it.into()).to_array()),
        );
        let corners: Vec<u32> = match primitive.indices() {
            Some(_) => data.read_indices().ok_or(short)?.into_u32().collect(),
            None => (0..vertices.len() as u32).collect(),
        };
        let mut triangles: Vec<_> = match primitive.mode() {
            Mode::Triangles => corners.as_chunks().0.into(),
            Mode::TriangleFan => fan(&corners).collect(),
            Mode::TriangleStrip => {
                corners.windows(3).enumerate().map(|(i, it)| [it[0], it[1 + i % 2], it[2 - i % 2]]).collect()
            }
            _ => return Ok(()),
        };
        if transform.determinant() < 0.0 {
            triangles.iter_mut().for_each(|corners| corners.swap(1, 2));
        }

        let ([red, green, blue, _], turn) =
            (material.base_color_factor(), Mat3::from_mat4(transform).inverse().transpose());
        let mut normals =
            data.read_normals().into_iter().flatten().map(|it| (turn * Vec3::from(it)).normalize_or_zero().to_array());
        let mut colors = data.read_colors(0).into_iter().flat_map(|it| it.into_rgb_f32()).map(Vec3::from);
        let mut places =
            texture.and_then(|it| data.read_tex_coords(it.tex_coord())).into_iter().flat_map(|it| it.into_f32());
        let paint = |_| Paint {
            normal: normals.next().unwrap_or_default(),
            color: match (colors.next(), primitive.material().index()) {
                (None, None) => plain().color,
                (own, _) => (own.unwrap_or(Vec3::ONE) * Vec3::new(red, green, blue)).to_array().map(to_srgb),
            },
            picture: picture.unwrap_or(u32::MAX),
            place: places.next().unwrap_or_default(),
            ..plain()
        };
        let paint = (0..vertices.len()).map(paint).collect();
        self.whole.add(Mesh { vertices, paint, triangles, pictures: Vec::new() })
    }

    fn picture(&mut self, picture: &gltf::Image<'_>) -> Option<u32> {
        *self.pictures.entry(picture.index()).or_insert_with(|| {
            let file = match picture.source() {
                image::Source::Uri { uri, .. } => fetch(self.folder, uri),
                image::Source::View { view, .. } => {
                    let bytes =
                        self.buffers[view.buffer().index()].get(view.offset()..).and_then(|it| it.get(..view.length()));
                    bytes.map(Vec::from).ok_or("its buffer is truncated".into())
                }
            };
            self.whole.add_picture(&format!("number {}", picture.index()), file)
        })
    }
}

/// glTF's numbers are linear light.
fn to_srgb(light: f32) -> f32 {
    if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}
