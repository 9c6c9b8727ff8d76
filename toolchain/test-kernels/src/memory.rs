use cuda_std::{address_space, shared::dynamic_shared_mem, shared_array, thread};
use warpsmith_device::{Output, kernel, shared};

/// The same condition on both sides of a barrier invites the compiler to copy the barrier into each arm.
#[kernel]
pub unsafe fn guarded_reverse(output: Output<u32>, count: u32) {
    let (tile, me) = (shared_array![u32; 64], thread::thread_idx_x());
    let active = me < count;
    if active {
        // SAFETY: the launch has at most 64 threads.
        unsafe { *tile.add(me as usize) = me };
    }
    thread::sync_threads();
    if active {
        // SAFETY: as above, and the output has `count` elements.
        unsafe { output.set_unchecked(me as usize, *tile.add((count - 1 - me) as usize)) };
    }
}

#[kernel]
pub unsafe fn dynamic_reverse(output: Output<u32>) {
    let (tile, me) = (dynamic_shared_mem::<u32>(), thread::thread_idx_x() as usize);
    // SAFETY: the launch asks for an element for each thread.
    unsafe { *tile.add(me) = me as u32 + cuda_std::mem::dynamic_smem_size() };
    thread::sync_threads();
    // SAFETY: as above.
    output.set(me, unsafe { *tile.add(output.len() - 1 - me) });
}

fn staged<const N: usize>(value: u32) -> warpsmith_device::Shared<u32> {
    let tile = shared![u32; N];
    tile.set(0, value);
    tile
}

/// One site at two sizes, and a second site at one of those sizes.
#[kernel]
pub fn three_arrays(output: Output<u32>) {
    let (small, large, other) = (staged::<4>(1), staged::<8>(2), shared![u32; 4]);
    other.set(0, 3);
    thread::sync_threads();
    [small, large, other].into_iter().enumerate().for_each(|(index, tile)| output.set(index, tile.get(0)));
}

#[kernel]
pub fn first_or_seven(input: &[u32], output: Output<u32>) {
    output.set(0, input.first().copied().unwrap_or(7));
}

#[address_space(constant)]
pub static WEIGHTS: [u32; 4] = [1, 2, 3, 4];

#[kernel]
pub fn read_weight(output: Output<u32>) {
    output.set(0, WEIGHTS[2]);
}

#[unsafe(no_mangle)]
pub static mut WARPSMITH_TEST_TOTAL: u32 = 0;

#[kernel]
pub unsafe fn add_to_total(amount: u32) {
    // SAFETY: the launch has one thread.
    unsafe { WARPSMITH_TEST_TOTAL += amount };
}

#[kernel]
pub unsafe fn read_total(output: Output<u32>) {
    // SAFETY: no thread writes it.
    output.set(0, unsafe { WARPSMITH_TEST_TOTAL });
}

#[kernel(local_memory)]
pub fn sum_on_the_heap(count: u32, output: Output<u32>) {
    let values: alloc::vec::Vec<u32> = (1..=count).collect();
    output.set(0, values.iter().rev().sum());
}

#[kernel]
pub unsafe fn address_spaces(output: Output<u32>) {
    use cuda_std::ptr::{AddressSpace::*, *};
    let tile = shared_array![u32; 1].cast_const();
    // SAFETY: each pointer is converted within its own space.
    let answers = unsafe {
        let there_and_back =
            convert_specific_address_space_to_generic(convert_generic_to_specific_address_space(tile, Shared), Shared);
        [
            is_in_address_space(tile, Shared),
            is_in_address_space(tile, Global),
            is_in_address_space(output.as_ptr(), Global),
            there_and_back == tile,
        ]
    };
    answers.into_iter().enumerate().for_each(|(index, answer)| output.set(index, answer.into()));
}

/// As `guarded_reverse`, with an array in local memory, for which the back end does thread jumps.
#[kernel(local_memory)]
pub unsafe fn guarded_beside_an_array(output: *mut u32, count: u32) {
    let (mut digits, me) = ([0u32; 16], thread::thread_idx_x());
    let active = me < count;
    if active {
        digits[me as usize % 16] = me;
    }
    thread::sync_threads();
    if active {
        // SAFETY: the output has `count` elements.
        unsafe { *output.add(me as usize) = digits[count as usize % 16] };
    }
}

#[repr(C, packed)]
struct Tagged(u8, &'static [u32], fn(u32) -> u32);

static TAGGED: [Tagged; 2] = [Tagged(1, &[10, 20], u32::swap_bytes), Tagged(2, &[30, 40, 50], |x| x + 1)];

#[kernel(local_memory)]
pub fn read_packed(place: usize, output: Output<u32>) {
    let Tagged(tag, words, function) = TAGGED[place];
    output.set(0, function(words[usize::from(tag)]));
}

/// Gives the misalignment and the value of each of a series of boxes, which together would not fit in the heap.
#[kernel(local_memory)]
pub fn aligned_boxes(output: Output<[u32; 2]>) {
    #[repr(align(64))]
    struct Line(u32);
    #[repr(align(65536))]
    struct Page(#[allow(dead_code)] u8);
    for round in 0..output.len() {
        let line = core::hint::black_box(alloc::boxed::Box::new(Line(round as u32)));
        let page = core::hint::black_box(alloc::boxed::Box::<Page>::new_uninit());
        let [near, far] = core::hint::black_box([(&raw const *line).addr(), page.as_ptr().addr()]);
        output.set(round, [(near % 64 + far % 65536) as u32, line.0]);
    }
}
