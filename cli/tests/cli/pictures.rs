//! `run heat`, `resize`, `rotate` and `volume`.

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageBuffer, Luma, Rgba, RgbaImage};
use serde_json::json;

use crate::sandbox::{Sandbox, npy};

#[test]
fn heat_keeps_an_arrays_type_and_holds_its_sources() {
    let sandbox = Sandbox::new();
    sandbox.npy("rod.npy", "<f8", &[1, 3], &[0f64, 8.0, 0.0]);
    sandbox.stdout("run heat rod.npy --steps 1 --alpha 0.125 -o out.npy");
    assert_eq!(sandbox.read("out.npy"), npy("<f8", false, &[1, 3], &[1f64, 6.0, 1.0]));

    sandbox.npy("nan.npy", "<f4", &[1, 3], &[0f32, f32::NAN, f32::NAN]).npy("zeros.npy", "|u1", &[1, 3], &[4u8, 0, 0]);
    assert_eq!(sandbox.stdout("run heat rod.npy --steps 1 --sources nan.npy"), "0.0 4.0 2.0\n");
    assert_eq!(sandbox.stdout("run heat rod.npy --steps 1 --sources zeros.npy"), "4.0 5.0 2.0\n");
}

#[test]
fn heat_turns_a_picture_into_a_coloured_one_or_an_animation() {
    let sandbox = Sandbox::new();
    let spot = |x, y| Rgba(if (x, y) == (3, 2) { [255; 4] } else { [0, 0, 0, 255] });
    RgbaImage::from_fn(7, 5, spot).save(sandbox.path("spot.png")).unwrap();
    sandbox.stdout("run heat spot.png --steps 2 -o still.png");
    let still = image::open(sandbox.path("still.png")).unwrap().into_rgba8();
    assert_eq!([still[(0, 0)].0, still[(3, 2)].0], [[2, 2, 12, 255], [255, 253, 222, 255]]);

    sandbox.stdout("run heat spot.png --steps 4 --frames 3 --palette grey -o moving.gif");
    let frames = GifDecoder::new(std::io::Cursor::new(sandbox.read("moving.gif"))).unwrap().into_frames();
    let centres: Vec<_> = frames.map(|frame| frame.unwrap().buffer()[(3, 2)][0]).collect();
    // A random walk is back at its start with a chance of 1/4 after two steps, and 9/64 after four.
    assert_eq!(centres, [255, 64, 36]);
}

#[test]
fn a_sixteen_bit_picture_keeps_its_depth_and_proportions() {
    let sandbox = Sandbox::new();
    ImageBuffer::from_fn(2, 1, |x, _| Luma([1000 + 4 * x as u16])).save(sandbox.path("deep.png")).unwrap();
    sandbox.stdout("run resize deep.png --size 4x -o out.png");
    let resized = image::open(sandbox.path("out.png")).unwrap();
    assert_eq!(resized.as_luma16().unwrap().as_raw(), &[1000, 1001, 1003, 1004].repeat(2));
}

#[test]
fn arrays_are_rotated_and_resized_in_their_own_type() {
    let sandbox = Sandbox::new();
    sandbox.npy("labels.npy", "<i4", &[2, 3], &[1, 2, 3, -4, 5, i32::MAX]).npy("f.npy", "<f4", &[1, 2], &[0f32, 1.0]);
    let turned = json!({"dtype": "i32", "shape": [3, 2], "value": [[-4, 1], [5, 2], [i32::MAX, 3]]});
    assert_eq!(sandbox.json("run rotate labels.npy --degrees -90 --expand --filter nearest"), turned);
    assert_eq!(sandbox.stdout("run resize f.npy --size 4x1"), "0.0 0.25 0.75 1.0\n");
}

#[test]
fn a_volume_gives_a_projection_a_slice_or_a_picture() {
    let sandbox = Sandbox::new();
    sandbox.npy("v.npy", "<i2", &[2, 1, 3], &[-9i16, 4, 0, -7, 2, 10]);
    assert_eq!(sandbox.json("run volume v.npy"), json!({"dtype": "i16", "shape": [1, 3], "value": [[-7, 4, 10]]}));
    assert_eq!(sandbox.stdout("run volume v.npy --slice"), "-8 3 5\n");
    sandbox.stdout("run volume v.npy --azimuth 30 --elevation -20 --size 8x6 -o v.png");
    assert_eq!(image::image_dimensions(sandbox.path("v.png")).unwrap(), (8, 6));
}

#[test]
fn bad_input_is_refused_with_the_cause_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    sandbox.npy("a.npy", "<f4", &[2, 2], &[0f32; 4]).npy("row.npy", "<f4", &[4], &[0f32; 4]);
    sandbox.npy("tall.npy", "|u1", &[70_000, 1], &[0u8; 70_000]).npy(
        "deep.npy",
        "|u1",
        &[70_000, 1, 1],
        &[0u8; 70_000],
    );
    let before = sandbox.names();
    for (arguments, cause) in [
        ("heat a.npy --alpha 0.3 -o out.npy", "from 0 to 0.25"),
        ("heat a.npy --sources tall.npy -o out.npy", "must have the rows and columns of a.npy (2×2)"),
        ("heat a.npy --dtype i32 -o out.npy", "--dtype f32 or f64"),
        ("heat row.npy -o out.gif", "row.npy (4 values) is not a plate"),
        ("heat tall.npy -o out.gif", "65535"),
        ("resize a.npy --size 0x3 -o out.npy", "pixels"),
        ("resize a.npy --size 3x3 -o out.png", "save it as .npy"),
        ("resize row.npy --size 3x3 -o out.npy", "is not a picture"),
        ("rotate a.npy --degrees nan -o out.npy", "finite"),
        ("volume a.npy -o out.png", "is not a volume"),
        ("volume deep.npy --slice -o out.png", "exceeds the device's limit of"),
    ] {
        sandbox.refuses(&format!("run {arguments}"), cause);
    }
    assert_eq!(sandbox.names(), before);
}

#[test]
fn a_colour_profile_goes_with_the_picture() {
    use image::{ImageDecoder, ImageEncoder};
    let (sandbox, mut file) = (Sandbox::new(), Vec::new());
    let profile = [&[0; 16][..], b"RGB ", &[7; 200]].concat();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut file);
    encoder.set_icc_profile(profile.clone()).unwrap();
    encoder.write_image(&[90; 48], 4, 4, image::ExtendedColorType::Rgb8).unwrap();
    sandbox.write("phone.jpg", file).stdout("run resize phone.jpg --size 2x2 -o small.png");
    sandbox.stdout("run rotate small.png --degrees 10 -o turned.jpg");
    let mut decoder = image::ImageReader::open(sandbox.path("turned.jpg")).unwrap().into_decoder().unwrap();
    assert_eq!(decoder.icc_profile().unwrap(), Some(profile));
}
