use crate::{check, refusal, stream};
use warpsmith::texture::Interpolation::{Bicubic, Bilinear, Nearest};
use warpsmith::texture::{self, Resampling, Sample};
use warpsmith::{Config, Result, Stream};

/// Shapes are rows and samples in a row. With an angle it rotates, and otherwise it resizes.
fn resample<T: Sample>(
    stream: &Stream,
    samples: &[T],
    [from, to]: [(usize, usize); 2],
    degrees: Option<f64>,
    resampling: Resampling,
) -> Result<Vec<T>> {
    let (picture, mut result) = (stream.upload(samples)?, stream.alloc(to.0 * to.1)?);
    let (from, to) = (picture.matrix(from.0, from.1)?, result.matrix_mut(to.0, to.1)?);
    match degrees {
        Some(degrees) => texture::rotate(stream, from, degrees, to, resampling)?,
        None => texture::resize(stream, from, to, resampling)?,
    }
    stream.download(&result)
}

fn resize_row<T: Sample>(samples: &[T], len: usize, resampling: Resampling) -> Vec<T> {
    resample(&stream(), samples, [(1, samples.len()), (1, len)], None, resampling).unwrap()
}

#[test]
fn resize_matches_the_reference() {
    check("resize");
}

#[test]
fn rotate_matches_the_reference() {
    check("rotate");
}

/// No blend here is an exact half, which Pillow rounds up and a GPU to even.
#[test]
fn a_row_is_resized_to_the_levels_that_pillow_gives() {
    let with =
        |interpolation, len| resize_row(&[0u8, 200, 40, 250], len, Resampling::new(1).interpolation(interpolation));
    assert_eq!(with(Nearest, 8), [0, 0, 200, 200, 40, 40, 250, 250]);
    assert_eq!(with(Bilinear, 7), [0, 71, 186, 120, 55, 175, 250]);
    assert_eq!(with(Bicubic, 7), [0, 67, 196, 119, 45, 180, 255]);
    assert_eq!(with(Bilinear, 3), [60, 120, 187]);
    assert_eq!(with(Bicubic, 3), [59, 120, 189]);
}

#[test]
fn fine_stripes_shrink_to_an_even_grey() {
    let stripes: Vec<u8> = (0..301).map(|x| x % 2).map(|odd: u32| 254 * odd as u8).collect();
    for interpolation in [Bilinear, Bicubic] {
        let shrunk = resize_row(&stripes, 29, Resampling::new(1).interpolation(interpolation));
        assert!(shrunk[1..28].iter().all(|level| level.abs_diff(127) <= 2), "{shrunk:?}");
    }
}

#[test]
fn a_colour_hidden_under_transparency_leaves_no_fringe() {
    let picture = [[200u8, 0, 0, 255], [0, 255, 0, 0]].repeat(3).into_flattened();
    for interpolation in [Bilinear, Bicubic] {
        for (degrees, to) in [(None, (5, 36)), (None, (1, 4)), (Some(20.0), (4, 16))] {
            let resampling = Resampling::new(4).interpolation(interpolation);
            let result = resample(&stream(), &picture, [(3, 8), to], degrees, resampling).unwrap();
            let seen: Vec<_> = result.as_chunks::<4>().0.iter().filter(|pixel| pixel[3] > 0).collect();
            assert!(
                seen.iter().any(|pixel| pixel[3] < 255) && seen.iter().all(|pixel| pixel[..3] == [200, 0, 0]),
                "{seen:?}"
            );
        }
    }
}

#[test]
fn a_quarter_turn_is_anticlockwise_and_moves_values_unchanged() {
    assert_eq!(texture::rotated_shape((3, 2), 90.0), (2, 3));
    assert_eq!(texture::rotated_shape((100, 100), -45.0), (142, 142));
    let values = [1.0, 2.0, f64::INFINITY, 4.0, 0.1, 6.0];
    for interpolation in [Nearest, Bilinear, Bicubic] {
        let resampling = Resampling::new(1).interpolation(interpolation);
        let turned = resample(&stream(), &values, [(2, 3), (3, 2)], Some(450.0), resampling).unwrap();
        assert_eq!(turned, [f64::INFINITY, 6.0, 2.0, 0.1, 1.0, 4.0]);
    }
}

#[test]
fn a_picture_taller_than_a_texture_or_a_grid_is_resized() {
    let ramp: Vec<u16> = (0..70_000u32).map(|y| (y / 2) as u16).collect();
    for config in [Config::new("tuned", 1), Config::new("global", 1)] {
        let shapes = [(70_000, 1), (70_000, 1)];
        assert_eq!(resample(&stream().with_config(config), &ramp, shapes, None, Resampling::new(1)).unwrap(), ramp);
    }
}

#[test]
fn a_picture_with_no_pixels_or_broken_ones_is_refused() {
    let refused = |to, channels| refusal(resample(&stream(), &[0u8; 6], [(1, 6), to], None, Resampling::new(channels)));
    assert_eq!(refused((0, 3), 1), "a picture of 3×0 has no pixels");
    assert_eq!(refused((1, 4), 3), "a row of 4 samples is no whole number of pixels of 3");
    assert_eq!(refused((1, 6), 6), "a pixel has 1 to 4 channels, not 6");
}
