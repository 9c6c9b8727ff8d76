//! From the binary tree to the one of four boxes to a node that queries walk, and fitting that to its primitives.

use super::Sphere;
use super::space::Vec3;
use super::tree::Child;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cuda_std::thread;
use warpsmith_device::prelude::*;
use warpsmith_device::scene::NONE;
use warpsmith_device::scene::node::{Bounds, LEAF, Node};
use warpsmith_device::scene::primitive::{Corner, Triangle};
use warpsmith_device::{Output, atomic};

/// The threads in a block of [`collapse`].
pub const THREADS: u32 = 256;

/// Lowers `faults[0]` to the first vertex that is not finite, and `faults[1]` to the first triangle that names none.
#[kernel]
pub fn find_faults(vertices: Input<f32, 2>, triangles: Input<u32, 2>, faults: Atomics<u64>) {
    let ([count, _], [len, _]) = (vertices.shape(), triangles.shape());
    for vertex in grid::indices(count).filter(|&it| !(0..3).all(|axis| vertices[[it, axis]].abs() <= FARTHEST)) {
        faults.min(0, vertex as u64);
    }
    for triangle in grid::indices(len).filter(|&it| (0..3).any(|corner| triangles[[it, corner]] as usize >= count)) {
        faults.min(1, triangle as u64);
    }
}

/// The greatest coordinate of a vertex, with which squares of distances fit an `f32`.
pub const FARTHEST: f32 = 1e18;

/// Copies each triangle's vertices into it. With no `indices`, they are those that it has.
#[kernel]
pub fn place_triangles(vertices: Input<f32, 2>, indices: Option<Input<u32, 2>>, corners: Elements<Corner>) {
    for (i, corner) in corners {
        let vertex = indices.map_or(corner.vertex, |indices| indices[[i / 3, i % 3]]);
        *corner = Corner { place: [0, 1, 2].map(|axis| vertices.get_or([vertex as usize, axis], f32::NAN)), vertex };
    }
}

/// Gives each triangle a sphere of about its size, by which the binary tree places it.
#[kernel]
pub fn enclose_triangles(triangles: &[Triangle], spheres: Elements<Sphere>) {
    for (i, sphere) in spheres {
        let Bounds(low, high) = bounds_of(&triangles[i]);
        let [low, high] = [low, high].map(Vec3);
        *sphere = Sphere::new(((low + high) * 0.5).0, (high - low).magnitude() / 6.0, [0.0; 3]);
    }
}

#[inline(always)]
fn bounds_of(Triangle(corners): &Triangle) -> Bounds {
    let [a, b, c] = corners.map(|corner| Bounds(corner.place, corner.place));
    a.with(b).with(c)
}

/// Makes a level of nodes, or in a grid of one block all that remain. Each starts as a node of the `binary` tree, and opens
/// its largest children until it has four.
///
/// `state` is where the level starts and ends, and the nodes that exist beyond the root, and a ticket; all start as 0. A
/// node that has yet to be made holds its binary one as its first link.
///
/// # Safety
/// `binary` must be [`grow`](super::tree::grow)'s. There must be [`most_nodes`], each with a place in `parents`.
#[kernel(max_threads = THREADS)]
pub unsafe fn collapse(binary: &[[Child; 2]], nodes: *mut Node, parents: Output<u32>, state: *mut u32) {
    // SAFETY: the state has these words, which are touched only so.
    let [start, end, made] = [0, 1, 2].map(|word| unsafe { AtomicU32::from_ptr(state.add(word)) });
    loop {
        let level = start.load(Relaxed) as usize..end.load(Relaxed) as usize + 1;
        for index in grid::indices(level.len()).map(|offset| level.start + offset) {
            // SAFETY: the level above has made room for this node, and only this thread has it.
            let links = unsafe { &mut (*nodes.add(index)).links };
            *links = four_under(binary, if index == 0 { binary[binary.len() - 1][0].link } else { links[0] });
            let first = 1 + made.fetch_add(links.iter().filter(|&&link| link & LEAF == 0).count() as u32, Relaxed);
            for (next, (child, link)) in (first..).zip((0..).zip(links).filter(|it| *it.1 & LEAF == 0)) {
                // SAFETY: the counter has given this thread the node.
                unsafe { (*nodes.add(next as usize)).links[0] = core::mem::replace(link, next) };
                parents.set(next as usize, 4 * index as u32 + child);
            }
            if index == 0 {
                parents.set(0, NONE);
            }
        }
        block::sync();
        // SAFETY: the ticket is 0 between levels.
        let is_last = || unsafe { atomic::take_ticket(state.add(3), thread::grid_dim_x()) } + 1 == thread::grid_dim_x();
        if block::rank() == 0 && is_last() {
            start.store(level.end as u32, Relaxed);
            end.store(made.load(Relaxed), Relaxed);
        }
        if thread::grid_dim_x() > 1 || level.is_empty() {
            return;
        }
        block::sync();
    }
}

