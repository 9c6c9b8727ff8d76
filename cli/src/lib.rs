//! The warpsmith command.
