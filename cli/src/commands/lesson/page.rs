//! A lesson's report, as text and as JSON.

use serde_json::{Map, Value, json};
use warpsmith::lesson::Figure;

use crate::table::Table;
use crate::units;

type Row = Vec<(&'static str, Figure)>;

pub enum Section {
    Text(String),
    Table(Vec<Row>),
    /// By a kernel.
    Printed(String),
}

impl Section {
    pub fn to_text(&self) -> String {
        match self {
            Self::Text(text) => wrapped(text),
            Self::Table(rows) => indented(&table(rows).to_string()),
            Self::Printed(text) => indented(text),
        }
    }

    pub fn to_json(&self) -> Value {
        let object = |row: &Row| row.iter().map(|(heading, figure)| ((*heading).into(), shown(figure).1)).collect();
        match self {
            Self::Text(text) => json!({"text": text}),
            Self::Table(rows) => json!({"table": rows.iter().map(object).collect::<Vec<Map<_, _>>>()}),
            Self::Printed(text) => json!({"printed": text.lines().collect::<Vec<_>>()}),
        }
    }
}

fn table(rows: &[Row]) -> Table {
    let heading = |(heading, figure): &(&str, Figure)| match figure {
        Figure::Label(_) => (*heading).to_owned(),
        _ => format!(">{heading}"),
    };
    let headings: Vec<String> = rows.iter().take(1).flatten().map(heading).collect();
    let mut table = Table::new(&headings.iter().map(String::as_str).collect::<Vec<_>>());
    rows.iter().for_each(|row| table.row(row.iter().map(|(_, figure)| shown(figure).0)));
    table
}

/// For people, and for programs.
fn shown(figure: &Figure) -> (String, Value) {
    match *figure {
        Figure::Label(ref text) => (text.clone(), json!(text)),
        Figure::Number(value) if value.fract() == 0.0 => (value.to_string(), json!(value as i64)),
        Figure::Number(value) => (units::three_figures(value), json!(value)),
        Figure::Share(value) => (format!("{:.0}%", 100.0 * value), json!(value)),
        Figure::Seconds(value) => (units::time(value), json!(value)),
        Figure::Rate(value, unit) => (units::rate(value, unit), json!(value)),
        ref other => (format!("{other:?}"), Value::Null),
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

fn wrapped(text: &str) -> String {
    const WIDTH: usize = 100;
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
