//! `ldmatrix`, `stmatrix` and `movmatrix`, which move 8×8 matrices of 16-bit elements.
//!
//! In memory, each of eight lanes gives the address of a row. In a register, each lane holds two neighbours in a row.

use std::array;

use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Access, Address, Context, Effect, Row, Step, Strength, each_lane, window};
use crate::memory::WRITTEN;
use crate::ptx::Type;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let is_ours = matches!(d.opcode(), "ldmatrix" | "stmatrix" | "movmatrix") && d.flag("m8n8") && d.flag("b16");
    is_ours.then(|| {
        d.ignore(|modifier| matches!(modifier, "sync" | "aligned"));
        d.spread = Spread::Moves;
        let transposes = d.flag("trans");
        if d.opcode() == "movmatrix" { transpose_register(d) } else { transfer(d, transposes) }
    })
}

fn transposed(pairs: &Row<u32>) -> Row<u32> {
    let element = |row: usize, column: usize| pairs[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff;
    array::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}

fn transpose_register(d: &mut Decoder) -> Decoded {
    let [target, source] = d.operands()?;
    let (source, target) = (d.source(source, Type::U32)?, d.target(target, Type::U32)?);
    Ok(Action::run(move |cx| {
        cx.converge()?;
        cx.registers.write_narrow(target, cx.lanes, &transposed(&cx.registers.read_narrow(source)));
        Ok(())
    }))
}

fn transfer(d: &mut Decoder, transposes: bool) -> Decoded {
    let count = usize::from(d.require(&["x1", "x2", "x4"])?.as_bytes()[1] - b'0');
    let (space, [first, second]) = (d.space(), d.operands()?);
    let (effect, registers, address) = match d.opcode() {
        "ldmatrix" => (Effect::Load, d.targets(first, Type::U32, count)?, d.address(second, space)?),
        _ => (Effect::Store, d.sources(second, Type::U32, count)?, d.address(first, space)?),
    };
    let access = Access { space, effect, bytes: 16, strength: Strength::Weak };
    let arranged = move |pairs: Row<u32>| if transposes { transposed(&pairs) } else { pairs };
    Ok(Action::run(move |cx| {
        cx.converge()?;
        let mut matrices = [[[0; 4]; 32]; 4];
        if effect == Effect::Store {
            matrices
                .iter_mut()
                .zip(&registers)
                .for_each(|(bytes, &slot)| *bytes = arranged(cx.registers.read_narrow(slot)).map(u32::to_le_bytes));
        }
        move_rows(cx, &address, access, matrices[..count].as_flattened_mut().as_flattened_mut())?;
        for (bytes, &slot) in matrices.iter().zip(&registers).filter(|_| effect == Effect::Load) {
            cx.registers.write_narrow(slot, cx.lanes, &arranged(bytes.map(u32::from_le_bytes)));
        }
        Ok(())
    }))
}

/// Loads or stores 16 of `bytes` for each of the first lanes.
fn move_rows(cx: &mut Context, address: &Address, access: Access, bytes: &mut [u8]) -> Step {
    let (rows, active) = (bytes.as_chunks_mut::<16>().0, cx.lanes);
    cx.lanes &= u32::MAX >> (32 - rows.len());
    let (addresses, lanes) = (cx.begin_access(address, access)?, std::mem::replace(&mut cx.lanes, active));
    // The warp moves the rows as one, so its lanes cannot race with each other over them.
    cx.synchronize_lanes(active);
    cx.each_span(&addresses, lanes, access, |cx, span| {
        for lane in each_lane(span.lanes) {
            let range = span.range(lane, addresses[lane], 16);
            if access.effect == Effect::Store {
                range.write(0, &rows[lane], WRITTEN);
            } else {
                cx.check_landed(lane, window::offset_in_block(addresses[lane]))?;
                range.read(&mut rows[lane]);
            }
        }
        Ok(())
    })?;
    cx.synchronize_lanes(active);
    Ok(())
}
