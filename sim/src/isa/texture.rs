//! Texture fetches, gathers and queries, and surface stores, through their objects.

use crate::FaultKind;
use crate::checks::Cause;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Access, Context, Effect, Slot, Step, Strength, each_lane};
use crate::float::Format;
use crate::memory::WRITTEN;
use crate::ptx::{Operand, Space, Type};
use crate::texture::{Position, Sampler, Texture};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    if d.opcode() == "sust" {
        return d.flag("b").then(|| d.one_of(&["1d", "2d", "3d"])).flatten().map(|geometry| store(d, geometry));
    }
    let geometry = matches!(d.opcode(), "tex" | "tld4").then(|| d.one_of(&["1d", "2d", "3d", "a1d", "a2d"])).flatten();
    let axis = (d.opcode() == "txq").then(|| d.one_of(&["width", "height", "depth"])).flatten();
    geometry.map(|geometry| fetch(d, geometry)).or_else(|| axis.map(|axis| query(d, axis)))
}

fn texture(cx: &Context, lane: usize, handle: u64) -> Step<Texture> {
    match cx.grid.device.textures.get(&handle) {
        Some(texture) => Ok(*texture),
        None => cx.fault(FaultKind::OutOfBounds, lane, format!("{handle:#x} is not the handle of a live texture")),
    }
}

fn sampler<'a>(cx: &Context<'a>, lane: usize, texture: Texture) -> Step<Sampler<'a>> {
    Sampler::new(texture, &cx.grid.device.memory)
        .or_else(|_| cx.fault(FaultKind::OutOfBounds, lane, "the texture's memory has been freed"))
}

struct Fetch {
    handle: Slot,
    layer: Option<Slot>,
    level: Option<Slot>,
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
    // Gradients are passed over, which is right for a texture of one level.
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
        level: (level_operands == 1).then(|| d.source(&rest[0], Type::F32)).transpose()?,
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
        let levels = self.level.map_or([0; 32], |slot| cx.read(slot));
        let mut current: Option<(_, Sampler, Option<(Sampler, f64)>)> = None;
        for lane in each_lane(cx.lanes) {
            let (_, sampler, smaller) = match &mut current {
                Some(same) if same.0 == (handles[lane], levels[lane]) => same,
                other => {
                    let [(first, _), (second, share)] =
                        texture(cx, lane, handles[lane])?.around(f32::from_bits(levels[lane] as u32));
                    let smaller = (share > 0.0).then(|| sampler(cx, lane, second).map(|it| (it, share))).transpose()?;
                    other.insert(((handles[lane], levels[lane]), sampler(cx, lane, first)?, smaller))
                }
            };
            texels[lane] = match self.gathers {
                Some(channel) => sampler.gather(&positions[lane], channel),
                None => sampler.sample(&positions[lane]),
            };
            if let Some((smaller, share)) = smaller {
                let (other, real) = (smaller.sample(&positions[lane]), |bits| f64::from(f32::from_bits(bits)));
                let blend = |i: usize| real(texels[lane][i]) * (1.0 - *share) + real(other[i]) * *share;
                texels[lane] = std::array::from_fn(|channel| (blend(channel) as f32).to_bits());
                sampler.unwritten = sampler.unwritten.or(smaller.unwritten.take());
            }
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
            sizes[lane] = sampler(cx, lane, texture(cx, lane, handles[lane])?)?.size()[axis] as u64;
        }
        cx.write(target, &sizes);
        Ok(())
    }))
}

/// A store that is dropped if it lies outside the surface.
fn store(d: &mut Decoder, geometry: &str) -> Decoded {
    let count = d.one_of(&["v2", "v4"]).map_or(1, |vector| usize::from(vector.as_bytes()[1] - b'0'));
    let (ty, axes) = (d.ty()?, usize::from(geometry.as_bytes()[0] - b'0'));
    let ([Operand::Brackets(place), values], true) = (&d.instruction.operands[..], d.flag("zero")) else {
        return Ok(super::unsupported(d));
    };
    let [handle, coordinates] = &place[..] else { return Err("it takes a surface object and coordinates".into()) };
    let (handle, coordinates) = (d.source(handle, Type::U64)?, leading(d, coordinates, Type::S32, axes)?);
    let (values, size) = (leading(d, values, ty, count)?, ty.bytes());
    let access =
        Access { space: Space::Global, effect: Effect::Store, bytes: (size * count) as u32, strength: Strength::Weak };
    Ok(Action::run(move |cx| {
        let (handles, mut addresses, mut inside) = (cx.read(handle), [0; 32], 0);
        let [coordinates, values] =
            [&coordinates, &values].map(|slots| Vec::from_iter(slots.iter().map(|&slot| cx.read(slot))));
        for lane in each_lane(cx.lanes) {
            let at = std::array::from_fn(|axis| coordinates.get(axis).map_or(0, |row| row[lane] as u32 as usize));
            if let Some(address) = texture(cx, lane, handles[lane])?.address_of(at, size * count) {
                (addresses[lane], inside) = (address, inside | 1 << lane);
            }
        }
        cx.each_span(&addresses, inside, access, |_, span| {
            for lane in each_lane(span.lanes) {
                let range = span.range(lane, addresses[lane], access.bytes.into());
                (0..count).for_each(|i| range.write(i * size, &values[i][lane].to_le_bytes()[..size], WRITTEN));
            }
            Ok(())
        })
    }))
}
