use proptest::prelude::*;

use super::{Format, Mesh};
use crate::files::testing::{damage, damaged, seeded};

/// One triangle each.
const FILES: [(&str, Format); 4] = [
    ("v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 -1/1/1\n", Format::Obj),
    (
        "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid",
        Format::Stl,
    ),
    (
        "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nelement face 1\n\
        property list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
        Format::Ply,
    ),
    (
        r#"{"asset":{"version":"2.0"},"scenes":[{"nodes":[0]}],"nodes":[{"mesh":0}],
        "meshes":[{"primitives":[{"attributes":{"POSITION":0}}]}],"bufferViews":[{"buffer":0,"byteLength":36}],
        "accessors":[{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3","min":[0,0,0],"max":[1,1,0]}],
        "buffers":[{"uri":"data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA","byteLength":36}]}"#,
        Format::Gltf,
    ),
];

fn parse(bytes: Vec<u8>, format: Format) -> Result<Mesh, String> {
    Mesh::parse(bytes, format, tempfile::tempdir().unwrap().path()).map_err(|cause| cause.to_string())
}

#[test]
fn each_format_gives_its_triangle() {
    for (text, format) in FILES {
        let mesh = parse(text.into(), format).unwrap();
        assert_eq!(
            (mesh.vertices, mesh.triangles),
            (vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], vec![[0, 1, 2]])
        );
    }
    let refusal = parse(FILES[3].0.replace("\"POSITION\":0", "\"POSITION\":7").into(), Format::Gltf).unwrap_err();
    assert!(refusal.contains("accessor 7"), "{refusal}");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_or_truncated_file_is_refused_or_gives_a_sound_mesh(damage in damage(), kept in 0.0..3.0f64) {
        for (text, format) in FILES {
            let mut bytes = damaged(text.into(), &damage);
            bytes.truncate((kept * text.len() as f64) as usize);
            let Ok(Mesh { vertices, paint, triangles, .. }) = parse(bytes, format) else { continue };
            prop_assert!(vertices.as_flattened().iter().all(|x| x.is_finite()) && paint.len() == vertices.len());
            prop_assert!(triangles.as_flattened().iter().all(|&corner| (corner as usize) < vertices.len()));
        }
    }
}
