//! Lengths at which a 32-bit index or product would wrap. They need a GPU with memory to spare.

use warpsmith::{Device, Stream, matrix, reduction, vector};

/// Each byte of every element is 1.
const FILL: i32 = 0x0101_0101;

fn stream_with_room(bytes: usize) -> Option<Stream> {
    let device = Device::gpu_or_simulated().unwrap();
    if device.is_simulated() || device.free_memory().unwrap() < bytes + (1 << 30) {
        crate::skip(&format!("lengths past 2^31 need a GPU with {} GiB free", (bytes >> 30) + 1));
        return None;
    }
    Some(device.stream().unwrap())
}

#[test]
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