/// A node has fewer than four children only if all are leaves, and then has two or more unless it is the root.
pub const fn most_nodes(primitives: usize) -> usize {
    (2 * primitives).div_ceil(3)
}

#[inline(always)]
fn four_under(binary: &[[Child; 2]], top: u32) -> [u32; 4] {
    let (mut links, mut sizes) =
        ([top, NONE, NONE, NONE], [if top & LEAF == 0 { 0.0f32 } else { -1.0 }, -1.0, -1.0, -1.0]);
    for free in 1..4 {
        unroll(0);
        let greatest = sizes[0].max(sizes[1]).max(sizes[2]);
        if greatest >= 0.0 {
            let chosen = if sizes[0] == greatest { 0 } else { 1 + usize::from(sizes[1] != greatest) };
            let opened = [links[0], links[1], links[2]]
                .into_iter()
                .enumerate()
                .fold(0, |all, (i, link)| if i == chosen { link } else { all });
            let [first, second] = binary[opened as usize].map(|Child { link, half: Vec3([x, y, z]), .. }| {
                (link, if link & LEAF == 0 { (x * y + y * z + z * x).max(0.0) } else { -1.0 })
            });
            for i in 0..3 {
                unroll(0);
                (links[i], sizes[i]) = if i == chosen { first } else { (links[i], sizes[i]) };
            }
            (links[free], sizes[free]) = second;
        }
    }
    links
}

/// Fits every node's boxes, from the leaves up. Of the threads that finish a node's children, the last goes on to it.
///
/// # Safety
/// The nodes and their parents must be [`collapse`]'s, and `made` its count of those beyond the root. There must be a zeroed
/// counter in `arrivals` for each.
#[kernel]
pub unsafe fn fit(
    spheres: &[Sphere],
    triangles: &[Triangle],
    nodes: *mut Node,
    parents: &[u32],
    made: &u32,
    arrivals: *mut u32,
) {
    // SAFETY: a node's links never change here.
    let links_of = |index: usize| unsafe { (*nodes.add(index)).links };
    let inner = |links: [u32; 4]| links.iter().filter(|&&link| link & LEAF == 0).count() as u32;
    for mut index in grid::indices(1 + *made as usize).filter(|&index| inner(links_of(index)) == 0) {
        loop {
            let links = links_of(index);
            let boxes = links.map(|link| match (link & !LEAF) as usize {
                _ if link == NONE => Bounds::EMPTY,
                // SAFETY: the ticket has shown this thread all its node's children.
                child if link & LEAF == 0 => unsafe { (*nodes.add(child)).bounds() },
                sphere if let Some(&Sphere { center, radius, .. }) = spheres.get(sphere) => {
                    Bounds(center.map(|x| x - radius.abs()), center.map(|x| x + radius.abs()))
                }
                primitive => bounds_of(&triangles[primitive - spheres.len()]),
            });
            let fitted = Node::new(links, boxes);
            // SAFETY: only this thread writes the boxes, which are the three quarters before the links.
            unsafe { nodes.add(index).cast::<[Corner; 3]>().write(*(&raw const fitted).cast()) };
            if index == 0 {
                break;
            }
            index = parents[index] as usize / 4;
            let count = inner(links_of(index));
            // SAFETY: the caller gives each node a zeroed counter.
            if unsafe { atomic::take_ticket(arrivals.add(index), count) } + 1 < count {
                break;
            }
        }
    }
}
