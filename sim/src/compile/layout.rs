//! Orders a function's instructions so that a divergent warp reconverges.
//!
//! The executor always runs the lanes that are furthest behind. That rejoins lanes at the first instruction they
//! share, provided that every branch goes forwards, except for one at the very end of each loop, and that each loop
//! is contiguous with its exits after it. This pass makes it so, whatever order the compiler chose.

use std::collections::HashMap;
use std::ops::Range;

use super::{Action, Op, Spread};

/// Basic blocks in reverse postorder, named by their place in it. Unreachable code is left out.
struct Graph {
    blocks: Vec<Range<u32>>,
    /// The block that starts at an instruction.
    starting_at: HashMap<u32, usize>,
}

impl Graph {
    fn new(ops: &[Op]) -> Self {
        let mut starts_block = vec![false; ops.len() + 1];
        for (index, op) in ops.iter().enumerate() {
            op.action.targets().iter().for_each(|&target| starts_block[target as usize] = true);
            starts_block[index + 1] |= !matches!(op.action, Action::Run(_) | Action::Call(_));
        }
        let visit = |start: u32| {
            let last = (start..).find(|&index| starts_block[index as usize + 1]).unwrap_or(start);
            (start..last + 1, ops[last as usize].successors(last))
        };
        let (mut seen, mut blocks, mut stack) = (vec![false; ops.len()], Vec::new(), vec![visit(0)]);
        seen[0] = true;
        while let Some((block, successors)) = stack.last_mut() {
            // Visiting the fall-through last puts it first in the final order.
            match successors.next_back() {
                Some(next) if !std::mem::replace(&mut seen[next as usize], true) => stack.push(visit(next)),
                Some(_) => {}
                None => {
                    blocks.push(block.clone());
                    stack.pop();
                }
            }
        }
        blocks.reverse();
        let starting_at = blocks.iter().enumerate().map(|(index, block)| (block.start, index)).collect();
        Self { blocks, starting_at }
    }

    /// For each block, the headers of the loops around it, outermost first. A header is inside its own loop.
    fn loop_nests(&self, ops: &[Op]) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for next in ops[block.end as usize - 1].successors(block.end - 1) {
                predecessors[self.starting_at[&next]].push(index);
            }
        }
        let mut nests = vec![Vec::new(); self.blocks.len()];
        for header in 0..self.blocks.len() {
            let mut pending = predecessors[header].clone();
            while let Some(block) = pending.pop() {
                if block >= header && nests[block].last() != Some(&header) {
                    nests[block].push(header);
                    pending.push(header);
                    pending.extend(&predecessors[block]);
                }
            }
        }
        nests
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Piece {
    Block(usize),
    /// The one jump back to this header, where the lanes that go round again meet.
    LoopEnd(usize),
}

fn order(nests: &[Vec<usize>]) -> Vec<Piece> {
    let mut keyed = Vec::new();
    for (block, nest) in nests.iter().enumerate() {
        keyed.push(([nest, &[block][..]].concat(), Piece::Block(block)));
        if nest.last() == Some(&block) {
            keyed.push(([nest, &[usize::MAX][..]].concat(), Piece::LoopEnd(block)));
        }
    }
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    keyed.into_iter().map(|(_, piece)| piece).collect()
}

/// Returns the ops in their new order, with their targets renumbered and jumps added where the order needs them.
pub fn lay_out(ops: Vec<Op>) -> Vec<Op> {
    let graph = Graph::new(&ops);
    let pieces = order(&graph.loop_nests(&ops));
    let numbers: HashMap<Piece, u32> = pieces.iter().copied().zip(0..).collect();
    let edge = |from: usize, instruction: u32| match graph.starting_at[&instruction] {
        to if to <= from => numbers[&Piece::LoopEnd(to)],
        to => numbers[&Piece::Block(to)],
    };
    let jump = |piece, site| Op {
        action: Action::Jump(piece),
        guard: None,
        site,
        spread: Spread::Custom,
        reads: Box::default(),
        writes: Box::default(),
    };

    // Targets are the numbers of pieces until every piece has a position.
    let mut unplaced: Vec<_> = ops.into_iter().map(Some).collect();
    let (mut placed, mut positions) = (Vec::<Op>::new(), Vec::new());
    for (number, piece) in (0..).zip(pieces) {
        positions.push(placed.len() as u32);
        let last_site = |placed: &[Op]| placed.last().map_or(0, |op| op.site);
        match piece {
            Piece::LoopEnd(header) => placed.push(jump(numbers[&Piece::Block(header)], last_site(&placed))),
            Piece::Block(block) => {
                let Range { start, end } = graph.blocks[block];
                for mut op in unplaced[start as usize..end as usize].iter_mut().filter_map(Option::take) {
                    op.action.targets_mut().iter_mut().for_each(|target| *target = edge(block, *target));
                    placed.push(op);
                }
                if placed.last().is_some_and(Op::falls_through) && edge(block, end) != number + 1 {
                    placed.push(jump(edge(block, end), last_site(&placed)));
                }
            }
        }
    }
    for target in placed.iter_mut().flat_map(|op| op.action.targets_mut()) {
        *target = positions[*target as usize];
    }
    placed
}
