//! The ratios as a bar chart in SVG.

/// Pixels for the names, for each doubling of a ratio, and for each bar.
const NAMES: f64 = 230.0;
const DOUBLING: f64 = 52.0;
const ROW: f64 = 19.0;

/// A bar for each named ratio, on a logarithmic scale, from the line at 1. The names are this program's own.
pub fn draw(ratios: &[(&str, f64)]) -> String {
    let (least, most) = ratios.iter().fold((0.5, 2.0), |(least, most), bar| (bar.1.min(least), bar.1.max(most)));
    let x = |ratio: f64| NAMES + DOUBLING * (ratio / least).log2();
    let (width, bottom) = (x(most) + 60.0, ROW * (ratios.len() + 1) as f64);
    let height = bottom + 2.5 * ROW;
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        format!("<text x='{x:.1}' y='{:.1}' text-anchor='{anchor}'>{text}</text>\n", y + 4.0)
    };

    let mut shapes = String::new();
    for ratio in (least.log2().ceil() as i32..=most.log2() as i32).map(|power| 2f64.powi(power)) {
        let colour = if ratio == 1.0 { "#1b2430" } else { "#e3e6eb" };
        shapes += &format!("<path d='M{:.1} 6V{bottom}' stroke='{colour}'/>\n", x(ratio));
        shapes += &text(x(ratio), bottom + 0.5 * ROW, "middle", &format!("{ratio}×"));
    }
    for (place, &(name, ratio)) in (1..).zip(ratios) {
        let (y, left, right) = (ROW * f64::from(place), x(ratio.min(1.0)), x(ratio.max(1.0)));
        let colour = if ratio >= 1.0 { "#1d8348" } else { "#c0392b" };
        shapes += &format!("<path d='M{left:.1} {y}H{right:.1}' stroke='{colour}' stroke-width='12'/>\n");
        shapes += &text(NAMES - 8.0, y, "end", name);
        shapes += &text(right + 5.0, y, "start", &format!("{ratio:.2}"));
    }
    shapes += &text(x(1.0), bottom + 1.6 * ROW, "start", "The peer's time over ours: above 1 is faster");
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width:.0}' height='{height:.0}' font-family='sans-serif' \
         font-size='12' fill='#1b2430'>\n<rect width='100%' height='100%' fill='white'/>\n{shapes}</svg>\n"
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_loss_runs_left_from_one_and_a_win_right_by_its_doublings() {
        let chart = super::draw(&[("slower", 0.5), ("faster", 4.0)]);
        assert!(chart.contains("'M230.0 19H282.0' stroke='#c0392b'"), "{chart}");
        assert!(chart.contains("'M282.0 38H386.0' stroke='#1d8348'"), "{chart}");
    }
}
