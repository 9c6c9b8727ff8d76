//! The checks that [`Options::checks`](crate::Options::checks) turns on.

mod global_races;
mod in_flight;
mod ordering;
mod phases;
mod races;
mod skips;
mod stamp;
mod undefined;

pub(crate) use global_races::Planes;
pub(crate) use in_flight::{AsyncReads, Groups, IN_FLIGHT, Reader};
pub(crate) use ordering::Clock;
pub(crate) use phases::{Phases, Timeline};
pub(crate) use races::Races;
pub(crate) use skips::Skips;
pub(crate) use undefined::{Cause, Origin, Spills, Undefined};
