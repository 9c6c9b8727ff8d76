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

/// The size to give a picture that has one already: `WxH`, or `Wx` or `xH` to keep its proportions.
#[derive(Clone, Copy, Debug)]
pub struct NewSize([Option<usize>; 2]);

impl FromStr for NewSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = |text: String| text.parse::<PictureSize>();
        Ok(Self(match text.split_once('x') {
            Some((_, "")) => [Some(size(format!("{text}1"))?.width), None],
            Some(("", _)) => [None, Some(size(format!("1{text}"))?.height)],
            _ => size(text.into()).map(|size| [Some(size.width), Some(size.height)])?,
        }))
    }
}

impl NewSize {
    /// The width and height, for a picture that is now of this width and height.
    pub fn of(self, now: [usize; 2]) -> [usize; 2] {
        let scale = |axis: usize| self.0[axis].map_or(1.0, |side| side as f64 / now[axis] as f64);
        [0, 1].map(|axis| self.0[axis].unwrap_or(((now[axis] as f64 * scale(1 - axis)).round() as usize).max(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_side_keeps_the_proportions() {
        let size = |text: &str| text.parse::<NewSize>().map(|size| size.of([400, 300])).ok();
        assert_eq!(["8x9", "100x", "x600", "1x"].map(size), [[8, 9], [100, 75], [800, 600], [1, 1]].map(Some));
        assert_eq!(["x", "0x5", "-1x5", "1x2x3"].map(size), [None; 4]);
    }
}
