//! Exists only to wait for the kernels. Cargo starts first whatever the most jobs wait for, and one more puts the
//! kernels ahead of the picture crates, which can then fill the cores that the kernels' front end leaves idle.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
