use warpsmith::Config;
use warpsmith::array::Array;
use warpsmith_device::real::{bf16, f16};
use warpsmith_test_kernels::patterns::*;

use crate::{Bench, KERNELS};

impl Bench {
    pub fn array<T: bytemuck::Pod>(&self, values: &[T], shape: &[usize]) -> Array<T> {
        self.0.array_from(values, shape).unwrap()
    }

    pub fn room<T: bytemuck::Pod>(&self, shape: &[usize]) -> Array<T> {
        self.0.array(shape).unwrap()
    }

    pub fn values<T: bytemuck::Pod>(&self, array: &Array<T>) -> Vec<T> {
        array.to_vec(&self.0).unwrap()
    }

    /// With each of a map's two loops imposed.
    fn both_ways() -> [Self; 2] {
        [Config::new("tuned", 64), Config::new("tiles", 32).with_items(1)].map(|it| Self(Self::new().0.with_config(it)))
    }
}

#[test]
fn a_generic_map_broadcasts_a_row_and_a_column_over_a_transposed_matrix() {
    for bench in Bench::both_ways() {
        let array =
            |values: &[f32], shape| bench.array(&Vec::from_iter(values.iter().map(|&x| bf16::from_f32(x))), shape);
        let (x, mut y) = (array(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0], &[3, 2]), bench.room(&[2, 3]));
        let (bias, gate) = (array(&[10.0, 20.0, 30.0], &[3]), array(&[1.0, -1.0], &[2, 1]));
        KERNELS.run::<gated<bf16>>(&bench.0, (x.view().transposed(), &bias, &gate, &mut y)).unwrap();
        assert_eq!(bench.values(&y), [11.0, 22.0, 33.0, -14.0, -25.0, -36.0].map(bf16::from_f32));
    }
}

#[test]
fn indices_count_in_row_major_order_however_the_outputs_lie() {
    for bench in Bench::both_ways() {
        let (mut numbers, mut places) = (bench.room(&[41, 5, 2]), bench.room(&[2, 5, 41]));
        let outputs = (numbers.view_mut().transposed(), places.view_mut().step(-1, -1).unwrap());
        KERNELS.run::<numbered>(&bench.0, outputs).unwrap();
        assert_eq!(numbers.view().transposed().to_vec(&bench.0).unwrap(), Vec::from_iter(0..410));
        assert_eq!(bench.values(&places), Vec::from_iter((0..410).map(|i| [i / 41 % 5, 40 - i % 41])));
    }
}

#[test]
fn a_table_is_read_whole_and_an_index_beyond_it_panics() {
    let bench = Bench::new();
    let (table, mut found) = (bench.upload(&[1.0, 2.0, 4.0]), bench.zeros(4));
    KERNELS.run::<gather>(&bench.0, (&bench.upload(&[2, 0, 0, 1]), &table, 0.5, &mut found)).unwrap();
    assert_eq!(bench.read(&found), [2.0, 0.5, 0.5, 1.0]);

    // A panic would spoil a GPU for the other tests.
    let stream = warpsmith::Device::simulated().unwrap().stream().unwrap();
    let (keys, table) = (stream.upload(&[3]).unwrap(), stream.zeros(3).unwrap());
    let queued = KERNELS.run::<gather>(&stream, (&keys, &table, 1.0, &mut stream.array(&[1]).unwrap()));
    let message = queued.and_then(|()| stream.synchronize()).unwrap_err().to_string();
    assert!(message.contains("out of bounds"), "{message}");
}

#[test]
fn scalars_on_the_device_update_two_arrays_in_one_pass() {
    for bench in Bench::both_ways() {
        let (above, below, direction) = (bench.array(&[3.0], &[]), bench.array(&[2.0], &[]), bench.upload(&[2.0, 4.0]));
        let (mut x, mut residual) = (bench.upload(&[1.0, 1.0]), bench.upload(&[9.0, 9.0]));
        KERNELS.run::<step>(&bench.0, (&above, &below, &direction, &mut x, &mut residual)).unwrap();
        assert_eq!([bench.read(&x), bench.read(&residual)], [[4.0, 7.0], [6.0, 3.0]]);
    }
}

#[test]
fn a_tuple_of_totals_gives_an_array_for_each_and_the_index_counts_within_the_axes() {
    let bench = Bench::new();
    let x = bench.array(&Vec::from_iter(0..6000), &[30, 2, 100]);
    let (mut least, mut greatest, mut indices) = (bench.room(&[2]), bench.room(&[1, 2, 1]), bench.room(&[2]));
    KERNELS.run::<range>(&bench.0, (&x, [0, -1], &mut least, &mut greatest, &mut indices)).unwrap();
    assert_eq!([bench.values(&least), bench.values(&greatest)], [[0, 100], [5899, 5999]]);
    assert_eq!(bench.values(&indices), [2999 * 3000 / 2; 2]);
}

#[test]
fn a_reduction_broadcasts_its_inputs_and_finishes_its_total() {
    let bench = Bench::new();
    let (x, weights) = (bench.array(&[1.0, 10.0, 5.0, 50.0], &[2, 2]), bench.array(&[3.0, 1.0], &[2, 1]));
    let mut means = bench.room(&[2]);
    KERNELS.run::<weighted_mean<f64>>(&bench.0, (&x, &weights, 0, &mut means)).unwrap();
    assert_eq!(bench.values(&means), [2.0, 20.0]);
}

#[test]
fn a_misfit_names_both_shapes_or_the_axis_and_queues_nothing() {
    let bench = Bench::new();
    let [matrix, row] = [&[2, 3][..], &[4]].map(|shape| bench.room::<f32>(shape));
    let (mut y, mut messages) = (bench.room::<f32>(&[3, 2]), Vec::new());
    let launches = bench.0.trace(|stream| {
        messages.push(KERNELS.run::<gated<f32>>(stream, (&matrix, &row, &matrix, &mut y)));
        messages.push(KERNELS.run::<gated<f32>>(stream, (&matrix, &matrix, &matrix, &mut y)));
        messages.push(KERNELS.run::<weighted_mean<f32>>(stream, (&matrix, &matrix, 2, &mut y)));
        Ok(())
    });
    assert!(launches.unwrap().is_empty());
    let expected = [
        "gated cannot broadcast 2×3 with 4 values: the sizes 3 and 4 differ, and neither is 1",
        "gated gives 2×3, which cannot go in 3×2",
        "there is no axis 2 in 2×3: its axes are 0 to 1, or -2 to -1",
    ];
    assert_eq!(Vec::from_iter(messages.into_iter().map(|it| it.unwrap_err().to_string())), expected);
}

#[test]
fn every_form_describes_itself_for_checking() {
    let ops = [
        KERNELS.describe::<gated<f16>, f16>((), 0.0),
        KERNELS.describe::<numbered, u16>((), 0.0),
        KERNELS.describe::<gather, f32>((&[1.0, 2.0, 4.0], 0.5), 0.0),
        KERNELS.describe::<range, i16>((), 0.0),
    ];
    let bench = Bench::new();
    ops.iter().for_each(|op| op.assert_correct(&bench.0));
}
