//! The built-in ops on arrays, each a `map!` or a `reduce!` function, or a safe kernel.
//!
//! Every instance costs every user build time. So integers of one size share one, whatever their sign, and what differs
//! between two ops is a scalar wherever that costs no speed.

#[cfg(feature = "vector")]
pub mod arithmetic;
pub mod copy;
#[cfg(feature = "reduction")]
pub mod folds;
#[cfg(feature = "reduction")]
pub mod rows;
#[cfg(feature = "reduction")]
pub mod scans;
