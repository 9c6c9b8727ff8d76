//! The flags that every command takes, before or after its name.

use std::str::FromStr;

use warpsmith::tune::Cache;
use warpsmith::{Device, Simulator, Stream};

use crate::console;
use crate::error::Result;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The first GPU (or the simulator if there is none), the simulator, or GPU number N
    #[arg(long, global = true, default_value = "auto", value_name = "auto|sim|N")]
    pub device: DeviceChoice,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Neither use nor keep the winners of `tune`; WARPSMITH_NO_CACHE=1 does the same
    #[arg(long, global = true)]
    no_cache: bool,
}

impl Globals {
    /// The device that `--device` names. A GPU that is present but failing is an error, never a reason to simulate.
    pub fn open_device(&self) -> Result<Device> {
        self.open_device_or(Simulator::new())
    }

    /// As `open_device`, with the options to use if that is the simulator.
    pub fn open_device_or(&self, simulator: Simulator) -> Result<Device> {
        Ok(match self.device {
            DeviceChoice::Gpu(ordinal) => Device::open(ordinal)?,
            DeviceChoice::Simulator => simulator.open()?,
            DeviceChoice::Auto if Device::count()? > 0 => Device::open(0)?,
            DeviceChoice::Auto => {
                console::note("no NVIDIA GPU was found, so the simulator is used; `warpsmith doctor` says why");
                simulator.open()?
            }
        })
    }

    /// A stream on which ops take the best launch shapes known for `device`.
    pub fn stream(&self, device: &Device) -> Result<Stream> {
        let contents = self.cache().map(|cache| cache.read()).unwrap_or_default();
        contents.note.iter().for_each(console::note);
        Ok(device.stream()?.with_winners(contents.winners, []))
    }

    /// The user's tuning cache, unless it is turned off.
    pub fn cache(&self) -> Option<Cache> {
        let by_environment =
            std::env::var_os("WARPSMITH_NO_CACHE").is_some_and(|value| !value.is_empty() && value != "0");
        Cache::for_user().filter(|_| !self.no_cache && !by_environment)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Simulator,
    Gpu(u32),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "sim" => Ok(Self::Simulator),
            _ => text.parse().map(Self::Gpu).map_err(|_| "give auto, sim, or a GPU's number from `warpsmith devices`"),
        }
    }
}
