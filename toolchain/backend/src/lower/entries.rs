//! The options of `#[kernel(...)]`, which reach the back end as the arguments of a call in each entry.

use super::Needs;
use crate::{
    Error, Result,
    llvm::{FUNCTION, Module, Value},
    target::Target,
};

const MARKER: &str = "__warpsmith_entry";
const MAX_BLOCK_THREADS: u64 = 1024;
/// `cvta.param`, which takes a grid constant's address, came with PTX 7.7.
const GRID_CONSTANT_PTX: u32 = 77;

/// Turns the options into attributes, and adds what they ask for to `needs`.
pub fn apply_options(module: Module, needs: &mut Needs) -> Result<()> {
    for call in module.calls_to(MARKER) {
        let entry = call.block().function();
        let number = |place| call.operand(place as u32).as_number().expect("#[kernel] passes constants");
        let [max_threads, min_blocks, cluster, capability, exact, ptx, local_memory, grid_constants] =
            std::array::from_fn(number);
        let ptx = if grid_constants == 0 { ptx as u32 } else { GRID_CONSTANT_PTX.max(ptx as u32) };
        needs.local_memory |= local_memory != 0;
        needs.target = needs.target.join(Target::new(capability as u32, exact != 0, ptx))?;
        check(max_threads, min_blocks, cluster, needs.target)?;
        for (key, value) in [("nvvm.maxntid", max_threads), ("nvvm.minctasm", min_blocks)] {
            if value != 0 {
                entry.add_setting(FUNCTION, key, &value.to_string());
            }
        }
        if cluster > 1 {
            entry.add_setting(FUNCTION, "nvvm.cluster_dim", &format!("{cluster},1,1"));
        }
        for place in (0..entry.parameter_count().min(u64::BITS)).filter(|place| grid_constants >> place & 1 == 1) {
            pass_by_value(entry, place + 1)?;
        }
        call.erase();
    }
    Ok(())
}

fn check(max_threads: u64, min_blocks: u64, cluster: u64, target: Target) -> Result<()> {
    let problem = if max_threads > MAX_BLOCK_THREADS {
        format!("`max_threads` is {max_threads}, but a block has at most {MAX_BLOCK_THREADS} threads")
    } else if min_blocks != 0 && max_threads == 0 {
        "`min_blocks` means nothing without the size of a block: add `max_threads`".into()
    } else if cluster > 1 && target.capability < 90 {
        "clusters came with Hopper: add `arch = \"sm_90\"`".into()
    } else {
        return Ok(());
    };
    Err(Error::Kernel(problem))
}

/// Makes a `&T` parameter a `T` that threads read where the launch put it.
fn pass_by_value(entry: Value, place: u32) -> Result<()> {
    let empty = || Error::Kernel("a `#[grid_constant]` must have a size, and no interior mutability".into());
    let size = entry.attribute_value(place, "dereferenceable").ok_or_else(empty)?;
    entry.add_type_attribute(place, "byval", entry.context().byte_array(size));
    entry.add_setting(place, "nvvm.grid_constant", "");
    Ok(())
}
