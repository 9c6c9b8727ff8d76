//! Scenes of triangles, and their queries.

use crate::{check, refusal, stream};
use warpsmith::array::Array;
use warpsmith::op::random;
use warpsmith::raytrace::{self, Camera, Hit, Nearest, Paint, Scene, Shot, Sphere};
use warpsmith::{Filter, Result, Sampling, Stream, texture};

fn rows<T: bytemuck::Pod, const N: usize>(stream: &Stream, values: &[[T; N]]) -> Array<T> {
    stream.array_from(values.as_flattened(), &[values.len(), N]).unwrap()
}

fn mesh(stream: &Stream, vertices: &[[f32; 3]], triangles: &[[u32; 3]]) -> Result<Scene> {
    Scene::of_mesh(stream, &rows(stream, vertices), &rows(stream, triangles))
}

fn cast(stream: &Stream, scene: &Scene, rays: &[[f32; 6]]) -> Vec<Hit> {
    let mut hits = stream.array(&[rays.len()]).unwrap();
    scene.nearest_hits(stream, &rows(stream, rays), f32::INFINITY, &mut hits).unwrap();
    hits.to_vec(stream).unwrap()
}

fn nearest(stream: &Stream, scene: &Scene, points: &[[f32; 3]]) -> Vec<Nearest> {
    let mut found = stream.array(&[points.len()]).unwrap();
    scene.nearest_points(stream, &rows(stream, points), f32::INFINITY, &mut found).unwrap();
    found.to_vec(stream).unwrap()
}

const SQUARE: ([[f32; 3]; 4], [[u32; 3]; 2]) =
    ([[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [4.0, 4.0, 0.0], [0.0, 4.0, 0.0]], [[0, 1, 2], [0, 2, 3]]);

#[test]
fn queries_give_the_answers_of_testing_every_primitive() {
    ["nearest-hit", "any-hit", "nearest-point"].into_iter().for_each(check);
}

#[test]
fn answers_are_those_of_geometry() {
    let stream = &stream();
    let scene = mesh(stream, &SQUARE.0, &SQUARE.1).unwrap();
    let rays = [[1.0, 3.0, -6.0, 0.0, 0.0, 2.0], [5.0, 1.0, 1.0, 0.0, 0.0, -1.0], [1.0; 6], [f32::NAN; 6], [0.0; 6]];
    let hit = Hit { distance: 3.0, primitive: 1, barycentric: [0.25, 0.5], normal: [0.0, 0.0, 1.0] };
    assert_eq!(cast(stream, &scene, &rays), [hit, Hit::MISS, Hit::MISS, Hit::MISS, Hit::MISS]);
    let found = nearest(stream, &scene, &[[3.0, 1.0, 2.0], [7.0, 2.0, 4.0], [-3.0, 8.0, 0.0], [f32::INFINITY; 3]]);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.distance, it.point))),
        [(2.0, [3.0, 1.0, 0.0]), (5.0, [4.0, 2.0, 0.0]), (5.0, [0.0, 4.0, 0.0]), (f32::INFINITY, [0.0; 3])]
    );
}

#[test]
fn no_ray_slips_through_a_shared_edge_or_vertex() {
    const SIDE: u32 = 24;
    let (stream, bumps) = (&stream(), random::<f32>(1, 3 * (SIDE * SIDE) as usize));
    let lattice =
        |(i, bump): (u32, &[f32; 3])| [i % SIDE, i / SIDE, 0].map(|it| 100.0 + it as f32).into_iter().zip(*bump);
    let vertices: Vec<_> = (0..).zip(bumps.as_chunks().0).flat_map(lattice).map(|(at, bump)| at + 0.1 * bump).collect();
    let inner = (0..SIDE * (SIDE - 1)).filter(|i| i % SIDE < SIDE - 1);
    let triangles = Vec::from_iter(inner.flat_map(|i| [[i, i + 1, i + SIDE + 1], [i, i + SIDE + 1, i + SIDE]]));
    let (vertices, origin) = (vertices.as_chunks::<3>().0, [109.3, 113.7, 141.1]);
    let is_inside = |vertex: u32| [vertex % SIDE, vertex / SIDE].iter().all(|it| (1..SIDE - 1).contains(it));
    let edges =
        triangles.iter().flat_map(|&[a, b, c]| [[a, a], [a, b], [a, c]]).filter(|it| it.map(is_inside) == [true; 2]);
    let ray = |[a, b]: [u32; 2]| {
        let toward = |axis: usize| (vertices[a as usize][axis] + vertices[b as usize][axis]) / 2.0 - origin[axis];
        [origin[0], origin[1], origin[2], toward(0), toward(1), toward(2)]
    };
    let hits = cast(stream, &mesh(stream, vertices, &triangles).unwrap(), &Vec::from_iter(edges.map(ray)));
    assert!(hits.len() > 2000 && hits.iter().all(|hit| (hit.distance - 1.0).abs() < 1e-4));
}

