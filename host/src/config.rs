//! Choosing an op's variant and launch shape.

use crate::op::{DType, Size};
use crate::{Dim3, Error, Launch, Result, Stream};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// One way to run an op: which of its kernels, in what shape.
///
/// Ops pick their own. To impose one, call them with [`Stream::with_config`]; each op's
/// [`variants`](crate::op::Op::variants) list the names and shapes that it knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Config {
    /// The name of the kernel's form, such as `textbook` or `tuned`.
    pub variant: Cow<'static, str>,
    /// The block's shape.
    #[serde(with = "axes")]
    pub block: Dim3,
    /// The work that a thread takes at once, in the variant's own unit: elements, or packs of 16 bytes.
    pub items: u32,
    /// The most blocks to launch, which then loop over the work. `None` launches a block for each piece of it.
    pub grid: Option<u32>,
}

impl Config {
    /// That variant in such blocks, with one item a thread and no limit on the grid.
    pub fn new(variant: impl Into<Cow<'static, str>>, block: impl Into<Dim3>) -> Self {
        Self { variant: variant.into(), block: block.into(), items: 1, grid: None }
    }

    /// Sets the block's shape.
    pub fn with_block(self, block: impl Into<Dim3>) -> Self {
        Self { block: block.into(), ..self }
    }

    /// Sets the items for each thread.
    pub fn with_items(self, items: u32) -> Self {
        Self { items, ..self }
    }

    /// Limits the number of blocks.
    pub fn with_grid(self, blocks: u32) -> Self {
        Self { grid: Some(blocks), ..self }
    }

    /// The one-dimensional launch for `len` items of work, for a kernel that loops over whatever the grid leaves.
    pub fn launch(&self, len: usize) -> Result<Launch> {
        Ok(Launch::tiles(self.blocks(len)?, 1, self.block))
    }

    /// The number of blocks in [`launch`](Self::launch).
    pub(crate) fn blocks(&self, len: usize) -> Result<usize> {
        let Dim3 { x: threads @ 1.., y: 1, z: 1 } = self.block else { return Err(self.unsupported()) };
        let for_all = len.div_ceil(threads as usize * self.items.max(1) as usize);
        Ok(for_all.min(self.grid.unwrap_or(i32::MAX as u32) as usize).max(1))
    }

    /// The error for an op that has no kernel of this variant and shape.
    pub fn unsupported(&self) -> Error {
        Error::Unsupported(format!("the op has no kernel for `{self}`"))
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, block {}", self.variant, self.block)?;
        if self.items != 1 {
            write!(f, ", {} items", self.items)?;
        }
        self.grid.iter().try_for_each(|grid| write!(f, ", at most {grid} blocks"))
    }
}

/// Stores a [`Dim3`] as `[x, y, z]`.
pub(crate) mod axes {
    use crate::Dim3;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(&Dim3 { x, y, z }: &Dim3, serializer: S) -> Result<S::Ok, S::Error> {
        [x, y, z].serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Dim3, D::Error> {
        <(u32, u32, u32)>::deserialize(deserializer).map(Dim3::from)
    }
}

/// Where a stream's ops get their configs.
#[derive(Clone, Debug)]
pub(crate) enum Policy {
    Default,
    Fixed(Config),
    Tuned(Arc<dyn Winners>),
    /// Launches nothing, and notes what the op calls its problem and which config it would take.
    Ask(Arc<OnceLock<(String, DType, Size, Config)>>),
}

/// The configs that tuning found best on one device.
pub(crate) trait Winners: fmt::Debug + Send + Sync {
    fn winner(&self, op: &str, dtype: DType, size: Size) -> Option<Config>;
}

impl Stream {
    /// The same stream, on which ops use `config` and no other. One that cannot returns [`Error::Unsupported`].
    pub fn with_config(&self, config: Config) -> Self {
        self.with_policy(Policy::Fixed(config))
    }

    /// For the steps of an op that its config is not meant for.
    #[cfg(feature = "array")]
    pub(crate) fn untuned(&self) -> Self {
        self.with_policy(Policy::Default)
    }

    pub(crate) fn with_policy(&self, policy: Policy) -> Self {
        let mut stream = self.clone();
        stream.policy = policy;
        stream
    }

    /// Runs an op's `launch` with the config that this stream calls for: the imposed one, a tuned one, or `default`.
    ///
    /// If a tuned config turns out [`Error::Unsupported`] for these arguments, `launch` is called again with `default`.
    pub fn configured<R>(
        &self,
        (op, dtype, size): (&str, DType, Size),
        default: Config,
        mut launch: impl FnMut(&Config) -> Result<R>,
    ) -> Result<R> {
        let mut result = None;
        self.run_configured((op, dtype, size), default, &mut |config| launch(config).map(|it| result = Some(it)))?;
        Ok(result.expect("only a launch succeeds"))
    }

    /// Not generic, so that an op's `launch` is compiled once and not into every arm.
    fn run_configured(
        &self,
        (op, dtype, size): (&str, DType, Size),
        default: Config,
        launch: &mut dyn FnMut(&Config) -> Result<()>,
    ) -> Result<()> {
        match &self.policy {
            Policy::Default => launch(&default),
            Policy::Fixed(config) => launch(config),
            Policy::Tuned(winners) => match winners.winner(op, dtype, size).map(|winner| launch(&winner)) {
                None | Some(Err(Error::Unsupported(_))) => launch(&default),
                Some(outcome) => outcome,
            },
            Policy::Ask(answer) => {
                answer.get_or_init(|| (op.to_owned(), dtype, size, default));
                Err(Error::Unsupported(format!("{op} was only asked for its default config")))
            }
        }
    }
}
