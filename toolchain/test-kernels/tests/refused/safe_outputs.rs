use warpsmith_device::prelude::*;

#[kernel]
fn any_element(y: Elements<f32>) {
    y[0] = 1.0;
}

#[kernel]
fn a_second_owner(y: RowsMut<f32>) {
    let _copy = RowsMut::clone(&y);
}

#[kernel]
fn an_input_written(x: Input<f32, 1>, _y: Elements<f32>) {
    x[[0]] = 1.0;
}

#[kernel]
fn a_plain_write_among_atomics(y: Atomics<u32>) {
    y.set(0, 1);
}

#[kernel]
fn read_before_it_is_filled(y: Tiles<f32, 8, 32>) {
    let shared = tile![f32; 8, 32];
    y.for_each(|out| out.fill(|at| shared.get(at)));
}

fn main() {}
