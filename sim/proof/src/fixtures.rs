//! The PTX of the test kernels.

use std::io::Read;
use std::sync::Arc;

macro_rules! compressed {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../ptx/", $name, ".ptx.gz")).as_slice())),*] };
}

/// What nvcc made of `cuda/NAME.cu`, with `-G` for `NAME-debug`. The name `rust` gives the crate in `kernels/`.
pub fn ptx(name: &str) -> Arc<str> {
    if name == "rust" {
        return include_str!(concat!(env!("OUT_DIR"), "/rust.ptx")).into();
    }
    let optimized = compressed!(
        "benchmark",
        "control",
        "cub",
        "faults",
        "groups",
        "maths",
        "pipelines",
        "textures",
        "traffic",
        "warps"
    );
    let debug = compressed!("control-debug", "groups-debug", "maths-debug", "warps-debug");
    let (_, bytes) = optimized.into_iter().chain(debug).find(|file| file.0 == name).expect("a fixture has this name");
    let mut text = String::new();
    flate2::read::GzDecoder::new(bytes).read_to_string(&mut text).expect("a fixture is gzipped text");
    text.into()
}
