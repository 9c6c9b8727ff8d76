//! Finding and opening devices.

use super::context::{Context, explain};
use super::pool::Pool;
use super::program::Loaded;
use super::resource::Resource;
use super::staging::Staging;
use super::{Capability, Properties, Simulator, Stream};
use crate::error::supported;
use crate::{Error, Result};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use warpsmith_driver::Availability;

/// A GPU, or a simulated one. Clones share it, and it stays open while any of its streams or buffers lives.
///
/// ```
/// let device = warpsmith::Device::simulated()?; // or Device::open(0)?
/// let stream = device.stream()?;
/// let numbers = stream.upload(&[1, 2, 3])?;
/// assert_eq!(stream.download(&numbers)?, [1, 2, 3]);
/// # Ok::<(), warpsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Device {
    pub(super) shared: Arc<Opened>,
    capability: Capability,
}

#[derive(Debug)]
pub(super) struct Opened {
    pub(super) loaded: Loaded,
    pub(super) staging: Staging,
    pub(super) pool: Arc<Pool>,
    /// Stands for all the memory that is only borrowed.
    pub(super) untracked: AssertUnwindSafe<Arc<Resource>>,
    pub(super) has_border: OnceLock<bool>,
    properties: Properties,
    ordinal: u32,
    simulated: bool,
    context: Arc<Context>,
}

impl Device {
    /// The number of GPUs: 0 if there is no driver, and an error if there is one that does not start.
    pub fn count() -> Result<u32> {
        match warpsmith_driver::availability() {
            Availability::Gpus(count) => Ok(count),
            Availability::NoDriver(_) | Availability::NoGpu => Ok(0),
            Availability::Failing(failure) => Err(failure.into()),
        }
    }

    /// Opens GPU number `ordinal`, counted from 0.
    pub fn open(ordinal: u32) -> Result<Self> {
        let why = match warpsmith_driver::availability() {
            Availability::Gpus(count) if ordinal < count => return Self::attach(ordinal, false),
            Availability::Gpus(count) => format!("the last one here is GPU {}", count - 1),
            Availability::NoDriver(why) => format!("no NVIDIA driver is installed ({why})"),
            Availability::NoGpu => "the NVIDIA driver sees no GPU".to_owned(),
            Availability::Failing(failure) => return Err(failure.into()),
        };
        Err(Error::NoDevice(format!("cannot open GPU {ordinal}: {why}")))
    }

    /// A new simulated device with every check on. It needs no GPU and no driver; [`Simulator`] has its options.
    pub fn simulated() -> Result<Self> {
        Simulator::new().open()
    }

    /// The first GPU, or a simulated device if the machine has none: what a test wants. A failing GPU is an error.
    pub fn gpu_or_simulated() -> Result<Self> {
        if Self::count()? > 0 { Self::open(0) } else { Self::simulated() }
    }

    pub(super) fn attach(ordinal: u32, simulated: bool) -> Result<Self> {
        let device = cust::device::Device::get_device(ordinal).map_err(explain)?;
        let context = Context::open(device, simulated)?;
        let properties = context.call(|| Properties::read(device))?;
        let capability = properties.capability;
        let shared = Arc::new(Opened {
            loaded: Loaded::default(),
            staging: Staging::default(),
            pool: Arc::default(),
            untracked: AssertUnwindSafe(Resource::untracked(&context)),
            has_border: OnceLock::new(),
            properties,
            ordinal,
            simulated,
            context,
        });
        Ok(Self { shared, capability })
    }

    /// A new stream: a queue of work that runs in order.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self)
    }

    /// Its name, sizes and limits.
    pub fn properties(&self) -> &Properties {
        &self.shared.properties
    }

    /// Whether this is a simulated device, whose times say nothing about a GPU's.
    pub fn is_simulated(&self) -> bool {
        self.shared.simulated
    }

    /// The generation that ops choose their kernels for: the device's own, unless [`limited_to`](Self::limited_to).
    pub fn capability(&self) -> Capability {
        self.capability
    }

    /// The same device, running only the kernels that an older generation could. This tests the older code paths.
    pub fn limited_to(&self, capability: Capability) -> Result<Self> {
        let Properties { name, capability: own, .. } = self.properties();
        supported!(capability <= *own, "{name} is {own}, so it cannot act as {capability}");
        Ok(Self { shared: self.shared.clone(), capability })
    }

    /// The bytes of global memory that are free now.
    pub fn free_memory(&self) -> Result<usize> {
        self.context().call(cust::memory::mem_get_info).map(|(free, _)| free)
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.shared.context
    }

    /// The number by which the driver knows the device.
    pub(crate) fn ordinal(&self) -> u32 {
        self.shared.ordinal
    }
}
