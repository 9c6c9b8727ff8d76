//! From the flags, a scene's own tables and good defaults, to a shot.

use glam::{DMat3, Vec3};
use warpsmith::raytrace::{Camera, Shot, Sphere};

use super::framing::{self, Framing, center};
use super::model::{Kind, Model};
use super::survey::{Survey, quantile, sample};
use crate::console;
use crate::error::{Error, Result};
use crate::files::scene::mesh;
use crate::files::scene::toml::{self, Color, Point, Projection, Settings};

/// The field of view: a long lens, which keeps spheres near the edge round.
const DEGREES: f32 = 25.0;
const OCCLUSION_RAYS: u32 = 2;
/// Behind particles. Molecules and scenes stand on white.
const NIGHT: u32 = 0x10131c;
/// Among this many particles or more, those so many times farther out than nineteen in twenty are not framed.
const STRAYS: (usize, f64) = (200, 1.5);

/// The flags of a lit picture. They override a scene's `[render]` table.
#[derive(Default, PartialEq, clap::Args)]
pub struct Look {
    /// Turn the subject by these degrees: its front to the right, its top toward you, and anticlockwise
    #[arg(long, value_name = "A[,B[,C]]", allow_hyphen_values = true, value_parser = angles)]
    rotate: Option<[f64; 3]>,
    /// Enlarge the subject so many times
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    zoom: Option<f32>,
    /// Use parallel rays, so that far spheres are no smaller
    #[arg(long)]
    orthographic: bool,
    /// white, black, or RRGGBB in hexadecimal [default: white; for particles, nearly black]
    #[arg(long, value_name = "COLOR")]
    background: Option<Color>,
    /// Leave the background transparent
    #[arg(long)]
    transparent: bool,
    /// Rays through each pixel; more smooth the edges and the shading [default: 64]
    #[arg(long, value_name = "N")]
    samples: Option<u32>,
    /// Let the lamps shine through spheres
    #[arg(long)]
    no_shadows: bool,
    /// Leave hollows as bright as open surfaces
    #[arg(long)]
    no_occlusion: bool,
}

/// A lit picture, decided but for its size and perhaps its samples, which depend on the device.
pub struct Plan<'a> {
    look: &'a Look,
    model: &'a Model,
    survey: Survey,
    viewpoint: Viewpoint,
    settings: Settings,
}

enum Viewpoint {
    Given(Camera),
    Framed(Framing),
}

impl Look {
    /// `None` for the textbook's picture.
    pub fn plan<'a>(&'a self, model: &'a Model) -> Result<Option<Plan<'a>>> {
        let framed = |axes| Viewpoint::Framed(self.framing(axes, Some(DEGREES)));
        let (viewpoint, settings) = match &model.kind {
            Kind::Molecule => (framed(framing::broadside(&model.spheres)), None),
            Kind::Particles => (framed(framing::plotted(&model.spheres)), None),
            // Programs that save STL have z up, and the other formats' have y.
            Kind::Mesh(mesh::Format::Stl) => (framed(framing::plotted(model.outline())), None),
            Kind::Mesh(_) => (framed(framing::turned(DMat3::IDENTITY, [-30.0, 20.0, 0.0])), None),
            Kind::Scene(toml::Scene { camera: Some(camera), settings, .. }) => (self.viewpoint(camera)?, *settings),
            Kind::Scene(_) if !model.mesh.triangles.is_empty() => (framed(DMat3::IDENTITY), None),
            Kind::Scene(_) if *self == Self::default() => return Ok(None),
            Kind::Scene(_) => {
                return Err(Error::input(
                    "those options need a [camera]; an empty [camera] table frames the spheres itself",
                ));
            }
        };
        let survey = Survey::of(model.outline().len(), |index| center(&model.outline()[index]));
        let plan = Plan { look: self, model, survey, viewpoint, settings: settings.unwrap_or_default() };
        plan.shot(1.0, plan.samples().unwrap_or(1))?;
        match model.spheres.iter().filter(|sphere| plan.is_stray(sphere)).count() {
            0 => {}
            strays => {
                console::note(format!("{strays} outlying particles may be out of the frame; --zoom 0.5 widens it"))
            }
        }
        Ok(Some(plan))
    }

    fn framing(&self, axes: DMat3, degrees: Option<f32>) -> Framing {
        let degrees = degrees.filter(|_| !self.orthographic).map(f64::from);
        Framing {
            axes: framing::turned(axes, self.rotate.unwrap_or_default()),
            degrees,
            zoom: self.zoom.unwrap_or(1.0).into(),
        }
    }

