//! Moves between registers, and arithmetic on addresses.

use super::lanewise::{apply, lanewise};
use crate::compile::{Action, Binding, Decoded, Decoder, Spread};
use crate::exec::{Address, Row, Slot, each_lane, lanes_where, window};
use crate::ptx::{Kind, Operand, Space, Type};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    Some(match d.opcode() {
        "mov" => mov(d),
        "cvta" => convert_address(d),
        "isspacep" => is_in_space(d),
        "alloca" | "stacksave" | "stackrestore" => move_stack(d),
        _ => return None,
    })
}

fn is_symbol<'a>(d: &Decoder<'a, '_, '_>, operand: &Operand<'a>) -> bool {
    !matches!(d.binding(operand), None | Some(Binding::Register { .. }))
}

fn write_address(target: Slot, address: Address) -> Action {
    Action::run(move |cx| {
        cx.write(target, &cx.addresses(&address));
        Ok(())
    })
}

fn mov(d: &mut Decoder) -> Decoded {
    d.spread = Spread::Moves;
    let (vector, ty, [to, from]) = (d.one_of(&["v2", "v4"]), d.ty()?, d.operands()?);
    let pieces = |operand: &Operand| match (operand, vector) {
        (_, Some(vector)) => (if vector == "v2" { 2 } else { 4 }, ty.bits),
        (Operand::Vector(parts), None) => (parts.len(), ty.bits / parts.len().max(1) as u32),
        _ => (ty.bytes().div_ceil(8), ty.bits.min(64)),
    };
    let ((targets, target_bits), (sources, source_bits)) = (pieces(to), pieces(from));
    if is_symbol(d, from) {
        Ok(write_address(d.target(to, ty)?, d.bare_address(from, Space::Register)?))
    } else if (targets, sources) == (1, 1) {
        lanewise(d, ty, &[ty], |[a, ..]| a)
    } else if ![targets, sources].iter().all(|count| [1, 2, 4].contains(count)) || target_bits.max(source_bits) > 64 {
        Err("it packs or unpacks 2 or 4 values".into())
    } else if targets == 1 {
        let part = Type::new(Kind::Bits, source_bits);
        let sources = d.sources(from, part, sources)?.into_iter().map(|slot| (slot, part)).collect();
        let join = move |parts: [u64; 4]| parts.into_iter().rfold(0, |whole, part| whole << source_bits | part);
        let target = d.target(to, ty)?;
        Ok(apply(d, (target, ty), sources, Box::new(join)))
    } else {
        let sources = d.sources(from, Type::new(Kind::Bits, source_bits), sources)?;
        let targets = d.targets(to, Type::new(Kind::Bits, target_bits), targets)?;
        Ok(regroup(targets, target_bits, sources, source_bits))
    }
}

/// Moves bits from one list of registers to another, whose elements may have a different width.
fn regroup(targets: Vec<Slot>, target_bits: u32, sources: Vec<Slot>, source_bits: u32) -> Action {
    let (part, per_target) = (Type::new(Kind::Bits, source_bits), (target_bits / source_bits.max(1)).max(1));
    Action::run(move |cx| {
        let rows: Vec<_> = sources.iter().map(|&slot| cx.read(slot)).collect();
        for (&target, index) in targets.iter().zip(0..) {
            let (first, shift) = (index * target_bits / source_bits, index * target_bits % source_bits);
            let mut values: Row<u64> = [0; 32];
            for (row, place) in rows.iter().skip(first as usize).zip(0..per_target) {
                values
                    .iter_mut()
                    .zip(row)
                    .for_each(|(to, &from)| *to |= part.extend(from) >> shift << (place * source_bits));
            }
            cx.write(target, &values);
        }
        Ok(())
    })
}

fn convert_address(d: &mut Decoder) -> Decoded {
    d.spread = Spread::Moves;
    let (leaves_generic, space, ty, [to, from]) = (d.flag("to"), d.space(), d.ty()?, d.operands()?);
    let address = d.bare_address(from, Space::Register)?;
    let shift = if leaves_generic { window::base(space).wrapping_neg() } else { window::base(space) };
    Ok(write_address(d.target(to, ty)?, Address::new(address.base, address.offset.wrapping_add(shift), Space::Generic)))
}

fn is_in_space(d: &mut Decoder) -> Decoded {
    let (space, [to, from]) = (d.space(), d.operands()?);
    let (address, target) = (d.bare_address(from, Space::Generic)?, d.target(to, Type::PRED)?);
    Ok(Action::run(move |cx| {
        let (addresses, memory) = (cx.addresses(&address), &cx.grid.device.memory);
        let is_inside = |lane: usize| match space {
            Space::Const => memory.nearest(addresses[lane]).is_some_and(|allocation| allocation.read_only),
            _ => window::resolve(Space::Generic, addresses[lane]) == space,
        };
        cx.registers.set_predicate(target, cx.lanes, lanes_where(cx.lanes, is_inside));
        Ok(())
    }))
}

/// The lanes of a path share one stack pointer, so `alloca` gives each the most that any asks for.
fn move_stack(d: &mut Decoder) -> Decoded {
    let ty = d.ty()?;
    let (target, size, align) = match (d.opcode(), &d.instruction.operands[..]) {
        ("stackrestore", [saved]) => {
            let saved = d.source(saved, ty)?;
            return Ok(Action::run(move |cx| {
                cx.frame.local_end = (cx.read_uniform(saved) as u32).clamp(cx.frame.local_floor, cx.frame.local_end);
                Ok(())
            }));
        }
        ("stacksave", [target]) => (target, d.constant(0, ty), 1),
        ("alloca", [target, size]) => (target, d.source(size, ty)?, 16),
        ("alloca", [target, size, Operand::Number(align)]) => {
            (target, d.source(size, ty)?, align.bits(ty).clamp(16, 1 << 16))
        }
        _ => return Err("its operands are wrong".into()),
    };
    let target = d.target(target, ty)?;
    Ok(Action::run(move |cx| {
        let (start, sizes) = (cx.frame.local_end.next_multiple_of(align as u32), cx.read(size));
        cx.frame.local_end = cx.extend_stack(start, each_lane(cx.lanes).map(|lane| sizes[lane]).fold(0, u64::max))?;
        cx.write(target, &[start.into(); 32]);
        Ok(())
    }))
}
