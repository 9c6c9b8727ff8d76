//! The AVX2 form of a plain load of words, which is where most kernels spend their time.
//!
//! It takes only a load whose lanes are all in bounds of one region and find written bytes there. For anything else
//! it changes nothing, and the general form runs and reports what is wrong.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::transfer::Transfer;
use crate::compile::{Action, Decoder};
use crate::exec::{ALL_LANES, Base, Class, Context, Effect, Row, Slot, Step, first_lane, window};
use crate::ptx::Space;

/// A row, as vectors of eight lanes.
type Vectors = [__m256i; 4];

pub fn find(d: &Decoder, transfer: &Transfer) -> Option<Action> {
    let (Base::Register(base), access) = (transfer.address.base, transfer.access) else { return None };
    if !d.may_vectorize() || access.effect != Effect::Load || access.space == Space::Param || transfer.polls {
        return None;
    }
    // SAFETY: `may_vectorize` is true only if the host has the features.
    unsafe {
        match access.bytes {
            4 => Some(action::<1>(transfer.clone(), base)),
            8 => Some(action::<2>(transfer.clone(), base)),
            16 => Some(action::<4>(transfer.clone(), base)),
            _ => None,
        }
    }
}

#[target_feature(enable = "avx2")]
fn action<const WORDS: usize>(transfer: Transfer, base: Slot) -> Action {
    Action::run(move |cx| load::<WORDS>(&transfer, base, cx).unwrap_or_else(|| transfer.run(cx)))
}

fn to_vectors(row: Row<u32>) -> Vectors {
    // SAFETY: both are 128 bytes of integers.
    unsafe { transmute(row) }
}

fn to_row(vectors: Vectors) -> Row<u32> {
    // SAFETY: both are 128 bytes of integers.
    unsafe { transmute(vectors) }
}

/// Each lane's base plus `shift`. A sum that does not fit in 32 bits becomes one that is out of every bound.
#[inline]
#[target_feature(enable = "avx2")]
fn shifted(cx: &Context, base: Slot, shift: u64, wraps: bool) -> Option<Vectors> {
    let mut sums = [_mm256_setzero_si256(); 4];
    if base.class() == Class::Narrow {
        let bases = to_vectors(*cx.registers.row(base));
        for part in 0..4 {
            sums[part] = _mm256_add_epi32(bases[part], _mm256_set1_epi32(shift as i32));
        }
        return wraps.then_some(sums);
    }
    // SAFETY: both are 256 bytes of integers.
    let bases: [[__m256i; 2]; 4] = unsafe { transmute(*cx.registers.row::<u64>(base)) };
    let shift = _mm256_set1_epi64x(shift as i64);
    for part in 0..4 {
        let first = _mm256_castsi256_ps(_mm256_add_epi64(bases[part][0], shift));
        let second = _mm256_castsi256_ps(_mm256_add_epi64(bases[part][1], shift));
        let low = _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(first, second));
        let high = _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(first, second));
        let fits = _mm256_cmpeq_epi32(high, _mm256_setzero_si256());
        sums[part] = _mm256_permute4x64_epi64::<0xd8>(_mm256_blendv_epi8(_mm256_set1_epi32(-1), low, fits));
    }
    Some(sums)
}

/// Gives the lanes outside `lanes` a copy of `value`.
#[inline]
#[target_feature(enable = "avx2")]
fn fill_inactive(vectors: &mut Vectors, lanes: u32, value: u32) {
    let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    for (part, vector) in vectors.iter_mut().enumerate() {
        let active = _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((lanes >> (8 * part)) as i32), bits), bits);
        *vector = _mm256_blendv_epi8(_mm256_set1_epi32(value as i32), *vector, active);
    }
}

/// Folds all 32 lanes with an operation on vectors.
macro_rules! fold {
    ($operation:ident, $vectors:expr) => {{
        let eight = $operation($operation($vectors[0], $vectors[1]), $operation($vectors[2], $vectors[3]));
        let four = $operation(eight, _mm256_permute2x128_si256::<1>(eight, eight));
        let two = $operation(four, _mm256_shuffle_epi32::<0x4e>(four));
        _mm256_cvtsi256_si32($operation(two, _mm256_shuffle_epi32::<0xb1>(two))) as u32
    }};
}

