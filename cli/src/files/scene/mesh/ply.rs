//! PLY, in binary or as text.

use ply_rs_bw::parser::Parser;
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};
use warpsmith::raytrace::Paint;

use super::{Mesh, Parsed, fan, plain};

/// A vertex or a face.
#[derive(Default)]
struct Element {
    place: [Option<f32>; 3],
    normal: [f32; 3],
    color: Option<[f32; 3]>,
    corners: Option<Vec<u32>>,
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, value: Property) -> PropertyAccessResult {
        let (axis, number) = (|names: [&str; 3]| names.iter().position(|it| *it == name), value.to_f32_lossy());
        if let Some(axis) = axis(["x", "y", "z"]) {
            self.place[axis] = number;
        } else if let Some(axis) = axis(["nx", "ny", "nz"]) {
            self.normal[axis] = number.unwrap_or(0.0);
        } else if let Some(channel) =
            axis(["red", "green", "blue"]).or(axis(["diffuse_red", "diffuse_green", "diffuse_blue"]))
        {
            let full = match value {
                Property::Float(_) | Property::Double(_) => 1.0,
                Property::UShort(_) => 65535.0,
                _ => 255.0,
            };
            self.color.get_or_insert_default()[channel] = number.unwrap_or(0.0) / full;
        } else if matches!(name, "vertex_indices" | "vertex_index") {
            self.corners = value.to_u32_list();
        }
        PropertyAccessResult::Set
    }
}

pub fn parse(bytes: &[u8]) -> Parsed {
    let parser = Parser::<Element>::new();
    let heading = parser.read_ply_header(&mut &*bytes);
    let heading =
        heading.map_err(|cause| format!("line {} is not that of a PLY heading", cause.line().unwrap_or(1).max(1)))?;
    if heading.elements.values().any(|element| element.count > bytes.len()) {
        return Err("it is truncated: its heading counts more than it holds".into());
    }
    let file = parser.read_ply(&mut &*bytes)?;
    let (mut mesh, all) = (Mesh::default(), |name: &str| file.payload.get(name).into_iter().flatten().enumerate());
    for (index, vertex) in all("vertex") {
        let [Some(x), Some(y), Some(z)] = vertex.place else {
            return Err(format!("vertex {index} lacks x, y or z").into());
        };
        mesh.vertices.push([x, y, z]);
        mesh.paint.push(Paint { normal: vertex.normal, color: vertex.color.unwrap_or(plain().color), ..plain() });
    }
    for (index, face) in all("face") {
        let missing = || format!("face {index} (counting from 0) has no `vertex_indices` of 0 or more");
        mesh.triangles.extend(fan(face.corners.as_ref().ok_or_else(missing)?));
    }
    mesh.checked()
}
