//! The instruction set, one family to a file.
//!
//! A family's `decode` returns `None` for an instruction that is not its own. Otherwise it takes the instruction
//! apart with the [`Decoder`] and returns a closure that runs it for a warp. To add one, add a file and a line below.

mod approximate;
mod arithmetic;
mod async_copy;
mod atomic;
mod bits;
mod bulk_copy;
mod cluster;
mod collective;
mod compare;
mod control;
mod convert;
mod gather;
mod integer;
mod lanewise;
mod load_store;
mod matrix_move;
mod mbarrier;
mod mma;
mod moves;
mod printf;
mod special;
mod synchronize;
mod syscalls;
mod texture;
mod tile;
mod transfer;
mod vectorized;
mod video;
mod wgmma;
mod wmma;

pub(crate) use async_copy::PendingCopy;
pub(crate) use cluster::ClusterBarrier;
pub(crate) use mbarrier::Mbarrier;

use crate::FaultKind;
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::first_lane;

/// The first family to claim an instruction gets it.
const FAMILIES: &[fn(&mut Decoder) -> Option<Decoded>] = &[
    load_store::decode,
    special::decode,
    moves::decode,
    compare::decode,
    convert::decode,
    approximate::decode,
    arithmetic::decode,
    integer::decode,
    bits::decode,
    control::decode,
    atomic::decode,
    collective::decode,
    synchronize::decode,
    texture::decode,
    video::decode,
    async_copy::decode,
    bulk_copy::decode,
    mbarrier::decode,
    cluster::decode,
    matrix_move::decode,
    mma::decode,
    wgmma::decode,
    wmma::decode,
];

/// The manual's other opcodes. Unless a family claims one, it loads, and faults only if a thread reaches it.
const VALID_ELSEWHERE: &str = "barrier clusterlaunchcontrol cp getctarank istypep ldmatrix mapa mbarrier mma \
    movmatrix multimem stmatrix suld suq sured sust tcgen05 tensormap tex tld4 txq vmad wgmma wmma";

pub(crate) fn decode(d: &mut Decoder) -> Decoded {
    if let Some(decoded) = FAMILIES.iter().find_map(|family| family(d)) {
        decoded
    } else if VALID_ELSEWHERE.split(' ').any(|opcode| opcode == d.opcode()) {
        Ok(unsupported(d))
    } else {
        Err("it is not an instruction that the simulator knows".into())
    }
}

/// An instruction that is valid but not simulated.
fn unsupported(d: &mut Decoder) -> Action {
    d.ignore(|_| true);
    let detail =
        format!("the simulator lacks the instruction `{}`; run this kernel on a GPU", d.instruction.mnemonic());
    Action::run(move |cx| cx.fault(FaultKind::Unsupported, first_lane(cx.lanes), detail.clone()))
}
