//! A kept winner, and the rules for when it applies.

use super::{Hardware, Report, Status, as_text};
use crate::config::{Policy, Winners};
use crate::op::{DType, Size};
use crate::{Config, Device, Stream};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// What an op passes to [`Stream::configured`], which need not be how its description names the problem.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Key {
    pub(super) op: String,
    #[serde(with = "as_text")]
    pub(super) dtype: DType,
    #[serde(with = "as_text")]
    pub(super) size: Size,
}

/// The config that won a sweep, and what it won on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Winner {
    /// The device and the driver.
    pub device: Hardware,
    /// The op's name.
    pub op: String,
    /// The element type.
    #[serde(with = "as_text")]
    pub dtype: DType,
    /// The size that was tuned. The winner serves every size whose extents round to the same powers of two.
    #[serde(with = "as_text")]
    pub size: Size,
    /// The variant and the shape.
    pub config: Config,
    /// Its median time.
    pub seconds: f64,
    /// A fingerprint of each module in the sweep: an edit to a loser might have changed the result too.
    ptx: BTreeSet<String>,
}

impl Report {
    /// The winner in the form that a [`Cache`](super::Cache) keeps.
    ///
    /// There is none if nothing was timed, or if the op's default was left out: that might have been faster.
    pub fn to_keep(&self) -> Option<Winner> {
        let (winner, Key { op, dtype, size }) = (self.winner()?, self.key.clone()?);
        self.candidates.iter().find(|c| c.is_default && !matches!(c.status, Status::Skipped | Status::Untried))?;
        let (config, seconds) = (winner.config.clone(), winner.timing?.median);
        Some(Winner { device: self.device.clone(), op, dtype, size, config, seconds, ptx: self.ptx.clone() })
    }
}

impl Winner {
    pub(super) fn serves(&self, op: &str, dtype: DType, size: Size) -> bool {
        self.op == op && self.dtype == dtype && class(&self.size).eq(class(&size))
    }

    /// Whether a sweep could have written it.
    pub(super) fn is_sound(&self) -> bool {
        let Config { block, items, grid, .. } = self.config;
        block.count() > 0 && items > 0 && grid != Some(0) && !self.ptx.is_empty()
    }
}

/// Each extent's nearest power of two and, beyond one dimension, whether rows of that length stay aligned.
fn class(size: &Size) -> impl Iterator<Item = (u32, bool)> {
    let extents = size.as_slice();
    extents.iter().map(|&extent| ((extent as f64).log2().round() as u32, extents.len() == 1 || extent % 8 == 0))
}

/// A hash that is the same in every build, unlike the standard library's.
pub(super) fn fingerprint(ptx: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(ptx.as_bytes()))
}

#[derive(Debug)]
struct Current(Vec<Winner>);

impl Current {
    fn new<'a>(mut winners: Vec<Winner>, device: &Device, ptx: impl Iterator<Item = &'a str>) -> Self {
        let device = Hardware::of(device);
        winners.retain(|winner| winner.device == device);
        if !winners.is_empty() {
            let present = ptx.map(fingerprint).collect();
            winners.retain(|winner| winner.ptx.is_subset(&present));
        }
        Self(winners)
    }
}

impl Winners for Current {
    fn winner(&self, op: &str, dtype: DType, size: Size) -> Option<Config> {
        self.0.iter().find(|winner| winner.serves(op, dtype, size)).map(|winner| winner.config.clone())
    }
}

impl Stream {
    /// The same stream, on which an op takes the winner for its type and size, if there is one that it can run.
    ///
    /// Only winners found on this kind of device and this driver count, and only while their kernels are unchanged. To
    /// tell that for ops of your own, pass their PTX, such as [`Program::ptx`](crate::Program::ptx); for the built-in
    /// ops, pass `[]`.
    pub fn with_winners<'a>(&self, winners: Vec<Winner>, own_ptx: impl IntoIterator<Item = &'a str>) -> Self {
        let ptx = own_ptx.into_iter();
        #[cfg(feature = "any-family")]
        let ptx = ptx.chain(crate::ops::KERNELS.ptx().map(|ptx| -> &'a str { ptx }));
        self.with_policy(Policy::Tuned(Arc::new(Current::new(winners, self.device(), ptx))))
    }
}
