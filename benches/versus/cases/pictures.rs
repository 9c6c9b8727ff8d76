//! Resizing and rotating against NPP, and batches and samples against PyTorch.

use super::operands;
use crate::bench::{Bench, bind, load};
use crate::race::{Entry, Race, Timed, Unit};
use anyhow::{Result, ensure};
use half::f16;
use warpsmith::array::{Array, ArrayViewMut};
use warpsmith::op::{DType, Problem, Scalar, random};
use warpsmith::texture::{self, Weights};
use warpsmith::{Address, Filter, Sampling, Stream};

/// `NPPI_INTER_LINEAR`.
const LINEAR: i32 = 2;

pub fn entries() -> Vec<Entry> {
    let unit = Unit::Time("ms", 1e3);
    vec![
        Entry::new("resize/rgba8/4096-to-8192", "NPP", unit, |bench| resize(bench, 4096, 8192)),
        Entry::new("rotate/rgba8/4096", "NPP", unit, |bench| rotate(bench, 4096)),
        Entry::new("pictures/batch-to-224", "PyTorch", unit, |bench| batch(bench, [64, 1080, 1920, 3])),
        Entry::new("sample/trilinear", "PyTorch", unit, |bench| sample(bench, 256, 384)),
    ]
}

/// `NppiSize`: width and height.
#[derive(Clone, Copy)]
#[repr(C)]
struct Size(i32, i32);

/// `NppiRect`: x, y and a size.
#[derive(Clone, Copy)]
#[repr(C)]
struct Rectangle(i32, i32, Size);

/// `NppStreamContext`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Context {
    stream: usize,
    device: i32,
    multiprocessors: u32,
    threads_per_multiprocessor: u32,
    threads_per_block: u32,
    shared_per_block: usize,
    capability: [u32; 2],
    stream_flags_and_reserved: [u32; 2],
}

impl Context {
    fn new(bench: &Bench) -> Result<Self> {
        let properties = bench.stream.device().properties();
        Ok(Self {
            stream: bench.raw_stream()?,
            device: 0,
            multiprocessors: properties.multiprocessors,
            threads_per_multiprocessor: properties.threads_per_multiprocessor,
            threads_per_block: properties.max_threads_per_block,
            // What a kernel gets without opting in to more.
            shared_per_block: 48 << 10,
            capability: [properties.capability.major, properties.capability.minor],
            stream_flags_and_reserved: [0; 2],
        })
    }
}

/// NPP blends the four channels alike. Ours also weights the colours by alpha, which is more work.
fn resize(bench: &Bench, from: usize, to: usize) -> Result<Race> {
    let library = load(&["libnppig.so.13", "libnppig.so.12", "libnppig.so"])?;
    let ours = bench.checked("resize", Problem::new(DType::U8, [from, from, to, to]))?;
    let (memory, [source, result]) = operands::<u8, 2>(bench, [4 * from * from, 4 * to * to])?;
    let ([from, to], context) = ([from, to].map(|side| Size(side as i32, side as i32)), Context::new(bench)?);
    // SAFETY: this is the signature in nppi_geometry_transforms.h, and the buffers hold those pictures.
    let peer = unsafe {
        bind!(library, nppiResize_8u_C4R_Ctx(
            source => u64, 4 * from.0 => i32, from => Size, Rectangle(0, 0, from) => Rectangle,
            result => u64, 4 * to.0 => i32, to => Size, Rectangle(0, 0, to) => Rectangle,
            LINEAR => i32, context => Context,
        ))
    };
    Ok(Race::of_case(bench, (ours.work().bytes, ours), memory, peer))
}

