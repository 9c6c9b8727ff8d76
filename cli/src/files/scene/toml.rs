//! Scenes in TOML.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use glam::{EulerRot, Quat, Vec3};
use serde::Deserialize;
use warpsmith::raytrace::{self, Sphere};

use super::MAX_LENGTH;
use super::mesh::Mesh;
use crate::error::Error;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    #[serde(default, rename = "sphere")]
    spheres: Vec<Ball>,
    #[serde(default, rename = "mesh")]
    placings: Vec<Placing>,
    /// All those meshes, in their places.
    #[serde(skip)]
    pub mesh: Box<Mesh>,
    /// Without one, the picture is the textbook's.
    pub camera: Option<Camera>,
    #[serde(rename = "light")]
    pub lights: Option<Vec<Light>>,
    #[serde(rename = "render")]
    pub settings: Option<Settings>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[sphere]] table")]
struct Ball {
    center: Point,
    radius: Length,
    color: Color,
    #[serde(default)]
    reflectivity: Share,
}

/// A mesh is scaled, turned and then moved.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[mesh]] table")]
struct Placing {
    file: PathBuf,
    scale: Option<Length>,
    /// Degrees about x, then y, then z.
    rotate: Option<Point>,
    position: Option<Point>,
    color: Option<Color>,
    #[serde(default)]
    reflectivity: Share,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "one [camera] table, in single brackets")]
pub struct Camera {
    pub position: Option<Point>,
    pub look_at: Option<Point>,
    pub up: Option<Point>,
    pub projection: Option<Projection>,
    /// Degrees from bottom to top.
    pub fov: Option<f32>,
    /// Units from bottom to top.
    pub height: Option<Length>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Projection {
    Perspective,
    Orthographic,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Lamp")]
pub struct Light(pub raytrace::Light);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[light]] table")]
struct Lamp {
    direction: Option<Point>,
    position: Option<Point>,
    color: Option<Color>,
    intensity: Option<f32>,
    softness: Option<f32>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "one [render] table, in single brackets")]
pub struct Settings {
    pub background: Option<Color>,
    pub transparent: Option<bool>,
    pub samples: Option<u32>,
    pub shadows: Option<bool>,
    pub ambient: Option<f32>,
    pub occlusion: Option<bool>,
    pub occlusion_reach: Option<f32>,
    pub bounces: Option<u32>,
}

impl Scene {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let scene: Self = toml::from_str(text).map_err(|error| explain(&error, text))?;
        if scene.camera.is_none() && (scene.lights.is_some() || scene.settings.is_some()) {
            return Err(
                "[[light]] and [render] need a [camera]; an empty [camera] table frames the spheres itself".into()
            );
        }
        if scene.camera.is_none() && scene.spheres.iter().any(|ball| ball.reflectivity.0 > 0.0) {
            return Err("`reflectivity` needs a [camera]; an empty [camera] table frames the spheres itself".into());
        }
        Ok(scene)
    }

    /// Reads the meshes, whose names start from the folder of the scene's `path`.
    pub(super) fn load_meshes(&mut self, path: &Path) -> Result<(), Error> {
        for Placing { file, scale, rotate, position, color, reflectivity } in &self.placings {
            let mut part = Mesh::read(&path.with_file_name(file))?;
            let ([x, y, z], position) =
                (rotate.map_or([0.0; 3], |it| it.0.map(f32::to_radians)), position.map_or([0.0; 3], |it| it.0));
            let (turn, scale) = (Quat::from_euler(EulerRot::ZYX, z, y, x), scale.map_or(1.0, |it| it.0));
            for (vertex, paint) in part.vertices.iter_mut().zip(&mut part.paint) {
                *vertex = (turn * (Vec3::from(*vertex) * scale) + Vec3::from(position)).into();
                (paint.normal, paint.reflectivity) = ((turn * Vec3::from(paint.normal)).into(), reflectivity.0);
                (paint.color, paint.picture) = color.map_or((paint.color, paint.picture), |color| (color.0, u32::MAX));
            }
            self.mesh.add(part).map_err(|cause| Error::reading(path, cause))?;
        }
        Ok(())
    }

    pub fn spheres(&self) -> Vec<Sphere> {
        let sphere = |ball: &Ball| Sphere {
            reflectivity: ball.reflectivity.0,
            ..Sphere::new(ball.center.0, ball.radius.0, ball.color.0)
        };
        self.spheres.iter().map(sphere).collect()
    }
}

