//! Spheres with a tree of boxes over them.

use super::Sphere;
use crate::array::{ArrayView, ArrayViewMut, Direction};
use crate::error::require;
use crate::ops::{KERNELS, sort::Sort};
use crate::{Buffer, Launch, Result, Stream, View};
use warpsmith_kernels::raytrace::tree::{self, LEAF, Node, SURVEYED};

const BLOCK: u32 = 256;

/// Spheres on the device, ready for any number of [`trace`](super::trace)s.
///
/// It takes 100 bytes for each sphere, and building it 28 more of the stream's scratch memory.
#[derive(Debug)]
pub struct Scene {
    pub(super) spheres: Buffer<Sphere>,
    pub(super) nodes: Buffer<Node>,
    pub(super) parents: Buffer<u32>,
}

impl Scene {
    /// Queues a copy of `spheres`, and the building of a tree of boxes over them.
    ///
    /// Inside a capture, each replay builds it anew, and tracing it outside before the first replay is an error.
    pub fn build<'a>(stream: &Stream, spheres: impl Into<View<'a, Sphere>>) -> Result<Self> {
        let spheres = spheres.into();
        let count = spheres.len();
        require!(count < LEAF as usize, "a scene holds fewer than {LEAF} spheres, not {count}");
        let mut scene =
            Self { spheres: stream.alloc(count)?, nodes: stream.alloc(count)?, parents: stream.alloc(count)? };
        if count > 0 {
            stream.copy(spheres, &mut scene.spheres)?;
            scene.grow_tree(stream)?;
        }
        Ok(scene)
    }

    fn grow_tree(&mut self, stream: &Stream) -> Result<()> {
        let (spheres, count) = (&self.spheres, self.spheres.len());
        let (each_sphere, index_bits) = (Launch::covering(count, 1, BLOCK), count.next_power_of_two().ilog2());
        let (mut keys, mut spare) = (stream.scratch::<u64>(count)?, stream.scratch::<u64>(count)?);
        let (mut arrivals, mut corners) = (stream.scratch::<u32>(count)?, stream.scratch::<f32>(6)?);

        // SAFETY: `survey` has the one block that it asks for, and `label` gives each key one thread.
        unsafe {
            KERNELS.launch(stream, tree::survey(), Launch::new(1, SURVEYED as u32), (spheres, &mut *corners))?;
            KERNELS.launch(stream, tree::label(), each_sphere, (spheres, &*corners, index_bits, &mut *spare))?;
        }
        // The keys start in the order of their index bits, and each pass is stable, so those bits need no pass.
        let sort = Sort::new(ArrayView::from(&*spare).into_any(), Direction::Ascending)?.above_byte(index_bits / 8);
        sort.with_keys(ArrayViewMut::from(&mut *keys).into_any()).queue(&stream.untuned(), "sort")?;

        stream.fill_bytes(&mut *arrivals, 0)?;
        let (children, far_ends) = (self.nodes.view_mut().cast()?, spare.view_mut().cast::<u32>()?);
        let arguments = (spheres, &*keys, index_bits, children, &mut self.parents, far_ends, &mut *arrivals);
        // SAFETY: the keys are sorted, the counters are zero, and each buffer has the length that `grow` asks for.
        unsafe { KERNELS.launch(stream, tree::grow(), each_sphere, arguments) }
    }
}
