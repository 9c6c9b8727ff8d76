//! Bodies that move under their own gravity.

use super::accelerations;
use crate::error::require;
use crate::ops::{Float, KERNELS};
use crate::{Buffer, Launch, Result, Stream};
use std::array::from_fn;
use warpsmith_kernels::nbody::{self as kernels, Vector};

/// The default softening, as a share of the system's radius.
const USUAL_SOFTENING: f64 = 0.01;

/// A point mass, in any units that agree with [`Gravity::constant`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// Where it is.
    pub position: [f64; 3],
    /// How fast it moves.
    pub velocity: [f64; 3],
    /// Its mass. A body with none is pulled, but does not pull.
    pub mass: f64,
}

/// The law of a [`System`]. By default G is one, and the softening is a hundredth of the system's radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gravity {
    constant: f64,
    softening: Option<f64>,
}

impl Default for Gravity {
    fn default() -> Self {
        Self { constant: 1.0, softening: None }
    }
}

impl Gravity {
    /// Sets G: 6.674e-11 for metres, kilograms and seconds.
    pub fn constant(self, constant: f64) -> Self {
        Self { constant, ..self }
    }

    /// Sets the distance within which the pull fades, so that close passes do not fling bodies away. It may be zero.
    pub fn softening(self, length: f64) -> Self {
        Self { softening: Some(length), ..self }
    }
}

/// A system's energy, as seen from its centre of mass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Energy {
    /// That of motion.
    pub kinetic: f64,
    /// That of the softened gravity, which is never positive.
    pub potential: f64,
}

impl Energy {
    /// Their sum, which an exact simulation would keep.
    pub fn total(self) -> f64 {
        self.kinetic + self.potential
    }
}

/// Bodies on the device, stepped by the leapfrog method in `f32` or `f64`.
///
/// They are kept about their centre of mass, in units that make their radius, their total mass and G all one. So metres
/// and kilograms, whose cubes would overflow an `f32`, serve as well as any others.
#[derive(Debug)]
pub struct System<T> {
    bodies: Buffer<Vector<T>>,
    velocities: Buffer<Vector<T>>,
    accelerations: Buffer<Vector<T>>,
    softening: T,
    /// As given, so that they come back unrounded.
    masses: Vec<f64>,
    /// The centre of mass, with the total mass.
    centre: Body,
    radius: f64,
    crossing_time: f64,
}

impl<T: Float> System<T> {
    /// Puts the bodies on the device. Their numbers must be finite, no mass negative, and some mass positive.
    pub fn new(stream: &Stream, bodies: &[Body], Gravity { constant, softening }: Gravity) -> Result<Self> {
        require!(constant.is_normal() && constant > 0.0, "the constant of gravity must be positive, not {constant}");
        let centre = centre_of_mass(bodies)?;
        let squares = bodies.iter().flat_map(|body| (0..3).map(|i| (body.position[i] - centre.position[i]).powi(2)));
        let radius =
            Some((squares.sum::<f64>() / bodies.len() as f64).sqrt()).filter(|&radius| radius > 0.0).unwrap_or(1.0);
        let crossing_time = radius * (radius / (constant * centre.mass)).sqrt();
        require!(crossing_time.is_normal(), "the bodies' distances or masses are too extreme; choose other units");
        let softening = softening.unwrap_or(USUAL_SOFTENING * radius);
        require!(
            softening.is_finite() && softening >= 0.0,
            "the softening must be a length of 0 or more, not {softening}"
        );

        let upload = |vector: &dyn Fn(&Body) -> [f64; 4]| {
            stream.upload(&bodies.iter().map(|body| vector(body).map(T::from_f64)).collect::<Vec<_>>())
        };
        let relative = |of: [f64; 3], to: [f64; 3], unit: f64, last| {
            from_fn(|i| if i < 3 { (of[i] - to[i]) / unit } else { last })
        };
        let mut system = Self {
            bodies: upload(&|body| relative(body.position, centre.position, radius, body.mass / centre.mass))?,
            velocities: upload(&|body| relative(body.velocity, centre.velocity, radius / crossing_time, 0.0))?,
            accelerations: stream.alloc(bodies.len())?,
            // The kernel needs some. This much is far below what a position can resolve.
            softening: T::from_f64((softening / radius).max(T::EPSILON.powf(1.5))),
            masses: bodies.iter().map(|body| body.mass).collect(),
            centre,
            radius,
            crossing_time,
        };
        accelerations(stream, &system.bodies, system.softening, &mut system.accelerations)?;
        Ok(system)
    }

