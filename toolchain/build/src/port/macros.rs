// Added to `cuda_std`: the macros that its fixes use.

macro_rules! asm {
    ($($all:tt)*) => { core::arch::asm!($($all)*) };
}

/// The operation and the type of an `atom` instruction.
macro_rules! atom_operation {
    (add, f32, $width:literal) => { "add.f32" };
    (add, f64, $width:literal) => { "add.f64" };
    (add, $type:ident, $width:literal) => { concat!("add.u", $width) };
    (inc, $type:ident, $width:literal) => { concat!("add.u", $width) };
    (dec, $type:ident, $width:literal) => { concat!("add.u", $width) };
    (min, $type:ident, $width:literal) => { concat!("min.", ptx_type!($type)) };
    (max, $type:ident, $width:literal) => { concat!("max.", ptx_type!($type)) };
    ($on_bits:ident, $type:ident, $width:literal) => { concat!(stringify!($on_bits), ".b", $width) };
}

macro_rules! atom_step {
    (inc) => { "1" };
    (dec) => { "-1" };
}

macro_rules! count_event {
    ($counter:ident; $($number:literal)*) => {
        match $counter {
            $($number => asm!(concat!("pmevent ", $number, ";")),)*
            _ => {}
        }
    };
}

/// `$test` is the rest of an `isspacep` instruction that sets `p`.
macro_rules! is_in_space {
    ($result:ident, $test:literal, $($pointer:tt)*) => {
        asm!(
            concat!("{{ .reg .pred p; isspacep.", $test, "; selp.u32 {}, 1, 0, p; }}"),
            $($pointer)*,
            out(reg32) $result,
        )
    };
}
