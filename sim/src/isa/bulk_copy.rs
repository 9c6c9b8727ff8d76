//! `cp.async.bulk`: Hopper's copy engine, for plain runs of bytes and for boxes of tensors.

use super::async_copy::groups_left;
use super::mbarrier;
use crate::checks::{IN_FLIGHT, Reader};
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{Access, Address, Context, Effect, Slot, Step, Strength, each_lane, window};
use crate::float::{Format, Rounding};
use crate::memory::WRITTEN;
use crate::ptx::{Operand, Space, Type};
use crate::tensor_map::swizzle;
use crate::{Device, FaultKind, TensorElement, TensorMap, Traffic};

const CHUNK_BYTES: usize = 16;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let ("cp", ["async", "bulk", kind, rest @ ..]) = (d.opcode(), &d.instruction.modifiers[..]) else { return None };
    if rest.iter().any(|modifier| modifier.starts_with("im2col") || modifier.starts_with("tile::")) {
        return None;
    }
    d.ignore(|modifier| matches!(modifier, "async" | "bulk" | "commit_group" | "wait_group" | "read"));
    Some(match *kind {
        "prefetch" => Ok(super::synchronize::no_effect(d)),
        "commit_group" => Ok(commit_reads(Reader::BulkCopy)),
        "wait_group" => wait_for_reads(d, Reader::BulkCopy),
        _ => copy(d),
    })
}

pub fn commit_reads(reader: Reader) -> Action {
    Action::run(move |cx| {
        cx.blocks[cx.rank].async_reads.of(cx.warp.index, reader).commit(cx.lanes);
        Ok(())
    })
}

pub fn wait_for_reads(d: &Decoder, reader: Reader) -> Decoded {
    let left = groups_left(d)?;
    Ok(Action::run(move |cx| {
        cx.blocks[cx.rank].async_reads.of(cx.warp.index, reader).finish(cx.lanes, left + 1, |_, _| {});
        Ok(())
    }))
}

/// What the block's shared memory is copied to or from.
enum Far {
    Bytes { space: Space, address: Address, size: Slot },
    Box { map: Address, corner: Vec<Slot> },
}

struct Copy {
    shared: Address,
    far: Far,
    /// The barrier of a copy into shared memory. One out of it has none.
    barrier: Option<Address>,
    /// The blocks that a multicast goes to.
    receivers: Option<Slot>,
}

fn copy(d: &mut Decoder) -> Decoded {
    let (is_tensor, multicasts) = (d.flag("tensor"), d.flag("multicast::cluster"));
    let rank = d
        .take(|name| ["1d", "2d", "3d", "4d", "5d"].iter().position(|rank| *rank == name))
        .map_or(0, |index| index + 1);
    d.ignore(|modifier| matches!(modifier, "tile" | "L2::cache_hint" | "bulk_group" | "mbarrier::complete_tx::bytes"));
    let (to_space, from_space, mut operands) = (d.space(), d.space(), d.instruction.operands.iter());
    let mut next = || operands.next().ok_or("it lacks an operand");
    let (to, from, loads) = (next()?, next()?, to_space == Space::Shared);
    let (shared, far, space) = if loads { (to, from, from_space) } else { (from, to, to_space) };
    let far = match far {
        Operand::Brackets(parts) if is_tensor && parts.len() == 2 => {
            Far::Box { map: d.bare_address(&parts[0], Space::Generic)?, corner: d.sources(&parts[1], Type::S32, rank)? }
        }
        _ => Far::Bytes { space, address: d.address(far, space)?, size: d.source(next()?, Type::U32)? },
    };
    let barrier = if loads { Some(d.address(next()?, Space::Shared)?) } else { None };
    let receivers = if multicasts { Some(d.source(next()?, Type::new(crate::ptx::Kind::Bits, 16))?) } else { None };
    let copy = Copy { shared: d.address(shared, Space::Shared)?, far, barrier, receivers };
    Ok(Action::run(move |cx| each_lane(cx.lanes).try_for_each(|lane| copy.run(cx, lane))))
}

/// Contiguous bytes at `address` on the far side, which are at `offset` in the packed box.
struct Run {
    offset: usize,
    address: u64,
    len: usize,
}

/// One lane's copy, worked out.
struct Plan {
    space: Space,
    runs: Vec<Run>,
    bytes: usize,
    /// What the address in shared memory must be a multiple of.
    align: u32,
    swizzle_bytes: u32,
    rounds_to_tf32: bool,
}

