//! `--explain`: what a launch did, and the lines that waste the most.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;
use warpsmith::{Counters, Profile, Traffic};

use crate::table::Table;

const WARP: f64 = 32.0;
const MOST_LINES: usize = 10;

/// One kind of memory access.
struct Access {
    name: &'static str,
    /// What its transactions are called.
    unit: &'static str,
    /// Why it can take more of them than its bytes need.
    flaw: &'static str,
    of: fn(&Counters) -> Traffic,
}

const ACCESSES: [Access; 6] = {
    const fn global(name: &'static str, of: fn(&Counters) -> Traffic) -> Access {
        Access { name, unit: "sectors", flaw: "uncoalesced", of }
    }
    const fn shared(name: &'static str, of: fn(&Counters) -> Traffic) -> Access {
        Access { name, unit: "wavefronts", flaw: "bank-conflicted", of }
    }
    [
        global("global load", |counts| counts.global_loads),
        global("global store", |counts| counts.global_stores),
        global("global atomic", |counts| counts.global_atomics),
        shared("shared load", |counts| counts.shared_loads),
        shared("shared store", |counts| counts.shared_stores),
        shared("shared atomic", |counts| counts.shared_atomics),
    ]
};

/// What one line spends beyond its need.
#[derive(Serialize)]
struct Waste {
    /// A source line as `file:line`, or else `PTX line N`.
    location: String,
    cause: String,
    unit: &'static str,
    count: u64,
    wasted: u64,
}

#[derive(Serialize)]
pub struct Explanation {
    /// No GPU counts these without a profiler.
    counted_by: &'static str,
    blocks_counted: u64,
    blocks_in_grid: u64,
    #[serde(serialize_with = "by_name")]
    counters: Counters,
    waste: Vec<Waste>,
}

impl Explanation {
    pub fn new(profile: &Profile) -> Self {
        let mut lines = BTreeMap::<String, Counters>::new();
        for (location, counts) in &profile.lines {
            let line = location.user_line().map_or_else(|| location.to_string(), ToString::to_string);
            *lines.entry(line).or_default() += *counts;
        }
        let mut waste: Vec<_> = lines.iter().flat_map(|(location, counts)| waste_at(location, counts)).collect();
        waste.sort_by_key(|waste| std::cmp::Reverse(waste.wasted));
        waste.truncate(MOST_LINES);
        Self {
            counted_by: "simulator",
            blocks_counted: profile.blocks_run,
            blocks_in_grid: profile.blocks_in_grid,
            counters: profile.total,
            waste,
        }
    }

    fn execution(&self) -> Table {
        let counts = &self.counters;
        let mut table = Table::new(&["execution", ">count"]);
        table.row(["warp instructions".into(), counts.warp_instructions.to_string()]);
        table.row(["active lanes, of 32".into(), format!("{:.1}", active_lanes(counts))]);
        table.row(["divergent branches".into(), format!("{} of {}", counts.divergent_branches, counts.branches)]);
        let others = [
            ("barriers", counts.barriers),
            ("local-memory accesses", counts.local_accesses),
            ("texture fetches", counts.texture_fetches),
        ];
        for (name, count) in others.into_iter().filter(|&(_, count)| count > 0) {
            table.row([name.into(), count.to_string()]);
        }
        table
    }

    fn memory(&self) -> Table {
        let mut table = Table::new(&["memory", ">requests", ">count", ">needed", ">efficiency"]);
        for Access { name, unit, of, .. } in ACCESSES.iter().filter(|access| (access.of)(&self.counters).requests > 0) {
            let Traffic { requests, transactions, ideal_transactions: needed, .. } = of(&self.counters);
            let efficiency = format!("{:.0}%", 100.0 * needed as f64 / transactions.max(1) as f64);
            let figures = [requests, transactions, needed].map(|figure| figure.to_string());
            table.row([format!("{name} {unit}")].into_iter().chain(figures).chain([efficiency]));
        }
        table
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.blocks_counted, self.blocks_in_grid) {
            (counted, all) if counted < all => {
                writeln!(f, "Counted by the simulator, in {counted} of the {all} blocks.")
            }
            _ => writeln!(f, "Counted by the simulator."),
        }?;
        write!(f, "\n{}\n\n{}\n\n", self.execution(), self.memory())?;
        if self.waste.is_empty() {
            return f.write_str("No line has an uncoalesced access, a bank conflict or a divergent branch.");
        }
        let mut table = Table::new(&["lines that waste the most", "cause", "wasted"]);
        for Waste { location, cause, unit, count, wasted } in &self.waste {
            table.row([location, cause, &format!("{wasted} of {count} {unit}")]);
        }
        table.fmt(f)
    }
}

fn waste_at(location: &str, counts: &Counters) -> Vec<Waste> {
    let waste = |cause, unit, count, wasted| Waste { location: location.to_owned(), cause, unit, count, wasted };
    let accesses = ACCESSES.iter().map(|Access { name, unit, flaw, of }| {
        waste(format!("{flaw} {name}s"), unit, of(counts).transactions, of(counts).excess())
    });
    let others = [
        waste("divergence".into(), "branches", counts.branches, counts.divergent_branches),
        waste("local memory".into(), "accesses", counts.local_accesses, counts.local_accesses),
    ];
    accesses.chain(others).filter(|waste| waste.wasted > 0).collect()
}

/// The lanes that took part in the average instruction.
fn active_lanes(counts: &Counters) -> f64 {
    if counts.warp_instructions == 0 {
        WARP
    } else {
        counts.thread_instructions as f64 / counts.warp_instructions as f64
    }
}

fn by_name<S: serde::Serializer>(counts: &Counters, serializer: S) -> Result<S::Ok, S::Error> {
    let mut named = serde_json::json!({
        "warp_instructions": counts.warp_instructions,
        "thread_instructions": counts.thread_instructions,
        "active_lanes": active_lanes(counts),
        "branches": counts.branches,
        "divergent_branches": counts.divergent_branches,
        "barriers": counts.barriers,
        "local_accesses": counts.local_accesses,
        "texture_fetches": counts.texture_fetches,
    });
    for Access { name, unit, of, .. } in &ACCESSES {
        let (name, traffic) = (name.replace(' ', "_"), of(counts));
        named[format!("{name}_requests")] = traffic.requests.into();
        named[format!("{name}_{unit}")] = traffic.transactions.into();
        named[format!("{name}_ideal_{unit}")] = traffic.ideal_transactions.into();
    }
    named.serialize(serializer)
}
