//! Finds loops, which LLVM's C API does not offer.

use std::collections::{HashMap, HashSet};

use crate::llvm::Block;

type Edges = HashMap<Block, Vec<Block>>;

/// The blocks that branch back to the top of the innermost loop round `block`.
pub fn innermost_latches(block: Block) -> Option<Vec<Block>> {
    let mut walk = Walk::default();
    walk.visit(block.function().first_block()?);
    let loops = walk.latches.iter().map(|(&header, latches)| (body(header, latches, &walk.predecessors), latches));
    let innermost = loops.filter(|(body, _)| body.contains(&block)).min_by_key(|(body, _)| body.len())?;
    Some(innermost.1.clone())
}

/// A depth-first walk. Rust's control flow is structured, so an edge to a block on the path closes a loop.
#[derive(Default)]
struct Walk {
    path: HashSet<Block>,
    predecessors: Edges,
    latches: Edges,
}

impl Walk {
    fn visit(&mut self, block: Block) {
        self.path.insert(block);
        for next in block.successors() {
            let is_new = !self.predecessors.contains_key(&next);
            self.predecessors.entry(next).or_default().push(block);
            if self.path.contains(&next) {
                self.latches.entry(next).or_default().push(block);
            } else if is_new {
                self.visit(next);
            }
        }
        self.path.remove(&block);
    }
}

/// The header, and every block that reaches a latch without passing it.
fn body(header: Block, latches: &[Block], predecessors: &Edges) -> HashSet<Block> {
    let (mut body, mut pending) = (HashSet::from([header]), latches.to_vec());
    while let Some(block) = pending.pop() {
        if body.insert(block) {
            pending.extend(predecessors.get(&block).into_iter().flatten());
        }
    }
    body
}