    /// The root mean square of the bodies' first distances from their centre of mass.
    pub fn radius(&self) -> f64 {
        self.radius
    }

    /// √(radius³ / G·mass): about how long a body takes to cross the system. A step should be a small part of it.
    pub fn crossing_time(&self) -> f64 {
        self.crossing_time
    }

    /// Queues leapfrog steps of `time` each: half a kick, a drift, and half a kick. A negative time runs backward.
    pub fn advance(&mut self, stream: &Stream, steps: usize, time: f64) -> Result<()> {
        require!(time.is_finite(), "a step cannot last {time}");
        let whole = time / self.crossing_time;
        for step in 0..steps {
            // One step's last half kick and the next one's first make a whole one.
            self.kick_and_drift(stream, if step == 0 { whole / 2.0 } else { whole }, whole)?;
            accelerations(stream, &self.bodies, self.softening, &mut self.accelerations)?;
        }
        self.centre.position = from_fn(|i| self.centre.position[i] + self.centre.velocity[i] * time * steps as f64);
        self.kick_and_drift(stream, if steps == 0 { 0.0 } else { whole / 2.0 }, 0.0)
    }

    fn kick_and_drift(&mut self, stream: &Stream, kick: f64, drift: f64) -> Result<()> {
        let launch = Launch::covering(self.masses.len(), 1, 256);
        let arguments =
            (&self.accelerations, T::from_f64(kick), &mut self.velocities, T::from_f64(drift), &mut self.bodies);
        // SAFETY: each body has one thread, and the kernel checks its bounds.
        unsafe { KERNELS.launch(stream, kernels::kick_and_drift::<T>(), launch, arguments) }
    }

    /// Waits for the queued steps, and gives the energy. It costs about as much as two steps.
    pub fn energy(&self, stream: &Stream) -> Result<Energy> {
        const TILE: usize = 128;
        let mut depths = stream.scratch(self.masses.len())?;
        let launch = Launch::covering(self.masses.len(), 1, TILE as u32).shared(TILE * size_of::<Vector<T>>());
        let arguments = (&self.bodies, self.softening * self.softening, depths.view_mut());
        // SAFETY: each body has one thread, and the kernel checks its bounds.
        unsafe { KERNELS.launch(stream, kernels::potential::<T>(), launch, arguments) }?;

        // Halving gives ½mv², and counts each pair once.
        let unit = 0.5 * (self.radius / self.crossing_time).powi(2);
        let weighted =
            |values: Vec<f64>| unit * values.iter().zip(&self.masses).map(|(value, mass)| value * mass).sum::<f64>();
        let squared = |velocity: Vector<T>| velocity.iter().map(|part| part.to_f64().powi(2)).sum();
        let speeds = stream.download(&self.velocities)?.into_iter().map(squared).collect();
        Ok(Energy { kinetic: weighted(speeds), potential: -weighted(stream.download(depths.view())?) })
    }

    /// Waits for the queued steps, and gives the bodies in their first order and units.
    pub fn bodies(&self, stream: &Stream) -> Result<Vec<Body>> {
        let absolute =
            |vector: Vector<T>, unit: f64, origin: [f64; 3]| from_fn(|i| origin[i] + unit * vector[i].to_f64());
        let states = stream.download(&self.bodies)?.into_iter().zip(stream.download(&self.velocities)?);
        let body = |((position, velocity), &mass)| Body {
            position: absolute(position, self.radius, self.centre.position),
            velocity: absolute(velocity, self.radius / self.crossing_time, self.centre.velocity),
            mass,
        };
        Ok(states.zip(&self.masses).map(body).collect())
    }
}

/// Checks the bodies, and gives one that stands for them all.
fn centre_of_mass(bodies: &[Body]) -> Result<Body> {
    for (number, Body { position, velocity, mass }) in (1..).zip(bodies) {
        let is_finite = position.iter().chain(velocity).chain([mass]).all(|value| value.is_finite());
        require!(is_finite, "body {number} of {} has a number that is NaN or infinite", bodies.len());
        require!(*mass >= 0.0, "body {number} of {} has the negative mass {mass}", bodies.len());
    }
    let mass: f64 = bodies.iter().map(|body| body.mass).sum();
    require!(mass > 0.0, "gravity needs at least one body with a mass above zero");
    let mean = |of: fn(&Body) -> [f64; 3]| from_fn(|i| bodies.iter().map(|body| body.mass / mass * of(body)[i]).sum());
    Ok(Body { position: mean(|body| body.position), velocity: mean(|body| body.velocity), mass })
}
