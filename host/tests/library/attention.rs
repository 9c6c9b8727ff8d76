//! Attention against `f64`.

use crate::refusal;
use crate::trial::tensor_stream;
use half::{bf16, f16};
use warpsmith::array::{Array, ArrayView};
use warpsmith::attention::Attention;
use warpsmith::op::random;
use warpsmith::{Config, Stream};

fn configs(stream: &Stream) -> impl Iterator<Item = Config> {
    crate::tensor_cores::configs(stream, "attention", warpsmith::op::DType::F16)
}

fn exact(stream: &Stream, inputs: [ArrayView<'_, f16>; 3], scale: f64, is_causal: bool) -> Vec<f64> {
    let (&[_, heads, queries, size], &[_, key_heads, keys, _]) = (inputs[0].shape(), inputs[1].shape()) else {
        panic!()
    };
    let [q, k, v] = inputs.map(|input| Vec::from_iter(input.to_vec(stream).unwrap().into_iter().map(f64::from)));
    let row = |(row, query): (usize, &[f64])| {
        let first = row / queries / (heads / key_heads) * keys;
        let seen = first..first + if is_causal { keys.min(row % queries + 1) } else { keys };
        let dot = |key: usize| scale * query.iter().zip(&k[key * size..]).map(|(q, k)| q * k).sum::<f64>();
        let scores = Vec::from_iter(seen.clone().map(dot));
        let greatest = scores.iter().copied().fold(f64::MIN, f64::max);
        let weights = Vec::from_iter(scores.iter().map(|score| (score - greatest).exp()));
        let column = |i| seen.clone().zip(&weights).map(|(key, weight)| weight * v[key * size + i]).sum::<f64>();
        Vec::from_iter((0..size).map(|i| column(i) / weights.iter().sum::<f64>()))
    };
    q.chunks(size).enumerate().flat_map(row).collect()
}

/// Stored as batch × length × heads × size, as a projection leaves it.
fn heads(stream: &Stream, seed: u64, [batch, heads, len, size]: [usize; 4]) -> Array<f16> {
    let stored = stream.array_from(&random(seed, batch * heads * len * size), &[batch, len, heads, size]);
    stored.unwrap().permute([0, 2, 1, 3]).unwrap()
}

#[track_caller]
fn assert_right(stream: &Stream, inputs @ [q, k, v]: [ArrayView<'_, f16>; 3], scale: f32, is_causal: bool) {
    let exact = exact(stream, inputs, scale.into(), is_causal);
    for config in configs(stream) {
        let limited = stream.with_config(config.clone().with_grid(3));
        let result = Attention::new().causal(is_causal).scale(scale).run(&limited, q, k, v).unwrap();
        let errors =
            result.to_vec(stream).unwrap().into_iter().zip(&exact).map(|(it, exact)| (it.to_f64() - exact).abs());
        assert!({ errors }.all(|error| error < 1e-3), "{config} for {:?} and {:?}", q.shape(), k.shape());
    }
}

#[test]
fn grouped_strided_heads_of_any_lengths_match_the_exact_result() {
    let stream = tensor_stream();
    for (size, queries, keys, is_causal) in [(64, 5, 300, false), (64, 210, 140, true), (128, 130, 270, true)] {
        let (q, kv) = (heads(&stream, 1, [2, 2, queries, size]), heads(&stream, 2, [2, 2, keys, size]));
        let [k, v] = [0, 1].map(|head| kv.view().slice(1, head..=head).unwrap());
        assert_right(&stream, [q.view(), k, v], 0.5, is_causal);
    }
}

#[test]
fn huge_scores_and_reversed_or_broadcast_inputs_are_right() {
    let stream = tensor_stream();
    let (q, k) = (heads(&stream, 1, [2, 1, 9, 64]), heads(&stream, 2, [1, 1, 400, 64]));
    let k = k.view().broadcast(&[2, 1, 400, 64]).unwrap();
    for scale in [3.0, 100.0] {
        assert_right(&stream, [q.view().step(3, -1).unwrap(), k, k.step(2, -1).unwrap()], scale, false);
    }
}

#[test]
fn what_does_not_fit_is_refused_by_name() {
    let stream = tensor_stream();
    let run = |attention: Attention, q: &[usize], k: &[usize]| {
        let (q, k) = (stream.array::<bf16>(q).unwrap(), stream.array(k).unwrap());
        refusal(attention.run(&stream, &q, &k, &k))
    };
    let fine = [1, 4, 8, 64];
    assert!(run(Attention::new(), &[1, 4, 8, 96], &[1, 4, 8, 96]).contains("head size must be 64 or 128, not 96"));
    assert!(run(Attention::new(), &fine, &[1, 3, 8, 64]).contains("4 heads cannot share 3 evenly"));
    assert!(run(Attention::new(), &fine, &[2, 4, 8, 64]).contains("batches 1 and 2 differ"));
    assert!(run(Attention::new(), &fine, &fine[1..]).contains("batch × heads × length × head size"));
    assert!(run(Attention::new().scale(-1.0), &fine, &fine).contains("positive and finite, not -1"));
    let wide = stream.array::<f32>(&fine).unwrap();
    assert!(refusal(Attention::new().run(&stream, &wide, &wide, &wide)).contains("not f32"));
}

#[test]
fn every_variant_matches_its_reference() {
    ["attention", "attention-causal"].into_iter().for_each(crate::check);
}