/// The part of each row of a box that is inside the tensor.
fn rows_inside(map: &TensorMap, corner: &[i64]) -> Vec<Run> {
    let (inner, outer, element) = (map.dimensions[0], &map.dimensions[1..], map.element.bytes() as i64);
    let (first, end) = (corner[0].max(0), (corner[0] + i64::from(inner.box_size)).min(inner.size as i64));
    let rows: usize = outer.iter().map(|dimension| dimension.box_size as usize).product();
    let run = |row: usize| {
        let (mut rest, mut address) = (row, map.address.wrapping_add((first * element) as u64));
        for (dimension, start) in outer.iter().zip(&corner[1..]) {
            let index = u64::try_from(start + (rest % dimension.box_size as usize) as i64)
                .ok()
                .filter(|&index| index < dimension.size)?;
            (rest, address) =
                (rest / dimension.box_size as usize, address.wrapping_add(index.wrapping_mul(dimension.stride)));
        }
        let offset = row * map.row_bytes() as usize + ((first - corner[0]) * element) as usize;
        Some(Run { offset, address, len: ((end - first) * element) as usize })
    };
    (0..if first < end { rows } else { 0 }).filter_map(run).collect()
}

impl Copy {
    fn plan(&self, cx: &Context, lane: usize) -> Step<Plan> {
        let (map, corner) = match &self.far {
            Far::Box { map, corner } => (cx.addresses(map)[lane], corner),
            &Far::Bytes { space, address, size } => {
                let (address, bytes) = (cx.addresses(&address)[lane], cx.read(size)[lane] as usize);
                if bytes % CHUNK_BYTES != 0 || address % CHUNK_BYTES as u64 != 0 {
                    let detail = format!("bulk copy of {bytes} bytes, whose size and address must be multiples of 16");
                    return Err(cx.trouble(FaultKind::Misaligned, lane, Some(address), detail).into());
                }
                let runs = vec![Run { offset: 0, address, len: bytes }];
                return Ok(Plan { space, runs, bytes, align: 16, swizzle_bytes: 0, rounds_to_tf32: false });
            }
        };
        let mut encoded = [0; 128];
        cx.range(
            lane,
            map,
            128,
            Access { space: Space::Generic, effect: Effect::Load, bytes: 64, strength: Strength::Weak },
        )?
        .read(&mut encoded);
        let Some(map) = TensorMap::decode(&encoded).filter(|map| map.dimensions.len() == corner.len()) else {
            return cx.fault(
                FaultKind::Trap,
                lane,
                format!("{map:#x} does not hold a tensor map of rank {}", corner.len()),
            );
        };
        let bytes =
            map.dimensions.iter().fold(map.element.bytes() as usize, |bytes, side| bytes * side.box_size as usize);
        let corner: Vec<_> = corner.iter().map(|&slot| i64::from(cx.read(slot)[lane] as i32)).collect();
        if corner[0] * map.element.bytes() as i64 % 16 != 0 {
            return cx.fault(FaultKind::Misaligned, lane, "a box must start a multiple of 16 bytes into its rows");
        }
        let runs = if bytes <= Device::MAX_SHARED_BYTES { rows_inside(&map, &corner) } else { Vec::new() };
        let rounds_to_tf32 = map.element == TensorElement::Tf32;
        Ok(Plan { space: Space::Global, runs, bytes, align: 128, swizzle_bytes: map.swizzle_bytes, rounds_to_tf32 })
    }

    fn run(&self, cx: &mut Context, lane: usize) -> Step {
        let (plan, shared) = (self.plan(cx, lane)?, cx.addresses(&self.shared)[lane]);
        let effect = if self.barrier.is_some() { Effect::Store } else { Effect::Load };
        cx.range(
            lane,
            shared,
            plan.bytes as u64,
            Access { space: Space::Shared, effect, bytes: plan.align, strength: Strength::Weak },
        )?;
        plan.count(cx, effect);
        let Some(barrier) = self.barrier else { return plan.store(cx, lane, shared) };

        let (barrier, bytes) = (cx.addresses(&barrier)[lane], plan.fetch(cx, lane, shared)?);
        let Some(receivers) = self.receivers else { return deliver(cx, lane, &bytes, shared, barrier) };
        each_lane(cx.read(receivers)[lane] as u16 as u32).try_for_each(|rank| {
            deliver(cx, lane, &bytes, window::in_block(shared, rank as u64), window::in_block(barrier, rank as u64))
        })
    }
}

