//! The lit picture. Its reference shares the kernels' shading, so that is held here to answers from geometry.

use crate::{check, refusal, stream};
use warpsmith::op::random;
use warpsmith::raytrace::{self, Camera, Light, Scene, Shot, Sphere};
use warpsmith::{Config, Stream};

const WHITE: [f32; 3] = [1.0; 3];

fn build(stream: &Stream, spheres: &[Sphere]) -> Scene {
    Scene::build(stream, &stream.upload(spheres).unwrap()).unwrap()
}

fn draw(stream: &Stream, scene: &Scene, shot: &Shot, [width, height]: [usize; 2]) -> Vec<[u8; 4]> {
    let mut picture = stream.alloc(width * height).unwrap();
    raytrace::trace(stream, scene, shot, picture.matrix_mut(height, width).unwrap()).unwrap();
    stream.download(&picture).unwrap().into_iter().map(u32::to_le_bytes).collect()
}

fn trace(spheres: &[Sphere], shot: &Shot, size: [usize; 2]) -> Vec<[u8; 4]> {
    let stream = stream();
    draw(&stream, &build(&stream, spheres), shot, size)
}

/// Looks down z at the origin, with only ambient light, in which a sphere shows its own colour on black.
fn plain(height: f32) -> Shot {
    let camera = Camera::orthographic([0.0, 0.0, 100.0], [0.0; 3], height);
    Shot::new(camera).lights([]).ambient(1.0).background([0.0; 3])
}

fn srgb(light: f64) -> u8 {
    (255.0 * if light <= 0.0031308 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }).round() as u8
}

#[test]
fn trace_matches_its_reference_in_every_form() {
    check("trace");
}

#[test]
fn every_srgb_level_comes_back_unchanged_under_unit_light() {
    let ball = |level: u8| Sphere::new([f32::from(level) - 127.5, 0.0, 0.0], 0.4, [f32::from(level) / 255.0; 3]);
    let picture = trace(&(0..=255).map(ball).collect::<Vec<_>>(), &plain(1.0), [256, 1]);
    assert_eq!(picture, (0..=255).map(|level| [level, level, level, 255]).collect::<Vec<_>>());
}

#[test]
fn an_edge_is_blended_in_linear_light_or_left_as_alpha_with_no_fringe() {
    let right_half = [Sphere::new([80.0, 0.0, 0.0], 80.0, [1.0, 0.0, 1.0])];
    let shot = plain(0.01).samples(16);
    assert_eq!(trace(&right_half, &shot, [3, 1]), [[0, 0, 0, 255], [188, 0, 188, 255], [255, 0, 255, 255]]);
    let cut_out = shot.background([0.0, 1.0, 0.0]).transparent(true);
    assert_eq!(trace(&right_half, &cut_out, [3, 1]), [[0; 4], [255, 0, 255, 128], [255, 0, 255, 255]]);
}

#[test]
fn a_lamp_lights_a_surface_as_the_cosine_unless_a_sphere_is_between() {
    let (ground, blocker) = (Sphere::new([0.0, 0.0, -1.0], 1.0, WHITE), Sphere::new([4.0, 0.0, 1.0], 0.5, WHITE));
    let level = |light, shadows| {
        trace(&[ground, blocker], &plain(1.0).ambient(0.0).lights([light]).shadows(shadows), [1, 1])[0][0]
    };
    let lit = srgb(1.0 / 17f64.sqrt());
    assert_eq!(level(Light::distant([-4.0, 0.0, 1.0]), true), lit);
    assert_eq!(level(Light::distant([4.0, 0.0, 1.0]), true), 0);
    assert_eq!(level(Light::distant([4.0, 0.0, 1.0]), false), lit);
    assert_eq!(level(Light::point([2.0, 0.0, 0.5]), true), lit);
    assert_eq!(level(Light::point([8.0, 0.0, 2.0]), true), 0);
}

