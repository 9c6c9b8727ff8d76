//! Damaged PTX gets an error or a fault, and never a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpsmith_sim::{Device, Launch, Options, Program};
use warpsmith_sim_proof::{Case, Random, instructions, programs, tensor};

/// For each suite. Set `WARPSMITH_MUTATIONS` for a longer search.
const MUTATIONS: u64 = 1500;
const SPLINTERS: &str = "{ } [ ] ( ) ; , : < > | ! @ - + _ \" /* é 0 1 -1 31 255 65536 4294967295 0x8000000000000000 1e999 0f \
    .pred .b8 .s8 .u16 .s16x2 .f16x2 .tf32 .e4m3x2 .s64 .f64 .b128 .v2 .v4 .v8 .wide .shared .local .param .const .reg .align %tid.w ret;";

/// Splits before each space and mark, so that a piece is about one token.
fn pieces(text: &str) -> Vec<&str> {
    let cuts = text.match_indices(|c: char| c.is_whitespace() || ".,;[]{}()+".contains(c)).map(|(at, _)| at);
    let cuts: Vec<_> = [0].into_iter().chain(cuts).chain([text.len()]).collect();
    cuts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn mutate(text: &str, random: &mut Random) -> String {
    let (mut pieces, splinters) = (pieces(text), Vec::from_iter(SPLINTERS.split(' ')));
    let mut any = |bound: usize| random.below(bound as u64) as usize;
    let (at, other, splinter) = (any(pieces.len()), pieces[any(pieces.len())], splinters[any(splinters.len())]);
    // Swapping like for like more often gives PTX that still parses, and so tests the executor too.
    let mut alike = splinters.iter().chain(&pieces).filter(|piece| piece.bytes().next() == pieces[at].bytes().next());
    let alike = alike.nth(any(200)).copied().unwrap_or(other);
    match any(8) {
        0 => pieces.truncate(at),
        1 => pieces[at] = "",
        2 => pieces.insert(at, splinter),
        3 => pieces[at] = splinter,
        4 => pieces[at] = other,
        _ => pieces[at] = alike,
    }
    pieces.concat()
}

/// Returns whether the text parsed.
fn parse_and_run(text: &str, case: &Case) -> bool {
    let program = match Program::parse(text) {
        Ok(program) => program,
        Err(error) => {
            assert!((1..=text.lines().count() + 1).contains(&(error.line as usize)), "{error}");
            return false;
        }
    };
    let mut device = Device::new();
    if let Some(kernel) = device.load(&program).ok().and_then(|module| module.kernel(&case.kernel)) {
        let [input, output] =
            [case.input.len(), case.output_bytes].map(|bytes| device.memory_mut().allocate(bytes).unwrap());
        device.memory_mut().write(input, &case.input).unwrap();
        let arguments = [input, output, 0].map(u64::to_le_bytes).concat();
        let launch = Launch::new(case.grid, case.block, &arguments).dynamic_shared_bytes(case.shared_bytes);
        drop(
            device
                .launch(&kernel, &launch, &Options::new().step_limit(20_000).sample_blocks(1))
                .map_err(|fault| fault.to_string()),
        );
    }
    true
}

/// The module with the case's kernel as its only one, so that mutations land in what runs.
fn only_its_kernel(case: &Case) -> String {
    let mut parts = case.ptx.split(".visible .entry ");
    let head = parts.next().unwrap().to_owned();
    parts.fold(head, |text, part| match part.starts_with(&format!("{}(", case.kernel)) {
        true => text + ".visible .entry " + part,
        false => text + part.find("\n.file").map_or("", |at| &part[at..]),
    })
}

fn survives_mutations(cases: &[Case], share: u64) {
    let count = std::env::var("WARPSMITH_MUTATIONS").map_or(MUTATIONS, |count| count.parse().unwrap()) / share;
    let mut parsed = 0;
    for seed in 0..count {
        let mut random = Random(seed);
        let case = &cases[random.below(cases.len() as u64) as usize];
        let (whole, text) = (only_its_kernel(case), mutate(&only_its_kernel(case), &mut random));
        let changed = || text.lines().zip(whole.lines()).find(|(new, old)| new != old);
        let outcome = catch_unwind(AssertUnwindSafe(|| parse_and_run(&text, case)));
        parsed +=
            u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} of `{}` changed {:?}", case.name, changed())));
    }
    assert!(parsed > count / 20 && parsed < count, "{parsed} of {count} parsed, so the mutations test too little");
}

#[test]
fn mutated_instructions_never_panic() {
    survives_mutations(&instructions::cases(), 1);
}

#[test]
fn mutated_programs_never_panic() {
    let is_small = |case: &Case| ["control/", "warps/", "groups/"].iter().any(|module| case.name.starts_with(module));
    survives_mutations(&Vec::from_iter(programs::cases().into_iter().filter(is_small)), 5);
}

#[test]
fn mutated_tensor_kernels_never_panic() {
    survives_mutations(&tensor::cases(), 5);
}
