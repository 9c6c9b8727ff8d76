//! Mipmaps and surfaces, which the simulator must treat as a GPU does.

use std::array::from_fn;
use warpsmith::{Filter, Sampling};
use warpsmith_test_kernels::textures::{fetch_levels, store_texels};

use crate::{Bench, KERNELS, assert_refused};

/// Writes level 1 through its surface, with some places outside it, and reads it back.
macro_rules! round_trip {
    ($texel:ty => $sample:ty, $axes:literal, $make:expr, $read:expr) => {{
        let (bench, size) = (Bench::new(), from_fn::<_, $axes, _>(|axis| [11, 6, 4][axis]));
        let mut mipmap = bench.0.mipmap::<$texel, $axes>(size, Sampling::default()).unwrap();
        let sides = mipmap.size(1);
        let count: usize = sides.iter().product();
        let place = |i: usize| from_fn(|axis| (i / sides[..axis].iter().product::<usize>() % sides[axis]) as u32);
        let outside = [sides.map(|side| side as u32), [u32::MAX; $axes], [1 << 31; $axes]];
        let places: Vec<[u32; $axes]> = (0..count).map(place).chain(outside).collect();
        let texels: Vec<$texel> = (0..places.len() as u8).map($make).collect();
        let level = mipmap.level_mut(1).unwrap();
        bench.run(store_texels::<$texel, $axes>(), 32, (level, &bench.upload(&places), &bench.upload(&texels)));

        let middle = |i: usize| from_fn::<_, $axes, _>(|axis| (places[i][axis] as f32 + 0.5) / sides[axis] as f32);
        let (middles, levels) =
            (bench.upload(&Vec::from_iter((0..count).map(middle))), bench.upload(&vec![1.0; count]));
        let mut samples = bench.zeros(count);
        KERNELS.run::<fetch_levels<$sample, $axes>>(&bench.0, (&mipmap, &middles, &levels, &mut samples)).unwrap();
        assert_eq!(Vec::from_iter(bench.read(&samples).into_iter().map($read)), texels[..count]);
    }};
}

#[test]
fn a_surface_takes_texels_of_every_size_and_drops_those_outside() {
    round_trip!(u8 => f32, 1, |i| 9 * i, |it: f32| (it * 255.0).round() as u8);
    round_trip!(u16 => f32, 2, |i| 999 * u16::from(i), |it: f32| (it * 65535.0).round() as u16);
    round_trip!(f32 => f32, 2, f32::from, |it| it);
    round_trip!([f32; 2] => [f32; 2], 3, |i| [i.into(), -1.0], |it| it);
    round_trip!([f32; 4] => [f32; 4], 2, |i| [1, 2, 3, 4].map(|times| f32::from(i * times)), |it| it);
}

#[test]
fn a_level_is_clamped_and_then_rounded_or_blended() {
    let (bench, levels) = (Bench::new(), [-3.0, 0.0, 0.125, 0.75, 1.25, 2.0, 2.875, 3.0, 99.0]);
    for filter in [Filter::Nearest, Filter::Linear] {
        let mut mipmap = bench.0.mipmap::<f32, 2>([9, 2], Sampling::default().filter(filter)).unwrap();
        assert_eq!(
            Vec::from_iter((0..mipmap.levels()).map(|level| mipmap.size(level))),
            [[9, 2], [4, 1], [2, 1], [1, 1]]
        );
        assert_refused(mipmap.level_mut(4), &["4 levels"]);
        for level in 0..4 {
            let texels = bench.upload(&vec![level as f32; mipmap.size(level).iter().product()]);
            mipmap.level_mut(level).unwrap().write(&bench.0, &texels).unwrap();
        }
        let (places, mut samples) = (bench.upload(&[[0.3, 0.6]; 9]), bench.zeros(9));
        KERNELS
            .run::<fetch_levels<f32, 2>>(&bench.0, (&mipmap, &places, &bench.upload(&levels), &mut samples))
            .unwrap();
        let expected = levels.map(|it: f32| if filter == Filter::Linear { it } else { it.round() }.clamp(0.0, 3.0));
        let found = bench.read(&samples);
        assert!(
            found.iter().zip(expected).all(|(found, exact)| (found - exact).abs() < 1.0 / 128.0),
            "{filter:?}: {found:?}"
        );
    }
}
