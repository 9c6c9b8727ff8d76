//! The launches of top-k. Blocks each find the best of a part of a row, and further launches the best of those.

use super::radix::{address, launch, size, warps_of};
use super::{Direction, Sort, order};
use crate::array::Shape;
use crate::error::require;
use crate::ops::arrays::{Converted, Input, Output, check_type, copy, with_packed};
use crate::{Config, Launch, Result, Stream};
use warpsmith_device::sort::top::{CANDIDATE_BYTES, ITEMS, Plan};
use warpsmith_kernels::sort::top_k;

/// The most candidates that a block keeps, at four for each of the `k`. For a greater `k`, the rows are sorted.
const MOST_CANDIDATES: usize = 1 << 14;
const LEAST_CANDIDATES: usize = 512;
/// A block is given at least this many times the elements that it has room for.
const LEAST_PART: usize = 16;

pub(super) fn shape(shape: &[usize], k: usize) -> Result<Vec<usize>> {
    let (axis, mut top) = (Shape(shape).axis(-1)?, shape.to_vec());
    require!(k <= shape[axis], "there is no top {k} in rows of {}", shape[axis]);
    top[axis] = k;
    Ok(top)
}

pub(super) fn queue(
    stream: &Stream,
    x: Input<'_>,
    direction: Direction,
    [values, mut indices]: [Output<'_>; 2],
) -> Result<()> {
    let shape = shape(x.shape(), values.shape().last().copied().unwrap_or(0))?;
    for given in [values.shape(), indices.shape()] {
        require!(given == shape, "top-k gives {}, which cannot go in {}", Shape(&shape), Shape(given));
    }
    check_type("top-k", x.dtype(), &values)?;
    let default = default_config(x.shape()[shape.len() - 1], shape[shape.len() - 1]);
    let (key, x) = (("top-k", x.dtype(), size(x)), Converted::in_rows(stream, x)?);
    with_packed(stream, values, &mut |mut values| {
        with_packed(stream, indices.view_mut(), &mut |mut indices| {
            stream.configured(key, default.clone(), |config| {
                best(stream, (x.view(), direction, warps_of(config)?), [values.view_mut(), indices.view_mut()])
            })
        })
    })
}

/// A thread for each pair of candidates. In a short row the sorts take most of the time, and fewer threads bring fewer.
fn default_config(len: usize, k: usize) -> Config {
    Config::new("tuned", if len <= 1 << 15 && k <= 64 { 128 } else { (room(k) / 2).min(1024) as u32 })
}

fn room(k: usize) -> usize {
    (4 * k).next_power_of_two().max(LEAST_CANDIDATES)
}

fn best(
    stream: &Stream,
    (x, direction, threads): (Input<'_>, Direction, u32),
    [values, indices]: [Output<'_>; 2],
) -> Result<()> {
    let [len, k] = [x.shape(), values.shape()].map(|shape| shape[shape.len() - 1]);
    let (sort, room) = (Sort::new(x, direction)?, room(k));
    let fits = room <= MOST_CANDIDATES && room * CANDIDATE_BYTES < stream.device().properties().max_shared_per_block;
    if values.is_empty() {
        Ok(())
    } else if fits && len > 4 * room {
        stream_rows(stream, (x, None), (direction, threads, room), [values, indices])
    } else if sort.is_short(stream.device()) {
        sort.with_keys(values).with_values(None, indices).in_blocks(stream, k)
    } else {
        let (mut sorted, mut places, helper) =
            (stream.array_like(x, x.shape())?, stream.array_like(indices.view(), x.shape())?, &stream.untuned());
        sort.with_keys(sorted.view_mut()).with_values(None, places.view_mut()).queue(helper, "top-k")?;
        copy::assign(helper, sorted.view().slice(-1, ..k)?, values)?;
        copy::assign(helper, places.view().slice(-1, ..k)?, indices)
    }
}

/// `known` has the elements' indices, if they are not their places in `x`.
fn stream_rows(
    stream: &Stream,
    (x, known): (Input<'_>, Option<Input<'_>>),
    (direction, threads, room): (Direction, u32, usize),
    outputs: [Output<'_>; 2],
) -> Result<()> {
    let [len, k] = [x.shape(), outputs[0].shape()].map(|shape| shape[shape.len() - 1]);
    let (rows, device) = (x.len() / len, stream.device().properties());
    let step = threads as usize * ITEMS;
    let wanted = (device.multiprocessors as usize * 2048 / threads as usize).div_ceil(rows);
    let part = len.div_ceil(wanted).clamp(LEAST_PART * room, 1 << 30).next_multiple_of(step);
    // The last part is never shorter than the room.
    let parts = (len.saturating_sub(room) / part) + 1;
    require!(rows * parts <= i32::MAX as usize, "{rows} rows are too many for top-k");
    let of_parts =
        |output: &Output<'_>| (parts > 1).then(|| stream.array_like(output.view(), &[rows, parts * k])).transpose();
    let (found, places) = (of_parts(&outputs[0])?, of_parts(&outputs[1])?);
    let [values, indices] = match found.as_ref().zip(places.as_ref()) {
        Some((found, places)) => [found.view(), places.view()],
        None => outputs.each_ref().map(Output::view),
    };
    let plan = Plan {
        order: order(x.dtype(), direction),
        len,
        part,
        values: [Some(x), Some(values)].map(address),
        indices: [known, Some(indices)].map(address),
        parts: parts as u32,
        k: k as u32,
        room: room as u64,
    };
    let kernel = [top_k::<u8>, top_k::<u16>, top_k::<u32>, top_k::<u64>][x.place.size.ilog2() as usize]();
    let (shape, reads) =
        (Launch::tiles(rows * parts, 1, threads).shared(room * CANDIDATE_BYTES), known.into_iter().chain([x]));
    // SAFETY: the plan is for these arrays and this shape.
    unsafe { launch(stream, (kernel, shape, plan), reads.map(|it| it.memory()), [values.memory(), indices.memory()])? };
    match found.zip(places) {
        Some((found, places)) => {
            stream_rows(stream, (found.view(), Some(places.view())), (direction, threads, room), outputs)
        }
        None => Ok(()),
    }
}
