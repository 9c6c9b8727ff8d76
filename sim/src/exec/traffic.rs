//! Counts the sectors and wavefronts of memory accesses, by the rules of NVIDIA's GPUs since Volta.

use super::{Access, Context, Effect, Row, each_lane, lanes_where, window};
use crate::Traffic;
use crate::ptx::Space;

const SECTOR_BYTES: u64 = 32;
const BANKS: u64 = 32;
const BANK_BYTES: u64 = 4;

/// Calls `visit` once for each different value of `address / unit` among the lanes, and counts them.
fn distinct(addresses: &Row<u64>, lanes: u32, unit: u64, mut visit: impl FnMut(u64)) -> u64 {
    let mut units = [0; 32];
    each_lane(lanes).zip(&mut units).for_each(|(lane, slot)| *slot = addresses[lane] >> unit.ilog2());
    let units = &mut units[..lanes.count_ones() as usize];
    units.sort_unstable();
    units.chunk_by(|a, b| a == b).map(|same| visit(same[0])).count() as u64
}

/// The passes that one group of lanes takes: a bank gives one word in each, to as many lanes as want it.
fn passes(addresses: &Row<u64>, lanes: u32) -> u64 {
    // A wide access is aligned, so its later words conflict exactly as its first does.
    let mut words_in_bank = [0; BANKS as usize];
    distinct(addresses, lanes, BANK_BYTES, |word| words_in_bank[(word % BANKS) as usize] += 1);
    words_in_bank.into_iter().max().unwrap_or(0)
}

/// The wavefronts of an access, and what they would be with no bank conflicts.
///
/// A wavefront carries 128 bytes to the lanes, so 8-byte accesses go by half warps and 16-byte ones by quarters.
/// Loads go twice as many lanes at a time if each lane shares its address with the same neighbour.
fn wavefronts(addresses: &Row<u64>, lanes: u32, access: Access) -> (u64, u64) {
    let pairs_up = |distance: usize| {
        each_lane(lanes)
            .all(|lane| lanes >> (lane ^ distance) & 1 == 0 || addresses[lane] == addresses[lane ^ distance])
    };
    let doubled = access.effect == Effect::Load && (pairs_up(1) || pairs_up(2));
    let group = ((128 / access.bytes) << u32::from(doubled)).clamp(1, 32);
    let groups = (0..32).step_by(group as usize).map(|first| lanes & (u32::MAX >> (32 - group) << first));
    groups.filter(|&lanes| lanes != 0).fold((0, 0), |(all, ideal), lanes| (all + passes(addresses, lanes), ideal + 1))
}

fn sectors(addresses: &Row<u64>, lanes: u32, access: Access) -> (u64, u64) {
    let useful_bytes = distinct(addresses, lanes, 1, drop) * u64::from(access.bytes);
    (distinct(addresses, lanes, SECTOR_BYTES, drop), useful_bytes.div_ceil(SECTOR_BYTES))
}

impl Context<'_> {
    /// Adds an access by the active lanes to this instruction's counters, if the launch is counting.
    pub fn count_access(&mut self, addresses: &Row<u64>, access: Access) {
        let active = self.lanes;
        let Some(tally) = self.tally() else { return };
        let lanes_in = |space| match access.space {
            Space::Generic => lanes_where(active, |lane| window::resolve(Space::Generic, addresses[lane]) == space),
            given => {
                if given == space {
                    active
                } else {
                    0
                }
            }
        };
        let (global, shared) = match access.effect {
            Effect::Load => (&mut tally.global_loads, &mut tally.shared_loads),
            Effect::Store => (&mut tally.global_stores, &mut tally.shared_stores),
            Effect::Atomic => (&mut tally.global_atomics, &mut tally.shared_atomics),
        };
        let count = |traffic: &mut Traffic, lanes: u32, rule: fn(&Row<u64>, u32, Access) -> (u64, u64)| {
            if lanes != 0 {
                let (transactions, ideal_transactions) = rule(addresses, lanes, access);
                let bytes = u64::from(lanes.count_ones() * access.bytes);
                *traffic += Traffic { requests: 1, transactions, ideal_transactions, bytes };
            }
        };
        count(global, lanes_in(Space::Global), sectors);
        count(shared, lanes_in(Space::Shared), wavefronts);
        tally.local_accesses += u64::from(lanes_in(Space::Local) != 0);
    }
}
