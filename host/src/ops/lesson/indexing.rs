//! From a thread's place in the grid to an element's place in memory.

use super::Lab;
use crate::ops::KERNELS;
use crate::{Launch, Result};
use warpsmith_kernels::lessons::printing;

const COLUMNS: u32 = 8;
const ROWS: u32 = 6;

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    // An element's digits are its row and its column, counted from 1, so that each line can be checked by eye.
    let values: Vec<u32> = (1..=ROWS).flat_map(|row| (1..=COLUMNS).map(move |column| 10 * row + column)).collect();
    let matrix = lab.stream.upload(&values)?;
    lab.say(
        "A matrix 8 wide and 6 high, from 11 at the top left to 68 at the bottom right, is covered by a 2×3 grid of 4×2 \
         blocks. Each thread prints what it finds:",
    );
    let shape = Launch::covering(COLUMNS as usize, ROWS as usize, (4, 2));
    // SAFETY: the kernel only reads, and checks its bounds.
    unsafe { KERNELS.launch(lab.stream, printing::print_indices(), shape, (&matrix, COLUMNS, ROWS)) }?;
    lab.stream.synchronize()?;
    lab.say(
        "Along each axis, coordinate = block × block size + thread. Memory is one long line of rows, so offset = y × 8 + \
         x. Threads next to each other in x get elements next to each other in memory, which is why x should run along \
         a row. Blocks print in whatever order they run.",
    );
    Ok(())
}
