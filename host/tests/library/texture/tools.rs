//! Batches, warps and samples.

use crate::{check, refusal, stream};
use warpsmith::texture::{self, Resampling, Weights};
use warpsmith::{Address, Sampling};

#[test]
fn they_match_their_references() {
    ["to-planes", "warp", "sample"].into_iter().for_each(check);
}

#[test]
fn a_warp_moves_points_forward_and_must_have_an_inverse() {
    let stream = stream();
    let (from, mut to) = (stream.upload(&[10u8, 20, 30, 40]).unwrap(), stream.alloc(6).unwrap());
    let mut warp = |transform| {
        texture::warp(&stream, from.matrix(2, 2)?, transform, to.matrix_mut(2, 3)?, Resampling::new(1))?;
        stream.download(&to)
    };
    assert_eq!(warp([[1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]).unwrap(), [0, 10, 20, 0, 30, 40]);
    assert_eq!(warp([[0.0, 2.0, 1.0], [2.0, 0.0, 0.0], [0.0, 0.0, 2.0]]).unwrap(), [5, 20, 15, 10, 30, 20]);
    assert!(refusal(warp([[1.0, 2.0, 0.0], [2.0, 4.0, 0.0], [0.0, 0.0, 1.0]])).contains("has no inverse"));
}

#[test]
fn a_batch_names_the_picture_that_does_not_fit() {
    let stream = &stream();
    let (rgb, mut planes) = (stream.array::<u8>(&[3, 4, 3]).unwrap(), stream.array::<f32>(&[2, 3, 2, 2]).unwrap());
    let mut second =
        |it, deviation| refusal(texture::to_planes(stream, &[rgb.view(), it], &[0.0; 3], &[deviation; 3], &mut planes));
    assert!(second(rgb.view().slice(2, ..2).unwrap(), 1.0).contains("picture 1 has 2 channels"));
    assert!(second(rgb.view().slice(0, ..0).unwrap(), 1.0).contains("picture 1 is 0×4×3"));
    assert!(second(rgb.view().transposed(), 1.0).contains("each row of picture 1"));
    assert!(second(rgb.view(), 0.0).contains("a deviation of 0"));
}

#[test]
fn exact_samples_follow_the_textures_coordinates_and_edges() {
    let stream = &stream();
    let mut picture =
        stream.texture([2, 1], Sampling::default().address(Address::Wrap).normalized_coordinates()).unwrap();
    picture.write(stream, &stream.upload(&[[0.0f32, 8.0], [4.0, 0.0]]).unwrap()).unwrap();
    let (points, mut samples) =
        (stream.array_from(&[0.375, 0.5, 1.0, 0.5], &[2, 2]).unwrap(), stream.array(&[2]).unwrap());
    texture::sample(stream, &picture, &points, Weights::Exact, &mut samples).unwrap();
    assert_eq!(samples.to_vec(stream).unwrap(), [[1.0, 6.0], [2.0, 4.0]]);
    let flat = points.view().reshape(&[4]).unwrap();
    assert!(refusal(texture::sample(stream, &picture, flat, Weights::Exact, &mut samples)).contains("× 2, not 4"));
}
