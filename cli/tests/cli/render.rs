//! `run render`.

use image::RgbaImage;

use crate::sandbox::Sandbox;

const BALL: &str = "[[sphere]]\ncenter = [1.5, 1, -7]\nradius = 1.25\ncolor = [1, 0.5, 0]\n";

/// Two oxygens far apart along z, in different chains, and a water beside them.
const PAIR: &str = "\
ATOM      1  O   GLY A   1      50.000  50.000  50.000
ATOM      2  O   GLY B   1      50.000  50.000  58.000
HETATM    3  O   HOH B   2      50.000  90.000  58.000
";

fn render(sandbox: &Sandbox, arguments: &str) -> RgbaImage {
    sandbox.stdout(&format!("run render {arguments} -o out.png"));
    image::load_from_memory(&sandbox.read("out.png")).unwrap().into_rgba8()
}

/// The first and last column and row that are not transparent.
fn extent(picture: &RgbaImage) -> [u32; 4] {
    let covered = picture.enumerate_pixels().filter(|(.., pixel)| pixel[3] > 0);
    covered.fold([u32::MAX, 0, u32::MAX, 0], |[left, right, top, bottom], (x, y, _)| {
        [left.min(x), right.max(x), top.min(y), bottom.max(y)]
    })
}

#[test]
fn a_scene_with_no_camera_is_the_textbook_picture() {
    let sandbox = Sandbox::new();
    let picture = render(sandbox.write("ball.toml", BALL), "ball.toml --size 4x3");
    assert_eq!(
        [(3, 0), (2, 0), (2, 1)].map(|(x, y)| picture[(x, y)].0),
        [[255, 128, 0, 255], [153, 77, 0, 255], [0, 0, 0, 255]]
    );
    let report = sandbox.json("run render ball.toml --size 4x3 -o out.jpg");
    assert_eq!(report, serde_json::json!({"output": "out.jpg", "width": 4, "height": 3, "spheres": 1}));
}

#[test]
fn a_scenes_camera_lights_and_settings_are_used() {
    let tables = "[camera]\nposition = [1.5, 1, 5]\nlook_at = [1.5, 1, 0]\nheight = 9\n\
                  [[light]]\nposition = [0, 0, -99]\n[render]\nambient = 1\nsamples = 1\nbackground = [0, 0, 1]\n";
    let picture = render(Sandbox::new().write("lit.toml", [tables, BALL].concat()), "lit.toml --size 3x3");
    assert_eq!([picture[(1, 1)].0, picture[(0, 1)].0], [[255, 128, 0, 255], [0, 0, 255, 255]]);
}

#[test]
fn a_molecule_is_laid_along_the_picture_and_fills_it_without_its_water() {
    let sandbox = Sandbox::new();
    sandbox.write("PAIR.PDB", PAIR);
    let framed = |flags| extent(&render(&sandbox, &format!("PAIR.PDB --size 50x20 --samples 1 --transparent {flags}")));
    assert_eq!(framed(""), [2, 47, 4, 15]);
    assert_eq!(framed("--orthographic"), [2, 47, 4, 15]);
    assert_eq!(framed("--rotate 0,0,90")[2..], [1, 18]);
    assert_eq!(framed("--orthographic --zoom 0.5"), [14, 35, 7, 12]);
    assert_eq!(sandbox.json("run render PAIR.PDB --size 1x1 -o out.png --water")["spheres"], 3);
}

#[test]
fn atoms_take_their_elements_colour_or_their_chains() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.pdb", PAIR);
    let are_red = |flags| {
        let picture = render(&sandbox, &format!("pair.pdb --size 12x4 --samples 1 {flags}"));
        [2, 9].iter().filter(|&&x| picture[(x, 1)][0] > picture[(x, 1)][2]).count()
    };
    assert_eq!([are_red(""), are_red("--color-by chain")], [2, 1]);
}

#[test]
fn particles_look_the_same_at_any_scale_and_place_and_despite_a_stray() {
    let sandbox = Sandbox::new();
    let picture = |scale: f64, shift: f64, stray: f64| {
        let place = |index: u32| [index % 6, index / 6 % 6, index / 36].map(|step| f64::from(step) * scale + shift);
        let mut rows: Vec<_> = (0..216).map(place).map(|[x, y, z]| [x, y, z, scale / 2.0, 0.0, 1.0, 0.0]).collect();
        rows.push([stray * scale + shift, shift, shift, scale / 2.0, 1.0, 0.0, 0.0]);
        render(sandbox.npy("p.npy", "<f8", &[217, 7], &rows), "p.npy --size 16x12 --samples 1 --transparent")
    };
    let plain = picture(1.0, 0.0, 1e3);
    assert!(matches!(extent(&plain), [1..=4, 11..=14, 0..=1, 10..=11]), "{:?}", extent(&plain));
    assert!(plain[(8, 6)][1] > plain[(8, 6)][0]);
    assert!(picture(2f64.powi(80), 0.0, 1e3) == plain);
    assert!(picture(1.0, 2f64.powi(40), 1e12) == plain);
}

#[test]
fn bad_input_is_refused_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    sandbox.write("ball.toml", BALL).write("typo.toml", BALL.replace("center", "centre")).write("c.xyz", "C 0 0 0");
    sandbox.write("blind.toml", "[camera]\nposition = [0, 0, 0]\n").write("empty.pdb", "").write("z.cif", [0x1f, 0x8b]);
    sandbox.npy("wide.npy", "<f4", &[4, 5], &[0f32; 20]).npy("neg.npy", "<f4", &[1, 4], &[0f32, 0.0, 0.0, -1.0]);
    sandbox.npy("nan.npy", "<f4", &[2, 3], &[0.0, 0.0, 0.0, f32::NAN, 0.0, 0.0]).write("rgb.csv", "0,0,0,1,255,0,0");
    let before = sandbox.names();
    for (arguments, cause) in [
        ("typo.toml", "did you mean `center`?"),
        ("ball.toml --transparent", "need a [camera]"),
        ("ball.toml --size 0x5", "1 to 268435456 pixels"),
        ("ball.toml --size 99999x99999", "1 to 268435456 pixels"),
        ("ball.toml --color-by chain", "for molecules"),
        ("blind.toml", "blind.toml: the camera is at the point that it looks at"),
        ("c.xyz --color-by chain", "names no chains"),
        ("c.xyz --samples 0", "1 to 4096 samples"),
        ("empty.pdb", "no atoms"),
        ("z.cif", "gzip data is truncated"),
        ("missing.pdb", "cannot read missing.pdb"),
        ("wide.npy", "wide.npy (4×5): particles are N×4"),
        ("neg.npy", "particle 1 (counting from 1) has the radius -1"),
        ("nan.npy", "particle 2 (counting from 1) is at [NaN"),
        ("rgb.csv", "divide 8-bit levels by 255"),
    ] {
        sandbox.refuses(&format!("run render {arguments} -o out.png"), cause);
    }
    sandbox.refuses("run render c.xyz --transparent -o out.jpg", "JPEG has no transparency");
    sandbox.refuses("run render c.xyz", "name it with -o");
    assert_eq!(sandbox.names(), before);
}
