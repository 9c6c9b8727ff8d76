//! Users' files: arrays in `.npy` or delimited text, pictures in PNG or JPEG, and outputs that are all or nothing.

mod archive;
mod array;
mod format;
mod input;
mod interrupt;
mod market;
mod npy;
mod output;
mod picture;
pub mod scene;
mod source;
#[cfg(test)]
mod testing;
mod text;

pub use array::Array;
pub use format::{ArrayOutput, PictureOutput};
pub use input::{ArrayReader, InputOptions, Matrix};
pub use interrupt::remove_unfinished;
pub use market::Entries;
pub use output::OutputFile;
pub use picture::Picture;
pub use text::{spelt, write as write_text};
pub use warpsmith::Order;
pub use warpsmith::array::Shape;
pub use warpsmith::op::{DType, Kind, Scalar, Value};
