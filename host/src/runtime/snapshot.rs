//! A copy on the host of a launch's arguments and of the memory that they lead to, to launch again anywhere.

use super::resource::{Access, Resource};
use super::{Arguments, Stream, View};
use crate::Result;
use std::any::TypeId;
use std::sync::Arc;

#[derive(Debug, Default)]
pub(super) struct Notes<'a> {
    pub regions: Vec<(View<'a, u8>, Region)>,
    pub textures: Vec<Arc<Resource>>,
}

/// How a launch uses some memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    /// Where among the arguments' bytes is the address that leads into it.
    pub pointer: Option<usize>,
    pub element: TypeId,
    pub writes: bool,
}

pub(crate) struct Snapshot {
    bytes: Vec<u8>,
    sizes: Vec<usize>,
    textures: Vec<Arc<Resource>>,
    /// Each with its address and its contents.
    pub regions: Vec<(Region, u64, Vec<u8>)>,
}

impl<'a> Arguments<'a> {
    /// An empty list of which a [`snapshot`](Self::snapshot) can be taken.
    pub(crate) fn noting() -> Self {
        let mut arguments = Self::new();
        arguments.notes = Some(Box::default());
        arguments
    }

    /// `others` are regions to which no argument leads yet. They come last.
    pub(crate) fn snapshot(&self, stream: &Stream, others: &[(View<'a, u8>, TypeId, bool)]) -> Result<Snapshot> {
        self.check()?;
        let Notes { regions, textures } = self.notes.as_deref().expect("the list was made for this");
        let others =
            others.iter().map(|&(memory, element, writes)| (memory, Region { pointer: None, element, writes }));
        let read = |(memory, region): (View<'_, u8>, _)| Ok((region, memory.address, stream.download(memory)?));
        let regions = regions.iter().copied().chain(others).map(read).collect::<Result<_>>()?;
        Ok(Snapshot { bytes: self.bytes.to_vec(), sizes: self.sizes.to_vec(), textures: textures.clone(), regions })
    }
}

impl Snapshot {
    /// The arguments, with each region moved to one of `copies`.
    pub fn moved_to<'a>(&'a self, copies: &[View<'a, u8>]) -> Arguments<'a> {
        let mut arguments = Arguments::new();
        (arguments.bytes, arguments.sizes) = (self.bytes[..].into(), self.sizes[..].into());
        arguments.uses.extend(self.textures.iter().map(|texture| (texture, Access::Read)));
        for (&(Region { pointer, writes, .. }, old, _), &copy) in self.regions.iter().zip(copies) {
            arguments.touch(copy, writes);
            if let Some(at) = pointer {
                let address: u64 = bytemuck::pod_read_unaligned(&self.bytes[at..][..size_of::<u64>()]);
                arguments.overwrite(at, &(address - old + copy.address).to_ne_bytes());
            }
        }
        arguments
    }
}
