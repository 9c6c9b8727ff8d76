//! Values at the ends of their types, and inputs that are no plain files.

use std::io::Write;

use crate::sandbox::Sandbox;

#[test]
fn moved_pixels_keep_their_bits() {
    let sandbox = Sandbox::new();
    sandbox.npy("ids.npy", "<i8", &[1, 2], &[(1i64 << 53) + 1, -1]).npy(
        "clear.npy",
        "|u1",
        &[1, 1, 4],
        &[9u8, 8, 7, 0],
    );
    assert_eq!(sandbox.stdout("run resize ids.npy --size 2x1 --filter nearest"), "9007199254740993 -1\n");
    assert_eq!(sandbox.stdout("run rotate ids.npy --degrees 90 --expand"), "-1\n9007199254740993\n");
    sandbox.stdout("run rotate clear.npy --degrees 90 -o out.npy");
    assert!(sandbox.read("out.npy").ends_with(&[9, 8, 7, 0]));
}

#[test]
fn nothing_overflows_or_hides_a_nan_unannounced() {
    let sandbox = Sandbox::new();
    let numbers =
        |command| Vec::from_iter(sandbox.stdout(command).split_whitespace().map(|it| it.parse::<f32>().unwrap()));
    sandbox.npy("hot.npy", "<f4", &[1, 2], &[3e38f32; 2]).npy("gap.npy", "<f4", &[1, 1, 1], &[f32::NAN]);
    assert_eq!(numbers("run heat hot.npy --steps 1"), [3e38; 2]);
    assert!(numbers("run volume gap.npy --slice 0 --fill 5")[0].is_nan());

    sandbox.write("galaxy.txt", "0 0 0 0 0 0 2e41\n3e20 0 0 0 2e5 0 1e40\n");
    sandbox.stdout("run nbody galaxy.txt --dtype f32 -G 6.674e-11 --steps 2 --state s.csv");
    let heaviest: f64 = sandbox.stdout("run max s.csv").trim().parse().unwrap();
    assert!((heaviest / 2e41 - 1.0).abs() < 1e-6);

    for (last, is_noted) in [(55u8, false), (56, true)] {
        let notes =
            sandbox.npy("bytes.npy", "|u1", &[2], &[200, last]).command("run scan bytes.npy").output().unwrap().stderr;
        assert_eq!(String::from_utf8_lossy(&notes).contains("--dtype"), is_noted);
    }
}

#[test]
fn gzip_and_the_standard_input_are_read() {
    let packed = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let (sandbox, table) = (Sandbox::new(), packed(b"1 2\n3 4\n"));
    assert_eq!(sandbox.write("a.csv.gz", &table).stdout("run sum a.csv.gz"), "10\n");
    sandbox.write("cut.csv.gz", &table[..table.len() - 9]).refuses("run sum cut.csv.gz", "truncated");

    sandbox.write("water.gz", packed(b"1\n\nO 0 0 0\n"));
    let mut render = sandbox.command("run render - --size 4x4 -o out.png --json");
    let output = render.stdin(std::fs::File::open(sandbox.path("water.gz")).unwrap()).output().unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["spheres"], 1);
}
