use crate::{check, refusal, stream};
use warpsmith::op::{Case, DType, Expected, Problem, Work};
use warpsmith::{Config, Error, ViewMut, vector};

#[test]
fn add_matches_the_reference() {
    check("add");
}

#[test]
fn mul_matches_the_reference() {
    check("mul");
}

#[test]
fn axpy_matches_the_reference() {
    check("axpy");
}

#[test]
fn operands_with_different_alignments_are_added_and_their_neighbours_spared() {
    let stream = stream();
    let numbers = stream.upload(&Vec::from_iter(0..200)).unwrap();
    for (a, b, sum) in [(0, 1, 0), (1, 1, 2), (3, 2, 1), (0, 0, 3)] {
        let mut output = stream.upload(&[-1; 110]).unwrap();
        let [a_view, b_view] = [a, b].map(|start| numbers.slice(start..start + 101).unwrap());
        vector::add(&stream, a_view, b_view, output.slice_mut(sum..sum + 101).unwrap()).unwrap();
        let expected =
            (0..110).map(|i| if (sum..sum + 101).contains(&i) { (a + b + 2 * (i - sum)) as i32 } else { -1 });
        assert_eq!(stream.download(&output).unwrap(), Vec::from_iter(expected));
    }
}

#[test]
fn integers_wrap() {
    let stream = stream();
    let (a, mut output) = (stream.upload(&[i32::MAX, 1 << 16]).unwrap(), stream.alloc(2).unwrap());
    vector::add(&stream, &a, &a, &mut output).unwrap();
    assert_eq!(stream.download(&output).unwrap(), [-2, 1 << 17]);
    vector::mul(&stream, &a, &a, &mut output).unwrap();
    assert_eq!(stream.download(&output).unwrap(), [1, 0]);
}

#[test]
fn lengths_that_differ_are_refused_by_number() {
    let stream = stream();
    let (three, mut four) = (stream.zeros::<f32>(3).unwrap(), stream.zeros(4).unwrap());
    assert_eq!(
        refusal(vector::add(&stream, &three, &three, &mut four)),
        "add of 3 elements cannot go in an output of 4"
    );
    assert!(refusal(vector::axpy(&stream, 1.0, &three, &mut four)).contains("x has 3 and y has 4"));
}

#[test]
fn a_config_that_would_give_an_element_two_threads_is_refused() {
    let stream = stream().with_config(Config::new("textbook", (16, 16)));
    let (x, mut y) = (stream.zeros::<f32>(64).unwrap(), stream.zeros(64).unwrap());
    assert!(matches!(vector::axpy(&stream, 1.0, &x, &mut y), Err(Error::Unsupported(_))));
}

#[test]
fn a_check_catches_an_output_that_is_half_written() {
    let stream = stream();
    let run = |stream: &warpsmith::Stream, output: ViewMut<'_, f32>| stream.fill_bytes(output.slice(..50)?, 0);
    let problem = Problem::new(DType::F32, 100);
    let mut case = Case::new(&stream, problem, (100, Work::new(400, 0)), run, |_| Expected::Within(0.0, 1.0)).unwrap();
    let mismatch = case.check(&stream).unwrap().mismatch.unwrap();
    assert!(mismatch.starts_with("element 50 of 100 is NaN") && mismatch.ends_with("never written"), "{mismatch}");
}
