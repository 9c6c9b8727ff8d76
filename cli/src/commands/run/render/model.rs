//! From what a file holds to spheres and triangles.

use glam::DVec3;
use warpsmith::raytrace::Sphere;

use super::survey::{Survey, quantile, sample};
use crate::console;
use crate::error::{Error, Result};
use crate::files::scene::mesh::{self, Mesh};
use crate::files::scene::molecule::{Atom, Element, Molecule};
use crate::files::scene::toml::{self, Color};
use crate::files::scene::{Particles, Subject};

/// Soft colours that stay apart side by side.
const CHAINS: [u32; 10] =
    [0x6fa8ee, 0xf5a35c, 0x77cc8a, 0xee7f8a, 0xb596ea, 0xf0d264, 0x62cdd0, 0xee9fd2, 0xb9cf6a, 0xc4a184];
/// Particles with no colour of their own, from the middle outward.
const GLOW: [u32; 5] = [0xffe9a0, 0xffab58, 0xee6a78, 0x9c6ad8, 0x4f8fe8];

/// The flags that shape and colour the spheres.
#[derive(clap::Args)]
pub struct Style {
    /// How to colour a molecule [default: element]
    #[arg(long, value_name = "WHAT")]
    color_by: Option<ColorBy>,
    /// Keep a molecule's water
    #[arg(long)]
    water: bool,
    /// Multiply every radius by this
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = super::look::factor)]
    scale_radii: f32,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ColorBy {
    Element,
    Chain,
}

pub struct Model {
    pub spheres: Vec<Sphere>,
    pub mesh: Mesh,
    /// If there is a mesh, the spheres and then its corners.
    outline: Vec<Sphere>,
    pub kind: Kind,
}

pub enum Kind {
    Scene(toml::Scene),
    Molecule,
    Particles,
    Mesh(mesh::Format),
}

impl Model {
    pub fn new(subject: Subject, style: &Style) -> Result<Self> {
        let mut mesh = Mesh::default();
        let (mut spheres, kind) = match subject {
            Subject::Molecule(molecule) => (atoms(molecule, style)?, Kind::Molecule),
            _ if style.color_by.is_some() || style.water => {
                return Err(Error::input("--color-by and --water are for molecules"));
            }
            Subject::Scene(mut scene) => {
                mesh = std::mem::take(&mut *scene.mesh);
                (scene.spheres(), Kind::Scene(scene))
            }
            Subject::Mesh(read, format) => {
                mesh = read;
                (Vec::new(), Kind::Mesh(format))
            }
            Subject::Particles(rows) => (particles(&rows), Kind::Particles),
        };
        spheres.iter_mut().for_each(|sphere| sphere.radius *= style.scale_radii);
        if mesh.triangles.is_empty() && spheres.iter().all(|sphere| sphere.radius == 0.0) {
            console::warn("there is no sphere with a radius above 0, so the picture is empty");
        }
        let mut is_used = vec![false; mesh.vertices.len()];
        mesh.triangles.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
        let corners = mesh.vertices.iter().zip(is_used).filter(|it| it.1).map(|it| Sphere::new(*it.0, 0.0, [0.0; 3]));
        let outline =
            if mesh.triangles.is_empty() { Vec::new() } else { spheres.iter().copied().chain(corners).collect() };
        Ok(Self { spheres, mesh, outline, kind })
    }

    /// What a picture must show.
    pub fn outline(&self) -> &[Sphere] {
        if self.outline.is_empty() { &self.spheres } else { &self.outline }
    }
}

fn atoms(Molecule { mut atoms, has_chains, .. }: Molecule, style: &Style) -> Result<Vec<Sphere>> {
    let by_chain = style.color_by == Some(ColorBy::Chain);
    if by_chain && !has_chains {
        return Err(Error::input("an XYZ file names no chains; use --color-by element"));
    }
    let water = atoms.iter().filter(|atom| atom.is_water).count();
    if !style.water && (1..atoms.len()).contains(&water) {
        console::note(format!("{water} atoms of water are left out; --water keeps them"));
        atoms.retain(|atom| !atom.is_water);
    }
    let color = |atom: &Atom| {
        if !by_chain {
            return Color::from_hex(atom.element.color()).0;
        }
        // Darker oxygens and nitrogens keep the surface readable.
        let shade = if matches!(atom.element, Element::CARBON | Element::HYDROGEN) { 1.0 } else { 0.85 };
        Color::from_hex(CHAINS[atom.chain % CHAINS.len()]).0.map(|level| level * shade)
    };
    Ok(atoms.iter().map(|atom| Sphere::new(atom.center, atom.element.radius(), color(atom))).collect())
}

/// Moves and scales them to about the unit ball while they are still f64, so that metres of a galaxy or of a
/// nanoparticle, or a cloud far from the origin, lose nothing as f32.
fn particles(rows: &Particles) -> Vec<Sphere> {
    let Survey { middle, core, bulk } = Survey::of(rows.len(), |index| rows.get(index).center.into());
    let usual_radius = quantile(sample(rows.len()).filter_map(|index| rows.get(index).radius), 0.5);
    let unit = Some(bulk.max(usual_radius)).filter(|&unit| unit > 0.0).unwrap_or(1.0);
    // About a third of the distance between neighbours.
    let fitting_radius = 0.65 * if core > 0.0 { core } else { unit } / (rows.len() as f64).cbrt();
    let spheres = rows.iter().map(|particle| {
        let center = (DVec3::from(particle.center) - middle) / unit;
        let color =
            particle.color.map_or_else(|| glow(center.length() as f32), |color| color.map(|level| level as f32));
        Sphere::new(center.as_vec3().into(), (particle.radius.unwrap_or(fitting_radius) / unit) as f32, color)
    });
    spheres.collect()
}

fn glow(distance: f32) -> [f32; 3] {
    let place = distance.min(1.0) * (GLOW.len() - 1) as f32;
    let inner = (place as usize).min(GLOW.len() - 2);
    let [from, to] = [inner, inner + 1].map(|stop| glam::Vec3::from(Color::from_hex(GLOW[stop]).0));
    from.lerp(to, place - inner as f32).into()
}
