//! The flags that every command takes, before or after its name.

use std::str::FromStr;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The first GPU (or the simulator if there is none), the simulator, or GPU number N
    #[arg(long, global = true, default_value = "auto", value_name = "auto|sim|N")]
    pub device: DeviceChoice,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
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
