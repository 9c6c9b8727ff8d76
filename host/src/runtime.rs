//! Devices, memory, streams and launches: a safe layer over cust.

mod arguments;
mod border;
mod buffer;
mod context;
mod device;
mod event;
mod function;
mod graph;
pub(crate) mod guest;
mod interop;
mod layout;
mod matrix;
mod mipmap;
mod module;
#[cfg(feature = "ndarray")]
mod ndarray;
mod panic;
mod pinned;
mod pool;
mod program;
mod properties;
mod raw;
mod resource;
mod scratch;
mod shape;
mod signature;
mod simulator;
mod snapshot;
mod stack;
mod staging;
mod stream;
mod tensor_map;
mod texture;
mod transfer;
mod upgrade;
mod view;

#[cfg(any(feature = "raytrace", feature = "texture"))]
pub(crate) use arguments::Also;
pub use arguments::{Argument, ArgumentList, Arguments};
pub use buffer::Buffer;
pub use device::Device;
pub use event::Event;
pub use function::{Function, LaunchRecord};
pub use graph::Graph;
pub use matrix::{Matrix, MatrixView, MatrixViewMut, Order};
pub use mipmap::{Level, Mipmap};
pub use module::{Constant, Module};
pub use pinned::{Pending, Pinned};
pub(crate) use pool::Loan;
pub use program::Program;
pub use properties::{Capability, Properties};
pub use shape::{Dim3, Launch};
pub use simulator::{Counters, Location, Profile, Simulator, SourceLine, Traffic};
pub(crate) use snapshot::Snapshot;
pub(crate) use staging::on_threads;
pub use stream::Stream;
pub use tensor_map::TensorMap;
pub(crate) use tensor_map::encode as encode_tensor_map;
pub use texture::{Address, Filter, Sampling, Texel, Texture};
pub(crate) use upgrade::has_sm_90;
#[cfg(any(feature = "matmul", feature = "attention"))]
pub(crate) use upgrade::loadable;
pub(crate) use view::within;
pub use view::{View, ViewMut};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks whether or not another thread panicked: no update here leaves its data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
