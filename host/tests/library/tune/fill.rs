//! An op of a user's own, with variants that go wrong in each way.

use std::time::Duration;
use warpsmith::op::{Case, DType, Expected, Op, Variant, Work};
use warpsmith::{Arguments, Config, Device, Function, Module, Result, Stream, ViewMut};

/// How long the variant `dawdles` takes.
pub const DAWDLE: Duration = Duration::from_secs(1);

pub const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64
.visible .entry fill(.param .u64 output, .param .u64 len, .param .u32 traps, .param .u64 nanoseconds) {
    .reg .pred %p; .reg .b32 %r<4>; .reg .b64 %index, %len, %address, %now, %end;
    ld.param.u32 %r0, [traps];
    setp.ne.u32 %p, %r0, 0;
    @%p trap;
    mov.u64 %now, %globaltimer;
    ld.param.u64 %end, [nanoseconds];
    add.u64 %end, %end, %now;
WAIT:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %p, %now, %end;
    @%p bra WAIT;
    mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x;
    mad.lo.u32 %r0, %r1, %r2, %r3;
    cvt.u64.u32 %index, %r0;
    ld.param.u64 %len, [len];
    ld.param.u64 %address, [output];
    mad.lo.u64 %address, %index, 4, %address;
    setp.lt.u64 %p, %index, %len;
    @%p st.global.u32 [%address], %r0;
    ret;
}";

/// Writes each element's index.
#[derive(Clone)]
pub struct Fill(Function);

impl Fill {
    pub fn new(device: &Device) -> Self {
        Self(Module::load(device, PTX).unwrap().function("fill").unwrap())
    }

    pub fn run(&self, stream: &Stream, mut output: ViewMut<'_, u32>) -> Result<()> {
        let len = output.len();
        stream.configured(("fill", DType::U32, len.into()), Config::new("whole", 128), |config| {
            let is = |variant| config.variant == variant;
            if is("even") && len % 2 == 1 {
                return Err(config.unsupported());
            }
            let mut arguments = Arguments::new();
            arguments.output(output.view_mut().slice(..if is("half") { len / 2 } else { len })?);
            arguments.value(u32::from(is("traps"))).value(if is("dawdles") { DAWDLE.as_nanos() as u64 } else { 0 });
            // SAFETY: each element has one thread, and the kernel checks its bounds.
            unsafe { self.0.launch(stream, config.launch(len)?, &arguments) }
        })
    }

    pub fn op(self) -> Op {
        let variants =
            |_: &Device, _| vec![Variant::new(Config::new("whole", 128)), Variant::new(Config::new("even", 64))];
        let op = Op::new("fill", variants, move |stream, problem| {
            let ([len], fill) = (problem.size.extents()?, self.clone());
            let run = move |stream: &Stream, output: ViewMut<'_, u32>| fill.run(stream, output);
            Case::new(stream, problem, (len, Work::new(4 * len, 0)), run, |index| Expected::Exactly(index as u32))
        });
        op.with_dtypes([DType::U32])
    }
}
