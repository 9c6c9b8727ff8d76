//! Sorts against `std`'s stable one, bit for bit.

use crate::{both_shapes, check, refusal, stream};
use half::{bf16, f16};
use std::cmp::Ordering;
use warpsmith::array::Direction::{self, Ascending, Descending};
use warpsmith::array::{self, Array, Item, Side};
use warpsmith::op::{Scalar, Value, random};
use warpsmith::{Config, Stream};

fn compare<T: Scalar>(a: T, b: T, direction: Direction) -> Ordering {
    let [a, b] = [a, b].map(T::to_value);
    let by_value = a.partial_cmp(&b).map(|order| if direction == Ascending { order } else { order.reverse() });
    by_value.unwrap_or_else(|| a.to_f64().is_nan().cmp(&b.to_f64().is_nan()))
}

/// The indices that sort each row.
fn order<T: Scalar>(keys: &[T], len: usize, direction: Direction) -> Vec<i64> {
    let of_row = |row: &[T]| {
        let mut order = Vec::from_iter(0..len as i64);
        order.sort_by(|&a, &b| compare(row[a as usize], row[b as usize], direction));
        order
    };
    keys.chunks(len).flat_map(of_row).collect()
}

#[track_caller]
fn assert_bits<T: Scalar>(stream: &Stream, found: &Array<T>, wanted: impl IntoIterator<Item = T>) {
    let (found, wanted) = (found.to_vec(stream).unwrap(), Vec::from_iter(wanted));
    let differs = |i: &usize| bytemuck::bytes_of(&found[*i]) != bytemuck::bytes_of(&wanted[*i]);
    assert_eq!((found.len(), (0..found.len().min(wanted.len())).find(differs)), (wanted.len(), None), "{}", T::DTYPE);
}

#[track_caller]
fn assert_sorts<T: Scalar + Item>(stream: &Stream, keys: &[T], len: usize, direction: Direction) {
    let (x, order) = (stream.array_from(keys, &[keys.len() / len, len]).unwrap(), order(keys, len, direction));
    let sorted = order.iter().enumerate().map(|(place, &index)| keys[place / len * len + index as usize]);
    assert_bits(stream, &array::sort(stream, &x, direction).unwrap(), sorted.clone());
    assert_bits(stream, &array::argsort(stream, &x, direction).unwrap(), order.iter().copied());
    let k = len.min(37);
    let (values, indices) = array::top_k(stream, &x, k, direction).unwrap();
    assert_bits(stream, &values, sorted.enumerate().filter(|it| it.0 % len < k).map(|it| it.1));
    assert_bits(stream, &indices, order.chunks(len).flat_map(|row| row[..k].to_vec()));
}

#[test]
fn every_op_matches_its_reference() {
    ["sort", "argsort", "sort-by-key", "top-k", "unique", "searchsorted"].into_iter().for_each(check);
}

#[test]
fn every_type_sorts_either_way_with_its_extremes_nans_and_zeros() {
    fn test<T: Scalar + Item>() {
        // Any bits: among the floats, NaNs of either sign and many payloads.
        let mut keys: Vec<T> = bytemuck::pod_collect_to_vec(&random::<u8>(1, 2100 * size_of::<T>()));
        let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1.0, 127.0, -128.0];
        keys.iter_mut()
            .step_by(5)
            .zip(special.iter().cycle())
            .for_each(|(key, &it)| *key = T::from_value(Value::Float(it)));
        for (stream, direction) in both_shapes().iter().flat_map(|stream| [(stream, Ascending), (stream, Descending)]) {
            assert_sorts(stream, &keys, keys.len(), direction);
        }
    }
    [test::<u8>, test::<i8>, test::<u16>, test::<i16>, test::<f16>, test::<bf16>].iter().for_each(|test| test());
    [test::<u32>, test::<i32>, test::<f32>, test::<u64>, test::<i64>, test::<f64>].iter().for_each(|test| test());
}

#[test]
fn equal_sorted_and_skewed_keys_keep_their_order() {
    let (stream, noise) = (stream().with_config(Config::new("tuned", 32)), random::<u32>(2, 5003));
    let kinds: [fn(u32, u32) -> u32; 7] = [
        |_, _| 7,
        |i, _| i,
        |i, _| !i,
        |_, x| x & x >> 7 & x >> 13,
        |_, x| x & 0xff00,
        |_, x| x & 0xff00_00ff,
        |_, x| x >> 8,
    ];
    for kind in kinds {
        let keys = Vec::from_iter((0..).zip(&noise).map(|(i, &x)| kind(i, x)));
        assert_sorts(&stream, &keys, keys.len(), Descending);
    }
}

