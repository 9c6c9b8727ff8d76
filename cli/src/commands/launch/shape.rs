//! `--grid` and `--block`.

use warpsmith::Dim3;

pub fn parse(text: &str) -> Result<Dim3, &'static str> {
    let sizes: Option<Vec<u32>> =
        text.split(',').map(|size| size.trim().parse().ok().filter(|&size| size > 0)).collect();
    match sizes.as_deref() {
        Some(&[x]) => Ok(x.into()),
        Some(&[x, y]) => Ok((x, y).into()),
        Some(&[x, y, z]) => Ok((x, y, z).into()),
        _ => Err("give one to three whole numbers from 1 to 4294967295, such as 256 or 16,16"),
    }
}

pub fn axes(Dim3 { x, y, z }: Dim3) -> [u32; 3] {
    [x, y, z]
}