/// # Safety
/// Each offset from `start` is below 2^31, and has `WORDS` words that may be read.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn gather<const WORDS: usize>(start: *const u8, offsets: &Vectors) -> [Vectors; WORDS] {
    let (mut words, row) = ([[_mm256_setzero_si256(); 4]; WORDS], to_row(*offsets));
    // SAFETY: the caller's promise.
    unsafe {
        for part in 0..4 {
            if WORDS < 4 {
                for (index, words) in words.iter_mut().enumerate() {
                    words[part] = _mm256_i32gather_epi32::<1>(start.add(4 * index).cast(), offsets[part]);
                }
                continue;
            }
            // Whole loads and a transpose are much faster than four gathers.
            let at = |lane: usize| start.add(row[8 * part + lane] as usize).cast();
            let (a, b) = (_mm256_loadu2_m128i(at(4), at(0)), _mm256_loadu2_m128i(at(5), at(1)));
            let (c, d) = (_mm256_loadu2_m128i(at(6), at(2)), _mm256_loadu2_m128i(at(7), at(3)));
            let low = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
            let high = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
            for (pair, (first, second)) in words.chunks_exact_mut(2).zip([low, high]) {
                (pair[0][part], pair[1][part]) =
                    (_mm256_unpacklo_epi64(first, second), _mm256_unpackhi_epi64(first, second));
            }
        }
    }
    words
}

#[inline]
#[target_feature(enable = "avx2")]
fn load<const WORDS: usize>(transfer: &Transfer, base: Slot, cx: &mut Context) -> Option<Step> {
    let (Transfer { address, access, .. }, lane) = (transfer, first_lane(cx.lanes));
    let first_base = if base.class() == Class::Wide {
        cx.registers.row(base)[lane]
    } else {
        cx.registers.row::<u32>(base)[lane].into()
    };
    let first = address.at(first_base);
    let span = cx.span_around(first, access.space).filter(|span| !cx.careful && span.owner == cx.rank)?;
    let (start, len) = span.bounds;

    let mut offsets = shifted(cx, base, address.offset.wrapping_sub(start), address.wraps())?;
    if cx.lanes != ALL_LANES {
        let value = to_row(offsets)[lane];
        fill_inactive(&mut offsets, cx.lanes, value);
    }
    let (highest, low_bits) = (fold!(_mm256_max_epu32, offsets), fold!(_mm256_or_si256, offsets) | start as u32);
    if u64::from(highest) + u64::from(access.bytes) > len.min(1 << 31) || low_bits & (access.bytes - 1) != 0 {
        return None;
    }
    let mut places = offsets;
    if span.stride != 0 {
        for (part, places) in (0..).zip(&mut places) {
            let lanes = _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(8 * part));
            *places = _mm256_add_epi32(*places, _mm256_mullo_epi32(lanes, _mm256_set1_epi32(span.stride as i32)));
        }
    }

    // SAFETY: every lane's offset has been checked against the region, and every lane has a stack of that size.
    let words = unsafe { gather::<WORDS>(span.pointer(0, start), &places) };
    if let Some(shadow) = span.shadow().filter(|_| cx.checking()) {
        // SAFETY: a shadow has the same size as its data.
        let states = unsafe { gather::<WORDS>(shadow.pointer(0, start), &places) };
        let mut all = _mm256_set1_epi32(-1);
        for state in states.as_flattened() {
            all = _mm256_and_si256(all, *state);
        }
        if _mm256_movemask_epi8(all) != -1 {
            return None;
        }
    }
    transfer.write_registers(cx, &words.map(to_row));
    if let Some(watch) = cx.watch_at(&span, || to_row(offsets), cx.lanes, *access) {
        return Some(watch.read(cx));
    }
    if span.space != Space::Shared || !cx.checking() {
        return Some(Ok(()));
    }
    let (origin, lowest) = (window::offset_in_block(start), fold!(_mm256_min_epu32, offsets));
    for vector in &mut offsets {
        *vector = _mm256_add_epi32(*vector, _mm256_set1_epi32(origin as i32));
    }
    Some(cx.check_races_at(&to_row(offsets), origin + lowest..=origin + highest, cx.lanes, *access, 0))
}
