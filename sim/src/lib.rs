//! A PTX simulator that finds faults and counts what decides a kernel's speed.
//!
//! Parse a [`Program`], load it on a [`Device`], and launch one of its kernels:
//!
//! ```
//! use warpsmith_sim::{Device, Launch, Options, Program};
//!
//! let program = Program::parse(
//!     ".version 8.0 .target sm_80 .address_size 64
//!      .entry answer(.param .u64 out) {
//!          .reg .b64 %rd;
//!          ld.param.u64 %rd, [out];
//!          st.global.u32 [%rd], 42;
//!      }",
//! )?;
//! let mut device = Device::new();
//! let kernel = device.load(&program)?.kernel("answer").expect("the program defines it");
//! let out = device.memory_mut().allocate(4)?;
//! device.launch(&kernel, &Launch::new([1, 1, 1], [1, 1, 1], &out.to_le_bytes()), &Options::new())?;
//!
//! let mut bytes = [0; 4];
//! device.memory().read(out, &mut bytes)?;
//! assert_eq!(u32::from_le_bytes(bytes), 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checks;
mod compile;
mod counters;
mod device;
mod exec;
mod fault;
mod float;
mod isa;
mod launch;
mod memory;
mod module;
mod program;
mod ptx;
mod shared_layout;
mod simd;
mod source;
mod tensor_map;
mod texture;

pub use counters::{Counters, Profile, Traffic};
pub use device::Device;
pub use fault::{Fault, FaultKind};
pub use launch::{Launch, Options, Outcome};
pub use memory::{Memory, MemoryError};
pub use module::{Kernel, Module};
pub use program::{KernelInfo, Parameter, ParseError, Program};
pub use source::{Location, SourceLine};
pub use tensor_map::{TensorElement, TensorMap, TensorMapError};
pub use texture::{AddressMode, ChannelFormat, Filter, Texture, TextureError};
