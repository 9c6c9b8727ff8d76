use crate::{check, refusal, stream};
use warpsmith::op::random;
use warpsmith::texture::{self, Diffusion};
use warpsmith::{Config, Error, Order, Result, Stream};

fn diffuse(stream: &Stream, plate: &[f32], columns: usize, diffusion: Diffusion<'_, f32>) -> Result<Vec<f32>> {
    let (from, mut to, rows) = (stream.upload(plate)?, stream.alloc(plate.len())?, plate.len() / columns);
    texture::heat(stream, from.matrix(rows, columns)?, to.matrix_mut(rows, columns)?, diffusion)?;
    stream.download(&to)
}

#[test]
fn heat_matches_the_reference() {
    check("heat");
}

#[test]
fn a_hot_corner_spreads_by_the_formula_and_loses_nothing_over_the_edge() {
    let diffusion = Diffusion::new(1).alpha(0.125).unwrap();
    let after = diffuse(&stream(), &[8.0, 0.0, 0.0, 0.0, 0.0, 0.0], 3, diffusion).unwrap();
    assert_eq!(after, [6.0, 1.0, 0.0, 1.0, 0.0, 0.0]);
}

#[test]
fn fused_steps_give_the_bits_of_single_ones() {
    let (stream, plate) = (stream(), random::<f32>(3, 19 * 130));
    let diffusion = Diffusion::new(13).alpha(0.21).unwrap();
    let fused = diffuse(&stream, &plate, 130, diffusion).unwrap();
    for variant in ["global", "texture"] {
        assert_eq!(diffuse(&stream.with_config(Config::new(variant, (32, 4))), &plate, 130, diffusion).unwrap(), fused);
    }
}

#[test]
fn a_rod_between_two_sources_settles_into_a_straight_line() {
    let stream = stream();
    let sources = stream.upload(&[0.0, f32::NAN, f32::NAN, f32::NAN, 4.0]).unwrap();
    let rod = diffuse(&stream, &[0.0; 5], 5, Diffusion::new(96).sources(sources.matrix(1, 5).unwrap())).unwrap();
    assert!((0u8..).zip(&rod).all(|(place, value)| (value - f32::from(place)).abs() < 1e-4), "{rod:?}");
}

#[test]
fn a_plate_taller_than_a_texture_is_stepped_but_not_through_a_texture() {
    let stream = stream();
    let mut plate = vec![0.0; 70_000];
    plate[69_999] = 4.0;
    assert_eq!(diffuse(&stream, &plate, 1, Diffusion::new(1)).unwrap()[69_997..], [0.0, 1.0, 3.0]);
    let refused = diffuse(&stream.with_config(Config::new("texture", 32)), &plate, 1, Diffusion::new(1));
    assert!(matches!(refused, Err(Error::Unsupported(why)) if why.contains("1×70000 exceeds the device's limit of")));
}

#[test]
fn part_of_a_column_major_matrix_is_stepped_and_the_rest_is_spared() {
    let stream = stream();
    let (from, mut whole) = (stream.upload(&[8.0, 0.0, 0.0, 0.0, 0.0, 0.0]).unwrap(), stream.zeros::<f64>(9).unwrap());
    let part = whole.view_mut().strided_matrix((3, 3), Order::ColumnMajor, 3).unwrap().submatrix(1.., ..).unwrap();
    texture::heat(&stream, from.matrix(3, 2).unwrap().transposed(), part, Diffusion::new(1)).unwrap();
    assert_eq!(stream.download(&whole).unwrap(), [0.0, 4.0, 2.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn an_unstable_alpha_and_sources_of_another_shape_are_refused() {
    for alpha in [0.2501, -0.1, f64::NAN] {
        assert!(refusal(Diffusion::<f32>::new(1).alpha(alpha)).contains("from 0 to 0.25"));
    }
    let stream = stream();
    let sources = stream.zeros(6).unwrap();
    let message = refusal(diffuse(&stream, &[0.0; 6], 3, Diffusion::new(1).sources(sources.matrix(3, 2).unwrap())));
    assert_eq!(message, "the sources of a 2×3 plate cannot be 3×2");
}
