//! STL, in binary or as text.

use std::io::Cursor;

use super::{Mesh, Parsed, plain};
use crate::files::scene::as_text;

const HEADING: usize = 80;
const TRIANGLE: usize = 50;

pub fn parse(mut bytes: Vec<u8>) -> Parsed {
    let count =
        bytes.get(HEADING..).and_then(|rest| rest.first_chunk()).map(|&count| u32::from_le_bytes(count) as usize);
    if count.is_some_and(|count| count > 0 && bytes.len() >= HEADING + 4 + TRIANGLE * count) {
        // Many start with "solid", as text does.
        bytes[..HEADING].fill(0);
    } else {
        bytes = one_solid(&as_text(&bytes).map_err(|_| "it is truncated, or is not STL")?)?.into();
    }
    let triangles = stl_io::create_stl_reader(&mut Cursor::new(bytes))?.collect::<Result<Vec<_>, _>>()?;
    let vertices = Vec::from_iter(triangles.iter().flat_map(|it| it.vertices.map(|vertex| vertex.0)));
    let triangles = (0..triangles.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    Mesh { paint: vec![plain(); vertices.len()], vertices, triangles, pictures: Vec::new() }.checked()
}

/// The parser would stop after the first solid, and refuse capitals, and the NaN normal of a triangle with no area.
fn one_solid(text: &str) -> Parsed<String> {
    let text = text.to_ascii_lowercase();
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    if !lines.clone().next_back().is_some_and(|line| line.starts_with("endsolid")) {
        return Err("it does not end with `endsolid`, so it is truncated, or is not STL".into());
    }
    let facets = lines.filter(|line| !line.starts_with("solid") && !line.starts_with("endsolid"));
    let facets = facets.map(|line| if line.starts_with("facet") { "facet normal 0 0 0" } else { line });
    Ok(format!("solid all\n{}\nendsolid", Vec::from_iter(facets).join("\n")))
}
