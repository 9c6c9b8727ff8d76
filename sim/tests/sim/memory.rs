use warpsmith_sim::{ChannelFormat, Device, Filter, Memory, MemoryError, Program, TensorElement, TensorMap, Texture};

use crate::HEADER;

#[test]
fn the_host_cannot_reach_one_byte_outside_an_allocation() {
    let mut memory = Memory::default();
    let start = memory.allocate(5).unwrap();
    memory.write(start + 1, &[1, 2, 3, 4]).unwrap();
    assert_eq!(memory.write(start + 2, &[0; 4]), Err(MemoryError::OutOfBounds { address: start + 2, bytes: 4 }));
    assert!(memory.read(start - 1, &mut [0]).is_err() && memory.fill(start, &[0; 2], 3).is_err());
    assert_eq!(memory.free(start + 1), Err(MemoryError::NotAllocated { address: start + 1 }));
    memory.free(start).unwrap();
    assert_ne!(memory.allocate(5).unwrap(), start);
    assert!(memory.read(start, &mut [0]).is_err() && memory.free(start).is_err());
    assert_eq!(memory.allocate(usize::MAX), Err(MemoryError::OutOfMemory { bytes: usize::MAX }));
}

#[test]
fn a_copy_keeps_unwritten_bytes_unwritten() {
    let mut memory = Memory::default();
    let [from, to] = [8, 8].map(|bytes| memory.allocate(bytes).unwrap());
    memory.fill(from, &[1, 2], 2).unwrap();
    memory.fill(to, &[9], 8).unwrap();
    memory.copy(to + 1, from, 6).unwrap();
    let mut bytes = [0; 8];
    memory.read(to, &mut bytes).unwrap();
    assert_eq!(bytes, [9, 1, 2, 1, 2, 0, 0, 9]);
    assert_eq!(
        [(0, 5), (5, 1), (7, 1)].map(|(at, len)| memory.is_initialized(to + at, len).unwrap()),
        [true, false, true]
    );
}

#[test]
fn a_modules_variables_are_initialized_found_by_name_and_freed() {
    let ptx =
        format!("{HEADER}.global .u64 pointer = generic(table) + 2; .const .s16 table[2][2] = {{{{-1}}, {{3, 4}}}};");
    let mut device = Device::new();
    let module = device.load(&Program::parse(&ptx).unwrap()).unwrap();
    let [(pointer, _), (table, size)] = ["pointer", "table"].map(|name| module.global(name).unwrap());
    let read = |address| {
        let mut bytes = [0; 8];
        device.memory().read(address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
    };
    assert_eq!((size, read(table), read(pointer)), (8, Ok(0x0004_0003_0000_ffff), Ok(table + 2)));
    device.unload(&module);
    assert_eq!(device.memory().allocated_bytes(), 0);
}

#[test]
fn a_texture_or_tensor_map_that_the_driver_would_refuse_is_refused() {
    let mut device = Device::new();
    let address = device.memory_mut().allocate(64 + 7).unwrap();
    let bytes = |width| Texture::new(address, ChannelFormat::U8, 1, [width, 2, 0]).row_pitch(64);
    assert!(device.create_texture(bytes(7)).is_ok());
    assert!(device.create_texture(bytes(8)).unwrap_err().to_string().contains("allocation"));
    assert!(device.create_texture(bytes(7).filter(Filter::Linear)).unwrap_err().to_string().contains("filtering"));

    let map = |stride, box_size| {
        TensorMap::new(address, TensorElement::Bits16, 100, box_size).dimension(4, stride, 4).swizzle(128)
    };
    assert!(map(208, 64).encode().is_ok());
    assert!(map(200, 64).encode().unwrap_err().to_string().contains("stride"));
    assert!(map(208, 72).encode().unwrap_err().to_string().contains("swizzle"));
}
