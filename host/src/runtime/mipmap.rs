//! Mipmaps: textures with a chain of ever smaller levels, which kernels can also write.

use super::raw::texture::{Levels, Object, Storage, Surface};
use super::resource::{Access, Resource};
use super::texture::{padded, write_texels};
use super::{Argument, Arguments, Sampling, Stream, Texel, View};
use crate::Result;
use crate::error::require;
use std::marker::PhantomData;
use std::sync::Arc;

/// A texture whose every level has half the sides of the one before, down to one texel. It comes from [`Stream::mipmap`].
///
/// A kernel's `Texture` takes a reference to it, and reads it with `fetch_level`. A kernel's `Surface` takes a
/// [`level_mut`](Self::level_mut).
#[derive(Debug)]
pub struct Mipmap<T, const D: usize> {
    resource: Arc<Resource>,
    handle: u64,
    /// Each one's texels, and its surface.
    levels: Vec<(Storage, u64)>,
    size: [usize; D],
    texel: PhantomData<T>,
}

/// One level of a [`Mipmap`], to write.
#[derive(Debug)]
pub struct Level<'a, T, const D: usize> {
    mipmap: &'a Mipmap<T, D>,
    index: usize,
}

impl Stream {
    /// A mipmap of 1, 2 or 3 dimensions, whose texels are unspecified until they are written. Its coordinates run from 0
    /// to 1, whatever `sampling` says.
    pub fn mipmap<T: Texel, const D: usize>(&self, size: [usize; D], sampling: Sampling) -> Result<Mipmap<T, D>> {
        const { assert!(D >= 1 && D <= 3, "a texture has 1, 2 or 3 dimensions") };
        let (context, format, sampling) =
            (self.device().context(), (T::FORMAT, T::CHANNELS), sampling.normalized_coordinates());
        self.check_texture::<T>(&size, sampling)?;
        let count = size.into_iter().fold(1, usize::max).ilog2() + 1;
        let memory = self.device().making_room(|| Levels::new(format, padded(size, 0), count))?;
        let object = context.call(|| Object::new(memory.storage(), format, padded(size, 0), sampling))?;
        let (mut levels, mut surfaces) = (Vec::new(), Vec::new());
        for level in 0..count {
            let storage = context.call(|| memory.level(level))?;
            let surface = context.call(|| Surface::new(storage))?;
            levels.push((storage, surface.handle()));
            surfaces.push(surface);
        }
        // The objects are destroyed before the memory that they describe.
        let (handle, resource) = (object.handle(), Resource::blank(context, (object, surfaces, memory)));
        Ok(Mipmap { resource, handle, levels, size, texel: PhantomData })
    }
}

impl<T: Texel, const D: usize> Mipmap<T, D> {
    /// The number of its levels.
    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    /// A level's width, height and depth, as far as it has them. Level 0 is the largest.
    pub fn size(&self, level: usize) -> [usize; D] {
        self.size.map(|side| (side >> level.min(usize::BITS as usize - 1)).max(1))
    }

    /// A level, to write from the host or from a kernel.
    pub fn level_mut(&mut self, index: usize) -> Result<Level<'_, T, D>> {
        require!(index < self.levels(), "the mipmap has {} levels, so none is number {index}", self.levels());
        Ok(Level { mipmap: self, index })
    }

    pub(crate) fn handle(&self) -> u64 {
        self.handle
    }

    /// Orders a launch as one that reads it.
    pub(crate) fn lend_to<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.touch_texture(&self.resource);
    }
}

impl<T: Texel, const D: usize> Level<'_, T, D> {
    /// Queues a copy of new texels into it, x fastest.
    pub fn write<'a>(self, stream: &Stream, texels: impl Into<View<'a, T>>) -> Result<()> {
        let Self { mipmap, index } = self;
        write_texels(stream, texels.into(), &mipmap.resource, mipmap.levels[index].0, mipmap.size(index))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Texel, const D: usize> Argument<'a, warpsmith_device::Surface<T, D>> for Level<'a, T, D> {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.uses.push((&self.mipmap.resource, Access::Write));
        arguments.value(self.mipmap.levels[self.index].1);
    }
}
