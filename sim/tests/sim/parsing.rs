use warpsmith_sim::{FaultKind, Options, Program};

use crate::{FIRST_LINE, HEADER, module, run, run_module};

#[test]
fn an_error_names_its_line_and_its_cause() {
    for (body, cause) in [
        ("frobnicate.u32 %r1, %r2;", "`frobnicate.u32`"),
        ("add.u32.fancy %r1, %r2, 1;", "`.fancy`"),
        ("add.u32 %r1, %r2;", "3 operands"),
        ("add.u32 %r1, %r9, 1;", "`%r9`"),
        ("add.u64 %r1, %rd1, 1;", "wrong type"),
        ("add.u32 %r1, %r2, 1\nret;", "`;`"),
        ("bra NOWHERE;", "`NOWHERE`"),
        ("ld.global.u32 %r1, [tile];", "shared memory"),
        (".local .b32 v; atom.local.cas.b32 %r1, [v], 0, 1;", "only for global and shared"),
        (".local .b32 v; ld.acquire.gpu.local.b32 %r1, [v];", "only for global and shared"),
        ("call missing;", "`missing`"),
        (".reg .b32 %t;", "twice"),
        ("mov.u32 %r1, 1 / 0;", "no value"),
        ("/* ret;", "never ends"),
        (&format!("mov.u32 %r1, {}1;", "(".repeat(100_000)), "too deeply"),
    ] {
        let error = Program::parse(&module(body, "")).unwrap_err();
        assert!(error.line == FIRST_LINE && error.message.contains(cause), "{error}");
    }
}

#[test]
fn one_byte_more_than_ptxas_allows_is_refused() {
    for (target, declarations, limit, what) in [
        ("sm_75", ".const .b8 a[SIZE]; .entry k() { }", 65_536, "constant memory"),
        ("sm_75", ".const .b8 a[40000]; .const .b8 b[SIZE]; .entry k() { }", 25_536, "constant memory"),
        ("sm_90", ".shared .b8 a[SIZE]; .entry k() { st.shared.u8 [a], 1; }", 49_152, "shared memory"),
        ("sm_90a", ".shared .b8 a[SIZE]; .entry k() { st.shared.u8 [a], 1; }", 232_448, "shared memory"),
        ("sm_75", ".entry k(.param .b8 a[SIZE]) { }", 4352, "parameters"),
    ] {
        let text = HEADER.replace("sm_90a", target) + declarations;
        let parse = |size: usize| Program::parse(&text.replace("SIZE", &size.to_string()));
        assert!(parse(limit).is_ok() && parse(limit + 1).unwrap_err().message.contains(what), "{text}");
    }
}

#[test]
fn text_that_is_not_ptx_is_refused_at_its_first_line() {
    for text in ["", "fn main() {}", "\u{7f}ELF\u{2}\u{1}"] {
        assert_eq!(Program::parse(text).unwrap_err().line, 1);
    }
}

#[test]
fn an_instruction_that_the_simulator_lacks_faults_only_when_reached() {
    let body = |thread: u32| format!("setp.eq.u32 %p1, %t, {thread}; @%p1 suq.width.b32 %r1, [%rd1];");
    assert!(run(32, &body(32)).is_ok());
    let fault = run(32, &body(5)).unwrap_err();
    assert_eq!(
        (fault.kind, fault.thread, fault.location.unwrap().ptx_line),
        (FaultKind::Unsupported, [5, 0, 0], FIRST_LINE)
    );
    assert!(fault.detail.contains("`suq.width.b32`"));
}

#[test]
fn a_kernel_reports_its_parameters_memory_and_bounds() {
    let ptx = format!(
        "{HEADER}.shared .align 8 .b8 common[20];
         .func helper() {{ st.shared.u8 [common], 1; }}
         .entry k(.param .u32 a, .param .align 16 .b8 b[24], .param .u8 c, .param .u64 .ptr .global .align 1 d)
         .maxntid 64, 2, 1 .minnctapersm 3 {{
             .shared .align 16 .f32 own[2][3]; .local .b32 spilled[5];
             st.shared.f32 [own], 1.0; call helper;
         }}"
    );
    let program = Program::parse(&ptx).unwrap();
    let info = program.kernels().next().unwrap();
    assert_eq!((program.version(), program.target(), program.kernels().count()), ((8, 0), "sm_90a", 1));
    assert_eq!(
        Vec::from_iter(info.parameters.iter().map(|p| (p.offset, p.size))),
        [(0, 4), (16, 24), (40, 1), (48, 8)]
    );
    assert_eq!((info.parameter_bytes, info.static_shared_bytes, info.local_bytes), (56, 56, 20));
    assert_eq!((info.max_threads, info.min_blocks_per_multiprocessor), (128, Some(3)));
}

#[test]
fn hand_written_forms_that_compilers_never_emit_are_understood() {
    let body = ".reg .v2 .b32 pair; .reg .b128 quad;
        mov.b32 pair.x, 0b11 + 010 * (1 << 2); mov.b32 pair.y, WARP_SZ; mov.b64 %rd1, {pair.x, pair.y};
        mov.b128 quad, {%rd1, %rd1}; mov.b128 {_, %rd2}, quad; mov.b64 {%r1, %r2}, %rd2;
        { .reg .b32 %r1; mov.u32 %r1, 9; }
        alloca.u64 %rd3, 8; st.local.u32 [%rd3+4], %r1; ld.local.u32 %r1, [%rd3+4];
        call (%r3), combine, (%r1, %r2); st.u32 [%out], %r3;";
    let function = ".func (.reg .b32 sum) combine(.reg .b32 a, .reg .b32 b) { mad.lo.u32 sum, a, 100, b; }";
    assert_eq!(run_module(&module(body, function), 1, 1, Options::new()).unwrap().0, [3532]);
}
