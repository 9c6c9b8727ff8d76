//! Texture fetches, gathers and queries, through texture objects.

use crate::FaultKind;
use crate::checks::Cause;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Context, Slot, Step, each_lane};
use crate::float::Format;
use crate::ptx::{Operand, Space, Type};
use crate::texture::{Position, Sampler};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let geometry = matches!(d.opcode(), "tex" | "tld4").then(|| d.one_of(&["1d", "2d", "3d", "a1d", "a2d"])).flatten();
    let axis = (d.opcode() == "txq").then(|| d.one_of(&["width", "height", "depth"])).flatten();
    geometry.map(|geometry| fetch(d, geometry)).or_else(|| axis.map(|axis| query(d, axis)))
}

fn sampler<'a>(cx: &Context<'a>, lane: usize, handle: u64) -> Step<Sampler<'a>> {
    let Some(texture) = cx.grid.device.textures.get(&handle) else {
        return cx.fault(FaultKind::OutOfBounds, lane, format!("{handle:#x} is not the handle of a live texture"));
    };
    Sampler::new(texture, &cx.grid.device.memory)
        .or_else(|_| cx.fault(FaultKind::OutOfBounds, lane, "the texture's memory has been freed"))
}

struct Fetch {
    handle: Slot,
    layer: Option<Slot>,
    coordinates: Vec<Slot>,
    offsets: Vec<Slot>,
    has_float_coordinates: bool,
    /// The channel that `tld4` gathers.
    gathers: Option<usize>,
    targets: Vec<Slot>,
    ty: Type,
    /// Whether the texel is resident, which it always is.
    resident: Option<Slot>,
}

/// The first `count` values of a vector, which may be padded to a power of two.
fn leading<'a>(d: &mut Decoder<'a, '_, '_>, vector: &Operand<'a>, ty: Type, count: usize) -> Decoded<Vec<Slot>> {
    let parts = if let Operand::Vector(parts) = vector { parts } else { std::slice::from_ref(vector) };
    parts.get(..count).ok_or("it has too few coordinates")?.iter().map(|part| d.source(part, ty)).collect()
}

fn fetch(d: &mut Decoder, geometry: &str) -> Decoded {
    d.spread = Spread::Custom;
    let gathers = d.take(|name| ["r", "g", "b", "a"].iter().position(|channel| *channel == name));
    // Textures here have one level, so the operands that choose a level are passed over.
    let level_operands = d.take(|name| ["base", "level", "grad"].iter().position(|mode| *mode == name)).unwrap_or(0);
    let count = if d.require(&["v2", "v4"])? == "v2" { 2 } else { 4 };
    let (ty, coordinate_type, is_layered) = (d.ty()?, d.ty()?, geometry.starts_with('a'));
    let axes = usize::from(geometry.as_bytes()[usize::from(is_layered)] - b'0');
    let [results, Operand::Brackets(place), rest @ ..] = &d.instruction.operands[..] else {
        return Err("it needs results, then a texture and coordinates in brackets".into());
    };
    let [handle, coordinates] = &place[..] else {
        return Err("it takes a texture object, with no separate sampler".into());
    };
    let mut coordinates = leading(d, coordinates, coordinate_type, axes + usize::from(is_layered))?;
    let offsets = match rest.get(level_operands..) {
        Some([]) => Vec::new(),
        Some([offsets @ Operand::Vector(_)]) => leading(d, offsets, Type::S32, axes)?,
        _ => return Ok(super::unsupported(d)),
    };
    let (targets, resident) = d.with_predicate(results)?;
    let fetch = Fetch {
        handle: d.source(handle, Type::U64)?,
        layer: is_layered.then(|| coordinates.remove(0)),
        has_float_coordinates: !coordinate_type.is_integer(),
        targets: d.targets(targets, ty, count)?,
        coordinates,
        offsets,
        gathers,
        ty,
        resident,
    };
    Ok(Action::run(move |cx| fetch.run(cx)))
}

impl Fetch {
    fn positions(&self, cx: &Context) -> [Position; 32] {
        let sampled_axes = if self.has_float_coordinates { self.coordinates.len() } else { 0 };
        let mut positions = [Position { sampled_axes, is_layered: self.layer.is_some(), ..Position::default() }; 32];
        let (floats, integers) = self.coordinates.split_at(sampled_axes);
        for (axis, &slot) in floats.iter().enumerate() {
            positions
                .iter_mut()
                .zip(cx.read(slot))
                .for_each(|(at, bits)| at.coordinates[axis] = f32::from_bits(bits as u32));
        }
        // Layers are stacked along the axis after the last coordinate.
        let layer = self.layer.iter().map(|slot| (self.coordinates.len(), slot));
        for (axis, &slot) in integers.iter().enumerate().chain(self.offsets.iter().enumerate()).chain(layer) {
            positions.iter_mut().zip(cx.read(slot)).for_each(|(at, bits)| at.offsets[axis] += i64::from(bits as i32));
        }
        positions
    }

    fn run(&self, cx: &mut Context) -> Step {
        if cx.careful {
            let mut operands = self.coordinates.iter().chain([&self.handle]);
            operands.try_for_each(|&slot| cx.require_defined(slot, cx.lanes, "chooses a texel"))?;
            self.targets.iter().chain(&self.resident).for_each(|&slot| cx.mark_defined(slot, cx.lanes));
            cx.tally().into_iter().for_each(|tally| tally.texture_fetches += 1);
        }
        let (handles, positions, mut texels) = (cx.read(self.handle), self.positions(cx), [[0; 4]; 32]);
        let mut current: Option<(u64, Sampler)> = None;
        for lane in each_lane(cx.lanes) {
            let (_, sampler) = match &mut current {
                Some(same) if same.0 == handles[lane] => same,
                other => other.insert((handles[lane], sampler(cx, lane, handles[lane])?)),
            };
            texels[lane] = match self.gathers {
                Some(channel) => sampler.gather(&positions[lane], channel),
                None => sampler.sample(&positions[lane]),
            };
            if let Some(address) = sampler.unwritten.take().filter(|_| cx.checking()) {
                let origin = cx.new_origin(Cause::Unwritten { space: Space::Global, address }, lane);
                self.targets.iter().for_each(|&slot| cx.mark_undefined(slot, lane, origin));
            }
        }
        let half = |bits: u32| Format::F16.nearest(f32::from_bits(bits).into());
        for (index, &target) in self.targets.iter().enumerate() {
            let value = |texel: [u32; 4]| match self.ty.format() {
                Some(Format::F16) if self.ty.paired => {
                    half(texel[(2 * index + 1) % 4]) << 16 | half(texel[2 * index % 4])
                }
                Some(Format::F16) => half(texel[index]),
                _ => texel[index].into(),
            };
            cx.write(target, &texels.map(value));
        }
        self.resident.into_iter().for_each(|slot| cx.registers.set_predicate(slot, cx.lanes, u32::MAX));
        Ok(())
    }
}

fn query(d: &mut Decoder, axis: &str) -> Decoded {
    let axis = ["width", "height"].iter().position(|name| *name == axis).unwrap_or(2);
    let (ty, [target, handle]) = (d.ty()?, d.operands()?);
    let (handle, target) = (d.address(handle, Space::Generic)?, d.target(target, ty)?);
    Ok(Action::run(move |cx| {
        let (handles, mut sizes) = (cx.addresses(&handle), [0; 32]);
        for lane in each_lane(cx.lanes) {
            sizes[lane] = sampler(cx, lane, handles[lane])?.size()[axis] as u64;
        }
        cx.write(target, &sizes);
        Ok(())
    }))
}