/// By 30° about the middle. NPP leaves alone the corners that the picture does not cover, and ours clears them.
fn rotate(bench: &Bench, side: usize) -> Result<Race> {
    let library = load(&["libnppig.so.13", "libnppig.so.12", "libnppig.so"])?;
    let ours = bench.checked("rotate", Problem::new(DType::U8, [side, side]))?;
    let (memory, [source, result]) = operands::<u8, 2>(bench, [4 * side * side; 2])?;
    let (size, context, (sin, cos)) =
        (Size(side as i32, side as i32), Context::new(bench)?, 30f64.to_radians().sin_cos());
    let [x, y] = [1.0 - cos - sin, 1.0 - cos + sin].map(|share| share * side as f64 / 2.0);
    // SAFETY: this is the signature in nppi_geometry_transforms.h, and the buffers hold those pictures.
    let peer = unsafe {
        bind!(library, nppiRotate_8u_C4R_Ctx(
            source => u64, size => Size, 4 * size.0 => i32, Rectangle(0, 0, size) => Rectangle,
            result => u64, 4 * size.0 => i32, Rectangle(0, 0, size) => Rectangle,
            30.0 => f64, x => f64, y => f64, LINEAR => i32, context => Context,
        ))
    };
    Ok(Race::of_case(bench, (ours.work().bytes, ours), memory, peer))
}

/// Times `run` against one of PyTorch's ops, once their results are seen to agree within the `tolerance`.
fn against_torch<T: Scalar>(
    bench: &Bench,
    (op, tolerance): (&str, f64),
    mut result: Array<T>,
    run: impl Fn(&Stream, ArrayViewMut<'_, T>) -> warpsmith::Result<()> + 'static,
) -> Result<Race> {
    let (stream, torch, step) = (bench.stream.clone(), bench.torch()?, result.len() / 10_007);
    torch.borrow_mut().record(op, 1)?;
    run(&stream, result.view_mut())?;
    for (ours, theirs) in result.to_vec(&stream)?.into_iter().step_by(step).zip(torch.borrow_mut().sample(step)?) {
        ensure!((ours.to_f64() - theirs).abs() <= tolerance, "we give {ours:?} where the peer has {theirs}");
    }
    let mut ours = Timed::new(&stream, 1, Box::new(move |stream| Ok(run(stream, result.view_mut())?)))?;
    Ok(Race::self_timed(1.0, move || ours.seconds(&stream), move || torch.borrow_mut().seconds()))
}

fn batch(bench: &Bench, shape @ [count, .., channels]: [usize; 4]) -> Result<Race> {
    let levels = random::<u8>(1, shape.iter().product());
    bench.torch()?.borrow_mut().send(&levels, &shape)?;
    let (photographs, planes) =
        (bench.stream.array_from(&levels, &shape)?, bench.stream.array::<f16>(&[count, channels, 224, 224])?);
    against_torch(bench, ("to-planes", 2e-3), planes, move |stream, planes| {
        let pictures = (0..count).map(|index| photographs.view().index(0, index)).collect::<Result<Vec<_>, _>>()?;
        texture::to_planes(stream, &pictures, &[120.0 / 255.0; 3], &[60.0 / 255.0; 3], planes)
    })
}

/// A cube of `side` voxels, at a tilted lattice of `steps` cubed places. PyTorch's coordinates run from −1 to 1.
fn sample(bench: &Bench, side: usize, steps: usize) -> Result<Race> {
    let (stream, voxels) = (&bench.stream, random::<f32>(1, side.pow(3)));
    let place = |i: usize| {
        let [x, y, z] =
            [i % steps, i / steps % steps, i / steps / steps].map(|it| (2 * it + 1) as f32 / steps as f32 - 1.0);
        [[0.8, 0.5, 0.1], [-0.5, 0.8, 0.2], [0.1, -0.2, 0.9]].map(|[a, b, c]| a * x + b * y + c * z)
    };
    let mut places = Vec::from_iter((0..steps.pow(3)).flat_map(place));
    bench.torch()?.borrow_mut().send(&voxels, &[1, 1, side, side, side])?;
    bench.torch()?.borrow_mut().send(&places, &[1, steps, steps, steps, 3])?;
    places.iter_mut().for_each(|it| *it = (*it + 1.0) / 2.0 * side as f32);
    let mut volume = stream.texture([side; 3], Sampling::default().filter(Filter::Linear).address(Address::Border))?;
    volume.write(stream, &stream.upload(&voxels)?)?;
    let (places, samples) = (stream.array_from(&places, &[steps.pow(3), 3])?, stream.array::<f32>(&[steps.pow(3)])?);
    against_torch(bench, ("sample", 8.0 / 256.0), samples, move |stream, samples| {
        texture::sample(stream, &volume, &places, Weights::Hardware, samples)
    })
}
