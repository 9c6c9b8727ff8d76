//! The size of a picture, as `--size` gives it.

use std::str::FromStr;

use crate::files::Picture;

#[derive(Clone, Copy, Debug)]
pub struct PictureSize {
    pub width: usize,
    pub height: usize,
}

impl FromStr for PictureSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sides = text.parse::<warpsmith::op::Size>().and_then(|size| size.extents());
        let [width, height] = sides.map_err(|_| "give a width and a height in pixels, such as 1920x1080")?;
        if !(1..=Picture::MAX_PIXELS).contains(&width.saturating_mul(height)) {
            return Err(format!("a picture has 1 to {} pixels in all", Picture::MAX_PIXELS));
        }
        Ok(Self { width, height })
    }
}