impl Plan {
    /// Moves each chunk between its packed and its swizzled place. Doing so twice undoes it.
    fn swizzled(&self, bytes: Vec<u8>, shared: u64) -> Vec<u8> {
        if self.swizzle_bytes == 0 {
            return bytes;
        }
        let (start, chunks) = (window::offset_in_block(shared), bytes.as_chunks::<CHUNK_BYTES>().0);
        let partner = |index: usize| {
            (swizzle(start + (index * CHUNK_BYTES) as u32, self.swizzle_bytes) - start) as usize / CHUNK_BYTES
        };
        (0..chunks.len())
            .map(|index| chunks.get(partner(index)).copied().unwrap_or_default())
            .collect::<Vec<_>>()
            .into_flattened()
    }

    /// What a load will put in shared memory.
    fn fetch(&self, cx: &Context, lane: usize, shared: u64) -> Step<Vec<u8>> {
        let (mut bytes, access) = (
            vec![0; self.bytes],
            Access { space: self.space, effect: Effect::Load, bytes: 1, strength: Strength::Weak },
        );
        for &Run { offset, address, len } in &self.runs {
            let source = cx.range(lane, address, len as u64, access)?;
            if cx.checking() && len > 0 && !source.starts_written() {
                let detail = "bulk copy from memory that nothing has written".into();
                return Err(cx.trouble(FaultKind::Uninitialized, lane, Some(address), detail).into());
            }
            source.read(&mut bytes[offset..offset + len]);
        }
        for word in bytes.as_chunks_mut::<4>().0.iter_mut().filter(|_| self.rounds_to_tf32) {
            let rounded =
                Format::TF32.encode(Format::F32.decode(u32::from_le_bytes(*word).into()), Rounding::NearestEven);
            *word = ((rounded as u32) << 13).to_le_bytes();
        }
        Ok(self.swizzled(bytes, shared))
    }

    fn store(&self, cx: &mut Context, lane: usize, shared: u64) -> Step {
        let (mut bytes, access) = (
            vec![0; self.bytes],
            Access { space: Space::Shared, effect: Effect::Load, bytes: 1, strength: Strength::Weak },
        );
        cx.range(lane, shared, self.bytes as u64, access)?.read(&mut bytes);
        cx.note_async_read(Reader::BulkCopy, 1 << lane, shared as u32..shared as u32 + self.bytes as u32);
        let (bytes, access) =
            (self.swizzled(bytes, shared), Access { space: self.space, effect: Effect::Store, ..access });
        self.runs.iter().try_for_each(|&Run { offset, address, len }| {
            cx.range(lane, address, len as u64, access).map(|to| to.write(0, &bytes[offset..offset + len], WRITTEN))
        })
    }

    fn count(&self, cx: &mut Context, effect_on_shared: Effect) {
        if let Some(tally) = cx.tally().filter(|_| self.space == Space::Global) {
            let bytes: u64 = self.runs.iter().map(|run| run.len as u64).sum();
            let transactions = self.runs.iter().map(|run| (run.address % 32 + run.len as u64).div_ceil(32)).sum();
            let traffic =
                if effect_on_shared == Effect::Store { &mut tally.global_loads } else { &mut tally.global_stores };
            *traffic += Traffic { requests: 1, transactions, ideal_transactions: bytes.div_ceil(32), bytes };
        }
    }
}

/// Writes to one block's shared memory, and tells that block's barrier.
fn deliver(cx: &mut Context, lane: usize, bytes: &[u8], shared: u64, barrier: u64) -> Step {
    let access = Access { space: Space::Shared, effect: Effect::Store, bytes: 1, strength: Strength::Weak };
    let (to, start) = (cx.range(lane, shared, bytes.len() as u64, access)?, window::offset_in_block(shared));
    let (written, checking) = (start..start + bytes.len() as u32, cx.checking());
    cx.check_not_being_read(to.owner, 1 << lane, |_| written.clone())?;
    if checking {
        cx.check_proxy_fence(to.owner, lane, &written)?;
    }
    to.write(0, bytes, IN_FLIGHT);
    let (rank, index) = mbarrier::find(cx, lane, Space::Shared, barrier)?;
    cx.blocks[rank].mbarriers[index].receive(written, checking);
    Ok(())
}
