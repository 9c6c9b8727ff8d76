//! `mbarrier`: a barrier in shared memory that counts both threads and bytes.

/// A barrier that some threads arrive at and others wait for. Needs `sm_90`.
///
/// A phase ends when all of its arrivals and all of its expected bytes are in, and the next begins at once.
#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    pub(super) address: u32,
}

impl Barrier {
    /// Its size in shared memory.
    pub const BYTES: u32 = 8;

    /// The barrier at this address in shared memory.
    ///
    /// # Safety
    /// The 8 aligned bytes there must serve for nothing else, and [`init`](Self::init) must come before any other use.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> Self {
        Self { address }
    }

    /// Sets the number of arrivals in each phase. One thread does this.
    #[inline(always)]
    pub fn init(self, arrivals: u32) {
        ptx!("mbarrier.init.shared::cta.b64 [{}], {};", in(reg32) self.address, in(reg32) arrivals);
    }

    /// Arrives if `condition` holds, without waiting.
    ///
    /// A branch in its place would make the assembler doubt that the warp stays together, and keep the code that follows
    /// out of the uniform registers.
    #[inline(always)]
    pub fn arrive_if(self, condition: bool) {
        ptx!("{{ .reg .pred chosen; setp.ne.b32 chosen, {}, 0; @chosen mbarrier.arrive.shared::cta.b64 _, [{}]; }}",
            in(reg32) u32::from(condition), in(reg32) self.address);
    }

    /// Arrives, and holds the phase open until the copy engine has delivered `bytes`.
    #[inline(always)]
    pub fn arrive_expecting(self, bytes: u32) {
        ptx!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", in(reg32) self.address, in(reg32) bytes);
    }

    /// Arrives at this barrier's twin in the cluster's block number `rank`, if `condition` holds.
    ///
    /// # Safety
    /// That block must exist, and must not have exited.
    #[inline(always)]
    pub unsafe fn arrive_elsewhere_if(self, rank: u32, condition: bool) {
        let twin: u32;
        ptx!("mapa.shared::cluster.u32 {}, {}, {};", out(reg32) twin, in(reg32) self.address, in(reg32) rank);
        ptx!("{{ .reg .pred chosen; setp.ne.b32 chosen, {}, 0; @chosen mbarrier.arrive.shared::cluster.b64 _, [{}]; }}",
            in(reg32) u32::from(condition), in(reg32) twin);
    }

    /// Waits for the end of the phase whose number has this `parity`. On a new barrier, parity 1 passes at once.
    #[inline(always)]
    #[allow(named_asm_labels, reason = "PTX scopes a label to its braces")]
    pub fn wait(self, parity: u32) {
        ptx!("{{ .reg .pred ended; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 ended, [{}], {};",
            "@!ended bra AGAIN; }}", in(reg32) self.address, in(reg32) parity);
    }
}
