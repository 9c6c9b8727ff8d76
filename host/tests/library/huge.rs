//! Lengths at which a 32-bit index or product would wrap. They need a GPU with memory to spare.

use warpsmith::{Stream, array, matrix, reduction, vector};

/// Each byte of every element is 1.
const FILL: i32 = 0x0101_0101;

fn stream_with_room(bytes: usize) -> Option<Stream> {
    let device = crate::gpu();
    if device.free_memory().unwrap() < bytes + (1 << 30) {
        crate::skip(&format!("lengths past 2^31 need a GPU with {} GiB free", (bytes >> 30) + 1));
        return None;
    }
    Some(device.stream().unwrap())
}

#[test]
#[ignore = "it needs a GPU"]
fn lengths_past_two_to_the_32_are_right_on_a_gpu() {
    // 2^31 + 1 = 3 × 715,827,883, and 2^32 + 1 = 641 × 6,700,417.
    for (rows, columns) in [(3, 715_827_883), (641, 6_700_417)] {
        let len = rows * columns;
        let Some(stream) = stream_with_room(2 * len * size_of::<i32>()) else { return };
        let (mut x, mut y) = (stream.alloc::<i32>(len).unwrap(), stream.zeros::<i32>(len).unwrap());
        stream.fill_bytes(&mut x, 1).unwrap();
        stream.upload_into(&[FILL + 5], x.slice_mut(len - 1..).unwrap()).unwrap();
        let total = len as i64 * i64::from(FILL) + 5;
        let last = |buffer: &warpsmith::Buffer<i32>| stream.download(buffer.slice(len - 1..).unwrap()).unwrap()[0];

        assert_eq!(reduction::sum(&stream, &x).unwrap(), total);
        assert_eq!(reduction::argmax(&stream, &x).unwrap(), len - 1);

        vector::add(&stream, &x, &x, &mut y).unwrap();
        assert_eq!(reduction::sum(&stream, &y).unwrap(), 2 * total);

        matrix::transpose(&stream, x.matrix(rows, columns).unwrap(), y.matrix_mut(columns, rows).unwrap()).unwrap();
        assert_eq!((reduction::sum(&stream, &y).unwrap(), last(&y)), (total, FILL + 5));

        let mut sums = stream.alloc(rows).unwrap();
        reduction::row_sums(&stream, x.matrix(rows, columns).unwrap(), &mut sums).unwrap();
        assert_eq!(stream.download(&sums).unwrap()[rows - 1], columns as i64 * i64::from(FILL) + 5);

        reduction::inclusive_scan(&stream, &x, &mut y).unwrap();
        assert_eq!(last(&y), total as i32);

        let mut counts = stream.alloc(256).unwrap();
        reduction::histogram(&stream, x.view().cast::<u8>().unwrap(), &mut counts).unwrap();
        assert_eq!(stream.download(&counts).unwrap()[..7], [0, 4 * len as u64 - 1, 0, 0, 0, 0, 1]);
    }
}

#[test]
#[ignore = "it needs a GPU"]
fn arrays_past_two_to_the_32_are_right_on_a_gpu() {
    let (rows, columns) = (643, 6_700_417);
    let Some(stream) = &stream_with_room(4 * rows * columns) else { return };
    let ones = stream.array_from(&[1u8], &[]).unwrap();
    let mut x = array::packed(stream, ones.view().broadcast(&[rows, columns]).unwrap()).unwrap();
    let corner = x.view_mut().index(0, rows - 1).unwrap().index(0, columns - 2).unwrap();
    array::copy(stream, &stream.array_from(&[7u8], &[]).unwrap(), corner).unwrap();
    let position = |x: array::ArrayView<u8>| array::argmax(stream, x, ..).unwrap().to_vec(stream).unwrap()[0] as usize;

    assert_eq!(position(x.view()), rows * columns - 2);
    assert_eq!(position(x.view().step(1, -1).unwrap()), (rows - 1) * columns + 1);
    let turned = array::packed(stream, x.view().transposed()).unwrap();
    assert_eq!(position(turned.view()), rows * columns - rows - 1);
    let doubled = array::add(stream, &x, turned.view().transposed()).unwrap();
    assert_eq!(array::sum(stream, &doubled, ..).unwrap().to_vec(stream).unwrap(), [2 * (rows * columns + 6) as u64]);
    let sums = array::sum(stream, &array::add(stream, &x, &x).unwrap(), 0).unwrap().to_vec(stream).unwrap();
    assert_eq!(sums[columns - 3..], [0, 12, 0].map(|more| 2 * rows as u64 + more));
}

#[test]
#[ignore = "it needs a GPU"]
fn algorithms_past_two_to_the_32_are_right_on_a_gpu() {
    use array::Direction::{Ascending, Descending};
    let len = (1 << 32) + 12_345;
    let Some(stream) = &stream_with_room(10 * len) else { return };
    let mut x = stream.array::<u8>(&[len]).unwrap();
    warpsmith::random::integers(stream, 1, 0..200, &mut x).unwrap();
    let marks = stream.upload(&[255u8, 254]).unwrap();
    array::copy(stream, &marks, x.view_mut().slice(0, len - 2..).unwrap()).unwrap();
    let mut counts = stream.alloc(256).unwrap();
    reduction::histogram(stream, x.view().flat().unwrap(), &mut counts).unwrap();
    let counts = stream.download(&counts).unwrap();
    let present = Vec::from_iter((0..=255).filter(|&key| counts[key as usize] > 0));

    let (values, indices) = array::top_k(stream, &x, 2, Descending).unwrap();
    assert_eq!(
        (values.to_vec(stream).unwrap(), indices.to_vec(stream).unwrap()),
        (vec![255, 254], vec![len as i64 - 2, len as i64 - 1])
    );
    assert_eq!(array::take(stream, &x, &indices, 0).unwrap().to_vec(stream).unwrap(), [255, 254]);
    let kept = array::select(stream, &x, &x).unwrap();
    let kept = kept.view(stream).unwrap();
    assert_eq!(kept.slice(0, len - counts[0] as usize - 2..).unwrap().to_vec(stream).unwrap(), [255, 254]);

    let sorted = array::sort(stream, &x, Ascending).unwrap();
    assert_eq!(array::unique(stream, &x).unwrap().to_vec(stream).unwrap(), present);
    let keys = stream.upload(&Vec::from_iter(0..=255u8)).unwrap();
    let ends = array::searchsorted(stream, &sorted, &keys, array::Side::Right).unwrap();
    let sums = array::segment_sum(stream, &sorted, array::Segments::offsets(&ends)).unwrap();
    assert_eq!(sums.to_vec(stream).unwrap(), Vec::from_iter((1..256).map(|key| key as u64 * counts[key])));

    drop(sorted);
    stream.device().release_idle_memory();
    let order = array::argsort(stream, &x, Descending).unwrap();
    assert_eq!(order.view().slice(0, ..2).unwrap().to_vec(stream).unwrap(), [len as i64 - 2, len as i64 - 1]);
    let zeros = order.view().slice(0, len - counts[0] as usize..).unwrap();
    assert!(zeros.to_vec(stream).unwrap().is_sorted_by(|a, b| a < b));
    assert_eq!(
        array::max(stream, &array::take(stream, &x, zeros, 0).unwrap(), 0).unwrap().to_vec(stream).unwrap(),
        [0]
    );
}
