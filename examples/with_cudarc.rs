//! Sharing memory and a stream with cudarc, on which candle is built. Nothing is copied, and only the last step waits.
//!
//! Both crates use a GPU's primary context, so a pointer or a stream of one is good in the other.

use std::error::Error;
use std::mem::ManuallyDrop;

use cudarc::driver::{CudaContext, DevicePtrMut};
use half::bf16;
use warpsmith::op::DType;
use warpsmith::{Device, array};

fn main() -> Result<(), Box<dyn Error>> {
    // cudarc calls NVIDIA's driver itself, so the simulator cannot stand in.
    let device = Device::open(0)?;
    let context = CudaContext::new(0)?;

    // Our op, on cudarc's stream and in its memory.
    let theirs = context.new_stream()?;
    let mut values = theirs.clone_htod(&[1.0f32, 2.0, 3.0])?;
    // SAFETY: `theirs` outlives it. Dropping it waits, so keep it for as long as there is work to queue.
    let borrowed = unsafe { device.borrow_stream(theirs.cu_stream().cast()) }?;
    {
        // When the guard goes, cudarc orders the slice's later uses after what has been queued.
        let (address, _guard) = values.device_ptr_mut(&theirs);
        // SAFETY: the slice is three `f32`s, which the guard keeps for this stream.
        let mut y = unsafe { borrowed.borrow_array_mut(address, DType::F32, &[3], &[1]) }?;
        let squares = array::mul(&borrowed, y.view(), y.view())?;
        array::axpy(&borrowed, 10, &squares, y.view_mut())?;
    }

    // cudarc's copy, on our stream and from our memory, in a type that cust has no pointer for.
    let ours = device.stream()?;
    let x = ours.array_from(&[4.0, 5.0].map(bf16::from_f32), &[2])?;
    let doubled = array::add(&ours, &x, &x)?;
    // SAFETY: `ours` is of this context, and outlives it.
    let lent = unsafe { context.wrap_borrowed_stream(ours.as_cust()?.as_inner().cast()) };
    let address = ours.lend_address(doubled.view().flat()?)?;
    // SAFETY: the array has two elements of 16 bits, and stays ours to free.
    let slice = ManuallyDrop::new(unsafe { lent.upgrade_device_ptr::<u16>(address, doubled.len()) });
    let copy = lent.clone_dtod(&*slice)?;
    ManuallyDrop::into_inner(slice).leak();

    let (values, bits) = (theirs.clone_dtoh(&values)?, lent.clone_dtoh(&copy)?);
    context.synchronize()?;
    let doubled: Vec<f32> = bits.into_iter().map(|bits| bf16::from_bits(bits).into()).collect();
    println!("{values:?} and {doubled:?}");
    assert_eq!((&values[..], &doubled[..]), (&[11.0, 42.0, 93.0][..], &[8.0, 10.0][..]));
    Ok(())
}