    fn viewpoint(&self, table: &toml::Camera) -> Result<Viewpoint> {
        let refuse = |why| Err(Error::input(why));
        let is_parallel = table.projection.map_or(table.height.is_some(), |lens| lens == Projection::Orthographic);
        let degrees = table.fov.unwrap_or(DEGREES);
        if (is_parallel && table.fov.is_some()) || (!is_parallel && table.height.is_some()) {
            return refuse("a perspective [camera] takes a `fov`, and an orthographic one a `height`");
        }
        if !(degrees > 0.0 && degrees < 180.0) {
            return refuse("the [camera]'s `fov` must be between 0 and 180 degrees");
        }
        let Some(Point(eye)) = table.position else {
            if table.look_at.is_some() || table.up.is_some() || table.height.is_some() {
                return refuse("`look_at`, `up` and `height` need the [camera]'s `position` too");
            }
            return Ok(Viewpoint::Framed(self.framing(DMat3::IDENTITY, (!is_parallel).then_some(degrees))));
        };
        if self.rotate.is_some() || self.zoom.is_some() || self.orthographic {
            return refuse(
                "--rotate, --zoom and --orthographic are for a [camera] with no `position`; edit the table instead",
            );
        }
        let target = table.look_at.map_or([0.0; 3], |point| point.0);
        // With no height, the target looks as large as it would in perspective.
        let seen = 2.0 * Vec3::from(eye).distance(target.into()) * (degrees.to_radians() / 2.0).tan();
        let camera = if is_parallel {
            Camera::orthographic(eye, target, table.height.map_or(seen, |height| height.0))
        } else {
            Camera::perspective(eye, target, degrees)
        };
        Ok(Viewpoint::Given(table.up.map_or(camera, |up| camera.up(up.0))))
    }
}

impl Plan<'_> {
    pub fn samples(&self) -> Option<u32> {
        self.look.samples.or(self.settings.samples)
    }

    pub fn is_transparent(&self) -> bool {
        self.look.transparent || (self.settings.transparent == Some(true) && self.look.background.is_none())
    }

    /// The shot for a picture `aspect` times as wide as it is high.
    pub fn shot(&self, aspect: f32, samples: u32) -> Result<Shot> {
        let Self { look, settings, model, .. } = *self;
        let camera = match self.viewpoint {
            Viewpoint::Given(camera) => camera,
            Viewpoint::Framed(framing) => {
                framing.camera(model.outline().iter().filter(|sphere| !self.is_stray(sphere)), aspect.into())
            }
        };
        let usual_background = Color::from_hex(if matches!(model.kind, Kind::Particles) { NIGHT } else { 0xffffff });
        let occludes = !look.no_occlusion && settings.occlusion != Some(false);
        let mut shot = Shot::new(camera)
            .samples(samples)
            .background(look.background.or(settings.background).unwrap_or(usual_background).0)
            .transparent(self.is_transparent())
            .shadows(!look.no_shadows && settings.shadows != Some(false))
            .occlusion(
                if occludes { OCCLUSION_RAYS } else { 0 },
                settings.occlusion_reach.unwrap_or_else(|| self.reach()),
            );
        if let Kind::Scene(toml::Scene { lights: Some(lights), .. }) = &model.kind {
            shot = shot.lights(lights.iter().map(|light| light.0));
        }
        shot = settings.ambient.into_iter().fold(shot, Shot::ambient);
        shot = settings.bounces.into_iter().fold(shot, Shot::bounces);
        shot.validate()?;
        Ok(shot)
    }

    fn is_stray(&self, sphere: &Sphere) -> bool {
        let (crowd, times) = STRAYS;
        let has_strays = matches!(self.model.kind, Kind::Particles) && self.model.outline().len() >= crowd;
        has_strays && center(sphere).distance(self.survey.middle) > times * self.survey.bulk
    }

    /// How far occlusion looks: past a sphere's neighbours, and into the hollows of the whole.
    fn reach(&self) -> f32 {
        let radius =
            quantile(sample(self.model.outline().len()).map(|index| self.model.outline()[index].radius.into()), 0.5);
        ((8.0 * radius).max(0.3 * self.survey.core) as f32).max(f32::MIN_POSITIVE)
    }
}

fn angles(text: &str) -> Result<[f64; 3], &'static str> {
    let given: Option<Vec<f64>> =
        text.split(',').map(|part| part.trim().parse().ok().filter(|x: &f64| x.is_finite())).collect();
    let given =
        given.filter(|given| given.len() <= 3).ok_or("give one to three angles in degrees, such as 90 or 30,-20")?;
    Ok(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(0.0)))
}

pub fn factor(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|factor| (1e-3..=1e3).contains(factor)).ok_or("give a number from 0.001 to 1000")
}