#[test]
fn triangles_with_no_area_are_harmless_and_a_tie_goes_to_the_first() {
    let (stream, mut triangles) = (&stream(), vec![[0, 0, 0], [0, 2, 2], [1, 3, 1]]);
    triangles.extend([SQUARE.1[0]; 1500]);
    let scene = mesh(stream, &SQUARE.0, &triangles).unwrap();
    let hits = cast(stream, &scene, &[[3.0, 1.0, 1.0, 0.0, 0.0, -1.0], [1.0, 3.0, 1.0, 0.0, 0.0, -1.0]]);
    assert_eq!((hits[0].primitive, hits[1]), (3, Hit::MISS));
    let found = nearest(stream, &scene, &[[0.0, 4.0, 1.0]])[0];
    assert_eq!((found.distance, found.primitive), (1.0, 2));
}

/// Centres that halve their way to the origin make a chain, and a triangle's wide box leads the search to its very end.
#[test]
fn a_tree_that_is_deeper_than_the_stack_hides_nothing() {
    let (stream, mut centers) = (&stream(), [[-1.0; 3], [1.0; 3]].repeat(4));
    centers.extend(
        (0..54).map(|i| std::array::from_fn(|axis| if axis == i % 3 { 0.75 / (1 << (i / 3)) as f32 } else { 0.0 })),
    );
    let (decoy, corners) =
        (rows(stream, &[[9.0, -9.0, 0.0], [0.0, 9.0, -9.0], [-9.0, 0.0, 9.0]]), rows(stream, &[[0, 1, 2]]));
    for largest in 44..centers.len() {
        let sphere = |(i, &center)| Sphere::new(center, if i == largest { 3.0 } else { 0.1 }, [1.0; 3]);
        let spheres = stream.upload(&Vec::from_iter(centers.iter().enumerate().map(sphere))).unwrap();
        let scene = Scene::of_spheres_and_mesh(stream, &spheres, &decoy, &corners).unwrap();
        assert_eq!(nearest(stream, &scene, &[[5.0; 3]])[0].primitive, largest as u32);
    }
}

#[test]
fn bad_meshes_are_named_and_a_refused_refit_changes_nothing() {
    let (stream, (mut vertices, triangles)) = (&stream(), SQUARE);
    assert!(
        refusal(mesh(stream, &vertices, &[[0, 1, 2], [0, 4, 1]])).contains("triangle 1 names the vertices [0, 4, 1]")
    );
    let mut scene = mesh(stream, &vertices, &triangles).unwrap();
    vertices[2][1] = f32::NAN;
    assert!(refusal(mesh(stream, &vertices, &triangles)).contains("vertex 2 is at [4.0, NaN, 0.0]"));
    assert!(refusal(scene.refit(stream, &rows(stream, &vertices))).contains("vertex 2"));
    assert!(refusal(scene.refit(stream, &rows(stream, &vertices[1..]))).contains("has 4 vertices, not 3"));
    assert!(refusal(scene.refit(stream, &rows(stream, &[[0.0; 2]]))).contains("N×3, not 1×2"));
    assert_eq!(cast(stream, &scene, &[[3.0, 1.0, 1.0, 0.0, 0.0, -1.0]])[0].distance, 1.0);
}

#[test]
fn a_refit_answers_as_a_new_scene_would_even_in_a_graph() {
    let (stream, [before, after, rays]) = (&stream(), [1, 2, 3].map(|seed| random::<f32>(seed, 6 * 150)));
    let triangles = Vec::from_iter((0..100).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]));
    let (mut scene, moved) =
        (mesh(stream, before.as_chunks().0, &triangles).unwrap(), rows::<_, 3>(stream, after.as_chunks().0));
    stream.replay(&stream.capture(|stream| scene.refit(stream, &moved)).unwrap()).unwrap();
    let anew = mesh(stream, after.as_chunks().0, &triangles).unwrap();
    let hits = cast(stream, &scene, rays.as_chunks().0);
    assert!(hits == cast(stream, &anew, rays.as_chunks().0) && hits.iter().any(|hit| *hit != Hit::MISS));
}

#[test]
fn a_distant_chequer_is_grey_and_tinted_by_the_vertices() {
    let stream = &stream();
    let chequer = (0..64 * 64).flat_map(|i| if (i + i / 64) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] });
    let (chequer, sampling) =
        (stream.upload(&Vec::from_iter(chequer)).unwrap(), Sampling::default().filter(Filter::Linear));
    let picture = texture::mipmap(stream, chequer.matrix(64, 4 * 64).unwrap(), sampling).unwrap();
    let paint = SQUARE.0.map(|[x, y, _]| Paint {
        color: [1.0, 0.0, 1.0],
        picture: 0,
        place: [x / 4.0, y / 4.0],
        ..Paint::default()
    });
    let scene = mesh(stream, &SQUARE.0, &SQUARE.1).unwrap().painted(stream, &paint, vec![picture]).unwrap();
    let shot = Shot::new(Camera::orthographic([2.0, 2.0, 5.0], [2.0, 2.0, 0.0], 3.0)).lights([]).ambient(1.0);
    let mut pixels = stream.alloc(5 * 5).unwrap();
    raytrace::trace(stream, &scene, &shot, pixels.matrix_mut(5, 5).unwrap()).unwrap();
    for [red, green, blue, _] in stream.download(&pixels).unwrap().into_iter().map(u32::to_le_bytes) {
        assert!(red.abs_diff(128) <= 2 && (green, blue) == (0, red), "{red}, {green}, {blue}");
    }
}
