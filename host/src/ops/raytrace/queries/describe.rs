//! The queries as ops for checking and tuning. A size is queries × triangles.
//!
//! The reference tests every primitive with the kernels' own arithmetic, so an answer must have the same bits.

use crate::array::ArrayView;
use crate::op::{Case, DType, Expected, Op, Problem, Storage, Variant, Work, random};
use crate::raytrace::{Hit, Nearest, Scene, Sphere};
use crate::{Config, Device, Result, Stream, ViewMut};
use std::f32::consts::TAU;
use std::sync::OnceLock;
use warpsmith_device::scene::Ray;
use warpsmith_device::scene::primitive::{Aim, Ball, Corner, Triangle};
use warpsmith_kernels::raytrace::queries::THREADS;

/// The tests of a primitive that a reference may take.
const TESTS: usize = 1 << 22;
const USUAL_TRIANGLES: usize = 1 << 16;
/// Short enough for some queries to find nothing.
const REACH: f32 = 0.9;

#[derive(Clone, Copy)]
enum Query {
    NearestHit,
    AnyHit,
    NearestPoint,
}

pub(crate) fn all() -> Vec<Op> {
    let variants =
        |_: &Device, _| vec![Variant::new(Config::new("tuned", THREADS)).with_blocks([32, 64, THREADS], &[1, 2, 4])];
    let op = |name, query| {
        Op::new(name, variants, move |stream, problem| case(stream, problem, query))
            .with_family("raytrace")
            .with_dtypes([DType::U8])
            .with_storages([Storage::Packed])
            .with_awkward_sizes([[0, 5], [3, 0], [33, 1], [65, 2], [257, 37], [70, 1100]])
            .with_usual_sizes([1000, 600], [1 << 20, USUAL_TRIANGLES])
            .with_quick_size([1 << 17, 1 << 12])
    };
    vec![op("nearest-hit", Query::NearestHit), op("any-hit", Query::AnyHit), op("nearest-point", Query::NearestPoint)]
}

/// The first `count` triangles of a bumpy ring, with its vertices.
fn ring(count: usize) -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
    let side = (count / 2).isqrt() as u32 + 3;
    let vertex = |index: u32| {
        let [u, v] = [index / side, index % side].map(|step| TAU * step as f32 / side as f32);
        let tube = 0.3 + 0.05 * (9.0 * u).sin() * (5.0 * v).sin();
        [(0.6 + tube * v.cos()) * u.cos(), (0.6 + tube * v.cos()) * u.sin(), tube * v.sin()]
    };
    let quad = |index: u32| {
        let [a, b, c, d] =
            [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[i, j]| (index / side + i) % side * side + (index + j) % side);
        [[a, b, c], [a, c, d]]
    };
    ((0..side * side).map(vertex).collect(), (0..side * side).flat_map(quad).take(count).collect())
}

fn case(stream: &Stream, problem: Problem, query: Query) -> Result<Case> {
    let [count, triangles] = match *problem.size.as_slice() {
        [count] => [count, USUAL_TRIANGLES],
        _ => problem.size.extents()?,
    };
    let rays = problem.matrix::<f32>(stream, 1, count, 6)?;
    // This refuses what the device cannot hold, before the host makes it.
    stream.alloc::<[Triangle; 4]>(triangles)?;
    let (vertices, indices) = ring(triangles);
    let centers = random::<f32>(2, triangles.min(90) / 9 * 3);
    let spheres = Vec::from_iter(centers.as_chunks().0.iter().map(|&center| Sphere::new(center, 0.15, [1.0; 3])));
    let scene = Scene::of_spheres_and_mesh(
        stream,
        &stream.upload(&spheres)?,
        &stream.array_from(vertices.as_flattened(), &[vertices.len(), 3])?,
        &stream.array_from(indices.as_flattened(), &[triangles, 3])?,
    )?;
    let corner = |vertex: u32| Corner { place: vertices[vertex as usize], vertex };
    let all = Everything {
        balls: spheres.into_iter().map(bytemuck::cast).collect(),
        triangles: indices.iter().map(|it| Triangle(it.map(corner))).collect(),
    };

    let (bytes, inputs) = (if matches!(query, Query::AnyHit) { 1 } else { size_of::<Hit>() }, rays.clone());
    let run = move |stream: &Stream, output: ViewMut<'_, u8>| match (query, ArrayView::from(rays.matrix())) {
        (Query::NearestHit, rays) => scene.nearest_hits(stream, rays, REACH, output.cast()?),
        (Query::AnyHit, rays) => scene.any_hits(stream, rays, REACH, output),
        (Query::NearestPoint, rays) => scene.nearest_points(stream, rays.slice(1, ..3)?, REACH, output.cast()?),
    };
    // Of many queries, only every so many are compared.
    let step = (count.saturating_mul(triangles) / TESTS).max(1);
    let answers = vec![OnceLock::<Vec<u8>>::new(); count.div_ceil(step)];
    let expected = move |byte: usize| match byte / bytes {
        row if row % step != 0 => Expected::Between(0.0, 255.0),
        row => {
            let answer = || all.answer(query, bytemuck::cast_slice(inputs.values())[row]);
            Expected::Exactly(answers[row / step].get_or_init(answer)[byte % bytes])
        }
    };
    Case::new(stream, problem, (count * bytes, Work::new(count * (size_of::<Ray>() + bytes), 0)), run, expected)
}

struct Everything {
    balls: Vec<Ball>,
    triangles: Vec<Triangle>,
}

impl Everything {
    fn answer(&self, query: Query, ray: Ray) -> Vec<u8> {
        let (aim, balls, triangles) =
            (Aim::new(ray), (0..).zip(&self.balls), (self.balls.len() as u32..).zip(&self.triangles));
        if let Query::NearestPoint = query {
            let found = balls
                .map(|(i, it)| it.nearest(ray.origin, i))
                .chain(triangles.map(|(i, it)| it.nearest(ray.origin, i)));
            let best = found.filter(|it| it.distance <= REACH * REACH).min_by(|a, b| a.distance.total_cmp(&b.distance));
            return bytemuck::bytes_of(&best.map_or(Nearest::MISS, Nearest::rooted)).into();
        }
        let on_balls = balls.map(|(i, &it)| aim.hit_on_ball(it, aim.distance_to_ball(it), i));
        let hits =
            on_balls.chain(triangles.filter(|it| aim.distance_to(*it.1) > 0.0).map(|(i, &it)| aim.hit_on(it, i)));
        match (query, hits.filter(|it| it.distance <= REACH).min_by(|a, b| a.distance.total_cmp(&b.distance))) {
            (Query::AnyHit, best) => vec![best.is_some().into()],
            (_, best) => bytemuck::bytes_of(&best.unwrap_or(Hit::MISS)).into(),
        }
    }
}
