//! Spheres and triangles with a tree of boxes over them.

use super::{Paint, Sphere};
use crate::array::{ArrayView, ArrayViewMut, Direction, Shape};
use crate::error::require;
use crate::ops::{KERNELS, sort::Sort};
use crate::{Arguments, Buffer, Error, Launch, Mipmap, Result, Stream, View};
use warpsmith_device::scene::node::{LEAF, Node};
use warpsmith_device::scene::primitive::{Corner, Triangle};
use warpsmith_kernels::raytrace::tree::{self, SURVEYED};
use warpsmith_kernels::raytrace::wide::{self, FARTHEST, THREADS};

/// Up to so many primitives, one block makes all of the tree's levels.
const FEW: usize = 1024;

/// Spheres and triangles on the device, ready for any number of [`trace`](super::trace)s and queries. A kernel's
/// [`Scene`](warpsmith_device::scene::Scene) takes a reference to it.
///
/// It keeps 78 bytes for each sphere and 94 for each triangle. Building it takes 120 more of the stream's scratch memory.
#[derive(Debug)]
pub struct Scene {
    pub(super) spheres: Buffer<Sphere>,
    triangles: Buffer<Triangle>,
    vertices: usize,
    nodes: Buffer<Node>,
    parents: Buffer<u32>,
    /// That of [`wide::collapse`], which holds the number of nodes.
    state: Buffer<u32>,
    pub(super) paint: Buffer<Paint>,
    pub(super) pictures: Vec<Mipmap<[u8; 4], 2>>,
    /// For each picture, what the kernels know of it.
    pub(super) handles: Buffer<[u64; 2]>,
}

type Mesh<'a> = (ArrayView<'a, f32>, ArrayView<'a, u32>);

