//! Whether a device gives zero beyond a texture whose coordinates count texels.
//!
//! CUDA's programming guide allows that, and the driver's reference promises only clamping. So each GPU is asked once.

use super::{Address, Arguments, Device, Launch, Module, Sampling};
use crate::Result;
use crate::error::supported;

const PROBE: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry beyond(.param .u64 texture, .param .u64 result) {
    .reg .b64 %texture, %result;
    .reg .f32 %at, %f<4>;
    ld.param.u64 %texture, [texture];
    ld.param.u64 %result, [result];
    mov.f32 %at, 0f41000000;
    tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%texture, {%at, %at}];
    st.f32 [%result], %f0;
    ret;
}
";

impl Device {
    pub(super) fn check_border(&self, sampling: Sampling) -> Result<()> {
        if sampling.address != Address::Border || sampling.normalized {
            return Ok(());
        }
        let has_it = match self.shared.has_border.get() {
            Some(&known) => known,
            None => self.probe_border(sampling).map(|found| *self.shared.has_border.get_or_init(|| found))?,
        };
        supported!(has_it, "this driver has a border only for textures with normalised coordinates");
        Ok(())
    }

    fn probe_border(&self, sampling: Sampling) -> Result<bool> {
        let stream = self.stream()?;
        let (mut texture, mut found) =
            (stream.unchecked_texture::<f32, 2>([1, 1], sampling)?, stream.upload(&[1.0f32])?);
        texture.write(&stream, &found)?;
        let mut arguments = Arguments::new();
        arguments.texture(&texture).pointer_mut(&mut found);
        // SAFETY: one thread writes one element.
        unsafe { Module::load(self, PROBE)?.function("beyond")?.launch(&stream, Launch::new(1, 1), &arguments) }?;
        drop(arguments);
        Ok(stream.download(&found)? == [0.0])
    }
}
