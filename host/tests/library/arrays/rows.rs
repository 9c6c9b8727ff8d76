//! `softmax`, `rms_norm` and `layer_norm`, at the values and in the layouts that their descriptions leave out.

use warpsmith::op::{DType, random};
use warpsmith::{Device, Result, array};

#[test]
fn softmax_takes_huge_masked_and_far_apart_scores() -> Result<()> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let (masked, nan) = (f64::NEG_INFINITY, f64::NAN);
    let scores = [[1e30, masked, 1e30], [0.0, -100.0, -720.0], [masked; 3], [1.0, nan, 2.0]];
    let x = stream.array_from(scores.as_flattened(), &[4, 3])?;
    let doubles = array::softmax(stream, &x)?.to_vec(stream)?;
    let singles = array::softmax(stream, &array::cast::<f32, _>(stream, &x)?)?.to_vec(stream)?;
    assert_eq!((&doubles[..4], &singles[..4]), (&[0.5, 0.0, 0.5, 1.0][..], &[0.5, 0.0, 0.5, 1.0][..]));
    // The second is subnormal in `f32`, and the third in `f64`.
    assert!((doubles[4] / (-100f64).exp() - 1.0).abs() < 1e-14 && (doubles[5] / (-720f64).exp() - 1.0).abs() < 1e-9);
    assert_eq!(singles[4..6], [(-100f32).exp(), 0.0]);
    assert!(doubles[6..].iter().all(|it| it.is_nan()) && singles[6..].iter().all(|it| it.is_nan()));
    Ok(())
}

#[test]
fn layer_norm_loses_nothing_to_a_large_mean() -> Result<()> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let [x, weight, bias] = [[1e6f32 - 1.0, 1e6 + 1.0], [2.0, 3.0], [0.0, 1.0]].map(|it| stream.upload(&it).unwrap());
    let y = array::layer_norm(stream, &x, &weight, &bias, 0.0)?.to_vec(stream)?;
    assert!((y[0] + 2.0).abs() < 1e-6 && (y[1] - 4.0).abs() < 1e-6, "{y:?}");
    Ok(())
}

#[test]
fn any_view_and_any_type_give_the_packed_floats_result() -> Result<()> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let x = stream.array_from(&random::<i8>(1, 2 * 3 * 2 * 3 * 5), &[5, 3, 2, 3, 2])?;
    let weight = stream.array_from(&random::<f32>(2, 10), &[10])?;
    let (x, weight) = (x.view().transposed().into_any(), weight.view().step(0, -2)?.into_any());
    let packed = [array::cast_to(stream, x, DType::F32)?, array::packed(stream, weight)?];
    let mut y = stream.array_of(DType::F32, &[5, 3, 2, 3, 2])?;
    array::rms_norm_into(stream, x, weight, 0.5, y.view_mut().transposed())?;
    let expected = array::rms_norm(stream, &packed[0], &packed[1], 0.5)?.into_typed::<f32>()?;
    assert_eq!(y.into_typed::<f32>()?.view().transposed().to_vec(stream)?, expected.to_vec(stream)?);
    assert_eq!(array::softmax(stream, x)?.dtype(), DType::F64);
    Ok(())
}

#[test]
fn a_weight_of_another_length_and_a_bad_epsilon_are_named() -> Result<()> {
    let stream = &Device::simulated()?.stream()?;
    let (x, weight) = (stream.array::<f32>(&[2, 3])?, stream.array(&[2])?);
    let refusal = |weight, epsilon| array::rms_norm(stream, &x, weight, epsilon).unwrap_err().to_string();
    assert_eq!(refusal(weight.view(), 0.0), "the rows of 2×3 need 3 values, not 2 values");
    assert!(refusal(x.view().index(0, 0)?, f64::NAN).contains("must be 0 or more, not NaN"));
    assert!(
        array::softmax(stream, &stream.array::<f32>(&[])?).unwrap_err().to_string().contains("no axis -1 in a scalar")
    );
    Ok(())
}

/// Each row belongs to a cluster, whose blocks read each other's totals while the memory is at its busiest.
#[test]
#[ignore = "it needs a GPU"]
fn long_rows_give_the_same_bits_every_time_on_a_gpu() -> Result<()> {
    let stream = &crate::gpu().stream()?;
    let (mut x, weight) = (stream.array::<f64>(&[8192, 8192])?, stream.upload(&[1.0; 8192])?);
    warpsmith::random::uniform(stream, 1, &mut x)?;
    let first = array::layer_norm(stream, &x, &weight, &weight, 1e-5)?;
    for _ in 0..5000 {
        let mut again = array::layer_norm(stream, &x, &weight, &weight, 1e-5)?;
        array::axpy(stream, -1.0, &first, &mut again)?;
        assert_eq!(array::vecdot(stream, &again, &again, ..)?.to_vec(stream)?, [0.0]);
    }
    Ok(())
}
