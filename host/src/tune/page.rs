//! A report as one HTML page, with no script and nothing to fetch.

mod bars;
mod heat_map;
mod roofline;
mod svg;

use super::{Report, Status, ranking, units};
use std::fmt::Display;

pub fn render(report: &Report) -> String {
    let (title, style) = (escape(ranking::title(report)), include_str!("page/style.css"));
    let warnings = report.warnings().into_iter().map(|warning| paragraph("warning", &format!("Warning: {warning}.")));
    let reasons = report.reasons().into_iter().map(|reason| paragraph("reason", &reason));
    let sections = [
        ("Why", reasons.collect()),
        ("Device", device(report)),
        ("Block shapes", heat_map::all(report)),
        ("Roofline", roofline::chart(report).unwrap_or_default()),
        (if report.device.simulated { "Counters" } else { "Variants" }, bars::all(report)),
        ("Shapes that gave the right result", table(report)),
        ("Shapes that did not", failures(report)),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let sections: String = sections.map(|(heading, body)| format!("<h2>{heading}</h2>\n{body}\n")).collect();
    let opening = paragraph("note", &ranking::conditions(report)) + &warnings.collect::<String>();
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{opening}{sections}\
         </body>\n</html>\n"
    )
}

fn device(report: &Report) -> String {
    let device = &report.device;
    let mut facts = vec![
        ("Name", device.name.clone()),
        ("Generation", device.arch.clone()),
        ("Multiprocessors", device.multiprocessors.to_string()),
        ("Driver", device.driver.clone()),
    ];
    if let Some(ceilings) = report.ceilings {
        facts.push(("Memory", units::rate(ceilings.bytes_per_second, "B")));
        facts.push(("Arithmetic", format!("{}, {}", units::rate(ceilings.flops_per_second, "FLOP"), ceilings.unit)));
        facts.push(("Empty launch", units::time(ceilings.empty_launch_seconds)));
    }
    if let Some(clocks) = report.clocks {
        facts.push(("Clock", format!("{:.0} to {:.0} MHz", clocks.lowest_megahertz, clocks.highest_megahertz)));
    }
    let facts = facts.iter().map(|(name, value)| format!("<div><dt>{name}</dt><dd>{}</dd></div>", escape(value)));
    format!("<dl>{}</dl>", facts.collect::<String>())
}

fn table(report: &Report) -> String {
    let headings = ranking::headings(report);
    let cells = |tag: &str, cells: &mut dyn Iterator<Item = &str>| -> String {
        let class = |heading: &str| if heading.starts_with('>') { " class=\"figure\"" } else { "" };
        cells
            .zip(&headings)
            .map(|(cell, heading)| format!("<{tag}{}>{}</{tag}>", class(heading), escape(cell)))
            .collect()
    };
    let rows = ranking::rows(report).into_iter().zip(report.with_status(Status::Correct)).map(|(row, candidate)| {
        let class = if ranking::is_tied(candidate) { " class=\"tied\"" } else { "" };
        format!("<tr{class}>{}</tr>\n", cells("td", &mut row.iter().map(String::as_str)))
    });
    let head = cells("th", &mut headings.iter().map(|heading| heading.trim_start_matches('>')));
    framed(&paragraph("note", ranking::legend(report)), &head, rows.collect())
}

fn failures(report: &Report) -> String {
    let rows = ranking::failures(report).map(|(candidate, reason)| {
        let (config, status, reason) = (escape(&candidate.config), candidate.status, escape(reason));
        format!("<tr><td>{config}</td><td>{status}</td><td class=\"reason\">{reason}</td></tr>\n")
    });
    framed("", "<th>shape</th><th>result</th><th>reason</th>", rows.collect())
}

/// A table under its `note`, or nothing if it has no rows.
fn framed(note: &str, head: &str, rows: String) -> String {
    if rows.is_empty() {
        return rows;
    }
    format!("{note}<div class=\"wide\"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>")
}

/// Figures side by side under their `note`, or nothing if there are none.
fn gallery(note: &str, figures: String) -> String {
    if figures.is_empty() {
        figures
    } else {
        format!("{}<div class=\"charts\">{figures}</div>", paragraph("note", note))
    }
}

/// What stands between backticks is set as code.
fn paragraph(class: &str, text: &str) -> String {
    let parts = text.split('`').map(escape).enumerate();
    let parts = parts.map(|(place, part)| if place % 2 == 1 { format!("<code>{part}</code>") } else { part });
    format!("<p class=\"{class}\">{}</p>\n", parts.collect::<String>())
}

fn escape(text: impl Display) -> String {
    text.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
