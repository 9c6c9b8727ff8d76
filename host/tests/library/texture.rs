mod heat;
mod pictures;
mod tools;
mod volume;

use crate::{check, refusal, stream};
use warpsmith::texture::{self, Palette};

#[test]
fn colorize_matches_the_reference() {
    check("colorize");
}

#[test]
fn colours_stop_at_the_ends_of_the_range_and_nan_is_transparent() {
    let stream = stream();
    let palette = Palette::new(&stream, &[[0, 0, 200, 255], [100, 0, 0, 255]]).unwrap();
    let values = stream.upload(&[f32::NEG_INFINITY, 10.0, 15.0, 20.0, 1e30, f32::NAN]).unwrap();
    let mut rgba = stream.alloc(6).unwrap();
    texture::colorize(&stream, &values, 10.0..=20.0, &palette, &mut rgba).unwrap();
    let (blue, red) = ([0, 0, 200, 255], [100, 0, 0, 255]);
    assert_eq!(stream.download(&rgba).unwrap(), [blue, blue, [50, 0, 100, 255], red, red, [0; 4]]);
    assert!(refusal(texture::colorize(&stream, &values, 2.0..=1.0, &palette, &mut rgba)).contains("from 2 to 1"));
}
