//! cust and ndarray.

use super::{assert_mentions, stream};
use warpsmith::cust::memory::{DeviceBuffer, DevicePointer, DeviceSlice};
use warpsmith::cust::stream::{Stream as CustStream, StreamFlags};
use warpsmith::{Device, vector};

#[test]
fn work_that_cust_queues_on_a_lent_buffer_is_ordered_like_an_op() {
    let ours = stream();
    let (lent, mut values) = (ours.device().stream().unwrap(), ours.alloc::<u32>(3).unwrap());
    ours.fill_bytes(&mut values, 0).unwrap();
    let pointer = lent.lend_mut(values.slice_mut(1..).unwrap()).unwrap();
    // SAFETY: the view has two elements, and the work is queued before the buffer is used again.
    unsafe { DeviceSlice::from_raw_parts(pointer, 2).set_32_async(7, lent.as_cust().unwrap()) }.unwrap();
    assert_eq!(ours.download(&values).unwrap(), [0, 7, 7]);
    assert_eq!(lent.lend(&values).unwrap().as_raw() + 4, pointer.as_raw());
}

#[test]
fn ops_run_on_custs_own_stream_and_memory_and_leave_both_alive() {
    let device = Device::gpu_or_simulated().unwrap();
    device.make_current().unwrap();
    let (their_stream, theirs) =
        (CustStream::new(StreamFlags::DEFAULT, None).unwrap(), DeviceBuffer::from_slice(&[1, 2]).unwrap());
    // SAFETY: both outlive what borrows them, and cust's upload is ordered before a blocking stream's work.
    unsafe {
        let stream = device.borrow_stream(their_stream.as_inner()).unwrap();
        let mut y = stream.borrow_buffer(theirs.as_device_ptr(), 2).unwrap();
        vector::axpy(&stream, 10, &stream.upload(&[1, 2]).unwrap(), &mut y).unwrap();
    }
    their_stream.synchronize().unwrap();
    assert_eq!(theirs.as_host_vec().unwrap(), [11, 22]);
}

#[test]
fn a_null_pointer_can_be_borrowed_only_as_an_empty_buffer() {
    let stream = stream();
    // SAFETY: no memory is reached.
    let borrow = |len| unsafe { stream.borrow_buffer(DevicePointer::<f32>::null(), len) };
    assert_eq!(warpsmith::reduction::sum(&stream, &borrow(0).unwrap()).unwrap(), 0.0);
    assert_mentions(borrow(1), "null");
}

#[test]
fn any_pod_is_lent_and_borrowed_by_its_address() {
    let (stream, values) = (stream(), [1.0, 2.0, 3.0].map(half::bf16::from_f32));
    let mut buffer = stream.upload(&values).unwrap();
    let address = stream.lend_address_mut(buffer.slice_mut(1..).unwrap()).unwrap();
    assert_eq!(stream.lend_address(&buffer).unwrap() + 2, address);
    // SAFETY: the buffer has two more elements, and is not used meanwhile.
    let borrowed = unsafe { stream.borrow_address::<half::bf16>(address, 2) }.unwrap();
    assert_eq!(stream.download(&borrowed).unwrap(), values[1..]);
}

#[cfg(feature = "ndarray")]
mod arrays {
    use super::{assert_mentions, stream};
    use ndarray::{array, s};

    #[test]
    fn an_array_of_any_strides_is_uploaded_in_row_major_order() {
        let (stream, array) = (stream(), array![[1, 2, 3], [4, 5, 6]]);
        for view in [array.view(), array.t(), array.slice(s![..;-1, ..;2]), array.slice(s![..0, ..])] {
            let buffer = stream.upload_array(&view).unwrap();
            assert_eq!(stream.download_array(&buffer, view.dim()).unwrap(), view);
        }
        assert_mentions(stream.download_array(&stream.upload_array(&array).unwrap(), (4, 2)), "[4, 2]");
    }

    #[test]
    fn a_transposed_submatrix_downloads_as_the_array_that_it_shows() {
        let (stream, array) = (stream(), array![[1, 2, 3], [4, 5, 6]]);
        let buffer = stream.upload_array(&array).unwrap();
        let part = buffer.matrix(2, 3).unwrap().submatrix(.., 1..).unwrap();
        assert_eq!(stream.download_matrix(part).unwrap(), array![[2, 3], [5, 6]]);
        assert_eq!(stream.download_matrix(part.transposed()).unwrap(), array![[2, 5], [3, 6]]);
    }
}
