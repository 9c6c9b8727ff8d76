//! The checks that [`Options::checks`](crate::Options::checks) turns on.

mod in_flight;
mod ordering;
mod races;
mod skips;
mod undefined;

pub(crate) use in_flight::{AsyncReads, Groups, IN_FLIGHT, Reader};
pub(crate) use ordering::Clock;
pub(crate) use races::Races;
pub(crate) use skips::Skips;
pub(crate) use undefined::{Cause, Origin, Spills, Undefined};
