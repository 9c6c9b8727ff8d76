//! Draws the Mandelbrot set into `warpsmith-out/mandelbrot.png`. The kernel is in `kernels/src/mandelbrot.rs`.

#![forbid(unsafe_code)]

use kernels::mandelbrot::Window;
use warpsmith::{Device, Program, Stream};

static KERNELS: Program = warpsmith::include_kernels!();

fn whole_set(width: u32) -> Window {
    Window { centre: [-0.7, 0.0], step: 3.6 / width as f32, size: [width, width * 2 / 3] }
}

fn draw(stream: &Stream, window: Window) -> warpsmith::Result<Vec<[u8; 4]>> {
    let [width, height] = window.size.map(|side| side as usize);
    let mut pixels = stream.array(&[height, width])?;
    KERNELS.run::<kernels::mandelbrot::draw>(stream, (window, &mut pixels))?;
    pixels.to_vec(stream)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::gpu_or_simulated()?;
    let (window, path) = (whole_set(if device.is_simulated() { 600 } else { 3000 }), "warpsmith-out/mandelbrot.png");
    let pixels = draw(&device.stream()?, window)?;
    std::fs::create_dir_all("warpsmith-out")?;
    image::save_buffer(path, pixels.as_flattened(), window.size[0], window.size[1], image::ColorType::Rgba8)?;
    println!("Drew {path} on {}.", device.properties().name);
    Ok(())
}

#[test]
fn the_black_pixels_cover_the_known_area_of_the_set() -> warpsmith::Result<()> {
    let window = whole_set(150);
    let pixels = draw(&Device::gpu_or_simulated()?.stream()?, window)?;
    let area = pixels.iter().filter(|pixel| **pixel == [0, 0, 0, 255]).count() as f32 * window.step * window.step;
    // The set's area is about 1.507. Points that escape slowly add a little.
    assert!((1.49..1.56).contains(&area), "{area}");
    let corner = kernels::mandelbrot::colour(window, 149, 0);
    assert!(pixels[149].iter().zip(corner).all(|(gpu, cpu)| gpu.abs_diff(cpu) <= 1));
    Ok(())
}
