//! Special registers, such as `%tid.x` and `%clock`.

use std::sync::LazyLock;
use std::time::Instant;

use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{Class, Context};
use crate::ptx::{Name, Operand};
use crate::shared_layout::RESERVED_BYTES;

static CLOCK_START: LazyLock<Instant> = LazyLock::new(Instant::now);

enum Special {
    ThreadIndex,
    /// The same in every lane. It is given the axis.
    Uniform(fn(&Context, usize) -> u64),
    /// A function of the lane's number.
    OfLane(fn(u32) -> u32),
}

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let ("mov" | "cvt", [target, Operand::Name(name)]) = (d.opcode(), &d.instruction.operands[..]) else { return None };
    let special = d.find(name.text).is_none().then(|| named(d, name.text)).flatten()?;
    Some(read(d, target, name, special))
}

fn read<'a>(d: &mut Decoder<'a, '_, '_>, target: &Operand<'a>, name: &Name, special: Special) -> Decoded {
    let ty = d.ty()?;
    if d.opcode() == "cvt" && !(ty.is_integer() && d.ty()?.is_integer()) {
        return Err("a special register converts only to an integer".into());
    }
    let axis = ["x", "y", "z"].iter().position(|axis| *axis == name.component.unwrap_or("x"));
    let (axis, target) = (axis.ok_or("a special register's axis is `.x`, `.y` or `.z`")?, d.target(target, ty)?);
    Ok(Action::run(move |cx| {
        let indices = &cx.grid.thread_indices[cx.warp.index][axis];
        match (&special, target.class()) {
            (Special::ThreadIndex, Class::Narrow) => cx.registers.set_row(target, cx.lanes, indices),
            (Special::Uniform(value), Class::Narrow) => {
                cx.registers.set_row(target, cx.lanes, &[value(cx, axis) as u32; 32])
            }
            (Special::ThreadIndex, _) => cx.write(target, &indices.map(u64::from)),
            (Special::Uniform(value), _) => cx.write(target, &[value(cx, axis); 32]),
            (Special::OfLane(value), _) => cx.write(target, &std::array::from_fn(|lane| value(lane as u32).into())),
        }
        Ok(())
    }))
}

fn named(d: &mut Decoder, name: &str) -> Option<Special> {
    let name = name.strip_prefix('%')?;
    d.needs().grid_workspace |= matches!(name, "envreg1" | "envreg2");
    d.needs().reserved_shared |= name.starts_with("reserved_smem_offset");
    Some(match name {
        "tid" => Special::ThreadIndex,
        "laneid" => Special::OfLane(|lane| lane),
        "lanemask_eq" => Special::OfLane(|lane| 1 << lane),
        "lanemask_lt" => Special::OfLane(|lane| !(u32::MAX << lane)),
        "lanemask_le" => Special::OfLane(|lane| u32::MAX >> (31 - lane)),
        "lanemask_ge" => Special::OfLane(|lane| u32::MAX << lane),
        "lanemask_gt" => Special::OfLane(|lane| u32::MAX << lane << 1),
        _ => Special::Uniform(geometry(name).or_else(|| machine(name))?),
    })
}

fn block_index(cx: &Context, axis: usize) -> u64 {
    cx.blocks[cx.rank].index[axis].into()
}

fn geometry(name: &str) -> Option<fn(&Context, usize) -> u64> {
    Some(match name {
        "ntid" => |cx, axis| cx.grid.block_shape[axis].into(),
        "ctaid" => block_index,
        "nctaid" => |cx, axis| cx.grid.shape[axis].into(),
        "warpid" => |cx, _| cx.warp.index as u64,
        "is_explicit_cluster" => |cx, _| cx.grid.is_cluster_launch.into(),
        "clusterid" => |cx, axis| block_index(cx, axis) / u64::from(cx.grid.cluster_shape[axis]),
        "nclusterid" => |cx, axis| cx.grid.clusters()[axis].into(),
        "cluster_ctaid" => |cx, axis| block_index(cx, axis) % u64::from(cx.grid.cluster_shape[axis]),
        "cluster_nctaid" => |cx, axis| cx.grid.cluster_shape[axis].into(),
        "cluster_ctarank" => |cx, _| cx.rank as u64,
        "cluster_nctarank" => |cx, _| cx.blocks.len() as u64,
        "dynamic_smem_size" => |cx, _| cx.grid.dynamic_shared.len() as u64,
        "total_smem_size" | "aggr_smem_size" => {
            |cx, _| (cx.grid.kernel.info.static_shared_bytes + cx.grid.dynamic_shared.len()) as u64
        }
        _ => return None,
    })
}

/// The host's time stands in for every clock, at one cycle a nanosecond.
fn nanoseconds(_: &Context, _: usize) -> u64 {
    CLOCK_START.elapsed().as_nanos() as u64
}

fn machine(name: &str) -> Option<fn(&Context, usize) -> u64> {
    let is_numbered =
        |stem: &str| name.strip_prefix(stem).is_some_and(|number| number.trim_end_matches("_64").parse::<u8>().is_ok());
    Some(match name {
        "nwarpid" => |_, _| 64,
        "nsmid" => |cx, _| cx.grid.options.multiprocessors.into(),
        "smid" => |cx, _| {
            let linear =
                (0..3).rfold(0, |linear, axis| linear * u64::from(cx.grid.shape[axis]) + block_index(cx, axis));
            linear % u64::from(cx.grid.options.multiprocessors)
        },
        "gridid" => |_, _| 1,
        "clock" | "clock64" | "globaltimer" | "globaltimer_lo" => nanoseconds,
        "clock_hi" | "globaltimer_hi" => |cx, axis| nanoseconds(cx, axis) >> 32,
        "envreg1" => |cx, _| cx.grid.device.grid_workspace >> 32,
        "envreg2" => |cx, _| cx.grid.device.grid_workspace & u64::from(u32::MAX),
        "reserved_smem_offset_begin" | "reserved_smem_offset_0" => |_, _| 0,
        "reserved_smem_offset_1" => |_, _| 256,
        "reserved_smem_offset_end" | "reserved_smem_offset_cap" => |_, _| RESERVED_BYTES.into(),
        _ if name == "current_graph_exec" || is_numbered("envreg") || is_numbered("pm") => |_, _| 0,
        _ => return None,
    })
}
