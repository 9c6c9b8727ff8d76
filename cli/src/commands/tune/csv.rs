//! A report as CSV: a row for each shape, whatever came of it.

use std::io::{self, Write};

use serde_json::{Value, json};
use warpsmith::tune::Report;

/// Each column's name, and where its value is in the JSON of a row.
const COLUMNS: &[(&str, &str)] = &[
    ("op", "/op"),
    ("dtype", "/dtype"),
    ("size", "/size"),
    ("device", "/device"),
    ("variant", "/config/variant"),
    ("block_x", "/config/block/0"),
    ("block_y", "/config/block/1"),
    ("block_z", "/config/block/2"),
    ("items", "/config/items"),
    ("grid_limit", "/config/grid"),
    ("grid_x", "/footprint/grid/0"),
    ("grid_y", "/footprint/grid/1"),
    ("grid_z", "/footprint/grid/2"),
    ("is_default", "/is_default"),
    ("status", "/status"),
    ("max_error", "/max_error"),
    ("median_seconds", "/timing/median"),
    ("fastest_seconds", "/timing/fastest"),
    ("spread", "/timing/spread"),
    ("samples", "/timing/samples"),
    ("tied", "/timing/tied"),
    ("share_of_ceiling", "/share"),
    ("occupancy", "/footprint/occupancy"),
    ("limit", "/footprint/limit"),
    ("waves", "/footprint/waves"),
    ("registers", "/footprint/registers"),
    ("shared_bytes", "/footprint/shared"),
    ("load_sectors_per_request", "/counts/loads/sectors_per_request"),
    ("store_sectors_per_request", "/counts/stores/sectors_per_request"),
    ("bank_conflicts", "/counts/bank_conflicts"),
    ("idle_lanes", "/counts/idle_lanes"),
    ("sectors", "/counts/sectors"),
    ("instructions", "/counts/instructions"),
    ("reason", "/reason"),
];

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "{}", COLUMNS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(","))?;
    report.candidates.iter().try_for_each(|candidate| {
        let mut row = json!(candidate);
        row["op"] = json!(report.op);
        row["dtype"] = json!(report.dtype.to_string());
        row["size"] = json!(report.size.to_string());
        row["device"] = json!(report.device.name);
        row["share"] = json!(report.share_of_ceiling(candidate));
        writeln!(out, "{}", COLUMNS.iter().map(|(_, place)| cell(row.pointer(place))).collect::<Vec<_>>().join(","))
    })
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => {
            // A spreadsheet runs text that starts like a formula, quoted or not, unless an apostrophe comes first.
            let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
            let text = format!("{guard}{}", text.replace(char::is_control, " "));
            if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
        }
        Some(number) => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        let cells = [json!("=1+2"), json!("\t@x"), json!("a,\"b\"\nc"), json!(-1.5), json!(null)];
        assert_eq!(cells.each_ref().map(Some).map(cell), ["'=1+2", "' @x", "\"a,\"\"b\"\" c\"", "-1.5", ""]);
    }
}
