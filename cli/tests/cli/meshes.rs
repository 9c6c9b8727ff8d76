//! Meshes, in `run cast` and `run render`.

use crate::sandbox::Sandbox;

const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [4.0, 4.0, 0.0], [0.0, 4.0, 0.0]];
const OBJ: &str = "v 0 0 0\nv 4 0 0\nv 4 4 0\nv 0 4 0\nf 1 2 3 4\n";
const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
    element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n4 0 0\n4 4 0\n0 4 0\n4 0 1 2 3\n";
/// A square of side 2, which its node doubles.
const GLTF: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
    "nodes": [{"children": [1], "scale": [2, 2, 2]}, {"mesh": 0}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 6}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [2, 2, 0]}],
    "bufferViews": [{"buffer": 0, "byteLength": 48}], "buffers": [{"uri": "its%20data.bin", "byteLength": 48}]}"#;

fn with_a_square_in_every_format() -> Sandbox {
    let (sandbox, triangles) = (Sandbox::new(), [[0, 1, 2], [0, 2, 3]].map(|it| it.map(|corner| CORNERS[corner])));
    let solid = |corners: [[f32; 3]; 3]| {
        let vertices = corners.map(|[x, y, z]| format!("VERTEX {x} {y} {z}\r\n")).concat();
        format!("SOLID\r\nFACET NORMAL nan nan nan\r\nOUTER LOOP\r\n{vertices}ENDLOOP\r\nENDFACET\r\nENDSOLID\r\n")
    };
    let record = |corners: [[f32; 3]; 3]| [&[0; 12], bytemuck::bytes_of(&corners), &[0; 2]].concat();
    let heading = [format!("{:79}\n", "solid part").as_bytes(), &2u32.to_le_bytes()].concat();
    sandbox.write("a.obj", format!("\u{feff}{OBJ}")).write("a.ply", PLY).write("a.gltf", GLTF);
    sandbox.write("its data.bin", bytemuck::bytes_of(&CORNERS.map(|it| it.map(|x| x / 2.0))));
    sandbox
        .write("text.STL", triangles.map(solid).concat())
        .write("a.stl", [heading, triangles.map(record).concat()].concat());
    sandbox.write("rays.csv", "3,1,5,0,0,-1\n1,3,-1,0,0,2\n9,9,1,0,0,-1\n");
    sandbox
}

#[test]
fn every_format_gives_the_same_hits() {
    let sandbox = with_a_square_in_every_format();
    let expected = "5 0 0.5 0.25 0 0 1 0.5 1 0.25 0.5 0 0 1 inf -1 0 0 0 0 0";
    let numbers = |text: &str| Vec::from_iter(text.split_whitespace().map(|it| it.parse::<f64>().unwrap()));
    for name in ["a.obj", "a.ply", "a.gltf", "text.STL", "a.stl"] {
        assert_eq!(
            numbers(&sandbox.stdout(&format!("run cast {name} rays.csv --details"))),
            numbers(expected),
            "{name}"
        );
    }
    let placed = "[[mesh]]\nfile = 'a.obj'\nscale = 2\nrotate = [0, 0, 90]\nposition = [10, 2, 0.5]\n";
    sandbox.write("scene.toml", format!("{placed}[[sphere]]\ncenter = [3, 1, 0]\nradius = 1\ncolor = [1, 0, 0]\n"));
    assert_eq!(numbers(&sandbox.stdout("run cast scene.toml rays.csv")), [4.0, f64::INFINITY, 0.5]);
}

#[test]
fn damaged_meshes_and_bad_rays_are_refused_with_their_cause() {
    let sandbox = with_a_square_in_every_format();
    let cut = |name: &str| sandbox.read(name).split_last_chunk::<12>().unwrap().0.to_vec();
    for (name, content, cause) in [
        ("b.obj", OBJ.replace("v 4 4", "v 4 nan").into_bytes(), "vertex 2"),
        ("b.obj", OBJ.replace("f 1 2 3 4", "").into(), "no triangles"),
        ("b.ply", PLY.replace("2 3\n", "2 7\n").into(), "triangle 1 (counting from 0) names the vertices [0, 2, 7]"),
        ("b.ply", PLY.replace("vertex 4", "vertex 4000000000").into(), "truncated"),
        ("b.stl", cut("a.stl"), "truncated"),
        ("b.stl", cut("text.STL"), "truncated"),
        ("b.gltf", GLTF.replace("\"count\": 4", "\"count\": 5").into(), "truncated"),
        ("b.gltf", GLTF.replace("5126", "5123").into(), "wrong type"),
        ("b.gltf", GLTF.replace("[1]", "[0]").into(), "tree"),
        ("b.gltf", GLTF.replace("its%20", "").into(), "data.bin"),
    ] {
        sandbox.write(name, content).refuses(&format!("run cast {name} rays.csv"), cause);
    }
    sandbox.write("rays.csv", "1,2,3\n").refuses("run cast a.obj rays.csv", "N×6");
    sandbox.write("rays.csv", "1,2,3,0,0,0\n").refuses("run cast a.obj rays.csv", "ray 0");
}

#[test]
fn a_mesh_is_framed_and_shows_its_picture_the_right_way_up() {
    let sandbox = Sandbox::new();
    let picture = image::RgbImage::from_fn(8, 8, |_, y| if y < 4 { [255, 0, 0] } else { [0, 0, 255] }.into());
    picture.save(sandbox.path("skin.png")).unwrap();
    let faces = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl skin\nf 1/1 2/2 3/3 4/4\n";
    sandbox.write("a.obj", format!("mtllib a.mtl\n{}", OBJ.replace("f 1 2 3 4\n", faces)));
    sandbox.write("a.mtl", "newmtl skin\nmap_Kd skin.png\n");
    assert_eq!(sandbox.json("run render a.obj --size 24x24 --samples 1 --transparent -o out.png")["triangles"], 2);
    let out = image::load_from_memory(&sandbox.read("out.png")).unwrap().into_rgba8();
    let (top, bottom) = (out.get_pixel(12, 6), out.get_pixel(12, 17));
    assert!(top[0] > 150 && top[2] < 100 && bottom[2] > 150 && bottom[0] < 100, "{top:?} above {bottom:?}");
    assert_eq!(out.get_pixel(0, 0)[3], 0);
}
