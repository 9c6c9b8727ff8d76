//! Decodes `ld` and `st`.

use super::transfer::Transfer;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Access, Base, Class, Effect, Strength, window};
use crate::ptx::{Kind, Operand, Space, Type};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    Some(match d.opcode() {
        "st" if d.flag("async") || d.flag("bulk") => Ok(super::unsupported(d)),
        "ld" | "ldu" => transfer(d, Effect::Load),
        "st" => transfer(d, Effect::Store),
        "prefetch" | "prefetchu" | "applypriority" | "discard" => Ok(super::synchronize::no_effect(d)),
        "createpolicy" => create_policy(d),
        _ => return None,
    })
}

/// Scopes and cache hints change no result here, where all memory is coherent.
pub fn is_memory_hint(modifier: &str) -> bool {
    matches!(modifier, "weak" | "nc" | "ca" | "cs" | "lu" | "wb" | "wt" | "mmio" | "cta" | "cluster" | "gpu" | "sys")
        || modifier.starts_with("L1::")
        || modifier.starts_with("L2::")
}

/// The first `N` operands, which a cache policy may follow.
pub fn operands_before_policy<'a, const N: usize>(d: &mut Decoder<'a, '_, '_>) -> Decoded<&'a [Operand<'a>; N]> {
    let with_policy = d.flag("L2::cache_hint").then(|| d.instruction.operands.first_chunk()).flatten();
    d.ignore(is_memory_hint);
    with_policy.map_or_else(|| d.operands(), Ok)
}

/// Takes the vector size and the type, and returns the type and number of registers. A `b128` is two.
pub fn register_shape(d: &mut Decoder) -> Decoded<(Type, usize)> {
    let count = d.one_of(&["v2", "v4", "v8"]).map_or(1, |name| usize::from(name.as_bytes()[1] - b'0'));
    match d.ty()? {
        ty if ty.kind == Kind::Predicate => Err("a predicate cannot be kept in memory".into()),
        ty if ty.bytes() * count > 16 => Err("a thread can access at most 16 bytes at once".into()),
        ty if ty.bits == 128 => Ok((Type::U64, 2)),
        ty => Ok((ty, count)),
    }
}

fn transfer(d: &mut Decoder, effect: Effect) -> Decoded {
    d.spread = Spread::Custom;
    let (ordering, skips_cache) = (d.one_of(&["volatile", "relaxed", "acquire", "release"]), d.one_of(&["cg", "cv"]));
    let is_read_only = d.flag("nc");
    let (space, (ty, count), [first, second]) = (d.space(), register_shape(d)?, operands_before_policy(d)?);
    if ordering.is_some() {
        super::atomic::require_shareable(space)?;
    }
    let strength = match ordering {
        Some("volatile") => Strength::Volatile,
        Some(_) => Strength::Ordered,
        None if effect == Effect::Load && space != Space::Param && is_first_guess(d, second) => Strength::Ordered,
        None if is_read_only => Strength::ReadOnly,
        None if skips_cache.is_some() && space != Space::Shared => Strength::Uncached,
        None => Strength::Weak,
    };
    let access = Access { space, effect, bytes: (ty.bytes() * count) as u32, strength };
    let (registers, place) = match effect {
        Effect::Load => (d.targets(first, ty, count)?, second),
        _ => (d.sources(second, ty, count)?, first),
    };
    let polls = effect == Effect::Load && (ordering.is_some() || skips_cache.is_some());
    d.needs().polls |= polls;
    let transfer = Transfer {
        address: d.address(place, space)?,
        may_copy_padding: access.bytes == 1 || d.is_among_loads(),
        is_one_register_a_word: (ty.bits == 32 || (count == 1 && !ty.is_signed()))
            && registers.iter().all(|slot| slot.class() == Class::Narrow),
        is_ordered: ordering.is_some_and(|ordering| ordering != "volatile"),
        releases: ordering == Some("release"),
        registers,
        access,
        ty,
        polls,
    };
    Ok(kernel_parameter(&transfer)
        .or_else(|| super::gather::find(d, &transfer))
        .unwrap_or_else(|| transfer.into_action()))
}

/// Compilers make the atomics that PTX lacks from a plain load and a loop round `atom.cas`. The load is only a first
/// guess, which the loop checks, so it counts as part of the atomic.
fn is_first_guess(d: &Decoder, address: &Operand) -> bool {
    const REACH: usize = 40;
    let (all, index) = d.neighbourhood();
    let mut atomics = all[index..].iter().take(REACH).filter(|other| other.opcode == "atom");
    atomics.any(|atomic| atomic.modifiers.contains(&"cas") && atomic.operands.get(1) == Some(address))
}

/// Every kernel starts by loading its parameters, which are the same in all lanes, so this form skips the lanes' work.
fn kernel_parameter(transfer: &Transfer) -> Option<Action> {
    let &Transfer { address, access, ty, .. } = transfer;
    let (Base::Zero, Space::Param, Effect::Load, &[target]) =
        (address.base, access.space, access.effect, &transfer.registers[..])
    else {
        return None;
    };
    let start =
        address.offset.checked_sub(window::PARAM).filter(|start| start.is_multiple_of(access.bytes.into()))? as usize;
    let general = transfer.clone();
    Some(Action::run(move |cx| {
        let Some(bytes) = cx.grid.parameters.as_slice().get(start..start + ty.bytes()).filter(|_| !cx.careful) else {
            return general.run(cx);
        };
        let value = ty.extend(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)));
        match target.class() {
            Class::Wide => cx.registers.set_row(target, cx.lanes, &[value; 32]),
            _ => cx.registers.set_row(target, cx.lanes, &[value as u32; 32]),
        }
        Ok(())
    }))
}

fn create_policy(d: &mut Decoder) -> Decoded {
    d.ignore(|_| true);
    let target = d.target(d.instruction.operands.first().ok_or("it needs a result")?, Type::U64)?;
    Ok(Action::run(move |cx| {
        cx.write(target, &[0; 32]);
        Ok(())
    }))
}
