//! XYZ: a count, a comment, and then a line of `element x y z` for each atom.

use super::{Builder, Element, Record};
use crate::files::text;

/// The columns of the element and of x.
const USUAL: [usize; 2] = [0, 1];

/// Reads the first frame, and tells whether another follows. Bare lines of atoms, with no count, are one frame.
pub(super) fn read<'a>(text: &'a str, builder: &mut Builder<'a>) -> Result<bool, String> {
    let mut lines = text.lines().zip(1..).skip_while(|(line, _)| is_filler(line)).peekable();
    let count = lines.peek().and_then(|(line, _)| count_in(line));
    let columns = count.and_then(|_| lines.nth(1)).map_or(Ok(USUAL), |(comment, number)| {
        declared_columns(comment).ok_or_else(|| format!("line {number}: its Properties must list `species` and `pos`"))
    })?;
    for (line, number) in lines.filter(|(line, _)| !is_filler(line)) {
        if Some(builder.atoms.len()) == count {
            let too_many =
                || format!("line {number}: there is more after the {} atoms that the file counts", builder.atoms.len());
            return count_in(line).map(|_| true).ok_or_else(too_many);
        }
        let malformed = || format!("line {number}: an atom is an element and then x, y and z");
        builder.add(&record(line, number, columns).ok_or_else(malformed)?)?;
    }
    match count {
        Some(count) if count != builder.atoms.len() => Err(format!(
            "it counts {count} atoms, but {} follow its comment line; it may be cut short",
            builder.atoms.len()
        )),
        _ => Ok(false),
    }
}

pub(in super::super) fn looks_like_xyz(start: &str) -> bool {
    let is_atom = |line| {
        record(line, 0, USUAL).is_some_and(|atom| atom.coordinates.iter().all(|x| text::parse_float(x).is_some()))
    };
    start.lines().next().and_then(count_in).is_some() && start.lines().nth(2).is_some_and(is_atom)
}

/// Extended XYZ lists its columns in the comment, as in `Properties=species:S:1:pos:R:3`.
fn declared_columns(comment: &str) -> Option<[usize; 2]> {
    let comment = comment.to_ascii_lowercase().replace('"', "");
    let Some(list) = comment.split_whitespace().find_map(|word| word.strip_prefix("properties=")) else {
        return Some(USUAL);
    };
    let parts = Vec::from_iter(list.split(':'));
    let column_of = |name: &str| {
        let before = &parts[..3 * parts.chunks(3).position(|property| property[0] == name)?];
        before.chunks(3).map(|property| property[2].parse::<u16>().ok().map(usize::from)).sum::<Option<usize>>()
    };
    Some([column_of("species").or(column_of("z"))?, column_of("pos")?])
}

fn is_filler(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';')) || line.trim_start().starts_with('#')
}

fn count_in(line: &str) -> Option<usize> {
    line.trim().trim_end_matches([',', ';']).parse().ok()
}

/// Further columns, such as charges or forces, are left.
fn record(line: &str, number: usize, [element, x]: [usize; 2]) -> Option<Record<'_>> {
    // A comma is a decimal mark unless it is all that parts the columns.
    let cells = |is_gap: fn(char) -> bool| {
        let cells = line.split(is_gap).map(|cell| cell.trim().trim_matches([',', '"'])).filter(|cell| !cell.is_empty());
        let cell = |column: usize| cells.clone().nth(column);
        Some((cell(element)?, [cell(x)?, cell(x + 1)?, cell(x + 2)?]))
    };
    let (name, coordinates) = cells(|c| c.is_whitespace() || c == ';').or_else(|| cells(|c| c == ','))?;
    // A label such as `C12` or `OW` starts with its element.
    let letters = name.split(|c: char| !c.is_alphabetic()).next().filter(|letters| !letters.is_empty());
    let spellings =
        [Some(name), letters, letters.filter(|letters| !letters.contains(char::is_lowercase)).and_then(|l| l.get(..1))];
    let symbol = spellings.into_iter().flatten().find(|symbol| Element::from_symbol(symbol).is_some());
    Some(Record { line: number, coordinates, symbol: symbol.unwrap_or(name), name, ..Record::default() })
}
