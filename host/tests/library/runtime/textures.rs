//! Textures, read back by a kernel.

use super::{assert_mentions, stream};
use warpsmith::{Address, Arguments, Filter, Launch, Module, Sampling, Texel};

/// Fetches the first channel at each point of a texture that holds `texels`.
fn sample<T: Texel, const D: usize>(
    size: [usize; D],
    texels: &[T],
    sampling: Sampling,
    points: &[[f32; D]],
) -> Vec<f32> {
    let stream = stream();
    let coordinates = ["%f0", "%f0, %f1", "%f0, %f1, %f2, %f3"][D - 1];
    let ptx = include_str!("sample.ptx").replace("GEOMETRY", &format!("{D}d")).replace("COORDINATES", coordinates);
    let kernel = Module::load(stream.device(), ptx).unwrap().function("sample").unwrap();
    let mut texture = stream.texture::<T, D>(size, sampling).unwrap();
    texture.write(&stream, &stream.upload(texels).unwrap()).unwrap();

    let padded: Vec<[f32; 4]> = points.iter().map(|point| std::array::from_fn(|axis| point[axis.min(D - 1)])).collect();
    let (points, mut out) = (stream.upload(&padded).unwrap(), stream.alloc(points.len()).unwrap());
    let shape = Launch::new(1, points.len() as u32);
    // SAFETY: each thread has its own point and its own result.
    unsafe { kernel.launch(&stream, shape, Arguments::new().texture(&texture).pointer(&points).pointer_mut(&mut out)) }
        .unwrap();
    stream.download(&out).unwrap()
}

/// Checks that texel `i`, counted x fastest, reads as `i` at its centre.
fn reads_back<const D: usize>(size: [usize; D]) {
    let texels: Vec<f32> = (0..size.iter().product()).map(|index: usize| index as f32).collect();
    let centre = |index: usize| {
        std::array::from_fn(|axis| (index / size[..axis].iter().product::<usize>() % size[axis]) as f32 + 0.5)
    };
    let centres: Vec<_> = (0..texels.len()).map(centre).collect();
    assert_eq!(sample(size, &texels, Sampling::default(), &centres), texels, "{size:?}");
}

#[test]
fn textures_1_7_and_257_texels_wide_read_back_in_every_dimension() {
    for width in [1, 7, 257] {
        reads_back([width]);
        reads_back([width, 3]);
        reads_back([width, 1, 3]);
    }
    reads_back([7, 3, 2]);
}

#[test]
fn each_address_mode_answers_beyond_the_edge_in_its_own_way() {
    let beyond = |address| {
        sample([4], &[1f32, 2.0, 3.0, 4.0], Sampling::default().normalized_coordinates().address(address), &[[1.375]])
            [0]
    };
    assert_eq!([Address::Clamp, Address::Border, Address::Wrap, Address::Mirror].map(beyond), [4.0, 0.0, 2.0, 3.0]);
}

#[test]
fn a_border_does_not_darken_the_inside_of_a_filtered_1d_texture() {
    let sampling = Sampling::default().filter(Filter::Linear).address(Address::Border);
    assert_eq!(sample([3], &[2f32, 4.0, 8.0], sampling, &[[0.0], [1.5], [2.0]]), [1.0, 4.0, 6.0]);
}

#[test]
fn bytes_read_from_0_to_1_and_blend_between_centres() {
    let read =
        sample([2, 1], &[[0u8; 4], [255; 4]], Sampling::default().filter(Filter::Linear), &[[1.5, 0.5], [0.75, 0.5]]);
    assert!(read[0] == 1.0 && (read[1] - 0.25).abs() < 1.0 / 256.0, "{read:?}");
}

/// Checks every axis of a texture whose texels rise 0, 4, 8, 12 along it, at 5¼ texels from the start.
fn addresses_every_axis<const D: usize>(address: Address, filter: Filter, expected: f32) {
    for axis in 0..D {
        let texels: Vec<f32> = (0..1 << (2 * D)).map(|index: u8| f32::from((index >> (2 * axis)) % 4 * 4)).collect();
        let point = std::array::from_fn(|along| if along == axis { 5.25 / 4.0 } else { 0.375 });
        let sampling = Sampling::default().normalized_coordinates().address(address).filter(filter);
        assert_eq!(
            sample([4; D], &texels, sampling, &[point]),
            [expected],
            "{address:?}, {filter:?}, axis {axis} of {D}"
        );
    }
}

#[test]
fn every_address_mode_and_filter_works_along_every_axis() {
    let modes = [
        (Address::Clamp, 12.0, 12.0),
        (Address::Border, 0.0, 0.0),
        (Address::Wrap, 4.0, 3.0),
        (Address::Mirror, 8.0, 9.0),
    ];
    for (address, nearest, linear) in modes {
        for (filter, expected) in [(Filter::Nearest, nearest), (Filter::Linear, linear)] {
            addresses_every_axis::<1>(address, filter, expected);
            addresses_every_axis::<2>(address, filter, expected);
            addresses_every_axis::<3>(address, filter, expected);
        }
    }
}

#[test]
fn narrow_integers_read_as_shares_of_their_range_and_wide_ones_as_themselves() {
    fn ends<T: Texel>(texels: [T; 2]) -> Vec<f32> {
        sample([2], &texels, Sampling::default(), &[[0.5], [1.5]])
    }
    assert_eq!(ends([0, u16::MAX]), [0.0, 1.0]);
    assert_eq!(ends([[i8::MIN, 0], [i8::MAX, 0]]), [-1.0, 1.0]);
    assert_eq!(ends([[-i16::MAX; 4], [i16::MAX; 4]]), [-1.0, 1.0]);
    // The kernel stores the bits that it fetched.
    assert_eq!(ends([2.5f32.to_bits(), 7f32.to_bits()]), [2.5, 7.0]);
}

#[test]
fn a_texture_that_the_hardware_would_misread_is_refused() {
    let (stream, plain) = (stream(), Sampling::default());
    assert_mentions(stream.texture::<f32, 2>([0, 4], plain), "no texels");
    assert_mentions(stream.texture::<f32, 2>([4, 1 << 20], plain), "exceeds");
    assert_mentions(stream.texture::<f32, 1>([4], plain.address(Address::Wrap)), "normalised");
    assert_mentions(stream.texture::<u32, 1>([4], plain.filter(Filter::Linear)), "cannot be filtered");
}
