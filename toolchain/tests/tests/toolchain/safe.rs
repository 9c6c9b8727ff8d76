//! Outputs that own their elements, packs or tiles, and atomic ones.

use warpsmith::array::ArrayViewMut;
use warpsmith::{Config, Device, Error, Result};
use warpsmith_test_kernels::safe::*;

use crate::{Bench, KERNELS, assert_refused, count};

#[test]
fn each_element_has_one_owner_in_any_imposed_shape() -> Result<()> {
    let bench = Bench::new();
    let tuned = |block: u32| Config::new("tuned", block);
    for config in [tuned(1), tuned(33).with_items(3), tuned(1024), tuned(64).with_grid(2), tuned(7).with_grid(0)] {
        for len in [0, 1, 1001] {
            let mut visits = bench.zeros(len + 2);
            KERNELS.run::<count_visits>(&bench.0.with_config(config.clone()), (visits.slice_mut(1..=len)?,))?;
            assert_eq!(bench.read(&visits), Vec::from_iter((0..=len as u32).chain([0])), "{config}");
        }
    }
    Ok(())
}

#[test]
fn a_shape_that_would_give_an_element_two_owners_is_not_launched() -> Result<()> {
    let bench = Bench::new();
    let (x, mut y) = (bench.0.array(&[1, 1, 1])?, bench.zeros(8));
    for block in [(32, 2, 1), (32, 1, 2), (0, 1, 1)] {
        let result = KERNELS.run::<count_visits>(&bench.0.with_config(Config::new("tuned", block)), (&mut y,));
        assert!(matches!(result, Err(Error::Unsupported(_))), "{result:?}");
    }
    let result = KERNELS.run::<shift<32>>(&bench.0.with_config(Config::new("THREADS=32", 64)), (&x, &mut y));
    assert!(matches!(result, Err(Error::Unsupported(_))), "{result:?}");
    assert_refused(
        KERNELS.run::<count_visits>(&bench.0, (ArrayViewMut::from(&mut y).step(0, 2)?,)),
        &["count_visits", "copy it"],
    );
    assert_refused(KERNELS.run::<shift<32>>(&bench.0, (&bench.zeros(1), &mut y)), &["3 axes cannot take 1 value"]);
    assert_eq!(bench.read(&y), [0; 8]);
    Ok(())
}

#[test]
fn packs_are_right_at_any_length_and_alignment_and_move_in_one_access() -> Result<()> {
    let bench = Bench::new();
    let x = bench.upload(&Vec::from_iter(0..1100));
    for (from, to, len) in [(0, 0, 1024), (1, 0, 1023), (0, 3, 1), (2, 2, 6), (4, 4, 0)] {
        let mut y = bench.upload(&[1; 1100]);
        KERNELS.run::<add_packs<4>>(&bench.0, (x.slice(from..from + len)?, y.slice_mut(to..to + len)?))?;
        KERNELS.run::<add_packs<3>>(&bench.0, (x.slice(from..from + len)?, y.slice_mut(to..to + len)?))?;
        let expected = (0..1100).map(|i| if (to..to + len).contains(&i) { 1 + 2 * (i - to + from) as u32 } else { 1 });
        assert_eq!(bench.read(&y), Vec::from_iter(expected));
    }
    assert!(count("add_packs_4", "st.global.v") == 1 && count("add_packs_4", "ld.global.nc.v") == 1);
    Ok(())
}

#[test]
fn atomics_add_and_keep_the_extremes() -> Result<()> {
    let bench = Bench::new();
    let (x, mut found) = (bench.upload(&Vec::from_iter(-3000..2000)), bench.zeros(3));
    KERNELS.run::<extremes<i32>>(&bench.0, (&x, &mut found))?;
    assert_eq!(bench.read(&found), [-2_502_500, -3000, 1999]);
    let (x, mut found) = (bench.upload(&[u64::MAX - 5, 5]), bench.upload(&[0, 9, 9]));
    KERNELS.run::<extremes<u64>>(&bench.0, (&x, &mut found))?;
    assert_eq!(bench.read(&found), [u64::MAX, 5, u64::MAX - 5]);
    let (x, mut found) = (bench.upload(&[-2.0, f32::NAN, -7.5, -1.0]), bench.upload(&[0.0, f32::NAN, -9.0]));
    KERNELS.run::<extremes<f32>>(&bench.0, (&x, &mut found))?;
    assert_eq!(bench.read(&found)[1..], [-7.5, -1.0]);
    let mut sum = bench.zeros(1);
    KERNELS.run::<sum_in_blocks>(&bench.0, (&bench.upload(&[3; 1000]), u32::MAX, &mut sum))?;
    assert_eq!(bench.read(&sum), [3000]);
    Ok(())
}

#[test]
fn a_tile_with_a_halo_serves_a_stack_of_matrices_of_any_layout() -> Result<()> {
    let stream = &Bench::new().0;
    let (x, mut y) = (stream.array_from(&Vec::from_iter(1..=2 * 11 * 83), &[2, 11, 83])?, stream.array(&[83, 11, 2])?);
    let expected = (0..2 * 11 * 83).map(|i| if i / 83 % 11 == 10 || i % 83 == 82 { 0 } else { i + 85 });
    for config in [Config::new("THREADS=256", 256), Config::new("THREADS=32", 32).with_grid(4)] {
        KERNELS.run::<shift<256>>(&stream.with_config(config), (&x, y.view_mut().transposed()))?;
        assert_eq!(y.view().transposed().to_vec(stream)?, Vec::from_iter(expected.clone()));
    }
    Ok(())
}

/// A panic would end a GPU's context, and the other tests with it.
#[test]
fn a_block_that_goes_different_ways_round_a_collective_panics() -> Result<()> {
    for leaver in [None, Some(0), Some(40)] {
        let stream = &Device::simulated()?.stream()?;
        let (x, mut y) = (stream.zeros(64)?, stream.zeros(256)?);
        let queued = match leaver {
            Some(leaver) => KERNELS.run::<sum_in_blocks>(stream, (&x, leaver, &mut y)),
            None => KERNELS.run::<fill_different_tiles>(stream, (y.matrix_mut(8, 32)?,)),
        };
        let error = queued.and_then(|()| stream.synchronize()).unwrap_err().to_string();
        assert!(error.contains("every thread of the block must make this call"), "{error}");
    }
    Ok(())
}
