//! Picking elements by a mask or by their indices.

use crate::{both_shapes, check, fault, refusal, stream};
use warpsmith::array;
use warpsmith::op::random;

#[test]
fn every_op_matches_its_reference() {
    ["select", "runs", "take", "scatter-add"].into_iter().for_each(check);
}

#[test]
fn a_partition_keeps_the_order_of_both_parts() {
    for (stream, (len, share)) in both_shapes()
        .iter()
        .flat_map(|it| [(0, 1), (1, 0), (3001, 0), (3001, 256), (9001, 3), (960, 128)].map(|case| (it, case)))
    {
        let mask = Vec::from_iter(random::<u8>(1, len).into_iter().map(|bits| f32::from(u16::from(bits) < share)));
        let (yes, no): (Vec<i64>, Vec<i64>) = (0..len as i64).partition(|&i| mask[i as usize] != 0.0);
        let (x, mask) = (stream.upload(&Vec::from_iter(0..len as i64)).unwrap(), stream.upload(&mask).unwrap());
        let (kept, rest) = array::partition(stream, &x, &mask).unwrap();
        assert_eq!(kept.to_vec(stream).unwrap(), yes);
        assert_eq!(rest.view().slice(0, ..no.len()).unwrap().to_vec(stream).unwrap(), no);
        assert_eq!(array::flatnonzero(stream, &mask).unwrap().to_vec(stream).unwrap(), yes);
    }
}

#[test]
fn runs_serve_as_segments_with_no_wait() {
    let keys = Vec::from_iter((0..5000u32).map(|i| (i.isqrt() % 3) as u8));
    for stream in &both_shapes() {
        let (x, ones, mut results) = (stream.upload(&keys).unwrap(), stream.upload(&[1u32; 5000]).unwrap(), None);
        let graph = stream.capture(|stream| {
            let runs = array::runs(stream, &x)?;
            results = Some((array::segment_sum(stream, &ones, &runs)?, array::cumsum(stream, &ones, &runs)?, runs));
            Ok(())
        });
        stream.replay(&graph.unwrap()).unwrap();
        let ((lengths, ranks, runs), chunks) = (results.unwrap(), keys.chunk_by(u8::eq));
        assert_eq!(runs.keys.to_vec(stream).unwrap(), Vec::from_iter(chunks.clone().map(|run| run[0])));
        let lengths = lengths.view().slice(0, ..chunks.clone().count()).unwrap().to_vec(stream).unwrap();
        assert_eq!(lengths, Vec::from_iter(chunks.clone().map(|run| run.len() as u64)));
        assert_eq!(ranks.to_vec(stream).unwrap(), Vec::from_iter(chunks.flat_map(|run| 1..=run.len() as u64)));
    }
}

#[test]
fn indices_of_any_shape_and_sign_pick_along_any_axis() {
    let stream = &stream();
    let (x, indices) = (
        stream.array_from(&[1, 2, 3, 4, 5, 6], &[2, 3]).unwrap(),
        stream.array_from(&[-1i8, 0, -3, 0], &[2, 2]).unwrap(),
    );
    let taken = array::take(stream, &x, &indices, 1).unwrap();
    assert_eq!((taken.shape(), taken.to_vec(stream).unwrap()), (&[2, 2, 2][..], vec![3, 1, 1, 1, 6, 4, 4, 4]));
    let mut sums = stream.array_from(&[0; 6], &[2, 3]).unwrap();
    array::scatter_add(stream, &stream.upload(&[10, 1]).unwrap(), &indices, -1, &mut sums).unwrap();
    assert_eq!(sums.to_vec(stream).unwrap(), [12, 0, 10, 12, 0, 10]);
    assert_eq!(
        refusal(array::take(stream, &x, &stream.upload(&[0.5f32]).unwrap(), 0)),
        "indices are integers, not f32"
    );
}

#[test]
fn an_index_out_of_range_is_a_fault_that_says_so() {
    for index in [3i64, -4, 1 << 32, i64::MIN] {
        let read = fault(|stream| array::take(stream, &stream.zeros::<f32>(3)?, &stream.upload(&[index])?, 0));
        let written = fault(|stream| {
            array::scatter_add(stream, &stream.zeros::<f32>(1)?, &stream.upload(&[index])?, 0, &mut stream.zeros(3)?)
        });
        assert!([read, written].iter().all(|message| message.contains("an index is beyond the axis")));
    }
    assert!(
        fault(|stream| array::take(stream, &stream.zeros::<u8>(3)?, &stream.upload(&[u32::MAX])?, 0))
            .contains("beyond")
    );
}
