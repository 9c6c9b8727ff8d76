use warpsmith_device::prelude::*;

#[kernel]
fn filled_while_it_is_read(y: Tiles<f32, 8, 32>) {
    let mut shared = tile![f32; 8, 32];
    for out in y {
        let old = shared.fill(&out, |_| 1.0);
        let new = shared.fill(&out, |[i, j]| old.get([7 - i, j]));
        out.fill(|at| new.get(at));
    }
}

#[kernel]
fn a_row_stored_twice(x: Rows<f32>, y: RowsMut<f32>) {
    for (row, out) in x.zip(y) {
        out.store(row);
        out.store(row);
    }
}

fn main() {}
