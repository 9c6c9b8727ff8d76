//! Copies from pageable and pinned memory, and copies overlapped with a kernel.

use super::Figure::{self, Number, Rate, Seconds};
use super::reference::decay;
use super::{Lab, Row};
use crate::op::random;
use crate::ops::KERNELS;
use crate::{Buffer, Launch, Pinned, Result, Stream};
use std::time::Instant;
use warpsmith_kernels::lessons::decay_all;

const PIECES: usize = 8;

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    let (len, steps) = if lab.has_gpu() { (1 << 25, 2048) } else { (1 << 12, 4) };
    let values = random::<f32>(1, len);
    copies(lab, &values)?;
    overlap(lab, &values, steps)
}

/// The best of three runs by the CPU's clock, which alone sees the host's share of a copy. None on the simulator.
fn seconds(lab: &Lab<'_>, mut work: impl FnMut() -> Result<()>) -> Result<Option<f64>> {
    work()?;
    let mut times = Vec::new();
    for _ in 0..if lab.has_gpu() { 3 } else { 0 } {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(times.into_iter().reduce(f64::min))
}

fn copies(lab: &mut Lab<'_>, values: &[f32]) -> Result<()> {
    let (stream, bytes) = (lab.stream, size_of_val(values) as f64);
    let (mut buffer, mut pinned) = (stream.alloc(values.len())?, stream.device().pinned(values.len())?);
    pinned.copy_from_slice(values);

    let mut rows = Vec::new();
    for (memory, host) in [("pageable", &mut values.to_vec()[..]), ("pinned", &mut pinned)] {
        let up = seconds(lab, || stream.upload_into(host, &mut buffer))?;
        host.fill(f32::NAN);
        let down = seconds(lab, || stream.download_into(&buffer, host))?;
        lab.check(memory, host, |i| values[i]);
        let mut row: Row = vec![("host memory", Figure::label(memory)), ("bytes each way", Number(bytes))];
        row.extend(
            [("to the GPU", up), ("back", down)]
                .map(|(way, time)| Some((way, Rate(bytes / time?, "B"))))
                .into_iter()
                .flatten(),
        );
        rows.push(row);
    }
    lab.say(
        "The system may move ordinary, pageable memory at any moment, so the CPU must first copy it to a pinned staging \
         buffer. The GPU reads pinned memory by itself, at the full speed of the bus.",
    );
    lab.table(rows);
    Ok(())
}

/// A share of the data, with its own memory at both ends.
struct Piece {
    host: [Pinned<f32>; 2],
    device: [Buffer<f32>; 2],
}

fn overlap(lab: &mut Lab<'_>, values: &[f32], steps: u32) -> Result<()> {
    let (device, len) = (lab.stream.device(), values.len() / PIECES);
    let (mut rows, mut times) = (Vec::new(), Vec::new());
    for count in [1, 2, PIECES] {
        let streams = (0..count).map(|_| device.stream()).collect::<Result<Vec<_>>>()?;
        let pieces = values.chunks(len).zip(streams.iter().cycle()).map(|(values, stream)| {
            let mut host = [device.pinned(len)?, device.pinned(len)?];
            host[0].copy_from_slice(values);
            Ok(Piece { host, device: [stream.alloc(len)?, stream.alloc(len)?] })
        });
        let mut pieces = pieces.collect::<Result<Vec<_>>>()?;
        let time = seconds(lab, || process(&streams, std::mem::take(&mut pieces), steps).map(|done| pieces = done))?;
        let lasts: Vec<f32> = pieces.iter().map(|piece| piece.host[1][len - 1]).collect();
        lab.check("the last value of each piece", &lasts, |piece| decay(values[(piece + 1) * len - 1], steps));

        let queued = Number((3 * PIECES / count) as f64);
        rows.push(
            [("streams", Number(count as f64)), ("steps in each", queued)]
                .into_iter()
                .chain(time.map(|time| ("time", Seconds(time))))
                .collect(),
        );
        times.extend(time);
    }
    lab.say(format!(
        "Now the data goes in {PIECES} pieces. Each is copied in, worked on by a kernel, and copied back."
    ));
    lab.table(rows);
    let gain = match times[..] {
        [one, .., many] => format!("With a stream for each piece, the whole is {:.1}× as fast.", one / many),
        _ => "The simulator runs one step at a time, so it shows only that the results are the same.".into(),
    };
    lab.say(format!(
        "A stream runs its steps in order, but different streams overlap: one piece is copied in while another is worked \
         on and a third is copied out. Only pinned memory allows that. {gain}"
    ));
    Ok(())
}

/// Queues every step of every piece before it waits for any.
fn process(streams: &[Stream], pieces: Vec<Piece>, steps: u32) -> Result<Vec<Piece>> {
    let mut queued = Vec::new();
    for (Piece { host: [input, output], device: [mut x, mut y] }, stream) in
        pieces.into_iter().zip(streams.iter().cycle())
    {
        let input = stream.queue_upload(input, &mut x)?;
        // SAFETY: the skeleton gives each element to one thread of a one-dimensional launch.
        unsafe { KERNELS.launch(stream, decay_all(), Launch::covering(x.len() / 4, 1, 256), (&x, steps, &mut y)) }?;
        queued.push((input, stream.queue_download(&y, output)?, [x, y]));
    }
    queued
        .into_iter()
        .map(|(input, output, device)| Ok(Piece { host: [input.wait()?, output.wait()?], device }))
        .collect()
}