impl Scene {
    /// Queues a copy of `spheres`, and the building of a tree of boxes over them.
    ///
    /// Inside a capture, each replay builds it anew, and tracing it outside before the first replay is an error.
    pub fn build<'a>(stream: &Stream, spheres: impl Into<View<'a, Sphere>>) -> Result<Self> {
        Self::new(stream, spheres.into(), None)
    }

    /// The same for a mesh: N×3 `vertices`, and M×3 `triangles` of their numbers.
    ///
    /// It waits for a check, whose error names the first bad index or vertex. A capture cannot wait, so there such
    /// triangles are left out.
    pub fn of_mesh<'a>(
        stream: &Stream,
        vertices: impl Into<ArrayView<'a, f32>>,
        triangles: impl Into<ArrayView<'a, u32>>,
    ) -> Result<Self> {
        Self::new(stream, stream.alloc(0)?.view(), Some((vertices.into(), triangles.into())))
    }

    /// The same for both. The triangles' numbers as primitives follow the spheres'.
    pub fn of_spheres_and_mesh<'a>(
        stream: &Stream,
        spheres: impl Into<View<'a, Sphere>>,
        vertices: impl Into<ArrayView<'a, f32>>,
        triangles: impl Into<ArrayView<'a, u32>>,
    ) -> Result<Self> {
        Self::new(stream, spheres.into(), Some((vertices.into(), triangles.into())))
    }

    fn new(stream: &Stream, spheres: View<'_, Sphere>, mesh: Option<Mesh<'_>>) -> Result<Self> {
        let [vertices, triangles] = match mesh {
            Some((vertices, triangles)) => [rows("vertices", vertices, 3)?, rows("triangles", triangles, 3)?],
            None => [0; 2],
        };
        // Nothing would tell us whether that graph has run, and so whether the tree can be walked.
        require!(!stream.is_captured_by_its_owner()?, "cannot build a scene inside another library's capture");
        let count = spheres.len().saturating_add(triangles);
        // A node's number times four fits a word.
        require!(count <= LEAF as usize / 2, "a scene holds at most {} spheres and triangles, not {count}", LEAF / 2);
        let mut scene = Self {
            spheres: stream.alloc(spheres.len())?,
            triangles: stream.alloc(triangles)?,
            vertices,
            nodes: stream.alloc(wide::most_nodes(count))?,
            parents: stream.alloc(wide::most_nodes(count))?,
            state: stream.zeros(4)?,
            paint: stream.alloc(0)?,
            pictures: Vec::new(),
            handles: stream.alloc(0)?,
        };
        stream.copy(spheres, &mut scene.spheres)?;
        if let Some((vertices, triangles)) = mesh {
            scene.place(stream, vertices, Some(triangles))?;
        }
        if count > 0 {
            scene.grow(stream, count)?;
            scene.fit(stream)?;
        }
        Ok(scene)
    }

    /// Moves the mesh's vertices, which are checked as in [`of_mesh`](Self::of_mesh), and fits the same tree around them.
    ///
    /// Answers are right however far they move, but they grow slow once neighbours have parted: then build anew.
    pub fn refit<'a>(&mut self, stream: &Stream, vertices: impl Into<ArrayView<'a, f32>>) -> Result<()> {
        let vertices = vertices.into();
        let count = rows("vertices", vertices, 3)?;
        require!(count == self.vertices, "the mesh has {} vertices, not {count}", self.vertices);
        self.place(stream, vertices, None)?;
        if self.has_mesh() { self.fit(stream) } else { Ok(()) }
    }

    /// Gives each vertex its looks in a [`trace`](super::trace), which may name one of `pictures`.
    pub fn painted(self, stream: &Stream, paint: &[Paint], pictures: Vec<Mipmap<[u8; 4], 2>>) -> Result<Self> {
        require!(paint.len() == self.vertices, "the mesh has {} vertices, not {}", self.vertices, paint.len());
        let describe =
            |it: &Mipmap<_, 2>| [it.handle(), (it.size(0).iter().product::<usize>() as f64).log2().to_bits()];
        let handles = stream.upload(&Vec::from_iter(pictures.iter().map(describe)))?;
        Ok(Self { paint: stream.upload(paint)?, pictures, handles, ..self })
    }

    pub(super) fn has_mesh(&self) -> bool {
        !self.triangles.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.spheres.len() + self.triangles.len()
    }

    pub(crate) fn lend_to<'a>(&'a self, arguments: &mut Arguments<'a>) {
        let wire = arguments.open();
        arguments.pointer(&self.nodes).pointer(&self.parents).slice(&self.spheres).slice(&self.triangles);
        arguments.close(wire, size_of::<[usize; 6]>());
    }

    fn place(
        &mut self,
        stream: &Stream,
        vertices: ArrayView<'_, f32>,
        indices: Option<ArrayView<'_, u32>>,
    ) -> Result<()> {
        let stream = &stream.untuned();
        if stream.outside_capture("wait").is_ok() {
            let none = stream.array(&[0, 3])?;
            require_sound(stream, (vertices, indices.unwrap_or(none.view())))?;
        }
        let corners = self.triangles.view_mut().cast::<Corner>()?;
        KERNELS.run::<wide::place_triangles>(stream, (vertices, indices, corners))
    }

    /// Makes a binary tree of the primitives in their order along a Morton curve, and from that the nodes' links.
    fn grow(&mut self, stream: &Stream, count: usize) -> Result<()> {
        let (stream, spheres) = (&stream.untuned(), self.spheres.len());
        let mut proxies = stream.scratch::<Sphere>(count)?;
        stream.copy(&self.spheres, proxies.slice_mut(..spheres)?)?;
        KERNELS.run::<wide::enclose_triangles>(stream, (&self.triangles, proxies.slice_mut(spheres..)?))?;

        let (each, index_bits) = (Launch::covering(count, 1, THREADS), count.next_power_of_two().ilog2());
        let (mut keys, mut spare) = (stream.scratch::<u64>(count)?, stream.scratch::<u64>(count)?);
        let (mut arrivals, mut corners) = (stream.scratch::<u32>(count)?, stream.scratch::<f32>(6)?);
        // SAFETY: `survey` has the one block that it asks for, and `label` gives each key one thread.
        unsafe {
            KERNELS.launch(stream, tree::survey(), Launch::new(1, SURVEYED as u32), (&*proxies, &mut *corners))?;
            KERNELS.launch(stream, tree::label(), each, (&*proxies, &*corners, index_bits, &mut *spare))?;
        }
        // The keys start in the order of their index bits, and each pass is stable, so those bits need no pass.
        let sort = Sort::new(ArrayView::from(&*spare).into_any(), Direction::Ascending)?.above_byte(index_bits / 8);
        sort.with_keys(ArrayViewMut::from(&mut *keys).into_any()).queue(stream, "sort")?;

        stream.fill_bytes(&mut *arrivals, 0)?;
        let (mut binary, mut parents) = (stream.scratch::<[tree::Child; 2]>(count)?, stream.scratch::<u32>(count)?);
        let (children, far_ends) = (binary.view_mut().cast()?, spare.view_mut().cast::<u32>()?);
        let arguments = (&*proxies, &*keys, index_bits, children, &mut *parents, far_ends, &mut *arrivals);
        // SAFETY: the keys are sorted, the counters are zero, and each buffer has the length that `grow` asks for.
        unsafe { KERNELS.launch(stream, tree::grow(), each, arguments) }?;

        // A balanced tree has half as many levels as there are bits. The last launch makes whatever remains.
        let (levels, blocks) = (if count > FEW { index_bits * 3 / 4 } else { 0 }, (count as u32 / 8 / THREADS).max(2));
        for blocks in (0..levels).map(|level| blocks.min(2 << (2 * level).saturating_sub(8).min(24))).chain([1]) {
            let arguments = (&*binary, &mut self.nodes, &mut self.parents, &mut self.state);
            // SAFETY: the binary tree is `grow`'s, and the state started as zeros.
            unsafe { KERNELS.launch(stream, wide::collapse(), Launch::new(blocks, THREADS), arguments) }?;
        }
        Ok(())
    }

    fn fit(&mut self, stream: &Stream) -> Result<()> {
        let (mut arrivals, each) =
            (stream.scratch::<u32>(self.nodes.len())?, Launch::covering(self.nodes.len(), 1, 128));
        stream.fill_bytes(&mut *arrivals, 0)?;
        let made = self.state.slice(2..3)?;
        let arguments = (&self.spheres, &self.triangles, &mut self.nodes, &self.parents, made, &mut *arrivals);
        // SAFETY: the links are `collapse`'s, and the counters are zero.
        unsafe { KERNELS.launch(stream, wide::fit(), each, arguments) }
    }
}

