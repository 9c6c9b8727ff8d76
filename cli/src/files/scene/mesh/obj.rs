//! Wavefront OBJ, with the colours and pictures of its materials.

use std::path::Path;

use warpsmith::raytrace::Paint;

use super::{Mesh, Parsed, beside, plain};
use crate::console;
use crate::files::scene::as_text;

pub fn parse(bytes: &[u8], folder: &Path) -> Parsed {
    let materials = |name: &Path| match beside(folder, &name.to_string_lossy()).and_then(|file| Ok(as_text(&file)?)) {
        Ok(text) => tobj::load_mtl_buf(&mut text.as_bytes()),
        Err(cause) => {
            console::warn(format!("the materials are left out: {cause}"));
            Ok(Default::default())
        }
    };
    let (models, materials) = tobj::load_obj_buf(&mut as_text(bytes)?.as_bytes(), &tobj::GPU_LOAD_OPTIONS, materials)?;
    let materials =
        materials.map_err(|cause| console::warn(format!("the materials are left out: {cause}"))).unwrap_or_default();

    let mut whole = Mesh::default();
    let looks = |material: &tobj::Material| {
        let picture = material.diffuse_texture.as_ref().and_then(|name| whole.add_picture(name, beside(folder, name)));
        let color = if picture.is_some() { Some([1.0; 3]) } else { material.diffuse };
        Paint { color: color.unwrap_or(plain().color), picture: picture.unwrap_or(u32::MAX), ..plain() }
    };
    let looks = Vec::from_iter(materials.iter().map(looks));
    for tobj::Model { mesh, .. } in models {
        let (own, count) =
            (mesh.material_id.and_then(|id| looks.get(id).copied()).unwrap_or(plain()), mesh.positions.len() / 3);
        // A list that only some faces use does not match the vertices.
        let [normals, colors] =
            [&mesh.normals, &mesh.vertex_color].map(|it| if it.len() == 3 * count { it.as_chunks().0 } else { &[] });
        let places: &[[f32; 2]] = if mesh.texcoords.len() == 2 * count { mesh.texcoords.as_chunks().0 } else { &[] };
        let full = if mesh.vertex_color.iter().any(|&level| level > 1.001) { 255.0 } else { 1.0 };
        let paint = |i: usize| Paint {
            normal: normals.get(i).copied().unwrap_or_default(),
            color: colors.get(i).map_or(own.color, |color| color.map(|level| level / full)),
            place: places.get(i).map_or([0.0; 2], |&[across, up]| [across, 1.0 - up]),
            ..own
        };
        let (vertices, triangles) = (mesh.positions.as_chunks().0.into(), mesh.indices.as_chunks().0.into());
        whole.add(Mesh { vertices, paint: (0..count).map(paint).collect(), triangles, pictures: Vec::new() })?;
    }
    Ok(whole)
}
