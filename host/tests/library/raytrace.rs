//! The textbook picture.

use crate::{check, stream};
use warpsmith::raytrace::{self, Sphere};
use warpsmith::{Config, Error, Stream};

const BLACK: [u8; 4] = [0, 0, 0, 255];

fn render(stream: &Stream, spheres: &[Sphere], width: usize, height: usize) -> warpsmith::Result<Vec<[u8; 4]>> {
    let mut picture = stream.alloc(width * height)?;
    raytrace::render(stream, &stream.upload(spheres)?, picture.matrix_mut(height, width)?)?;
    Ok(stream.download(&picture)?.into_iter().map(u32::to_le_bytes).collect())
}

fn every_form(stream: &Stream) -> [Stream; 3] {
    let textbook = |name| stream.with_config(Config::new(name, (32, 1)));
    [stream.clone(), textbook("constant"), textbook("global")]
}

#[test]
fn render_matches_its_reference_in_every_form() {
    check("render");
}

#[test]
fn x_runs_right_and_y_up_from_the_middle_of_the_picture() {
    let sphere = Sphere::new([1.5, 1.0, -7.0], 1.25, [1.0, 0.5, 0.0]);
    // One pixel from the centre, the surface stands 0.75 before it, which is 0.6 of the radius.
    let (middle, beside) = ([255, 128, 0, 255], [153, 77, 0, 255]);
    let expected = [[BLACK, BLACK, beside, middle], [BLACK, BLACK, BLACK, beside], [BLACK; 4]];
    for stream in every_form(&stream()) {
        assert_eq!(render(&stream, &[sphere], 4, 3).unwrap(), expected.as_flattened());
    }
}

#[test]
fn the_surface_with_the_largest_z_wins_and_of_equals_the_first() {
    let ball = |z, radius, color| Sphere::new([0.0, 0.0, z], radius, color);
    let mut spheres = vec![ball(5.0, 1.0, [1.0, 0.0, 0.0]); 70];
    (spheres[40], spheres[41], spheres[69]) =
        (ball(0.0, 8.0, [0.0, 1.0, 0.0]), ball(4.0, 4.0, [0.0, 0.0, 1.0]), ball(6.0, 2.0, [1.0; 3]));
    for stream in every_form(&stream()) {
        assert_eq!(render(&stream, &spheres, 1, 1).unwrap(), [[0, 255, 0, 255]]);
    }
}

#[test]
fn a_picture_taller_than_any_grid_is_drawn_to_its_last_row() {
    let last_row = Sphere::new([0.0, -34_999.5, 0.0], 0.5, [1.0; 3]);
    let stream = stream();
    for stream in [stream.with_config(Config::new("constant", (1, 1))), stream] {
        let picture = render(&stream, &[last_row], 1, 70_000).unwrap();
        assert_eq!(picture[69_999], [255; 4]);
        assert!(picture[..69_999].iter().all(|&pixel| pixel == BLACK));
    }
}

#[test]
fn constant_memory_holds_64_kib_of_spheres_and_the_other_forms_more() {
    let mut spheres = vec![Sphere::new([9.0; 3], 1.0, [1.0; 3]); 2049];
    spheres[2047..].copy_from_slice(&[0.0, 1.0].map(|z| Sphere::new([0.0, 0.0, z], 1.0, [z, 1.0, 0.0])));
    let [tuned, constant, global] = every_form(&stream());
    assert_eq!(render(&constant, &spheres[..2048], 1, 1).unwrap(), [[0, 255, 0, 255]]);
    assert!(matches!(render(&constant, &spheres, 1, 1), Err(Error::Unsupported(why)) if why.contains("2048")));
    for stream in [tuned, global] {
        assert_eq!(render(&stream, &spheres, 1, 1).unwrap(), [[255, 255, 0, 255]]);
    }
}

#[test]
fn a_picture_inside_a_larger_one_leaves_the_rest_alone() {
    let stream = stream();
    let (spheres, mut sheet) =
        (stream.upload(&[Sphere::new([0.0; 3], 1.0, [1.0; 3])]).unwrap(), stream.zeros(9).unwrap());
    raytrace::render(&stream, &spheres, sheet.matrix_mut(3, 3).unwrap().submatrix(1..2, 1..2).unwrap()).unwrap();
    assert_eq!(stream.download(&sheet).unwrap(), [0, 0, 0, 0, u32::MAX, 0, 0, 0, 0]);
}