/// The rows of a matrix that must have so many columns.
pub(super) fn rows<T>(what: &str, array: ArrayView<'_, T>, columns: usize) -> Result<usize> {
    match *array.shape() {
        [rows, found] if found == columns => Ok(rows),
        _ => Err(Error::Invalid(format!("the {what} must be N×{columns}, not {}", Shape(array.shape())))),
    }
}

fn require_sound(stream: &Stream, (vertices, triangles): Mesh<'_>) -> Result<()> {
    let mut faults = stream.scratch::<u64>(2)?;
    stream.fill_bytes(&mut *faults, 0xff)?;
    KERNELS.run::<wide::find_faults>(stream, (vertices, triangles, &mut *faults))?;
    let (faults, count) = (stream.download(&*faults)?, vertices.shape()[0]);
    let [vertex, triangle] = [faults[0], faults[1]];
    if vertex != u64::MAX {
        let place = vertices.index(0, vertex as usize)?.to_vec(stream)?;
        return Err(Error::Invalid(format!("vertex {vertex} is at {place:?}; it must lie within ±{FARTHEST:e}")));
    }
    if triangle != u64::MAX {
        let named = triangles.index(0, triangle as usize)?.to_vec(stream)?;
        return Err(Error::Invalid(format!("triangle {triangle} names the vertices {named:?}, but there are {count}")));
    }
    Ok(())
}