#[test]
fn rows_of_awkward_lengths_are_sorted_apart() {
    let stream = stream().with_config(Config::new("tuned", 32));
    for (rows, len) in
        [(700, 1), (600, 2), (171, 3), (9, 255), (3, 257), (2, 512), (3, 513), (2, 1024), (3, 1025), (2, 2049)]
    {
        assert_sorts(&stream, &random::<i16>(3, rows * len), len, Ascending);
    }
    // More rows than one launch takes.
    assert_sorts(&stream, &random::<u8>(4, 515 * 513), 513, Ascending);
    assert_sorts(&crate::stream(), &random::<f32>(5, 16_384), 16_384, Descending);
}

#[test]
#[ignore = "it needs a GPU"]
fn long_rows_are_right_on_a_gpu() {
    crate::gpu();
    let [usual, small] = both_shapes();
    // In the small blocks, three portions. Unoptimised, `std` would take minutes to sort them.
    let (keys, mut buckets) = (random::<u16>(6, 35_000_001), vec![Vec::new(); 1 << 16]);
    (0i64..).zip(&keys).for_each(|(index, &key)| buckets[usize::from(key)].push(index));
    let order = buckets.concat();
    let sorted = Vec::from_iter(order.iter().map(|&index| keys[index as usize]));
    for stream in [usual, small] {
        let x = stream.upload(&keys).unwrap();
        assert!(array::sort(&stream, &x, Ascending).unwrap().to_vec(&stream).unwrap() == sorted);
        assert!(array::argsort(&stream, &x, Ascending).unwrap().to_vec(&stream).unwrap() == order);
        assert_sorts(&stream, &random::<f64>(7, 3 * 700_001), 700_001, Descending);
    }
}

#[test]
fn values_of_any_size_go_with_their_keys() {
    fn test<V: bytemuck::Pod + PartialEq + std::fmt::Debug>() {
        let (len, keys) = (1100, Vec::from_iter(random::<i32>(8, 2200).into_iter().map(|key| key >> 20)));
        let values: Vec<V> = bytemuck::pod_collect_to_vec(&random::<u8>(9, keys.len() * size_of::<V>()));
        let order = order(&keys, len, Ascending)
            .into_iter()
            .enumerate()
            .map(|(place, index)| place / len * len + index as usize);
        for stream in &both_shapes() {
            let (x, y) = (stream.array_from(&keys, &[2, len]).unwrap(), stream.array_from(&values, &[2, len]).unwrap());
            let (sorted, moved) = array::sort_by_key(stream, &x, &y, Ascending).unwrap();
            assert_bits(stream, &sorted, order.clone().map(|index| keys[index]));
            assert_eq!(moved.to_vec(stream).unwrap(), Vec::from_iter(order.clone().map(|index| values[index])));
        }
    }
    [test::<u8>, test::<u32>, test::<[u16; 4]>, test::<[u8; 3]>, test::<[u32; 8]>].iter().for_each(|test| test());
}

#[test]
fn top_k_is_right_for_any_k_and_in_several_rounds() {
    let (stream, keys) = (&stream(), Vec::from_iter(random::<i16>(10, 20_011).into_iter().map(|key| key / 4)));
    let (x, order) = (stream.upload(&keys).unwrap(), order(&keys, keys.len(), Descending));
    for k in [0, 1, 128, 129, 1024, 5000, keys.len()] {
        assert_bits(stream, &array::top_k(stream, &x, k, Descending).unwrap().1, order[..k].iter().copied());
    }
    assert_eq!(refusal(array::top_k(stream, &x, 20_012, Descending)), "there is no top 20012 in rows of 20011");
}

#[test]
fn columns_are_sorted_through_transposed_views() {
    let stream = &stream();
    let (x, mut sorted) = (stream.array_from(&[5, 2, 1, 9, 3, 4], &[3, 2]).unwrap(), stream.array(&[3, 2]).unwrap());
    array::sort_into(stream, x.view().transposed(), Ascending, sorted.view_mut().transposed()).unwrap();
    assert_bits(stream, &sorted, [1, 2, 3, 4, 5, 9]);
    let misfit = array::sort_into(stream, x.view().transposed(), Ascending, &mut sorted);
    assert_eq!(refusal(misfit), "sort gives 2×3, which cannot go in 3×2");
}

#[test]
fn unique_and_searchsorted_treat_nans_and_zeros_as_numpy_does() {
    let stream = &stream();
    let x = stream.upload(&[f32::NAN, 2.0, -0.0, -f32::NAN, 0.0, -1.0, 2.0]).unwrap();
    assert_eq!(format!("{:?}", array::unique(stream, &x).unwrap().to_vec(stream).unwrap()), "[-1.0, -0.0, 2.0, NaN]");
    let sorted = array::sort(stream, &x, Ascending).unwrap();
    assert_bits(stream, &array::searchsorted(stream, &sorted, &x, Side::Left).unwrap(), [5, 3, 1, 5, 1, 0, 3]);
    assert_bits(stream, &array::searchsorted(stream, &sorted, &x, Side::Right).unwrap(), [7, 5, 3, 7, 3, 1, 5]);
}