#[test]
fn occlusion_is_the_share_of_the_sky_that_a_neighbour_hides() {
    let spheres = [Sphere::new([0.0, 0.0, -1.0], 1.0, WHITE), Sphere::new([3.0, 0.0, 4.0], 2.9, WHITE)];
    let level = |reach| trace(&spheres, &plain(1e-3).samples(4).occlusion(128, reach), [1, 1])[0][0];
    // A ball wholly above the horizon hides (r / d)² · cos θ of the light.
    let expected = srgb(1.0 - (2.9f64 / 5.0).powi(2) * 0.8);
    assert!(level(f32::INFINITY).abs_diff(expected) <= 2, "{} for {expected}", level(f32::INFINITY));
    assert_eq!(level(2.0), 255);
}

#[test]
fn a_mirror_shows_what_lies_along_the_reflected_ray() {
    // The middle ray meets it at 45°, and leaves along +x.
    let mirror = Sphere { reflectivity: 0.5, ..Sphere::new([-1.0, 0.0, -1.0], 2f32.sqrt(), [1.0, 0.0, 0.0]) };
    let spheres = [mirror, Sphere::new([9.0, 0.0, 0.0], 0.1, [0.0, 1.0, 0.0])];
    assert_eq!(trace(&spheres, &plain(1.0), [1, 1]), [[188, 188, 0, 255]]);
    assert_eq!(trace(&spheres, &plain(1.0).bounces(0), [1, 1]), [[255, 0, 0, 255]]);
}

#[test]
fn a_perspective_camera_puts_a_point_where_its_field_of_view_says() {
    // From +x with z up, +y is to the right. At 90°, ten units away, each of the five rows is four units high.
    let camera = Camera::perspective([10.0, 0.0, 0.0], [0.0; 3], 90.0).up([0.0, 0.0, 1.0]);
    let shot = Shot::new(camera).transparent(true);
    let picture = trace(&[Sphere::new([0.0, 12.0, 4.0], 0.1, WHITE)], &shot, [7, 5]);
    assert_eq!((0..35).filter(|&pixel| picture[pixel][3] != 0).collect::<Vec<_>>(), [7 + 6]);
}

#[test]
fn the_tree_gives_the_same_bytes_as_testing_every_sphere_however_they_lie() {
    let draws = random::<f32>(5, 7 * 120);
    let cloud = |place: &dyn Fn(usize, [f32; 3]) -> [f32; 3]| -> Vec<Sphere> {
        let ball = |(index, &[x, y, z, radius, red, green, blue]): (usize, &[f32; 7])| Sphere {
            reflectivity: (index % 2) as f32 * 0.5,
            ..Sphere::new(place(index, [x, y, z]), radius.abs() * 0.3, [red, green, blue].map(f32::abs))
        };
        draws.as_chunks().0.iter().enumerate().map(ball).collect()
    };
    let twins = cloud(&|_, _| [0.0; 3]).into_iter().map(|sphere| Sphere { radius: 0.7, ..sphere }).collect();
    let scenes = [
        ("twins", twins),
        ("a plane", cloud(&|_, [x, y, _]| [x, y, 0.0])),
        ("ever closer", cloud(&|index, place| place.map(|x| x * 0.8f32.powi(index as i32)))),
        ("strays", cloud(&|index, place| place.map(|x| if index % 9 == 0 { x * 1e12 } else { x }))),
        ("not numbers", cloud(&|index, [x, y, z]| [[f32::NAN, f32::INFINITY, x, x, x][index % 5], y, z])),
    ];
    let (stream, camera) = (stream(), Camera::orthographic([0.0, 0.0, 1000.0], [0.0; 3], 2.0));
    let (textbook, shot) = (stream.with_config(Config::new("textbook", (8, 4))), Shot::new(camera).occlusion(1, 1.0));
    for (name, spheres) in scenes {
        let scene = build(&stream, &spheres);
        let picture = draw(&stream, &scene, &shot, [16, 8]);
        assert!(picture.iter().any(|&pixel| pixel != [255; 4]), "{name} is out of view");
        assert!(picture == draw(&textbook, &scene, &shot, [16, 8]), "{name} differs");
    }
}

