//! Making a picture's mipmap.

use super::{Resampling, resize};
use crate::error::require;
use crate::{MatrixView, Mipmap, Result, Sampling, Stream};

/// Queues a mipmap of an RGBA picture, of `height × (width · 4)` bytes. Each level is a [`resize`] of the one before.
pub fn mipmap(stream: &Stream, picture: MatrixView<'_, u8>, sampling: Sampling) -> Result<Mipmap<[u8; 4], 2>> {
    let (rows, bytes) = picture.shape();
    require!(bytes % 4 == 0, "a row of {bytes} bytes is no whole number of RGBA pixels");
    let (mut mipmap, mut larger) = (stream.mipmap([bytes / 4, rows], sampling)?, None);
    for level in 0..mipmap.levels() {
        let ([width, height], [wider, higher]) = (mipmap.size(level), mipmap.size(level.saturating_sub(1)));
        let mut texels = stream.scratch::<u8>(4 * width * height)?;
        let from = larger.as_deref().map_or(Ok(picture), |it: &crate::Buffer<u8>| it.matrix(higher, 4 * wider))?;
        resize(stream, from, texels.matrix_mut(height, 4 * width)?, Resampling::new(4))?;
        mipmap.level_mut(level)?.write(stream, texels.view().cast()?)?;
        larger = Some(texels);
    }
    Ok(mipmap)
}
