//! Resizing against NPP.

use super::operands;
use crate::bench::{Bench, bind, load};
use crate::race::{Entry, Race, Unit};
use anyhow::Result;
use warpsmith::op::{DType, Problem};

/// `NPPI_INTER_LINEAR`.
const LINEAR: i32 = 2;

pub fn entries() -> Vec<Entry> {
    vec![Entry::new("resize/rgba8/4096-to-8192", "NPP", Unit::Time("ms", 1e3), |bench| resize(bench, 4096, 8192))]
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