#[test]
fn a_ray_that_overflows_its_stack_still_finds_the_nearest_sphere() {
    // Each pair lies half as far from the origin as the last, so the tree is a long chain. A ray goes down the chain
    // first and leaves a pair waiting at every link, although the pairs that it left first reach the farthest aside.
    let ball = |index: i32| {
        let away = 0.5f32.powi(index / 6);
        let center = [[away, 0.0, 0.0], [0.0, away, 0.0], [0.0, 0.0, -away]][(index / 2 % 3) as usize];
        Sphere::new([center[0], center[1], center[2] - 0.1 * away], 2.0, [index as f32 / 72.0, 0.5, 0.5])
    };
    let (stream, shot) = (stream(), plain(4.0));
    let scene = build(&stream, &(0..72).map(ball).collect::<Vec<_>>());
    let textbook = stream.with_config(Config::new("textbook", (8, 4)));
    assert!(draw(&stream, &scene, &shot, [16, 16]) == draw(&textbook, &scene, &shot, [16, 16]));
}

#[test]
fn bands_of_rows_make_up_the_same_picture() {
    let (stream, shot) = (stream(), plain(2.0).samples(3));
    let (scene, mut banded) = (build(&stream, &[Sphere::new([0.0, 0.3, 0.0], 1.0, WHITE)]), stream.zeros(35).unwrap());
    for rows in [2..7, 0..2] {
        raytrace::trace_rows(&stream, &scene, &shot, banded.matrix_mut(7, 5).unwrap(), rows).unwrap();
    }
    let banded: Vec<_> = stream.download(&banded).unwrap().into_iter().map(u32::to_le_bytes).collect();
    assert_eq!(banded, draw(&stream, &scene, &shot, [5, 7]));
}

#[test]
fn a_shot_that_cannot_be_taken_is_refused_with_its_cause() {
    let (eye, origin) = ([0.0, 5.0, 0.0], [0.0; 3]);
    Shot::new(Camera::perspective(eye, origin, 30.0)).validate().unwrap();
    for (shot, cause) in [
        (Shot::new(Camera::perspective(eye, eye, 30.0)), "looks at"),
        (Shot::new(Camera::perspective(eye, origin, 180.0)), "field of view"),
        (Shot::new(Camera::perspective(eye, origin, 30.0).up(eye)), "along its up"),
        (plain(f32::NAN), "height"),
        (plain(1.0).samples(0), "1 to 4096 samples"),
        (plain(1.0).lights([Light::point(eye); 9]), "at most 8 lights"),
        (plain(1.0).lights([Light::distant(origin)]), "not zero"),
        (plain(1.0).background([255.0; 3]), "from 0 to 1"),
    ] {
        let message = refusal(shot.validate());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_scene_built_inside_a_capture_can_be_traced_only_after_a_replay() {
    let (stream, shot) = (stream(), plain(1.0));
    let spheres = stream.upload(&[-5.0, 0.0, 5.0].map(|x| Sphere::new([x, 0.0, 0.0], 1.0, WHITE))).unwrap();
    let (mut scenes, mut picture) = (Vec::new(), stream.zeros(1).unwrap());
    let mut build = |stream: &Stream| Scene::build(stream, &spheres).map(|scene| scenes.push(scene));
    let kept = stream.capture(&mut build).unwrap();
    drop(stream.capture(&mut build).unwrap());
    stream.capture(|stream| build(stream).and_then(|()| stream.synchronize())).unwrap_err();

    let mut trace = |stream: &Stream, scene| raytrace::trace(stream, scene, &shot, picture.matrix_mut(1, 1)?);
    let traces = stream.capture(|stream| trace(stream, &scenes[0])).unwrap();
    refusal(stream.device().stream().unwrap().replay(&traces));
    refusal(warpsmith::Device::simulated().unwrap().stream().unwrap().replay(&kept));
    for scene in &scenes {
        assert!(refusal(trace(&stream, scene)).contains("scene that was filled only inside a capture"));
    }
    [kept, traces].iter().for_each(|graph| stream.replay(graph).unwrap());
    assert_eq!(stream.download(&picture).unwrap(), [u32::MAX]);
    assert_eq!(draw(&stream, &scenes[0], &shot, [1, 1]), [[255; 4]]);
}