/// The parser's message with its line, and the nearest key to a misspelt one.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let message =
        error.message().replace(" field ", " key ").replace("a sequence", "a list").replace("f32", "a number");
    let message = message.replace("u32", "a whole number, 0 or more");
    let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
    let line = before.iter().filter(|&&byte| byte == b'\n').count();

    let mut quoted = message.split('`').skip(1).step_by(2);
    let hint = if let Some(given) = quoted.next().filter(|_| message.starts_with("unknown")) {
        nearest(&given.to_lowercase(), quoted).map(|key| format!("; did you mean `{key}`?"))
    } else {
        let header =
            text.lines().nth(line).map(str::trim).filter(|line| ["[sphere]", "[light]", "[mesh]"].contains(line));
        header.map(|header| format!("; write [{header}], in double brackets"))
    };
    format!("line {}: {message}{}", line + 1, hint.unwrap_or_default())
}

fn nearest<'a>(given: &str, keys: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = keys.map(|key| (strsim::jaro_winkler(given, key), key));
    scored.filter(|(likeness, _)| *likeness > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, key)| key)
}

impl TryFrom<Lamp> for Light {
    type Error = &'static str;

    fn try_from(lamp: Lamp) -> Result<Self, Self::Error> {
        let light = match (lamp.direction, lamp.position) {
            (Some(Point(toward)), None) => raytrace::Light::distant(toward),
            (None, Some(Point(position))) => raytrace::Light::point(position),
            _ => return Err("a light takes either a `direction` toward it or a `position`"),
        };
        let light = light.color(lamp.color.map_or([1.0; 3], |color| color.0));
        Ok(Self(light.intensity(lamp.intensity.unwrap_or(1.0)).softness(lamp.softness.unwrap_or(0.0))))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub struct Point(pub [f32; 3]);

impl TryFrom<Vec<f32>> for Point {
    type Error = String;

    fn try_from(numbers: Vec<f32>) -> Result<Self, String> {
        match numbers[..] {
            [x, y, z] if numbers.iter().all(|x| x.abs() <= MAX_LENGTH) => Ok(Self([x, y, z])),
            [_, _, _] => Err(format!("coordinates must lie within ±{MAX_LENGTH:e}, and these are {numbers:?}")),
            _ => Err(format!("a point is [x, y, z], and this has {} numbers", numbers.len())),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f32")]
pub struct Length(pub f32);

impl TryFrom<f32> for Length {
    type Error = String;

    fn try_from(length: f32) -> Result<Self, String> {
        match length {
            0.0..=MAX_LENGTH => Ok(Self(length)),
            ..0.0 => Err(format!("a radius, a height or a scale cannot be negative, and this is {length}")),
            _ => Err(format!("a radius, a height or a scale must be 0 to {MAX_LENGTH:e}, not {length:?}")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f32")]
struct Share(f32);

impl TryFrom<f32> for Share {
    type Error = String;

    fn try_from(share: f32) -> Result<Self, String> {
        (0.0..=1.0)
            .contains(&share)
            .then_some(Self(share))
            .ok_or_else(|| format!("reflectivity runs from 0 to 1, not {share}"))
    }
}

/// Red, green and blue in sRGB, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub struct Color(pub [f32; 3]);

impl TryFrom<Vec<f32>> for Color {
    type Error = String;

    fn try_from(levels: Vec<f32>) -> Result<Self, String> {
        match levels[..] {
            [red @ 0.0..=1.0, green @ 0.0..=1.0, blue @ 0.0..=1.0] => Ok(Self([red, green, blue])),
            [_, _, _] => Err(format!("a color's levels run from 0 to 1, not {levels:?}; divide 8-bit levels by 255")),
            _ => Err(format!("a color is [red, green, blue], and this has {} numbers", levels.len())),
        }
    }
}

impl Color {
    /// From `0xRRGGBB`.
    pub fn from_hex(rgb: u32) -> Self {
        Self([16, 8, 0].map(|shift| f32::from((rgb >> shift) as u8) / 255.0))
    }
}

impl FromStr for Color {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = match text.to_ascii_lowercase().as_str() {
            "white" => "ffffff",
            "black" => "000000",
            _ => text.strip_prefix('#').unwrap_or(text),
        };
        let rgb = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 6 && !digits.starts_with('+'));
        rgb.map(Self::from_hex).ok_or("give white, black, or six hexadecimal digits such as 1a1f2b")
    }
}
