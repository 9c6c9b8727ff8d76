use warpsmith_device::{
    Output, block, kernel,
    warp::{self, Source},
};

#[kernel(WIDTH in [8, 32])]
pub fn shuffle_lanes<const WIDTH: u32>(operand: u32, output: Output<[u32; 4]>) {
    let from = |source| warp::shuffle_within::<u32, WIDTH>(warp::lane(), source);
    let taken = [
        from(Source::Lane(operand)),
        from(Source::Up(operand)),
        from(Source::Down(operand)),
        from(Source::Xor(operand)),
    ];
    output.set(block::rank() as usize, taken);
}

/// Seven bytes take two shuffles, the second of them partial.
#[kernel]
pub fn shuffle_bytes(values: Output<[u8; 7]>) {
    let me = block::rank() as usize;
    values.set(me, warp::shuffle(values.get(me), Source::Xor(1)));
}

#[kernel]
pub fn warp_facts(output: Output<[u32; 6]>) {
    let me = block::rank();
    let votes = [warp::ballot(me.is_multiple_of(3)), warp::any(me == 33).into(), warp::all(me < 40).into()];
    output.set(me as usize, [warp::lane(), warp::index(), warp::lanes(), votes[0], votes[1], votes[2]]);
}

#[kernel]
pub fn maxima(values: &[i32], output: Output<[i32; 2]>) {
    let me = block::rank() as usize;
    output.set(me, [warp::reduce(values[me], i32::max), block::reduce(values[me], i32::max)]);
}

/// Composes the functions x ↦ a·x + b, which is associative but not commutative, so any wrong order shows.
pub fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

#[kernel]
pub fn prefixes(values: &[[u32; 2]], output: Output<[[u32; 2]; 4]>) {
    let me = block::rank() as usize;
    // Twice through one call, as the second turn reuses the first's shared memory.
    for _ in 0..2 {
        warpsmith_device::unroll(1);
        let prefix = block::scan(values[me], compose);
        output.set(
            me,
            [warp::scan(values[me], compose), prefix.inclusive, prefix.exclusive.unwrap_or([1, 0]), prefix.total],
        );
    }
}
