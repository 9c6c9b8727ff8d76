//! The Protein Data Bank's format of fixed columns.

use super::{Builder, Element, Record};

/// The column in which an atom's z ends.
const LAST_NEEDED: usize = 54;

/// Reads the first model, or `all`, and tells whether another follows.
pub(super) fn read<'a>(text: &'a str, builder: &mut Builder<'a>, all: bool) -> Result<bool, String> {
    let mut model_ended = false;
    for (line, number) in text.lines().zip(1..) {
        let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
        model_ended |= !builder.atoms.is_empty() && (line.starts_with("ENDMDL") || line.trim_end() == "END");
        if line.starts_with("ATOM") || line.starts_with("HETATM") {
            if model_ended && !all {
                return Ok(true);
            }
            builder.add(&record(line, number)?)?;
        }
    }
    Ok(false)
}

fn record(line: &str, number: usize) -> Result<Record<'_>, String> {
    if line.len() < LAST_NEEDED {
        return Err(format!(
            "line {number}: the atom is cut short; its x, y and z belong in columns 31 to {LAST_NEEDED}"
        ));
    }
    if !line.as_bytes()[..LAST_NEEDED].iter().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(format!("line {number}: a tab or a special character has moved the atom's columns; use spaces"));
    }
    // Counted from 1 and inclusive, as the format's manual does.
    let columns = |first: usize, last: usize| line.get(first - 1..last.min(line.len())).unwrap_or_default().trim();
    let (name, residue) = (columns(13, 16), columns(18, 21));
    let given = columns(77, 78);
    let is_symbol = given.chars().all(char::is_alphabetic) && Element::from_symbol(given).is_some();
    Ok(Record {
        line: number,
        coordinates: [columns(31, 38), columns(39, 46), columns(47, LAST_NEEDED)],
        symbol: if is_symbol { given } else { symbol_in_name(&line[12..16], residue, line.starts_with("HETATM")) },
        name,
        residue,
        residue_number: [columns(23, 27), ""],
        chain: columns(22, 22),
        alternative: columns(17, 17),
    })
}

/// The element in an atom's four-column name, for files with no column for it: ` CA ` is a carbon and `CA  ` a calcium.
fn symbol_in_name<'a>(name: &'a str, residue: &str, is_hetero: bool) -> &'a str {
    let letters = name.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    // An ion is a residue named as its atom. Elsewhere, long names of hydrogens start in the first column too.
    let is_ion = name.trim() == residue;
    // CHARMM has names of its own for these.
    const IONS: [(&str, &str); 8] = [
        ("SOD", "Na"),
        ("POT", "K"),
        ("CLA", "Cl"),
        ("CAL", "Ca"),
        ("CES", "Cs"),
        ("LIT", "Li"),
        ("RUB", "Rb"),
        ("BAR", "Ba"),
    ];
    if let Some((_, symbol)) = IONS.iter().find(|ion| is_ion && ion.0 == residue) {
        return symbol;
    }
    let may_have_two = is_ion || (is_hetero && letters.len() == 4 && (name.ends_with(' ') || !name.starts_with('H')));
    let two = letters.get(..2).filter(|two| may_have_two && Element::from_symbol(two).is_some());
    two.or(letters.get(..1)).unwrap_or_default()
}
