//! The tests are in `tests/toolchain`.
