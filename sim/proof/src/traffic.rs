//! Access patterns for Nsight Compute to count the sectors and wavefronts of.

use crate::{Case, Random, ptx};

/// What `cuda/traffic.cu` takes for a lane that makes no access.
const ABSENT: u32 = u32::MAX;
const BYTES: usize = 32 * 1024;

/// Nsight Compute's names for global load and store sectors, and shared load and store wavefronts.
pub const METRICS: [&str; 4] = [
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
];

/// The element that each lane accesses.
fn patterns() -> Vec<(String, [u32; 32])> {
    let mut patterns = Vec::new();
    let mut add = |name: &str, element: &mut dyn FnMut(u32) -> u32| {
        patterns.push((name.into(), std::array::from_fn(|lane| element(lane as u32))))
    };
    for stride in [0, 1, 2, 3, 4, 8, 16, 32, 33] {
        add(&format!("stride {stride}"), &mut |lane| lane * stride);
    }
    for offset in [1, 7] {
        add(&format!("offset {offset}"), &mut |lane| lane + offset);
    }
    for size in [2, 4, 8, 16] {
        add(&format!("runs of {size}"), &mut |lane| lane / size);
        add(&format!("period {size}"), &mut |lane| lane % size);
        add(&format!("runs of {size} at stride 8"), &mut |lane| lane / size * 8);
    }
    for count in [1, 8, 16, 17] {
        add(&format!("first {count} lanes"), &mut |lane| if lane < count { lane } else { ABSENT });
    }
    add("reversed", &mut |lane| 31 - lane);
    add("even lanes", &mut |lane| if lane % 2 == 0 { lane / 2 } else { ABSENT });
    add("one lane in each quarter", &mut |lane| if lane % 8 == 0 { lane / 8 } else { ABSENT });
    add("four lanes in each quarter", &mut |lane| if lane % 8 < 4 { lane / 8 * 4 + lane % 8 } else { ABSENT });
    add("alternate lanes share", &mut |lane| lane / 4 * 2 + lane % 2);
    add("halves share differently", &mut |lane| if lane < 16 { lane / 2 } else { lane / 4 * 2 + lane % 2 });
    add("only one half shares", &mut |lane| if lane < 16 { lane / 2 } else { lane });
    add("transposed", &mut |lane| lane % 4 * 8 + lane / 4);
    let mut random = Random(5);
    for range in [16, 64, 2048] {
        add(&format!("random below {range}"), &mut |_| random.below(range) as u32);
        add(&format!("sparse random below {range}"), &mut |_| {
            if random.below(2) == 0 { ABSENT } else { random.below(range) as u32 }
        });
    }
    patterns
}

/// Every pattern, at every size of element.
pub fn cases() -> Vec<Case> {
    let (ptx, mut cases) = (ptx("traffic"), Vec::new());
    for bytes in [1, 2, 4, 8, 16] {
        cases.extend(patterns().into_iter().map(|(name, elements)| {
            let input = [bytemuck::cast_slice(&[elements; 2]), &[0; BYTES][..]].concat();
            Case {
                name: format!("{bytes} bytes, {name}"),
                ..Case::new(&ptx, &format!("copy_{bytes}"), 32, input, BYTES)
            }
        }));
    }
    cases
}
