//! Keeping winners, and when they apply.

use super::fill::{Fill, PTX};
use super::{built_in, with_times};
use std::fs;
use warpsmith::op::{DType, Problem};
use warpsmith::tune::{Cache, Tuner, Winner};
use warpsmith::{Config, Device, Simulator};

const FORMAT_1: &str = include_str!("format-1.json");

/// Blocks of 64, which the default's 128 tell apart, and for even lengths only.
fn winner(len: usize) -> Winner {
    let device = Device::simulated().unwrap();
    let report = Tuner::new(&Fill::new(&device).op()).size(len).run(&device).unwrap();
    with_times(report, |config| config.block.x.into()).to_keep().unwrap()
}

fn block_used(device: &Device, winner: &Winner, ptx: &str, len: usize) -> u32 {
    let stream = device.stream().unwrap().with_winners(vec![winner.clone()], [ptx]);
    let mut output = stream.alloc(len).unwrap();
    let launches = stream.trace(|stream| Fill::new(device).run(stream, output.view_mut())).unwrap();
    assert!(stream.download(&output).unwrap().into_iter().eq(0..len as u32));
    launches[0].block.x
}

fn cache_holding(text: &str) -> (tempfile::TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path().join("tuning.json"));
    fs::write(cache.path(), text).unwrap();
    (folder, cache)
}

#[test]
fn a_winner_serves_its_size_class_and_no_other() {
    let (device, winner) = (Device::simulated().unwrap(), winner(1024));
    assert_eq!([1024, 800, 1400, 512, 2048].map(|len| block_used(&device, &winner, PTX, len)), [64, 64, 64, 128, 128]);
}

#[test]
fn a_winner_is_not_used_once_its_kernel_is_edited() {
    assert_eq!(block_used(&Device::simulated().unwrap(), &winner(1024), &PTX.replace("%r3", "%r0"), 1024), 128);
}

#[test]
fn a_winner_is_not_used_for_a_shape_that_it_cannot_run() {
    assert_eq!(block_used(&Device::simulated().unwrap(), &winner(1024), PTX, 1025), 128);
}

#[test]
fn a_winner_is_not_used_on_another_device_or_driver_or_for_another_type() {
    assert_eq!(block_used(&Simulator::new().multiprocessors(8).open().unwrap(), &winner(1024), PTX, 1024), 128);
    for change in
        [|winner: &mut Winner| winner.device.driver.push('1'), |winner: &mut Winner| winner.dtype = DType::I32]
    {
        let mut winner = winner(1024);
        change(&mut winner);
        assert_eq!(block_used(&Device::simulated().unwrap(), &winner, PTX, 1024), 128);
    }
}

#[test]
fn a_square_tuned_by_one_number_is_found_by_the_op_but_only_on_request() {
    let (op, stream, best) = (built_in("matrix-add"), Device::simulated().unwrap().stream().unwrap(), (16, 4));
    let report = Tuner::new(&op).size(32).run(stream.device()).unwrap();
    let kept = with_times(report, |config| if config.block == best.into() { 1.0 } else { 2.0 }).to_keep().unwrap();
    let mut case = op.case(&stream, Problem::new(DType::F32, [32, 32])).unwrap();
    assert_ne!(stream.trace(|stream| case.run(stream)).unwrap()[0].block, best.into());
    assert_eq!(stream.with_winners(vec![kept], []).trace(|stream| case.run(stream)).unwrap()[0].block, best.into());
}

#[test]
fn nothing_is_kept_without_timings_or_without_the_default_to_beat() {
    let device = Device::simulated().unwrap();
    let op = Fill::new(&device).op();
    assert_eq!(Tuner::new(&op).size(64).run(&device).unwrap().to_keep(), None);
    let alone = Tuner::new(&op).size(64).configs([Config::new("even", 64)]).run(&device).unwrap();
    assert_eq!(with_times(alone, |_| 1.0).to_keep(), None);
}

#[test]
fn format_1_is_read_and_written_back_unchanged() {
    let (_folder, cache) = cache_holding(FORMAT_1);
    let [winner] = &cache.read().winners[..] else { panic!("{:?}", cache.read()) };
    assert_eq!(winner.config, Config::new("tuned", 512).with_items(4).with_grid(1056));
    assert_eq!((&*winner.op, winner.dtype, winner.size), ("sum", DType::F32, (1 << 26).into()));
    cache.keep(winner.clone()).unwrap();
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert_eq!(parse(&fs::read_to_string(cache.path()).unwrap()), parse(FORMAT_1));
}

#[test]
fn a_damaged_cache_is_set_aside_with_a_note() {
    for damage in ["", "[]", &FORMAT_1[..200], &FORMAT_1.replace("512", "0"), &FORMAT_1.replace("f32", "f31")] {
        let (folder, cache) = cache_holding(damage);
        let contents = cache.read();
        assert!(contents.winners.is_empty() && contents.note.unwrap().contains("set aside"), "{damage}");
        assert_eq!(fs::read_to_string(folder.path().join("tuning.json.damaged")).unwrap(), damage);
        assert_eq!(cache.read().note, None);
    }
}

#[test]
fn a_later_format_is_neither_used_nor_overwritten_until_it_is_cleared() {
    let later = r#"{"format": 2, "entries": {}}"#;
    let (_folder, cache) = cache_holding(later);
    assert!(cache.read().note.unwrap().contains("format 2"));
    assert!(cache.keep(winner(64)).unwrap_err().to_string().contains("clear the cache"));
    assert_eq!(fs::read_to_string(cache.path()).unwrap(), later);
    cache.clear().unwrap();
    assert_eq!(cache.keep(winner(64)).unwrap().winners.len(), 1);
}

#[test]
fn writers_at_once_lose_no_winner_and_readers_never_see_half_a_file() {
    let (folder, winner) = (tempfile::tempdir().unwrap(), winner(64));
    let cache = Cache::at(folder.path().join("not/yet/there.json"));
    // Each call opens the lock anew, so threads exclude one another just as processes do.
    std::thread::scope(|scope| {
        for writer in 0..12 {
            let (cache, mut winner) = (&cache, winner.clone());
            winner.op = format!("op {writer}");
            scope.spawn(move || assert_eq!((cache.keep(winner).unwrap().note, cache.read().note), (None, None)));
        }
    });
    assert_eq!(cache.read().winners.len(), 12);
}
